//! Dependency files, in the subset of make's syntax that compilers write.

use std::collections::HashSet;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use anyhow::{Context, Result};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Depfile {
    /// Exactly as written, since `-MT` takes make's own syntax.
    pub targets: Vec<u8>,
    pub files: Vec<PathBuf>,
}

impl Depfile {
    /// Reads the first rule. Any others are the empty ones of `-MP`.
    pub fn parse(text: &[u8]) -> Result<Self> {
        let colon = (0..text.len())
            .find(|&at| text[at] == b':' && text.get(at + 1).is_none_or(u8::is_ascii_whitespace))
            .context("a dependency file has no rule")?;
        let (mut files, mut name, mut rest) = (Vec::new(), Vec::new(), &text[colon + 1..]);
        loop {
            let backslashes = rest.iter().take_while(|&&byte| byte == b'\\').count();
            let (length, ends_name) = match rest {
                [] | [b'\n', ..] => (0, true),
                [b'\\', b'\n', ..] => (2, true),
                [b' ', ..] => (1, true),
                // Before a space, backslashes come doubled, and an odd one escapes the space.
                _ if rest.get(backslashes) == Some(&b' ') => {
                    name.extend(&rest[..backslashes / 2]);
                    name.extend((backslashes % 2 == 1).then_some(b' '));
                    (backslashes + backslashes % 2, false)
                }
                [b'\\', byte @ b'#', ..] | [b'$', byte @ b'$', ..] => {
                    name.push(*byte);
                    (2, false)
                }
                [byte, ..] => {
                    name.push(*byte);
                    (1, false)
                }
            };
            if ends_name && !name.is_empty() {
                files.push(OsString::from_vec(std::mem::take(&mut name)).into());
            }
            if length == 0 {
                return Ok(Self { targets: text[..colon].to_vec(), files });
            }
            rest = &rest[length..];
        }
    }

    /// Adds the files that are not listed yet.
    pub fn extend(&mut self, files: impl IntoIterator<Item = PathBuf>) {
        let mut seen: HashSet<PathBuf> = self.files.iter().cloned().collect();
        self.files.extend(files.into_iter().filter(|file| seen.insert(file.clone())));
    }

    /// With `empty_rules`, as under `-MP`, each file after the first also gets a rule of its own.
    pub fn write(&self, empty_rules: bool) -> Vec<u8> {
        let escaped: Vec<Vec<u8>> =
            self.files.iter().map(|file| escape(file.as_os_str().as_bytes())).collect();
        let mut text = [&self.targets[..], b": ", &escaped.join(&b" \\\n  "[..]), b"\n"].concat();
        if empty_rules {
            for file in escaped.iter().skip(1) {
                text.extend([&file[..], b":\n"].concat());
            }
        }
        text
    }
}

fn escape(name: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::new();
    for (at, &byte) in name.iter().enumerate() {
        match byte {
            b' ' => {
                escaped.extend(name[..at].iter().rev().take_while(|&&byte| byte == b'\\'));
                escaped.push(b'\\');
            }
            b'#' => escaped.push(b'\\'),
            b'$' => escaped.push(b'$'),
            _ => {}
        }
        escaped.push(byte);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn reads_and_writes_makes_escapes() {
        let depfile = Depfile::parse(b"$(O)/a.o: a.cpp my\\ \\#1$$.h \\\n  c:d.h\nc:d.h:\n").unwrap();
        assert_eq!(depfile.files, ["a.cpp", "my #1$.h", "c:d.h"].map(PathBuf::from));
        let written = "$(O)/a.o: a.cpp \\\n  my\\ \\#1$$.h \\\n  c:d.h\nmy\\ \\#1$$.h:\nc:d.h:\n";
        assert_eq!(String::from_utf8(depfile.write(true)).unwrap(), written);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn names_survive_a_round_trip(
            names in prop::collection::vec(r"[a é#$\\:/]{0,8}h", 0..5), empty_rules in any::<bool>(),
        ) {
            let depfile = Depfile { targets: b"a.o".into(), files: names.iter().map(Into::into).collect() };
            prop_assert_eq!(Depfile::parse(&depfile.write(empty_rules)).unwrap(), depfile);
        }

        #[test]
        fn any_rule_parses_to_names_that_are_not_empty(text in r"[a \n#$\\:]{0,30}") {
            let depfile = Depfile::parse(format!("a: {text}").as_bytes()).unwrap();
            prop_assert!(depfile.files.iter().all(|file| !file.as_os_str().is_empty()));
        }
    }
}
