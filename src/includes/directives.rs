//! Just enough of the preprocessor's syntax to see what a file includes.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};

use super::lexer::{Spliced, Token, is_word_byte};

/// No longer path can be opened.
const LONGEST_NAME: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directive {
    pub name: BString,
    /// With one space for any white space or comment.
    pub rest: BString,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeaderName {
    pub path: PathBuf,
    /// It is looked for beside the includer first.
    pub is_quoted: bool,
}

/// Identifiers and numbers.
pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| !is_word_byte(byte)).filter(|word| !word.is_empty())
}

impl Directive {
    pub fn line(&self) -> Vec<u8> {
        [b"#", &self.name[..], b" ", &self.rest, b"\n"].concat()
    }

    pub fn is_condition(&self) -> bool {
        self.name.starts_with(b"if") || self.name.starts_with(b"elif")
    }

    pub fn is_include(&self) -> bool {
        self.name.starts_with(b"include") || self.name == "import"
    }

    /// The macro that it defines, undefines or tests.
    pub fn subject(&self) -> &[u8] {
        words(&self.rest).next().unwrap_or_default()
    }

    /// What an include names, unless that comes from a macro.
    pub fn header(&self) -> Option<HeaderName> {
        header_at(&self.rest).filter(|_| self.is_include())
    }

    /// Everything that looks like a header's name, such as the argument of `__has_include`.
    pub fn possible_headers(&self) -> impl Iterator<Item = HeaderName> {
        let starts = (0..self.rest.len()).map(|at| &self.rest[at..self.rest.len().min(at + LONGEST_NAME)]);
        starts.filter_map(header_at)
    }
}

fn header_at(text: &[u8]) -> Option<HeaderName> {
    let (is_quoted, end) = match text.first()? {
        b'"' => (true, "\""),
        b'<' => (false, ">"),
        _ => return None,
    };
    let name = text[1..].split_once_str(end)?.0;
    (!name.is_empty()).then(|| HeaderName { path: OsStr::from_bytes(name).into(), is_quoted })
}

/// A file's directives in order, with `None` for each run of code between them.
pub fn outline(text: &[u8]) -> Vec<Option<Directive>> {
    let (mut outline, text) = (Vec::new(), Spliced::new(text));
    let mut tokens = text.tokens().peekable();
    while let Some(token) = tokens.next() {
        if token.starts_directive() {
            let mut line = std::iter::from_fn(|| tokens.next_if(|token| !token.starts_line));
            let name = line.next().map(|name| name.text.into()).unwrap_or_default();
            outline.push(Some(Directive { name, rest: spell(line) }));
        } else if outline.last() != Some(&None) {
            outline.push(None);
        }
    }
    outline
}

fn spell<'a>(tokens: impl Iterator<Item = Token<'a>>) -> BString {
    let mut text = BString::default();
    for token in tokens {
        if token.follows_space && !text.is_empty() {
            text.push(b' ');
        }
        text.extend(token.text);
    }
    text
}

pub fn all(text: &[u8]) -> impl Iterator<Item = Directive> {
    outline(text).into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(directives: impl IntoIterator<Item = Directive>) -> Vec<String> {
        directives.into_iter().map(|found| format!("{} {}", found.name, found.rest)).collect()
    }

    #[test]
    fn leading_directives_end_at_the_first_token() {
        let text = "\u{feff}/* #define NO\n */ # pragma once // why\r\n\r\n#define A \"/*\" \\\r\n 1\n\
                    #include /* a\nb */ <a//b.h>\nint i;\n#include <late.h>\n";
        assert_eq!(
            shown(outline(text.as_bytes()).into_iter().map_while(|directive| directive)),
            ["pragma once", "define A \"/*\" 1", "include <a//b.h>"]
        );
    }

    #[test]
    fn names_are_found_in_any_directive() {
        let text = b"#if HAS(<a.h>) \\\n || __has_include(\"b c.h\")\nint i;\n  #  include_next <d>";
        let names = all(text).flat_map(|found| Vec::from_iter(found.possible_headers()));
        let names: Vec<_> = names.map(|name| (name.path.display().to_string(), name.is_quoted)).collect();
        assert_eq!(names, [("a.h".into(), false), ("b c.h".into(), true), ("d".into(), false)]);
    }
}
