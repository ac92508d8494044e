//! All that a result depends on, in named parts: one walk serves to hash it and to explain a miss.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::LazyLock;

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object};
use serde::{Deserialize, Serialize};

use super::Pinned;
use crate::support::sys;

pub type Digest = [u8; 32];

pub(super) fn digest_of_file(path: &Path) -> Option<Digest> {
    // Opening a pipe would take its content from the compiler, or wait for ever.
    if !path.is_file() {
        return None;
    }
    let file = File::open(path).ok()?;
    Some(blake3::Hasher::new().update_reader(file).ok()?.finalize().into())
}

/// Unlike the program's date, this survives being installed again, as it is in every CI job.
static OWN_IDENTITY: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let program = sys::map(Path::new("/proc/self/exe")).expect("a program can read itself");
    let id = ElfFile64::<LittleEndian>::parse(&*program).ok().and_then(|file| file.build_id().ok()?);
    blake3::hash(id.unwrap_or(&program)).as_bytes().to_vec()
});

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key(Vec<(String, Digest)>);

impl Key {
    /// Entries have no format version: only the very program that wrote them reads them.
    pub fn new() -> Self {
        let mut key = Self(Vec::new());
        key.add("sycl-offload itself", &*OWN_IDENTITY);
        key
    }

    /// `what` is how a message calls this part.
    pub fn add(&mut self, what: impl Into<String>, content: impl AsRef<[u8]>) {
        self.0.push((what.into(), blake3::hash(content.as_ref()).into()));
    }

    pub fn add_value(&mut self, what: impl Into<String>, value: &impl Serialize) {
        self.add(what, postcard::to_stdvec(value).expect("a key is plain data"));
    }

    /// A program or library of the toolchain, which is too large to read for every step. A pinned one
    /// goes by its package's digest, which is the same on every machine.
    pub fn add_tool(&mut self, path: &Path, pinned: &Pinned) {
        let (name, stamp) = match pinned.within_store(path) {
            Some(inner) => (inner, fs::metadata(path).map_or(0, |file| file.len()).to_string()),
            None => (path, stamp(path)),
        };
        let content = [name.as_os_str().as_encoded_bytes(), stamp.as_bytes()].concat();
        self.add(format!("'{}'", path.file_name().unwrap_or_default().display()), content);
    }

    pub fn name(&self) -> String {
        blake3::hash(&postcard::to_stdvec(self).expect("a key is plain data")).to_string()
    }

    pub(super) fn difference_from(&self, old: &Self) -> Option<String> {
        let has = |key: &Self, what: &str| key.0.iter().any(|(other, _)| other == what);
        if let Some((what, _)) = self.0.iter().find(|part| !old.0.contains(part)) {
            Some(format!("{what} {}", if has(old, what) { "has changed" } else { "is new" }))
        } else if let Some((what, _)) = old.0.iter().find(|part| !self.0.contains(part)) {
            Some(format!("{what} is gone"))
        } else {
            (self != old).then(|| "its arguments are in another order".into())
        }
    }
}

fn stamp(path: &Path) -> String {
    fs::metadata(path)
        .map(|file| format!("{} {} {}", file.len(), file.mtime(), file.mtime_nsec()))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn key(parts: &[(impl AsRef<str>, impl AsRef<str>)]) -> Key {
        let mut key = Key::new();
        parts.iter().for_each(|(what, content)| key.add(what.as_ref(), content.as_ref()));
        key
    }

    #[test]
    fn a_difference_names_its_part() {
        let old = key(&[("a", "1"), ("b", "2")]);
        for (new, expected) in [
            (&[("a", "1"), ("b", "3")][..], "b has changed"),
            (&[("a", "1"), ("b", "2"), ("c", "")], "c is new"),
            (&[("b", "2")], "a is gone"),
            (&[("b", "2"), ("a", "1")], "its arguments are in another order"),
        ] {
            assert_eq!(key(new).difference_from(&old).unwrap(), expected);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn names_are_equal_exactly_if_there_is_no_difference(
            parts in prop::array::uniform2(prop::collection::vec(("a{0,2}", "a{0,2}"), 0..3)),
        ) {
            let (first, second) = (key(&parts[0]), key(&parts[1]));
            prop_assert_eq!(first.name() == second.name(), parts[0] == parts[1]);
            prop_assert_eq!(first.difference_from(&second).is_none(), parts[0] == parts[1]);
        }
    }
}
