//! Command lines as text, quoted as in GNU response files and clang's job list.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use anyhow::Result;

/// Splits at white space. Either kind of quote groups, and a backslash escapes anywhere.
pub fn split(text: &[u8]) -> Vec<OsString> {
    let mut words = Vec::new();
    let (mut word, mut quote): (Option<Vec<u8>>, Option<u8>) = (None, None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => word.get_or_insert_default().push(bytes.next().unwrap_or(byte)),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            b' ' | b'\t' | b'\r' | b'\n' if quote.is_none() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}

pub fn needs_quotes(word: &OsStr) -> bool {
    word.as_bytes().iter().any(|byte| b"\"'\\$".contains(byte) || byte.is_ascii_whitespace())
}

pub fn quote(word: &OsStr) -> Vec<u8> {
    let escaped = word
        .as_bytes()
        .iter()
        .flat_map(|&byte| b"\"\\$".contains(&byte).then_some(b'\\').into_iter().chain([byte]));
    [b'"'].into_iter().chain(escaped).chain([b'"']).collect()
}

pub fn join(words: &[OsString], separator: &[u8]) -> Vec<u8> {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(separator)
}

pub fn for_shell(words: &[impl AsRef<OsStr>]) -> Result<Vec<u8>> {
    Ok(shlex::bytes::try_join(words.iter().map(|word| word.as_ref().as_bytes()))?)
}

/// Linux allows at least 128 KiB for the arguments and the environment together.
pub fn too_long_for_a_command(words: &[OsString]) -> bool {
    words.iter().map(|word| word.len() + 1 + size_of::<usize>()).sum::<usize>() > 96 * 1024
}

/// The rest of a word that starts with `prefix`.
pub fn after<'a>(word: &'a OsStr, prefix: &str) -> Option<&'a OsStr> {
    word.as_bytes().strip_prefix(prefix.as_bytes()).map(OsStr::from_bytes)
}

pub fn starts(word: &OsStr, prefix: &str) -> bool {
    after(word, prefix).is_some()
}

pub fn joined(prefix: &str, rest: impl AsRef<OsStr>) -> OsString {
    [OsStr::new(prefix), rest.as_ref()].into_iter().collect()
}

/// The word after the last `flag`.
pub fn value_of<'a>(words: &'a [OsString], flag: &str) -> Option<&'a OsStr> {
    words.windows(2).rfind(|pair| pair[0] == flag).map(|pair| &*pair[1])
}

/// The rest of the last word that starts with `prefix`.
pub fn joined_value<'a>(words: &'a [OsString], prefix: &str) -> Option<&'a OsStr> {
    words.iter().rev().find_map(|word| after(word, prefix))
}

/// Removes a flag and its separate value, wherever they are.
pub fn remove_pairs(words: &mut Vec<OsString>, flag: &str) {
    while let Some(at) = words.iter().position(|word| word == flag) {
        words.drain(at..words.len().min(at + 2));
    }
}

/// Whether `word` is in `list`, where an entry that ends in `*` is a prefix.
pub fn listed(list: &[&str], word: &str) -> bool {
    list.iter().any(|&entry| entry.strip_suffix('*').map_or(entry == word, |prefix| word.starts_with(prefix)))
}

/// The flags, wrapped so that clang does not warn if it has no use for one.
pub fn without_unused_warning(flags: Vec<OsString>) -> Vec<OsString> {
    if flags.is_empty() {
        return flags;
    }
    [vec!["--start-no-unused-arguments".into()], flags, vec!["--end-no-unused-arguments".into()]].concat()
}

/// The `[3, 25, 1]` of `3.25.1`.
pub fn version_numbers(version: &str) -> Vec<u32> {
    version.split('.').map_while(|part| part.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn splits_as_clang_does() {
        let words = split(b" -DA='b c'\r\n\"my \\\"file\\\".o\"\tx\\ y \"\" it\\'s");
        assert_eq!(words, ["-DA=b c", "my \"file\".o", "x y", "", "it's"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_words_survive_quoting(words in any::<Vec<Vec<u8>>>()) {
            let words: Vec<OsString> = words.into_iter().map(OsString::from_vec).collect();
            prop_assert_eq!(split(&join(&words, b"\n")), words);
        }
    }
}
