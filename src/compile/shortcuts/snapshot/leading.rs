//! The directives with which a source begins, and the text in which clang gets them.
//!
//! Clang has recorded the offset of all that it has read, so those directives come first and by themselves. The
//! comments between them differ from source to source, and follow with the rest.

use std::ops::Range;

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use super::protocol::{LINE_ENDS, MILESTONE, PAGE, TEXT_LENGTH};
use crate::compile::includes::lexer::Spliced;

/// What clang calls those directives. No such file exists.
pub const NAME: &str = "/sycl-leading-text";
const BEFORE: &str = include_str!("../../../../toolchains/pch/before_leading_text.h");
const AFTER: &str = "#pragma pop_macro(\"__BASE_FILE__\")\n";
/// These neither end a source nor change its lines' numbers.
const DIRECTIVES: [&[u8]; 12] = [
    b"include", b"define", b"undef", b"pragma", b"if", b"ifdef", b"ifndef", b"elif", b"else", b"endif",
    b"error", b"warning",
];

pub struct Leading<'a> {
    source: &'a [u8],
    /// Each has whole lines up to an include, or to the end of a condition around one, without the last line's end.
    parts: Vec<Range<usize>>,
}

fn line_ends(text: &[u8]) -> usize {
    text.find_iter("\n").count()
}

impl<'a> Leading<'a> {
    pub fn of(source: &'a [u8]) -> Self {
        let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
        let (mut parts, mut start, mut depth, mut includes) = (Vec::<Range<usize>>::new(), None, 0, false);
        let spliced = Spliced::in_place(source);
        for (name, line) in spliced.opening_directives() {
            match name {
                b"if" | b"ifdef" | b"ifndef" => depth += 1,
                b"endif" => depth -= 1,
                _ => includes |= name == b"include",
            }
            start.get_or_insert(line.start);
            let tests_place = name != b"define"
                && ["__LINE__", "__FILE"].iter().any(|word| source[line.clone()].contains_str(word));
            if !DIRECTIVES.contains(&name) || depth < 0 || tests_place {
                break;
            }
            if depth == 0 && std::mem::take(&mut includes) {
                parts.extend(start.take().map(|start| start..line.end));
            }
        }
        Self { source, parts }
    }

    pub fn parts(&self) -> impl Iterator<Item = &[u8]> {
        self.parts.iter().map(|part| &self.source[part.clone()])
    }

    /// The first `count` parts, with a milestone before each and after the last, in whole pages.
    pub fn start(&self, count: usize) -> Vec<u8> {
        let milestone = |number| format!("#include \"{MILESTONE}{number}\"\n");
        let mut text = format!("{:PAGE$}\n{BEFORE}#line 1 \"{NAME}\"\n{}", "", milestone(0)).into_bytes();
        for (number, part) in (1..=count).zip(self.parts()) {
            text.extend([part, b"\n", milestone(number).as_bytes()].concat());
        }
        // The lexer may look a few bytes ahead.
        text.resize((text.len() + 64).next_multiple_of(PAGE), b' ');
        text
    }

    /// The whole source, with `count` parts at the start. `bridge` must number the next line 1.
    pub fn whole(&self, count: usize, bridge: &str) -> Result<Vec<u8>> {
        let (mut text, mut rest, mut done) = (self.start(count), [AFTER, bridge].concat().into_bytes(), 0);
        for part in &self.parts[..count] {
            // A directive also keeps a comment from documenting the declaration after it.
            let blank = [b"#".to_vec(), b"\n".repeat(line_ends(&self.source[part.clone()]))].concat();
            rest.extend(self.source[done..part.start].iter().chain(&blank));
            done = part.end;
        }
        rest.extend(&self.source[done..]);
        let lines = line_ends(&text) + line_ends(&rest);
        ensure!(lines < LINE_ENDS && text.len() + LINE_ENDS + rest.len() < TEXT_LENGTH, "it is too long");
        ensure!(
            rest.find_iter("\r").all(|at| rest.get(at + 1) == Some(&b'\n')),
            "one of its lines ends without a line feed"
        );
        // The padding goes in between, so that the text ends as the source does.
        text.resize(TEXT_LENGTH - rest.len() - (LINE_ENDS - lines), b' ');
        text.resize(TEXT_LENGTH - rest.len(), b'\n');
        text.extend(rest);
        Ok(text)
    }

