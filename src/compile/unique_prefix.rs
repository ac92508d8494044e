//! The prefix that keeps one file's `static` device globals and constants apart from another's.
//!
//! Stock draws it at random. Ours is a digest of what makes a translation unit what it is: its
//! text, its place and its flags. The link refuses two objects that still have the same.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::includes::Search;
use crate::cache::Pinned;
use crate::plan::args::Invocation;
use crate::plan::cc1::Cc1;
use crate::plan::stock::Command;
use crate::support::symbols::{PREFIX_DIGITS, WITH_PREFIX};
use crate::support::{sys, words};

/// Only flags that a `-E` run shares with its `-c` count, since both must get one prefix.
const MEANINGFUL: [&str; 9] =
    ["-D", "-U", "-O", "-std=", "-sycl-std=", "-ffast-math", "-fopenmp", "-pthread", "-fno-"];
const VALUES: [&str; 5] = ["-D", "-U", "-target-cpu", "-aux-target-cpu", "-target-feature"];
const PATHS: [&str; 7] = ["-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-isysroot"];

/// `cc1` is any one compile of the source, `text` is the source, and `folder` the current one.
pub fn derive(cc1: &Cc1, text: &[u8], folder: &Path, invocation: &Invocation, pinned: &Pinned) -> String {
    let place = |path: &Path| {
        let path: PathBuf = folder.join(path).components().collect();
        let in_package = pinned.within_store(&path).map(Path::to_owned);
        in_package.or(invocation.mapped(&path)).unwrap_or(path).into_os_string().into_encoded_bytes()
    };

    let mut digest = blake3::Hasher::new();
    let mut add = |field: &[u8]| _ = digest.update(&field.len().to_le_bytes()).update(field);
    add(text);
    add(&place(cc1.source_path()));
    // Under a map, equal sources in two folders have one place, but their own headers may differ.
    if invocation.mapped(&folder.join(cc1.source_path())).is_some() {
        Search::of(cc1).for_each_header(&mut add);
    }
    for flag in &cc1.flags {
        let (name, value) = (&*flag.name, flag.text().unwrap_or_default());
        let whole = words::joined(name, value);
        if flag.is_separate() && PATHS.contains(&name) {
            add(&[name.as_bytes(), &place(Path::new(value))].concat());
        } else if flag.is_separate() && VALUES.contains(&name)
            || MEANINGFUL.iter().any(|start| words::starts(&whole, start))
                && !words::starts(&whole, "-D__SYCL_")
        {
            add(whole.as_bytes());
        }
    }
    format!("uid{}", &digest.finalize().to_hex()[..PREFIX_DIGITS])
}

/// The prefix for each part that is taken out of a preprocessed bundle, as distcc compiles them.
/// The host's part names its variables by the prefix of the `-E` run, so the device must use that.
pub fn of_preprocessed_parts(commands: &[Command]) -> HashMap<PathBuf, String> {
    let mut prefixes = HashMap::new();
    for unbundler in commands.iter().filter(|command| command.has("-unbundle") && command.has("-type=ii")) {
        let text = unbundler.joined_value("-input=").and_then(|bundle| sys::map(Path::new(bundle)).ok());
        let Some(prefix) = text.and_then(|text| written_in(&text)) else { continue };
        let parts = unbundler.args.iter().filter_map(|arg| words::after(arg, "-output="));
        prefixes.extend(parts.map(|part| (part.into(), prefix.clone())));
    }
    prefixes
}

/// The footer has names such as `"uid0123456789abcdef____ZL4size"`, and the header has private kernels' names.
fn written_in(text: &[u8]) -> Option<String> {
    let digits_after = |start: &str, end: &str| {
        text.rfind_iter(&format!("\"{start}")).find_map(|at| {
            let (digits, rest) = text[at + 1 + start.len()..].split_at_checked(PREFIX_DIGITS)?;
            (digits.iter().all(u8::is_ascii_hexdigit) && rest.starts_with_str(end)).then_some(digits)
        })
    };
    let digits = digits_after("uid", "___").or_else(|| digits_after(WITH_PREFIX, ""))?;
    Some(format!("uid{}", digits.as_bstr()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prefix(line: &str, text: &str, folder: &str) -> String {
        let args = words::split(format!("-cc1 {line}").as_bytes());
        let cc1 = Cc1::from_words(&args).unwrap();
        derive(
            &cc1,
            text.as_bytes(),
            Path::new(folder),
            &Invocation::parse(args).unwrap(),
            &Pinned::default(),
        )
    }

    #[test]
    fn different_translation_units_differ() {
        let prefixes = [
            prefix("a.cpp", "", "/x"),
            prefix("b.cpp", "", "/x"),
            prefix("a.cpp", "int i;", "/x"),
            prefix("a.cpp", "", "/y"),
            prefix("-D N=1 a.cpp", "", "/x"),
            prefix("-D N=2 a.cpp", "", "/x"),
            prefix("-I . /x/a.cpp", "", "/x"),
            prefix("-I . /x/a.cpp", "", "/y"),
            prefix("-target-feature +avx2 a.cpp", "", "/x"),
        ];
        assert_eq!(prefixes.iter().collect::<std::collections::HashSet<_>>().len(), prefixes.len());
    }

    #[test]
    fn a_footer_gives_its_prefix() {
        let text = br#"puts("uid"); return "uid0123456789abcdef____ZL4size"; "uid0123456789abcdeg___" "uid"#;
        assert_eq!(written_in(text).unwrap(), "uid0123456789abcdef");
        assert_eq!(written_in(b"\"uid0123456789abcdef\""), None);
    }

    #[test]
    fn outputs_and_mapped_folders_do_not_count() {
        assert_eq!(prefix("-E -o 1.ii a.cpp", "", "/x"), prefix("-emit-obj -o 2.o ./a.cpp", "", "/x"));
        assert_eq!(
            prefix("-fmacro-prefix-map=/x=. -I /x/inc /x/a.cpp", "", "/x"),
            prefix("-fmacro-prefix-map=/y=. -I /y/inc /y/a.cpp", "", "/y")
        );
    }
}
