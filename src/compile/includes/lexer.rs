//! Splits C++ text into preprocessing tokens, in one walk.

use std::borrow::Cow;
use std::ops::Range;

use bstr::ByteSlice;

/// Text without its byte order mark and its line continuations.
pub struct Spliced<'a>(Cow<'a, [u8]>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    /// A word, a number, a literal, a header's name in angle brackets, or one other byte.
    pub text: &'a [u8],
    pub starts_line: bool,
    /// White space or a comment comes before it.
    pub follows_space: bool,
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

impl Token<'_> {
    pub fn starts_directive(&self) -> bool {
        self.starts_line && matches!(self.text, b"#" | b"%:")
    }
}

impl<'a> Spliced<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
        let (mut spliced, mut copied) = (Vec::new(), 0);
        for at in text.find_iter("\\") {
            // Clang allows blanks between the backslash and the line's end.
            let end = at + 1 + text[at + 1..].iter().take_while(|byte| b" \t\x0b\x0c".contains(byte)).count();
            let ending = match text[end..] {
                [b'\r', b'\n', ..] | [b'\n', b'\r', ..] => 2,
                [b'\r' | b'\n', ..] => 1,
                _ => continue,
            };
            spliced.extend(&text[copied..at]);
            copied = end + ending;
        }
        if copied == 0 {
            return Self(Cow::Borrowed(text));
        }
        spliced.extend(&text[copied..]);
        Self(Cow::Owned(spliced))
    }

    /// Keeps every offset, by making blanks of the continuations. It ends before one that may lie within a token,
    /// and before a line's end that has no line feed.
    pub fn in_place(text: &[u8]) -> Self {
        let mut kept = Vec::new();
        for line in text.lines_with_terminator() {
            match line.trim_ascii_end().strip_suffix(b"\\") {
                _ if line.trim_ascii_end().contains(&b'\r') || line.ends_with(b"\r\r\n") => break,
                None => kept.extend(line),
                Some([.., last]) if !b" \t(),;{}".contains(last) => break,
                Some([]) if kept.last().is_some_and(|last| *last != b' ') => break,
                Some(start) => kept.extend(start.iter().chain(&b" ".repeat(line.len() - start.len()))),
            }
        }
        Self(Cow::Owned(kept))
    }

    /// The directives before any other token, each with its name, and its line without the line's end.
    pub fn opening_directives(&self) -> Vec<(&[u8], Range<usize>)> {
        let (text, mut tokens, mut found) = (&self.0[..], self.tokens(), Vec::new());
        let mut next = tokens.next();
        while next.is_some_and(|token| token.starts_line && token.text == b"#") {
            let (start, mut name) = (tokens.line_start, None);
            if text[start..tokens.at].trim_ascii_start() != b"#" {
                break;
            }
            next = tokens.find(|token| {
                name = name.or((!token.starts_line).then_some(token.text));
                token.starts_line
            });
            let Some(end) = tokens.line_end else { break };
            found.push((name.unwrap_or_default(), start..end));
        }
        found
    }

    pub fn tokens(&self) -> Tokens<'_> {
        Tokens {
            text: &self.0,
            at: 0,
            recent: [b"", b""],
            line_has_no_name: false,
            line_start: 0,
            line_end: None,
        }
    }
}

pub struct Tokens<'a> {
    text: &'a [u8],
    at: usize,
    /// The last two tokens of this line, the latest first.
    recent: [&'a [u8]; 2],
    /// A `<` on this line had no `>`, so no later one has.
    line_has_no_name: bool,
    line_start: usize,
    /// The first line's end that was passed on the way to the latest token.
    line_end: Option<usize>,
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let (text, previous_end) = (self.text, self.at);
        let mut starts_line = self.at == 0;
        self.line_end = None;
        loop {
            self.at += match text[self.at..] {
                [] => return None,
                [b'\n' | b'\r', ..] => {
                    (starts_line, self.recent, self.line_has_no_name) = (true, Default::default(), false);
                    (self.line_start, self.line_end) = (self.at + 1, self.line_end.or(Some(self.at)));
                    1
                }
                [b' ' | b'\t' | b'\x0b' | b'\x0c' | 0, ..] => 1,
                [b'/', b'/', ..] => line_length(&text[self.at..]),
                [b'/', b'*', ref rest @ ..] => 2 + rest.find("*/").map_or(rest.len(), |end| end + 2),
                _ => break,
            };
        }
        let rest = &text[self.at..];
        let length = match rest {
            [b'"' | b'\'', ..] => literal_length(rest),
            [b'<', ..] => self.header_name_length(rest).unwrap_or(1),
            [b'%', b':', ..] => 2,
            [b'0'..=b'9', ..] => number_length(rest),
            [first, ..] if is_word_byte(*first) => word_length(rest),
            _ => 1,
        };
        let token = Token { text: &rest[..length], starts_line, follows_space: self.at > previous_end };
        (self.at, self.recent) = (self.at + length, [token.text, self.recent[0]]);
        Some(token)
    }
}

