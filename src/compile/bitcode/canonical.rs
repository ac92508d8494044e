//! Compares two modules' text, whatever the order of their definitions and the names of their private parts.
//!
//! Each reference to a struct type, an attribute group, a metadata node or a local symbol is replaced by
//! a digest of what it refers to. So attributes, layouts and initialisers all count.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::ir::passes::WORK_GROUP_COPY;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Scope {
    Optimised,
    Unoptimised,
    /// The kernels' signatures, attributes and metadata, and the module's own metadata.
    Kernels,
}

/// The named metadata that each linked module adds its own rows to.
const MERGED_LISTS: [&str; 2] = ["!llvm.ident", "!llvm.module.flags"];

/// One definition, with the name that refers to it.
struct Item<'a> {
    lines: Vec<&'a str>,
    /// Other modules know it by its name.
    is_public: bool,
}

struct Module<'a> {
    items: BTreeMap<&'a str, Item<'a>>,
    /// `None` while an item's digest is being worked out.
    digests: HashMap<&'a str, Option<u64>>,
}

/// The length of the name that starts a text, with its sigil.
fn name_length(text: &str) -> usize {
    match text[1..].strip_prefix('"') {
        Some(quoted) => quoted.find('"').map_or(text.len(), |end| end + 3),
        None => {
            1 + text[1..]
                .find(|c: char| !c.is_alphanumeric() && !"._$-".contains(c))
                .unwrap_or(text.len() - 1)
        }
    }
}

/// A line as pieces, of which those that start with a sigil are names.
fn pieces(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let length = match line.chars().next()? {
            '@' | '%' | '#' | '!' | '$' => name_length(line),
            '"' => line[1..].find('"').map_or(line.len(), |end| end + 2),
            _ => line.find(['@', '%', '#', '!', '$', '"']).unwrap_or(line.len()),
        };
        let piece;
        (piece, line) = line.split_at(length);
        Some(piece)
    })
}

impl<'a> Module<'a> {
    fn parse(text: &'a str) -> Self {
        let (mut items, mut lines) = (BTreeMap::new(), text.lines());
        while let Some(line) = lines.next() {
            let name = match line.split(' ').next() {
                Some("define" | "declare") => pieces(line).find(|piece| piece.starts_with('@')),
                Some("attributes") => pieces(line).nth(1),
                Some("target" | "module") => Some(line),
                Some("" | ";" | "source_filename") | None => None,
                Some(_) => pieces(line).next(),
            };
            let Some(name) = name.filter(|name| !is_numbered(name)) else { continue };
            let mut item = vec![line];
            if line.starts_with("define") {
                // A comment lists a block's predecessors in the order of their uses.
                let body = lines.by_ref().take_while(|line| *line != "}");
                item.extend(
                    body.map(|line| {
                        line.split_once("  ; preds = ").map_or(line, |(label, _)| label.trim_end())
                    }),
                );
            }
            let before_type = line.split(['(', '[', '{', '<']).next().unwrap_or_default();
            let is_public = match name.as_bytes() {
                [b'@', ..] => !before_type.split(' ').any(|word| word == "internal" || word == "private"),
                [b'!', b'0'..=b'9', ..] | [b'%' | b'#' | b'$', ..] => false,
                _ => true,
            };
            items.insert(name, Item { lines: item, is_public });
        }
        Self { items, digests: HashMap::new() }
    }

    /// A line with digests in the place of private names.
    fn resolved(&mut self, line: &'a str, own_name: &str) -> String {
        let mut text = String::new();
        for piece in pieces(line) {
            match self.items.get_key_value(piece) {
                Some((_, item)) if item.is_public || piece.starts_with('$') => text += piece,
                Some(_) if piece == own_name => text += "itself",
                Some((&name, _)) => text += &format!("{}{:x}", &name[..1], self.digest(name)),
                None => text += piece,
            }
        }
        text
    }

    fn lines(&mut self, name: &'a str) -> Vec<String> {
        let source = self.items[name].lines.clone();
        let mut lines = Vec::from_iter(source.iter().map(|line| self.resolved(line, name)));
        if name.starts_with('%') {
            // A shared front end keeps some structs apart by a last member that is empty and has no name.
            let last = lines[0].strip_suffix(" }").and_then(|members| members.rsplit_once(", "));
            if let Some((others, _)) = last.filter(|(_, member)| is_numbered(member)) {
                lines[0] = format!("{others} }}");
            }
        } else if !source.iter().any(|line| line.contains(" landingpad ")) {
            // It is left over from a cleanup that could not run.
            lines[0] = lines[0].replace(" personality ptr @__gxx_personality_v0", "");
        }
        if source.iter().any(|line| line.contains(WORK_GROUP_COPY)) && source[0].starts_with("define") {
            // The front end copies a hierarchical kernel's variables in the order of their addresses.
            let unnumbered =
                |line: &String| String::from_iter(pieces(line).filter(|piece| !is_numbered(piece)));
            let mut body = Vec::from_iter(
                lines.drain(1..).filter(|line| !line.ends_with(':')).map(|line| unnumbered(&line)),
            );
            body.sort();
            lines.extend(body);
        } else if name.starts_with('!') && self.items[name].is_public || name.ends_with(".used") {
            // These are sets.
            let mut members = Vec::from_iter(
                lines[0].split([',', '{', '}', '[', ']']).map(|member| member.trim().to_owned()),
            );
            members.sort();
            members.dedup();
            lines = vec![members.join(" ")];
        }
        lines
    }

