//! Just enough of the preprocessor's syntax to see what a file includes.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};

use super::lexer::{Spliced, Token, is_word_byte};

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

    /// The names that it spells out for `__has_include`, and whether it may ask about any other.
    pub fn probes(&self) -> (Vec<HeaderName>, bool) {
        let (mut names, mut is_computed) = (Vec::new(), false);
        if !self.rest.contains_str("__has_include")
            || !(self.name == "if" || self.name == "elif" || self.name == "define")
        {
            return (names, is_computed);
        }
        let text = Spliced::new(&self.rest);
        let tokens = Vec::from_iter(text.tokens().map(|token| token.text));
        // A macro's parameter could stand for part of a name.
        let has_parameters = self.name == "define" && self.rest[self.subject().len()..].starts_with(b"(");
        for at in
            (0..tokens.len()).filter(|&at| matches!(tokens[at], b"__has_include" | b"__has_include_next"))
        {
            match (&tokens[..at], &tokens[at + 1..]) {
                ([.., b"defined"] | [.., b"defined", b"("], _) => {}
                ([], _) if self.name == "define" => {}
                (_, [b"(", name, b")", ..]) if !has_parameters && header_at(name).is_some() => {
                    names.extend(header_at(name))
                }
                _ => is_computed = true,
            }
        }
        (names, is_computed)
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

/// A file's directives in order, whatever their conditions.
pub fn all(text: &[u8]) -> impl Iterator<Item = Directive> + use<> {
    let Ok(found) = all_with(text, |_| Ok::<_, std::convert::Infallible>(()));
    found.into_iter()
}

/// The same, while `visit` sees every token and the end of each directive, and may stop it.
pub fn all_with<E>(text: &[u8], mut visit: impl FnMut(&[u8]) -> Result<(), E>) -> Result<Vec<Directive>, E> {
    let (mut found, text) = (Vec::new(), Spliced::new(text));
    let mut tokens = text.tokens().peekable();
    while let Some(token) = tokens.next() {
        visit(token.text)?;
        if token.starts_directive() {
            let line = Vec::from_iter(std::iter::from_fn(|| tokens.next_if(|token| !token.starts_line)));
            line.iter().map(|token| token.text).chain([&b"\n"[..]]).try_for_each(&mut visit)?;
            let name = line.first().map(|name| name.text.into()).unwrap_or_default();
            found.push(Directive { name, rest: spell(line.into_iter().skip(1)) });
        }
    }
    Ok(found)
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

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(directives: impl IntoIterator<Item = Directive>) -> Vec<String> {
        directives.into_iter().map(|found| format!("{} {}", found.name, found.rest)).collect()
    }

    #[test]
    fn comments_strings_and_spliced_lines_are_no_directives() {
        let text = "\u{feff}/* #define NO\n */ # pragma once // why\r\n\r\n#define A \"/*\" \\\r\n 1\n\
                    #include /* a\nb */ <a//b.h>\nint i;\n#include <late.h>\n";
        assert_eq!(
            shown(all(text.as_bytes())),
            ["pragma once", "define A \"/*\" 1", "include <a//b.h>", "include <late.h>"]
        );
    }

    #[test]
    fn a_probe_is_spelt_out_or_computed() {
        for (text, expected, is_computed) in [
            (
                "#if defined(__has_include) && __has_include(<a//b.h>) \\\n || __has_include(\"c d.h\")",
                "a//b.h,c d.h",
                false,
            ),
            ("#define __has_include(x) 0", "", false),
            ("#define HAS_A __has_include(<a.h>)", "a.h", false),
            ("#define HAS(a) __has_include(<a.h>)", "", true),
            ("#define HAS __has_include", "", true),
            ("%:elif __has_include(NAME)", "", true),
        ] {
            let (names, computed) = all(text.as_bytes()).next().unwrap().probes();
            let names = Vec::from_iter(names.iter().map(|name| name.path.display().to_string())).join(",");
            assert_eq!((&*names, computed), (expected, is_computed), "{text}");
        }
    }
}
