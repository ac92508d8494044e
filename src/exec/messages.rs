//! Merges what several compiles said about one source, so that each thing is said once.

use std::collections::HashSet;

use bstr::{BString, ByteSlice};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Line {
    Warning,
    Error,
    Note,
    /// An include stack or a function's name, which belongs to the message after it.
    Context,
    /// Clang's closing count.
    Total,
    Other,
}

fn classify(plain: &[u8]) -> Line {
    let says = |word: &str| {
        plain.starts_with_str(word) || plain.find(word).is_some_and(|at| plain[..at].ends_with(b": "))
    };
    let is_snippet = plain
        .split_once_str("|")
        .is_some_and(|(margin, _)| margin.iter().all(|byte| byte.is_ascii_digit() || *byte == b' '));
    if is_snippet {
        Line::Other
    } else if plain.starts_with_str("In file included from ") {
        Line::Context
    } else if plain.first().is_some_and(u8::is_ascii_digit) && plain.ends_with_str(" generated.") {
        Line::Total
    } else if says("note: ") {
        Line::Note
    } else if says("warning: ") {
        Line::Warning
    } else if says("error: ") || says("fatal error: ") {
        Line::Error
    } else {
        Line::Other
    }
}

/// One diagnostic with its context, snippet and notes.
struct Block {
    kind: Line,
    text: Vec<u8>,
    /// The text without include stacks, which clang shows only when they change.
    identity: BString,
}

fn blocks(stderr: &[u8]) -> (Vec<Block>, bool) {
    let mut blocks = vec![Block { kind: Line::Other, text: Vec::new(), identity: "".into() }];
    let (mut context, mut counted) = (Vec::new(), false);
    for line in stderr.lines_with_terminator() {
        let lossy = line.trim_end().to_str_lossy();
        let plain = console::strip_ansi_codes(&lossy);
        let kind = classify(plain.as_bytes());
        match kind {
            Line::Context => context.extend(line),
            Line::Total => counted = true,
            _ => {
                if matches!(kind, Line::Warning | Line::Error) {
                    blocks.push(Block { kind, text: Vec::new(), identity: "".into() });
                }
                let block = blocks.last_mut().expect("there is a first block");
                block.text.extend(context.drain(..).chain(line.iter().copied()));
                block.identity.extend(plain.as_bytes());
            }
        }
    }
    blocks.push(Block { kind: Line::Other, identity: context.clone().into(), text: context });
    (blocks, counted)
}

/// Joins the compiles' messages in order, leaving out those that an earlier compile gave.
pub fn merge<'a>(compiles: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    let (mut merged, mut seen) = (Vec::new(), HashSet::new());
    let (mut warnings, mut errors, mut wants_total) = (0, 0, false);
    for stderr in compiles {
        let (blocks, counted) = blocks(stderr);
        wants_total |= counted;
        for block in blocks.iter().filter(|block| !seen.contains(&block.identity)) {
            merged.extend(&block.text);
            warnings += usize::from(block.kind == Line::Warning);
            errors += usize::from(block.kind == Line::Error);
        }
        seen.extend(blocks.into_iter().map(|block| block.identity));
    }
    let totals: Vec<String> = [(warnings, "warning"), (errors, "error")]
        .into_iter()
        .filter(|&(count, _)| wants_total && count > 0)
        .map(|(count, noun)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }))
        .collect();
    if !totals.is_empty() {
        merged.extend(format!("{} generated.\n", totals.join(" and ")).bytes());
    }
    merged
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHARED: &str = "In file included from a.cpp:1:\n./a.h:2:3: warning: unused\n    2 | \
                          // x: error: not one\n      |   ^\n./a.h:1:1: note: declared here\n";
    const OWN: &str = "\x1b[1ma.cpp:9:1: \x1b[0;1;31merror: \x1b[0monly here\n";

    fn merged(compiles: &[String]) -> String {
        String::from_utf8(merge(compiles.iter().map(|said| said.as_bytes()))).unwrap()
    }

    #[test]
    fn a_repeated_diagnostic_is_shown_and_counted_once() {
        let first = format!("{SHARED}1 warning generated.\n");
        let second = format!("{OWN}{SHARED}1 warning and 1 error generated.\n");
        let expected = format!("{SHARED}{OWN}1 warning and 1 error generated.\n");
        assert_eq!(merged(&[first.clone(), second, first]), expected);
    }

    #[test]
    fn one_compile_is_shown_whole() {
        for text in [format!("{SHARED}{SHARED}2 warnings generated.\n"), "free text".to_owned()] {
            assert_eq!(merged(std::slice::from_ref(&text)), text);
        }
    }
}