    /// Gives each include that clang's messages trace to the parts its place in the source.
    pub fn restore_in_messages(&self, messages: &[u8], path: &[u8]) -> Vec<u8> {
        let (mut messages, mut own) = (messages.to_vec(), 1);
        for part in &self.parts {
            let first = 1 + line_ends(&self.source[..part.start]);
            for real in first..=first + line_ends(&self.source[part.clone()]) {
                own += 1;
                messages = messages.replace(
                    format!("from {NAME}:{own}:\n"),
                    [b"from ", path, format!(":{real}:\n").as_bytes()].concat(),
                );
            }
            // Its milestone.
            own += 1;
        }
        messages
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parts(source: &str) -> Vec<String> {
        Leading::of(source.as_bytes()).parts().map(|part| part.as_bstr().to_string()).collect()
    }

    #[test]
    fn a_part_ends_with_an_include_outside_any_condition() {
        let source = "\u{feff}/* a\n#include <no>\n*/\r\n#define A \\\n 1\n\n #include <a> // b\r\n// c\n\
                      #if A\n#include <b>\n#endif /* d\ne */\n#define B\nint i;\n#include <c>\n";
        assert_eq!(
            parts(source),
            ["#define A \\\n 1\n\n #include <a> // b", "#if A\n#include <b>\n#endif /* d\ne */"]
        );
    }

    #[test]
    fn the_leading_text_ends_at_any_doubt() {
        for rest in [
            "#if A\nint i;\n#include <b>\n#endif\n", "#line 3\n#include <b>\n",
            "#endif\n#if A\n#include <b>\n", "/* *\\\n/ int i; /* */\n#include <b>\n",
            "/* a */ #include <b>\n", "\r#include <b>\n", "#include <b>",
        ] {
            assert_eq!(parts(&format!("#include <a>\n{rest}")), ["#include <a>"], "{rest}");
        }
    }

    const LINES: &[&str] = &[
        "#include <a>", "#define A \\\n 2", "", "// a", "/* a\n*/", "#if 1\n#include <b>\n#endif", "int i;",
    ];

    fn check_line_numbers(source: &str) {
        let leading = Leading::of(source.as_bytes());
        let count = leading.parts.len();
        let whole = leading.whole(count, "#line 1\n").unwrap();
        assert_eq!((whole.len(), line_ends(&whole)), (TEXT_LENGTH, LINE_ENDS));
        assert!((0..count).all(|fewer| whole.starts_with(leading.start(fewer).trim_end())));

        let (start, rest) = whole.split_once_str("#line 1\n").unwrap();
        let mut numbered =
            Vec::from_iter((1..).zip(rest.lines()).filter(|(_, line)| !matches!(*line, b"" | b"#")));
        let (_, moved) = start.split_once_str(&format!("{NAME}\"\n")).unwrap();
        let moved = moved.lines().take_while(|line| !line.starts_with(b"   "));
        for (own, line) in
            (1..).zip(moved).filter(|(_, line)| !line.is_empty() && !line.contains_str(MILESTONE))
        {
            let place = leading.restore_in_messages(format!("from {NAME}:{own}:\n").as_bytes(), b"");
            numbered.push((place[6..place.len() - 2].to_str().unwrap().parse().unwrap(), line));
        }
        numbered.sort();
        let expected = (1..).zip(source.lines().map(str::as_bytes)).filter(|(_, line)| !line.is_empty());
        assert_eq!(numbered, Vec::from_iter(expected));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, ..crate::seeded() })]
        #[test]
        fn every_line_keeps_its_number(lines in prop::collection::vec(prop::sample::select(LINES), 0..12)) {
            check_line_numbers(&(lines.join("\n") + "\n"));
        }
    }
}
