//! What GNU ld, gold, lld and mold print under `--trace --trace`: a line for each input taken.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Taken {
    pub file: PathBuf,
    /// The member's name, if the file is an archive.
    pub member: Option<Vec<u8>>,
}

/// File names may hold parentheses too, so `exists` decides where an archive's name ends. Lines
/// that name no file, such as those of a link map, are passed over.
pub fn parse(trace: &[u8], exists: impl Fn(&Path) -> bool) -> Vec<Taken> {
    let taken = |file: &[u8], member: Option<&[u8]>| {
        let file = Path::new(OsStr::from_bytes(file));
        exists(file).then(|| Taken { file: file.to_owned(), member: member.map(<[u8]>::to_vec) })
    };
    let read = |line: &[u8]| {
        let line = line.strip_prefix(b"trace: ").unwrap_or(line);
        let member_last = || {
            let line = line.strip_suffix(b")")?;
            line.find_iter("(").find_map(|at| taken(&line[..at], Some(&line[at + 1..])))
        };
        let archive_first = || {
            let line = line.strip_prefix(b"(")?;
            line.find_iter(")").find_map(|at| taken(&line[..at], Some(&line[at + 1..])))
        };
        taken(line, None).or_else(member_last).or_else(archive_first)
    };
    trace.lines().filter_map(read).collect()
}

/// Mold lists the members that it reads, whether or not it takes them.
pub fn lists_every_member(trace: &[u8]) -> bool {
    trace.lines().any(|line| line.starts_with(b"trace: "))
}

/// The inputs in gold's or mold's answer to `--trace-symbol`.
pub fn parse_symbols(trace: &[u8], exists: impl Fn(&Path) -> bool) -> Vec<Taken> {
    let lines = trace.lines().map(|line| line.strip_prefix(b"trace-symbol: ").unwrap_or(line));
    let inputs = lines.filter_map(|line| {
        let says = [": definition of ", ": reference to ", ": weak reference to "];
        says.iter().find_map(|words| Some(line.split_once_str(words)?.0))
    });
    parse(&bstr::join("\n", inputs), exists)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn every_linkers_spelling_gives_the_member(archive in "[a() ]{0,5}\\.a", member in "[m() ]{0,5}\\.o") {
            let trace = format!("({archive}){member}\n{archive}({member})\nMemory map\ntrace: {archive}({member})\n");
            let found = parse(trace.as_bytes(), |path| path == Path::new(&archive));
            let expected = Taken { file: archive.into(), member: Some(member.into()) };
            prop_assert_eq!(found, vec![expected; 3]);
        }
    }
}
