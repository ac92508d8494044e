//! Replaces each `@file` by the words in the file.

use std::ffi::OsString;
use std::fs;
use std::io::Read;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

use crate::support::words;

const MOST_NESTING: usize = 64;
/// Each file read counts for at least a kibibyte, which bounds files that multiply by inclusion.
const MOST_BYTES: u64 = 64 << 20;

/// A word that names no file stays as it is, as in clang and the linkers.
pub fn expand(args: impl IntoIterator<Item = OsString>) -> Result<Vec<OsString>> {
    let mut expander = Expander::new(false);
    args.into_iter().try_for_each(|word| expander.add(word))?;
    Ok(expander.words)
}

/// The words of one of clang's configuration files, which may also have comments and name files beside it.
pub fn read_configuration(file: &Path) -> Result<Vec<OsString>> {
    let mut expander = Expander::new(true);
    expander.add(words::joined("@", file))?;
    Ok(expander.words)
}

fn configuration_words(text: &[u8], folder: &Path) -> Vec<OsString> {
    let (mut words, mut line) = (Vec::new(), Vec::new());
    for part in text.lines().chain([&b""[..]]) {
        match part.strip_suffix(b"\\") {
            _ if line.is_empty() && part.trim_ascii_start().starts_with(b"#") => {}
            Some(continued) => line.extend(continued),
            None => words.extend(words::split(&[&std::mem::take(&mut line), part].concat())),
        }
    }
    let place = |word: OsString| {
        let word = OsString::from_vec(word.as_bytes().replace("<CFGDIR>", folder.as_os_str().as_bytes()));
        let included = words::after(&word, "@").or(words::after(&word, "--config="));
        included.map(|file| words::joined("@", folder.join(file))).unwrap_or(word)
    };
    words.into_iter().map(place).collect()
}

struct Expander {
    words: Vec<OsString>,
    open: Vec<PathBuf>,
    bytes_left: u64,
    is_configuration: bool,
}

impl Expander {
    fn new(is_configuration: bool) -> Self {
        Self { words: Vec::new(), open: Vec::new(), bytes_left: MOST_BYTES, is_configuration }
    }

    fn add(&mut self, word: OsString) -> Result<()> {
        let Some(path) = words::after(&word, "@").map(Path::new).filter(|path| path.exists()) else {
            self.words.push(word);
            return Ok(());
        };
        let name = path.display();
        let identity = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        ensure!(!self.open.contains(&identity), "response file '{name}' includes itself");
        ensure!(self.open.len() < MOST_NESTING, "response file '{name}' is nested over {MOST_NESTING} deep");

        let mut bytes = Vec::new();
        fs::File::open(path)
            .and_then(|file| file.take(self.bytes_left + 1).read_to_end(&mut bytes))
            .with_context(|| format!("cannot read response file '{name}'"))?;
        self.bytes_left = (self.bytes_left.checked_sub(bytes.len().max(1024) as u64)).with_context(|| {
            format!("response file '{name}' takes the command past {} MiB", MOST_BYTES >> 20)
        })?;
        // Without a byte-order mark the bytes are file names as the system stores them.
        if let Some((encoding, _)) = encoding_rs::Encoding::for_bom(&bytes) {
            bytes = encoding.decode(&bytes).0.into_owned().into_bytes();
        }
        ensure!(!bytes.contains(&0), "response file '{name}' is not text");

        self.open.push(identity);
        let inner = match self.is_configuration {
            true => configuration_words(&bytes, std::path::absolute(path)?.parent().unwrap_or(path)),
            false => words::split(&bytes),
        };
        inner.into_iter().filter(|word| !word.is_empty()).try_for_each(|word| self.add(word))?;
        self.open.pop();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand_files(files: &[(&str, &[u8])]) -> Result<Vec<OsString>> {
        let folder = tempfile::tempdir().unwrap();
        let at = format!("@{}/", folder.path().display());
        for (name, content) in files {
            fs::write(folder.path().join(name), content.replace("@/", &at)).unwrap();
        }
        expand([format!("{at}{}", files[0].0).into()])
    }

    #[test]
    fn files_as_people_save_them_give_the_same_words() {
        let text = "\u{feff}-c\r\n'mé f.cpp'\r\n";
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for content in [text.as_bytes(), &text.as_bytes()[3..], &utf16] {
            let words = expand_files(&[("outer", b"-O2 @/inner @missing"), ("inner", content)]);
            assert_eq!(words.unwrap(), ["-O2", "-c", "mé f.cpp", "@missing"]);
        }
    }

    #[test]
    fn a_cycle_is_named() {
        let error = expand_files(&[("a", b"@/b"), ("b", b"@/a")]).unwrap_err();
        assert!(error.to_string().ends_with("/a' includes itself"), "{error}");
    }

    #[test]
    fn files_that_multiply_are_refused() {
        let [a, b, c] = ["@/b ", "@/c ", "@/d "].map(|word| word.repeat(200).into_bytes());
        let error = expand_files(&[("a", &a), ("b", &b), ("c", &c), ("d", b"x")]).unwrap_err();
        assert!(error.to_string().ends_with("past 64 MiB"), "{error}");
    }
}
