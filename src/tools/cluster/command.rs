//! A remote compile's command line: what stays on the client, and what a worker accepts.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::plan::cc1::{Cc1, Flag, INTEGRATION_OUTPUTS, Role, is_bare};

/// Whether a flag names nothing to write or to load as code.
fn is_accepted(flag: &Flag) -> bool {
    let value = flag.text().unwrap_or_default().to_string_lossy();
    match flag.role {
        Role::Output | Role::SideOutput | Role::Depfile | Role::Data | Role::Unknown => false,
        Role::Action => matches!(&*flag.name, "-emit-llvm-bc" | "-emit-obj"),
        _ if flag.name.ends_with("target-feature") => is_bare(&value),
        // Clang expands a response file wherever it stands.
        _ => flag.name == "-mllvm" || !flag.is_separate() || !value.starts_with(['-', '@']),
    }
}

/// Fails unless the words only compile one source.
pub fn check(words: &[String]) -> Result<()> {
    let cc1 = Cc1::from_words(words).context("the command is not the front end's")?;
    ensure!(
        !cc1.source_path().to_string_lossy().starts_with(['-', '@']),
        "the command does not compile a file"
    );
    ensure!(!cc1.action().is_empty(), "the command makes no code");
    match cc1.flags.iter().find(|flag| !is_accepted(flag)) {
        Some(flag) => anyhow::bail!("workers do not take '{flag}'"),
        None => Ok(()),
    }
}

/// The words for the worker.
pub fn for_worker(cc1: &Cc1) -> Result<Vec<String>> {
    let words = cc1.keeping(|flag| !matches!(flag.role, Role::Output | Role::Depfile)).words();
    let words: Result<Vec<String>, _> = words.into_iter().map(|word| word.into_string()).collect();
    let words = words.ok().context("an argument is not UTF-8")?;
    check(&words).map(|()| words)
}

/// The code, then the integration header and footer if it writes them.
pub fn outputs(cc1: &Cc1) -> Result<Vec<PathBuf>> {
    let outputs = ["-o", INTEGRATION_OUTPUTS[0], INTEGRATION_OUTPUTS[1]].map(|flag| cc1.value(flag));
    ensure!(
        matches!(outputs, [Some(_), Some(_), Some(_)] | [Some(_), None, None]),
        "the compile has unusual outputs"
    );
    Ok(outputs.into_iter().flatten().map(PathBuf::from).collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn accepts(flags: &str) -> bool {
        check(&format!("-cc1 -emit-obj {flags} a.cpp").split(' ').map(String::from).collect::<Vec<_>>())
            .is_ok()
    }

    const HARMLESS: [&str; 6] =
        ["-O2", "-D A=/b", "-fno-rtti", "-mllvm -sycl-opt", "-target-feature -avx", "-std=c++20"];
    const REFUSED: [&str; 16] = [
        "-load /p.so", "-fplugin=p.so", "-fpass-plugin=p.so", "-add-plugin p", "-mllvm -load=p.so",
        "-mllvm -info-output-file=f", "-o /f", "-fsycl-int-header=f", "-dependency-file f",
        "-split-dwarf-output f", "-ftime-trace=f", "-stats-file=f", "-ivfsoverlay f", "-D @f",
        "-D -fpass-plugin=p.so", "b.cpp",
    ];

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_plugin_or_an_output_is_refused_among_any_flags(
            mut flags in prop::collection::vec(prop::sample::select(&HARMLESS[..]), 1..6),
            refused in prop::sample::select(&REFUSED[..]),
            at in any::<prop::sample::Index>(),
        ) {
            prop_assert!(accepts(&flags.join(" ")));
            flags.insert(at.index(flags.len() + 1), refused);
            prop_assert!(!accepts(&flags.join(" ")));
        }
    }
}
