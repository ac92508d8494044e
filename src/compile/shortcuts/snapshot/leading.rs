//! The directives with which a source begins, and the text in which clang gets them.
//!
//! Clang has recorded the offset of all that it has read, so those directives lie at fixed offsets. The comments
//! between them differ from source to source, and come later. The room after each holds as many line ends as they had.

use std::ops::Range;

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use super::protocol::{MILESTONE, PAGE, TEXT_LENGTH};
use crate::compile::includes::lexer::Spliced;

const ROOM: usize = 1024;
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
            let gap = &source[parts.last().map_or(0, |part| part.end)..*start.get_or_insert(line.start)];
            if !DIRECTIVES.contains(&name) || depth < 0 || line_ends(gap) >= ROOM {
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

    /// The first `count` parts, with what `room` gives before each and after the last.
    fn spread(&self, count: usize, room: impl Fn(usize) -> String) -> Vec<u8> {
        let mut text = format!("{:PAGE$}\n#line 1{}", "", room(0)).into_bytes();
        for (number, part) in (1..=count).zip(self.parts()) {
            text.extend(part.iter().copied().chain(room(number).bytes()));
        }
        text
    }

    /// What clang reads up to a snapshot after `count` parts, in whole pages.
    pub fn with_milestones(&self, count: usize) -> Vec<u8> {
        let room = |number| format!("{:1$}\n", format!("\n#include \"{MILESTONE}{number}\"\n"), ROOM - 1);
        let mut text = self.spread(count, room);
        text.resize(text.len().next_multiple_of(PAGE), b' ');
        text
    }

    /// The whole source, with `count` parts in their fixed places. `bridge` must number the next line 1.
    pub fn whole(&self, count: usize, bridge: &str) -> Result<Vec<u8>> {
        let (parts, mut rest, mut gaps) = (&self.parts[..count], bridge.as_bytes().to_vec(), Vec::new());
        let mut done = 0;
        for part in parts {
            // The first line end is that of our own `#line`.
            gaps.push(line_ends(&self.source[done..part.start]) + usize::from(gaps.is_empty()));
            // A directive also keeps a comment from documenting the declaration after it.
            let blank = [b"#".to_vec(), b"\n".repeat(line_ends(&self.source[part.clone()]))].concat();
            rest.extend(self.source[done..part.start].iter().chain(&blank));
            done = part.end;
        }
        rest.extend(&self.source[done..]);
        let mut text =
            self.spread(count, |number| format!("{:>ROOM$}", "\n".repeat(*gaps.get(number).unwrap_or(&1))));
        ensure!(text.len() + PAGE + rest.len() < TEXT_LENGTH, "it is longer than 2 MB");
        // The padding goes in between, so that the text ends as the source does.
        text.resize(TEXT_LENGTH - rest.len(), b' ');
        text.extend(rest);
        Ok(text)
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

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn every_line_keeps_its_number_and_every_part_its_place(
            lines in prop::collection::vec(
                prop::sample::select(&["#include <a>", "#define A \\\n 2", "", "// a", "/* a\n*/", "#if 1\n#include <b>\n#endif", "int i;"][..]),
                0..12,
            ),
        ) {
            let source = lines.join("\n") + "\n";
            let leading = Leading::of(source.as_bytes());
            let count = leading.parts.len();
            let (whole, start) = (leading.whole(count, "#line 1\n").unwrap(), leading.with_milestones(count));
            let mut numbered = Vec::new();
            for block in whole.split_str("#line 1").skip(1) {
                let lines = block.lines().skip(1).map(|line| line.trim_end()).enumerate();
                numbered.extend(lines.filter(|(_, line)| !matches!(*line, b"" | b"#")));
            }
            numbered.sort();
            let expected = source.lines().map(str::as_bytes).enumerate().filter(|(_, line)| !line.is_empty());
            prop_assert_eq!(numbered, Vec::from_iter(expected));
            for part in leading.parts() {
                prop_assert_eq!(whole.find(part), start.find(part));
            }
        }
    }
}
