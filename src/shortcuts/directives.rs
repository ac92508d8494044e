//! Just enough of the preprocessor's syntax to see what a file includes.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directive {
    pub name: BString,
    pub rest: BString,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeaderName {
    pub path: PathBuf,
    /// It is looked for beside the includer first.
    pub is_quoted: bool,
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Identifiers and numbers.
pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| !is_word_byte(byte)).filter(|word| !word.is_empty())
}

impl Directive {
    /// `line` is what follows the `#`.
    fn parse(line: &[u8]) -> Self {
        let line = line.trim_ascii();
        let (name, rest) = line.split_at(line.iter().take_while(|&&byte| is_word_byte(byte)).count());
        Self { name: name.into(), rest: rest.trim_ascii().into() }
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
        (0..self.rest.len()).filter_map(|at| header_at(&self.rest[at..]))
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

fn without_continuations(text: &[u8]) -> Vec<u8> {
    text.replace("\\\r\n", "").replace("\\\n", "")
}

/// Every directive, and whatever in a comment or a string looks like one. It reads megabytes of
/// headers after every pass, so it goes from one `#` to the next.
pub fn anywhere(mut text: &[u8]) -> impl Iterator<Item = Directive> {
    std::iter::from_fn(move || {
        text = &text[text.find_byte(b'#')? + 1..];
        let is_continued = |end: usize| text[..end].ends_with(b"\\") || text[..end].ends_with(b"\\\r");
        let end = text.find_iter("\n").find(|&end| !is_continued(end)).unwrap_or(text.len());
        Some(Directive::parse(&without_comments(&without_continuations(&text[..end])).0))
    })
}

/// The directives before the first token, exactly.
pub fn leading(text: &[u8]) -> Vec<Directive> {
    let text = without_continuations(text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text));
    let (mut directives, mut rest) = (Vec::new(), &text[..]);
    while !rest.is_empty() {
        let line;
        (line, rest) = without_comments(rest);
        match line.trim_ascii() {
            [] => {}
            [b'#', directive @ ..] => directives.push(Directive::parse(directive)),
            _ => break,
        }
    }
    directives
}

/// The first line, with a space for each comment, and the text after it.
fn without_comments(mut text: &[u8]) -> (Vec<u8>, &[u8]) {
    let (mut line, mut quote) = (Vec::new(), None);
    loop {
        let length = match (text, quote) {
            ([], _) => return (line, text),
            ([b'\n' | b'\r', rest @ ..], _) => return (line, rest),
            ([b'/', b'/', ..], None) if !line.contains(&b'<') || line.contains(&b'>') => {
                text = &text[text.find_byteset("\r\n").unwrap_or(text.len())..];
                continue;
            }
            ([b'/', b'*', rest @ ..], None) => {
                line.push(b' ');
                text = rest.split_once_str("*/").unwrap_or_default().1;
                continue;
            }
            ([b'\\', _, ..], Some(_)) => 2,
            ([byte @ (b'"' | b'\''), ..], _) if quote.is_none_or(|open| open == *byte) => {
                quote = quote.xor(Some(*byte));
                1
            }
            _ => 1,
        };
        line.extend(&text[..length]);
        text = &text[length..];
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn shown(directives: impl IntoIterator<Item = Directive>) -> Vec<String> {
        directives.into_iter().map(|found| format!("{} {}", found.name, found.rest)).collect()
    }

    #[test]
    fn leading_directives_end_at_the_first_token() {
        let text = "\u{feff}/* #define NO\n */ # pragma once // why\r\n\r\n#define A \"/*\" \\\r\n 1\n\
                    #include /* a\nb */ <a//b.h>\nint i;\n#include <late.h>\n";
        assert_eq!(
            shown(leading(text.as_bytes())),
            ["pragma once", "define A \"/*\"  1", "include <a//b.h>"]
        );
    }

    #[test]
    fn names_are_found_in_any_directive() {
        let text = b"#if HAS(<a.h>) \\\n || __has_include(\"b c.h\")\nint i;\n  #  include_next <d>";
        let names = anywhere(text).flat_map(|found| Vec::from_iter(found.possible_headers()));
        let names: Vec<_> = names.map(|name| (name.path.display().to_string(), name.is_quoted)).collect();
        assert_eq!(names, [("a.h".into(), false), ("b c.h".into(), true), ("d".into(), false)]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn the_quick_scan_misses_no_leading_include(lines in prop::collection::vec(prop::sample::select(vec![
            "#include <a>\n", "# include \"b\"\r\n", "/* # */", "// #\n", "\\\n", "#define A '\"'\n", " ", "x", "#",
        ]), 0..8)) {
            let text = lines.concat().into_bytes();
            let found: Vec<HeaderName> = anywhere(&text).filter_map(|found| found.header()).collect();
            prop_assert!(leading(&text).iter().filter_map(Directive::header).all(|name| found.contains(&name)));
        }
    }
}
