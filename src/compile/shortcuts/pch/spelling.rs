//! Finds symbols whose names may depend on a precompiled header.
//!
//! A template's signature may hold an expression such as `std::is_integral<T>::value`. Clang mangles that
//! with the qualifiers of the first equal expression that it met. In a plain compile that is the
//! headers' own, but a precompiled header's are read only when they are needed.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use bstr::ByteSlice;
use object::{Object, ObjectSymbol};
use serde::{Deserialize, Serialize};

use crate::compile::includes::directives;
use crate::compile::includes::lexer::is_word_byte;
use crate::formats::bitcode;
use crate::ir::passes::is_librarys;

/// The words of the headers' preprocessed text, as hashes. A collision can only make us more careful.
#[derive(Default, Serialize, Deserialize)]
pub struct Vocabulary {
    words: HashSet<u32>,
    /// Those that follow `::std::`.
    globally_qualified: HashSet<u32>,
}

fn hash(word: &[u8]) -> u32 {
    let mut hasher = DefaultHasher::new();
    word.hash(&mut hasher);
    hasher.finish() as u32
}

/// Splits off a name that follows its length.
fn source_name(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    text[digits..].split_at_checked(text[..digits].to_str().ok()?.parse().ok()?)
}

/// What a qualified name in a mangled expression stands for: its first template, or else its last name.
fn subject(text: &[u8]) -> Option<&[u8]> {
    let (name, rest) = source_name(text)?;
    match rest {
        [b'I', ..] => Some(name),
        [b'E', rest @ ..] => Some(source_name(rest).map_or(name, |(last, _)| last)),
        _ => subject(rest),
    }
}

impl Vocabulary {
    pub fn add(&mut self, line: &[u8]) {
        self.words.extend(directives::words(line).map(hash));
        for at in line.find_iter("::std::").filter(|&at| at == 0 || !is_word_byte(line[at - 1])) {
            self.globally_qualified.extend(directives::words(&line[at..]).nth(1).map(hash));
        }
    }

    pub fn has(&self, word: &[u8]) -> bool {
        self.words.contains(&hash(word))
    }

    /// The names in a symbol that the headers may have spelt with other qualifiers.
    fn ambiguous<'a>(&self, symbol: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        symbol.find_iter("sr").filter_map(move |at| {
            let (before, rest) = (&symbol[..at], &symbol[at + 2..]);
            let name = subject(rest)?;
            // Without any qualifier, a function or a variable makes another expression.
            let is_only_spelling = rest.starts_with(b"3stdE")
                && !before.ends_with(b"gs")
                && !self.globally_qualified.contains(&hash(name));
            (self.has(name) && !is_only_spelling).then_some(name)
        })
    }

    /// Such a name in one of the symbols. A library's own symbol counts only if the user's text has
    /// the name too, since only then can another spelling have come first.
    pub fn first_doubt<'a>(&self, symbols: &[&'a [u8]], users_texts: &[Vec<u8>]) -> Option<&'a [u8]> {
        let mut librarys = HashSet::new();
        for symbol in symbols {
            match (self.ambiguous(symbol).next(), is_librarys(&symbol.to_str_lossy())) {
                (Some(name), false) => return Some(name),
                (Some(_), true) => librarys.extend(self.ambiguous(symbol)),
                (None, _) => {}
            }
        }
        let texts = users_texts.iter().take_while(|_| !librarys.is_empty());
        texts.flat_map(|text| directives::words(text)).find_map(|word| librarys.get(word).copied())
    }
}

/// The symbols of an object or of bitcode. `None` if they cannot be read.
pub fn symbols(code: &[u8]) -> Option<Vec<&[u8]>> {
    if let Ok(object) = object::File::parse(code) {
        return object.symbols().map(|symbol| symbol.name_bytes().ok()).collect();
    }
    let names = Some(bitcode::symbol_names(code)).filter(|names| !names.is_empty())?;
    let starts = Vec::from_iter(names.find_iter("_Z").chain([names.len()]));
    Some(starts.windows(2).map(|pair| &names[pair[0]..pair[1]]).collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_is_in_doubt_if_the_headers_and_the_user_may_spell_it_differently() {
        let mut vocabulary = super::Vocabulary::default();
        vocabulary.add(b"is_void<T>::value && std::is_void_v<T> && ::std::is_enum_v<T> && detail::fits_v<T>");
        for (owner, expression, users_text, expected) in [
            ("3usr", "sr3std7is_voidIT_EE5value", "", Some("is_void")),
            ("3usr", "sr4mine6is_ownIT_EE5value", "", None),
            ("3usr", "sr3stdE9is_void_vIT_E", "", None),
            ("3usr", "gssr3stdE9is_void_vIT_E", "", Some("is_void_v")),
            ("3usr", "sr3stdE9is_enum_vIT_E", "", Some("is_enum_v")),
            ("3usr", "sr4sycl6detailE6fits_vIT_E", "", Some("fits_v")),
            ("St4swap", "sr7is_voidIT_EE5value", "is_void_v", None),
            ("St4swap", "sr7is_voidIT_EE5value", "std::is_void<T>", Some("is_void")),
        ] {
            let symbol = format!("_Z{owner}IfENSt9enable_ifIX{expression}EvE4typeEv");
            let found = vocabulary.first_doubt(&[symbol.as_bytes()], &[users_text.into()]);
            assert_eq!(found, expected.map(str::as_bytes), "{symbol}");
        }
    }
}
