//! Reads the preprocessor's output a line at a time, since it may be tens of megabytes.

use std::ffi::OsString;
use std::io::{BufReader, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use bstr::io::BufReadExt;

use super::{ClosedSet, Owner};

pub struct Line<'a> {
    /// Empty where a header is entered.
    pub text: &'a [u8],
    pub file: &'a Path,
    pub number: u64,
    pub owner: Owner,
    /// Where a header is entered, the owner of the text that includes it.
    pub includer: Option<Owner>,
}

impl<'a> Line<'a> {
    /// The macro that it defines or undefines, as `-dD` shows that.
    pub fn macro_name(&self) -> Option<&'a [u8]> {
        let rest = self.text.strip_prefix(b"#define ").or(self.text.strip_prefix(b"#undef "))?;
        rest.split(|byte| b" (".contains(byte)).next()
    }

    /// What follows `#pragma`. The preprocessor expands no macro there, although the compiler may.
    pub fn pragma(&self) -> Option<&'a [u8]> {
        self.text.trim_ascii_start().strip_prefix(b"#pragma")
    }

    /// Whether clang defines it by itself, or for a flag.
    pub fn is_predefined(&self) -> bool {
        self.file == Path::new("<built-in>") || self.is_from_flag()
    }

    pub fn is_from_flag(&self) -> bool {
        self.file == Path::new("<command line>")
    }
}

/// A marker escapes a backslash, a quote, a tab or a line's end, and gives other bytes than printable ASCII
/// in octal.
fn unescaped(mut rest: &[u8]) -> PathBuf {
    let mut path = Vec::new();
    while !rest.is_empty() {
        let (byte, length) = match *rest {
            [b'\\', a @ b'0'..=b'3', b, c, ..] => ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', escaped, ..] => (escaped, 2),
            _ => (rest[0], 1),
        };
        path.push(byte);
        rest = &rest[length..];
    }
    OsString::from_vec(path).into()
}

/// A line marker's number, file and flags.
fn marker(text: &[u8]) -> Option<(u64, &[u8], &[u8])> {
    let (number, rest) = text.strip_prefix(b"# ")?.split_once_str(" \"")?;
    let (file, flags) = rest.rsplit_once_str("\"")?;
    Some((number.to_str().ok()?.parse().ok()?, file, flags))
}

/// The first thing that `look` finds in a line. It sees no blank line and no line marker.
pub fn find<T>(
    output: impl Read,
    closed_set: &mut ClosedSet,
    mut look: impl FnMut(Line) -> Option<T>,
) -> Result<Option<T>> {
    // A `#line` changes the file's name, but not whose text it is.
    let (mut owners, mut file, mut next, mut found) = (vec![Owner::User], PathBuf::new(), 0, None);
    BufReader::with_capacity(1 << 16, output).for_byte_line(|text| {
        let Some(&owner) = owners.last() else { return Ok(false) };
        if let Some((number, name, flags)) = marker(text) {
            (next, file) = (number, unescaped(name));
            if flags.starts_with(b" 1") {
                let own = closed_set.owner(&file, owner);
                owners.push(own);
                found = look(Line { text: b"", file: &file, number, owner: own, includer: Some(owner) });
            } else if flags.starts_with(b" 2") {
                owners.pop();
            }
        } else {
            if !text.trim_ascii().is_empty() {
                found = look(Line { text, file: &file, number: next, owner, includer: None });
            }
            next += 1;
        }
        Ok(found.is_none())
    })?;
    owners.last().context("the preprocessor's output leaves more files than it enters")?;
    Ok(found)
}