impl Tokens<'_> {
    fn header_name_length(&mut self, rest: &[u8]) -> Option<usize> {
        let expects_name = matches!(
            self.recent,
            [b"include" | b"include_next" | b"import", b"#" | b"%:"]
                | [b"(", b"__has_include" | b"__has_include_next"]
        );
        if !expects_name || self.line_has_no_name {
            return None;
        }
        let end = rest.find_byteset(">\r\n").filter(|&end| rest[end] == b'>');
        self.line_has_no_name = end.is_none();
        Some(end? + 1)
    }
}

fn line_length(text: &[u8]) -> usize {
    text.find_byteset("\r\n").unwrap_or(text.len())
}

/// One without its closing quote ends with its line.
fn literal_length(text: &[u8]) -> usize {
    let mut at = 1;
    loop {
        match text[at..] {
            [] | [b'\r' | b'\n', ..] => return at,
            [b'\\', _, ..] => at += 2,
            [byte, ..] if byte == text[0] => return at + 1,
            _ => at += 1,
        }
    }
}

/// A digit separator opens no literal.
fn number_length(text: &[u8]) -> usize {
    let mut at = 1;
    loop {
        match text[at..] {
            [b'\'', next, ..] if is_word_byte(next) => at += 2,
            [byte, ..] if is_word_byte(byte) || byte == b'.' => at += 1,
            _ => return at,
        }
    }
}

/// With the raw string that it opens, if it does.
fn word_length(text: &[u8]) -> usize {
    const LONGEST_DELIMITER: usize = 16;
    let mut length = 1;
    while length < text.len() && is_word_byte(text[length]) {
        length += 1;
    }
    let (b"R" | b"LR" | b"uR" | b"UR" | b"u8R", [b'"', body @ ..]) = text.split_at(length) else {
        return length;
    };
    let Some(open) = body.iter().take(LONGEST_DELIMITER + 1).position(|&byte| byte == b'(') else {
        return length;
    };
    let closing = [b")", &body[..open], b"\""].concat();
    body.find(&closing).map_or(text.len(), |end| length + 1 + end + closing.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// With `|` before each line's first token.
    fn shown(text: &str) -> String {
        let show =
            |token: Token| format!("{}{}", if token.starts_line { "|" } else { " " }, token.text.as_bstr());
        Spliced::new(text.as_bytes()).tokens().map(show).collect()
    }

    #[test]
    fn comments_and_literals_hide_what_is_in_them() {
        for (text, expected) in [
            ("\u{feff}a /* \n# */ b // \\\n c\r\nd", "|a b|d"),
            ("\"/*\" '\"' 1'000 x'y\nz", "|\"/*\" '\"' 1'000 x 'y|z"),
            ("R\"x(\n#if )\" )x\"R", "|R\"x(\n#if )\" )x\" R"),
            ("%: inc\\ \r\nlude <a//b.h> <c>", "|%: include <a//b.h> < c >"),
        ] {
            assert_eq!(shown(text), expected);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_continuation_changes_no_token(text in "([aR1 \n\"'/*#<>(%:]|include){0,16}", at in any::<prop::sample::Index>()) {
            let (before, after) = text.split_at(at.index(text.len() + 1));
            prop_assert_eq!(shown(&format!("{before}\\\r\n{after}")), shown(&text));
        }
    }
}
