//! A pass's command line: what stays on the client, and what a worker accepts.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

pub const ACTIONS: [&str; 2] = ["-emit-llvm-bc", "-emit-obj"];
pub const INTEGRATION_FLAGS: [&str; 2] = ["-fsycl-int-header=", "-fsycl-int-footer="];

// A worker refuses every flag that is not in these tables. One that ends in `*` is a prefix.

/// Their value is the next word, and names nothing to write or to load as code.
const SEPARATE: &str = "\
    -D -U -I -x -triple -aux-triple -target-cpu -aux-target-cpu -tune-cpu -target-abi -main-file-name \
    -full-main-file-name -mrelocation-model -pic-level -resource-dir -ferror-limit -stack-protector \
    -stack-protector-buffer-size -mthread-model -mfpmath -isysroot -isystem -iquote -idirafter -c-isystem \
    -cxx-isystem -objc-isystem -objcxx-isystem -internal-isystem -internal-externc-isystem -include \
    -include-internal-header -include-internal-footer -imacros -mlink-builtin-bitcode -remap-file \
    -fsycl-default-sub-group-size -function-alignment";

const FEATURES: &str = "-target-feature -aux-target-feature";

/// What may follow `-mllvm`, which could otherwise name a log file or a plugin.
const LLVM_OPTIONS: &str = "\
    -sycl-opt -sycl-host -amdgpu-internalize-symbols -enable-memcpyopt-without-libcalls -nvptx-prec-* \
    --nvptx-prec-* -paropt=* -loopopt=* -intel-* -disable-hir-generate-mkl-call -enable-gvn-hoist";

/// Besides these, any `-f` or `-m` flag that is a bare name.
const ALONE: &str = "\
    -D* -U* -I* -W* -O* -w -pedantic* -pthread -pic-is-pie -emit-llvm-bc -emit-obj -emit-llvm-uselists \
    -disable-free -clear-ast-before-backend -disable-llvm-verifier -disable-llvm-passes -discard-value-names \
    -no-integrated-as -vectorize-loops -vectorize-slp -relaxed-aliasing -nostdsysteminc -nostdinc++ \
    -nobuiltininc -gno-column-info -ggnu-pubnames -gpubnames -gkey-instructions -no-struct-path-tbaa";

/// Their value follows `=`.
const JOINED: &str = "\
    -std -sycl-std --dependent-lib -debug-info-kind -dwarf-version -debugger-tuning -target-sdk-version \
    -complex-range -cuid -mframe-pointer -mcmodel -mprefer-vector-width -mGLOB_imf_attr -fsycl-unique-prefix \
    -fsycl-range-rounding -fclang-abi-compat -fgnuc-version -funwind-tables -ffp-contract -ffp-eval-method \
    -ffp-exception-behavior -fdenormal-fp-math -fdenormal-fp-math-f32 -fbfloat16-excess-precision \
    -ffloat16-excess-precision -fdebug-compilation-dir -fcoverage-compilation-dir -fdebug-prefix-map \
    -fmacro-prefix-map -fcoverage-prefix-map -fvisibility -ftype-visibility -fcf-protection -fmessage-length \
    -ftemplate-depth -ftemplate-backtrace-limit -fconstexpr-depth -fconstexpr-steps -fbracket-depth \
    -fmacro-backtrace-limit -fopenmp-version -fveclib -faltmathlib -flto -ftls-model \
    -fstrict-flex-arrays -ftrivial-auto-var-init -fdiagnostics-hotness-threshold -fimf-precision";

/// Bare names that would load code, write beside the output, or take the next word as a path.
const UNWELCOME: &str = "\
    -fplugin* -fpass-plugin* -fmodule* -fimplicit-module* -ftime-* -ftest-coverage -fprofile* -fcrash-* \
    -fsave-* -fthin* -fstack-usage -fixit* -foptimization-record* -module* -mt-migrate* -mlink* -mllvm";