    fn digest(&mut self, name: &'a str) -> u64 {
        if let Some(known) = self.digests.get(name) {
            return known.unwrap_or_default();
        }
        self.digests.insert(name, None);
        let mut hasher = DefaultHasher::new();
        self.lines(name).hash(&mut hasher);
        self.digests.insert(name, Some(hasher.finish()));
        hasher.finish()
    }

    fn public_names(&self, scope: Scope) -> Vec<&'a str> {
        let counts = |name: &str, item: &Item| match scope {
            _ if MERGED_LISTS.contains(&name) && scope != Scope::Unoptimised => false,
            Scope::Kernels => item.lines[0].contains("_kernel ") || !name.starts_with('@'),
            Scope::Optimised | Scope::Unoptimised => true,
        };
        self.items
            .iter()
            .filter(|(name, item)| item.is_public && counts(name, item))
            .map(|(name, _)| *name)
            .collect()
    }
}

fn is_numbered(piece: &str) -> bool {
    piece.strip_prefix('%').is_some_and(|number| number.bytes().all(|byte| byte.is_ascii_digit()))
}

/// The first line of each that differs, as the module spells it. Private parts are followed to the cause.
pub fn first_difference(texts: [&str; 2], scope: Scope) -> Option<[String; 2]> {
    let mut modules = texts.map(Module::parse);
    let names = [0, 1].map(|side| modules[side].public_names(scope));
    for at in 0..names[0].len().max(names[1].len()) {
        let pair = [0, 1].map(|side| names[side].get(at).copied());
        let [Some(first), Some(second)] = pair else {
            return Some(pair.map(|name| name.unwrap_or_default().into()));
        };
        if first != second {
            return Some([first.into(), second.into()]);
        }
        let length = if scope == Scope::Kernels { 1 } else { usize::MAX };
        if let Some(difference) = difference_in(&mut modules, [first, second], length, DEEPEST_CAUSE) {
            return Some(difference);
        }
    }
    None
}

/// How many references a message follows. They may go in a circle.
const DEEPEST_CAUSE: usize = 20;

fn difference_in<'a>(
    modules: &mut [Module<'a>; 2],
    names: [&'a str; 2],
    length: usize,
    depth: usize,
) -> Option<[String; 2]> {
    let lines = [0, 1].map(|side| modules[side].lines(names[side]));
    let count = lines[0].len().max(lines[1].len()).min(length);
    let at = (0..count).find(|&at| lines[0].get(at) != lines[1].get(at))?;
    let spelt =
        [0, 1].map(|side| modules[side].items[names[side]].lines.get(at).copied().unwrap_or_default());
    if depth > 0 {
        for (first, second) in pieces(spelt[0]).zip(pieces(spelt[1])) {
            let is_private =
                |side: usize, name| modules[side].items.get(name).is_some_and(|item| !item.is_public);
            if is_private(0, first)
                && is_private(1, second)
                && [first, second] != names
                && modules[0].digest(first) != modules[1].digest(second)
            {
                return difference_in(modules, [first, second], usize::MAX, depth - 1)
                    .or(Some(spelt.map(Into::into)));
            }
        }
    }
    Some(spelt.map(|line| line.trim().into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODULE: &str = "\
%struct.A = type { i8, double }
@.str = private constant [2 x i8] c\"@a\"
@table = global %struct.A { i8 1, double 2.0 }
@llvm.global_ctors = appending global [1 x ptr] [ptr @start]
define internal void @start() {
  store ptr @.str, ptr @table
}
define spir_kernel void @run(ptr %0) #0 !size !1 {
  %2 = load %struct.A, ptr %0, align 8
}
attributes #0 = { nounwind }
!1 = !{i32 16}
";

    fn difference(changes: &[(&str, &str)], scope: Scope) -> Option<String> {
        let changed = changes.iter().fold(MODULE.to_owned(), |text, (old, new)| text.replace(old, new));
        first_difference([&changed, MODULE], scope).map(|[line, _]| line)
    }

    #[test]
    fn private_names_do_not_count() {
        let renamed = [
            ("%struct.A", "%\"class.B<int>\""),
            (".str", ".str.7"),
            ("@start", "@init"),
            ("#0", "#5"),
            ("!1", "!9"),
        ];
        assert_eq!(difference(&renamed, Scope::Unoptimised), None);
        let marked = [("type { i8, double }", "type { i8, double, %0 }\n%0 = type {}")];
        assert_eq!(difference(&marked, Scope::Unoptimised), None);
    }

    #[test]
    fn attributes_layouts_and_initialisers_count() {
        for (old, new, expected) in [
            ("nounwind", "cold", "attributes #0 = { cold }"),
            ("i32 16", "i32 32", "!1 = !{i32 32}"),
            ("type { i8, double }", "type <{ i8, double }>", "%struct.A = type <{ i8, double }>"),
            ("i8 1,", "i8 3,", "@table = global %struct.A { i8 3, double 2.0 }"),
            ("\"@a", "\"@b", "@.str = private constant [2 x i8] c\"@b\""),
            ("align 8", "align 1", "%2 = load %struct.A, ptr %0, align 1"),
            ("@run", "@ran", "@ran"),
        ] {
            assert_eq!(difference(&[(old, new)], Scope::Unoptimised).as_deref(), Some(expected));
        }
    }

    #[test]
    fn a_kernels_body_may_be_left_out() {
        assert_eq!(difference(&[("align 8", "align 1")], Scope::Kernels), None);
        assert!(difference(&[("i32 16", "i32 32")], Scope::Kernels).is_some());
    }
}
