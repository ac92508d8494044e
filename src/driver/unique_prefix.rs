//! The prefix that keeps one file's `static` device globals and constants apart from another's.
//!
//! Stock draws it at random. Ours is a digest of what makes a translation unit what it is: its
//! text, its place and its flags.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::args::Invocation;
use crate::formats::words;
use crate::stock::Command;
use crate::sys;

pub const FLAG: &str = "-fsycl-unique-prefix=";
const DIGITS: usize = 16;

/// These say where results go or how they are shown. A `-E` run must get the prefix of its `-c`.
const IGNORED_PAIRS: [&str; 11] = [
    "-o",
    "-dependency-file",
    "-dependency-filter",
    "-MT",
    "-dumpdir",
    "-dwarf-debug-flags",
    "-main-file-name",
    "-include-internal-header",
    "-include-internal-footer",
    "-serialize-diagnostic-file",
    "-ferror-limit",
];
const MEANINGFUL: [&str; 9] =
    ["-D", "-U", "-O", "-std=", "-sycl-std=", "-ffast-math", "-fopenmp", "-pthread", "-fno-"];
const VALUES: [&str; 5] = ["-D", "-U", "-target-cpu", "-aux-target-cpu", "-target-feature"];
const PATHS: [&str; 7] = ["-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-isysroot"];

/// The `OLD=NEW` pairs of `-ffile-prefix-map` and `-fmacro-prefix-map`.
pub struct PrefixMaps<'a>(Vec<(&'a [u8], &'a [u8])>);

impl<'a> PrefixMaps<'a> {
    pub fn of(invocation: &'a Invocation) -> Self {
        let maps = invocation.values("-ffile-prefix-map=").chain(invocation.values("-fmacro-prefix-map="));
        Self(maps.filter_map(|map| map.as_bytes().split_once_str("=")).collect())
    }

    /// The last map that fits wins.
    pub fn apply(&self, path: &Path) -> Option<PathBuf> {
        let path = path.as_os_str().as_bytes();
        let mapped =
            self.0.iter().rev().find_map(|(old, new)| Some([new, path.strip_prefix(*old)?].concat()))?;
        Some(OsStr::from_bytes(&mapped).into())
    }
}

/// `pass` is any one pass over the source, `text` is the source, and `folder` the current one.
pub fn derive(pass: &Command, text: &[u8], folder: &Path, maps: &PrefixMaps) -> String {
    let place = |path: &Path| {
        let path: PathBuf = folder.join(path).components().collect();
        maps.apply(&path).unwrap_or(path).into_os_string().into_encoded_bytes()
    };

    let mut digest = blake3::Hasher::new();
    let mut add = |field: &[u8]| _ = digest.update(&field.len().to_le_bytes()).update(field);
    add(text);
    add(&place(pass.source().unwrap_or(Path::new(""))));
    let mut args = pass.args.iter();
    while let Some(arg) = args.next() {
        let is = |flags: &[&str]| flags.iter().any(|flag| arg == flag);
        let mut value = || args.next().map_or(OsStr::new(""), |value| value);
        if is(&IGNORED_PAIRS) {
            value();
        } else if is(&PATHS) {
            add(&[arg.as_bytes(), &place(Path::new(value()))].concat());
        } else if is(&VALUES) {
            add(&[arg.as_bytes(), value().as_bytes()].concat());
        } else if MEANINGFUL.iter().any(|start| words::starts(arg, start)) && !words::starts(arg, "-D__SYCL_")
        {
            add(arg.as_bytes());
        }
    }
    format!("uid{}", &digest.finalize().to_hex()[..DIGITS])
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

/// The footer, which comes last, has names such as `"uid0123456789abcdef____ZL4size"`.
fn written_in(text: &[u8]) -> Option<String> {
    text.rfind_iter("\"uid").find_map(|at| {
        let (digits, rest) = text[at + 4..].split_at_checked(DIGITS)?;
        (digits.iter().all(u8::is_ascii_hexdigit) && rest.starts_with(b"___"))
            .then(|| format!("uid{}", digits.as_bstr()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prefix(line: &str, text: &str, folder: &str) -> String {
        let pass = Command { program: "clang".into(), args: words::split(format!("-cc1 {line}").as_bytes()) };
        let invocation = Invocation::parse(pass.args.clone()).unwrap();
        derive(&pass, text.as_bytes(), Path::new(folder), &PrefixMaps::of(&invocation))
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