fn listed(list: &str, word: &str) -> bool {
    list.split(' ')
        .any(|entry| entry.strip_suffix('*').map_or(entry == word, |prefix| word.starts_with(prefix)))
}

fn is_bare(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || "+-_.".contains(c))
}

/// Fails unless the words only compile one source.
pub fn check(args: &[String]) -> Result<()> {
    let [first, flags @ .., source] = args else { bail!("the command is not a pass") };
    // Clang expands a response file wherever it stands.
    let is_value = |word: &str| !word.starts_with(['-', '@']);
    ensure!(first == "-cc1" && is_value(source), "the command is not a pass over a file");
    ensure!(flags.iter().any(|flag| ACTIONS.contains(&&**flag)), "the pass makes no code");
    let mut flags = flags.iter();
    while let Some(flag) = flags.next() {
        let accepted = if listed(SEPARATE, flag) {
            flags.next().is_some_and(|value| is_value(value))
        } else if listed(FEATURES, flag) {
            flags.next().is_some_and(|value| is_bare(value))
        } else if flag == "-mllvm" {
            flags.next().is_some_and(|value| listed(LLVM_OPTIONS, value) && value.split('=').all(is_bare))
        } else if flag.split_once('=').is_some_and(|(name, _)| listed(JOINED, name)) {
            true
        } else if listed("-f* -m*", flag) {
            is_bare(flag) && !listed(UNWELCOME, flag)
        } else {
            listed(ALONE, flag)
        };
        ensure!(accepted, "workers do not take '{flag}'");
    }
    Ok(())
}

#[derive(Debug, Default)]
pub struct Pass {
    /// For the worker.
    pub args: Vec<String>,
    /// The code, then the integration header and footer if it writes them.
    pub outputs: Vec<PathBuf>,
    /// The flags that write its depfile, which the client's preprocessor sees to.
    pub depfile_args: Vec<String>,
}

impl Pass {
    pub fn parse(words: Vec<OsString>) -> Result<Self> {
        let words: Result<Vec<String>, _> = words.into_iter().map(OsString::into_string).collect();
        let mut words = words.ok().context("an argument is not UTF-8")?.into_iter();
        let (mut pass, mut outputs) = (Self::default(), [None, None, None]);
        while let Some(word) = words.next() {
            let integration =
                INTEGRATION_FLAGS.iter().zip(1..).find_map(|(flag, at)| Some((at, word.strip_prefix(flag)?)));
            match (&*word, integration) {
                (_, Some((at, path))) => outputs[at] = Some(path.to_owned()),
                ("-o", _) => outputs[0] = words.next(),
                ("-dependency-file" | "-dependency-filter" | "-MT", _) => {
                    pass.depfile_args.extend([word].into_iter().chain(words.next()));
                }
                ("-sys-header-deps" | "-module-file-deps" | "-MP" | "-MV", _) => pass.depfile_args.push(word),
                _ => pass.args.push(word),
            }
        }
        ensure!(
            outputs[0].is_some() && outputs[1].is_some() == outputs[2].is_some(),
            "the pass has unusual outputs"
        );
        pass.outputs = outputs.into_iter().flatten().map(PathBuf::from).collect();
        check(&pass.args)?;
        Ok(pass)
    }

    pub fn values<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a str> {
        self.args.windows(2).filter(move |pair| pair[0] == flag).map(|pair| &*pair[1])
    }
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
        "-load /p.so",
        "-fplugin=p.so",
        "-fpass-plugin=p.so",
        "-add-plugin p",
        "-mllvm -load=p.so",
        "-mllvm -info-output-file=f",
        "-o /f",
        "-fsycl-int-header=f",
        "-dependency-file f",
        "-split-dwarf-output f",
        "-ftime-trace=f",
        "-stats-file=f",
        "-ivfsoverlay f",
        "-D @f",
        "-D -fpass-plugin=p.so",
        "b.cpp",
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
