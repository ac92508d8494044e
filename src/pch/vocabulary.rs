//! The identifiers in a precompiled header's files. A macro that is none of them cannot affect it.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

/// One way in which the files use a word.
#[derive(Clone, Copy)]
pub enum Use {
    /// Anywhere, even under a false condition.
    Any = 1,
    /// In a header that is not SYCL's own, and so may have been read earlier.
    OutsideSycl = 2,
    /// In a header that is neither SYCL's nor a standard one.
    InLibrary = 4,
    /// As a macro that they define or undefine.
    Changed = 8,
    /// As a function without a qualifier.
    Called = 16,
}

/// Words are kept as hashes. A collision can only make us more careful.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Vocabulary(Vec<(u32, u8)>);

#[derive(Default)]
pub struct Builder(HashMap<Vec<u8>, u8>);

fn hash(word: &[u8]) -> u32 {
    let mut hasher = DefaultHasher::new();
    word.hash(&mut hasher);
    hasher.finish() as u32
}

impl Builder {
    pub fn add(&mut self, word: &[u8], uses: &[Use]) {
        let bits = uses.iter().fold(Use::Any as u8, |bits, &one| bits | one as u8);
        match self.0.get_mut(word) {
            Some(known) => *known |= bits,
            None => _ = self.0.insert(word.to_vec(), bits),
        }
    }

    pub fn finish(self) -> Vocabulary {
        let mut words = Vec::from_iter(self.0.iter().map(|(word, bits)| (hash(word), *bits)));
        words.sort_unstable();
        Vocabulary(words)
    }
}

impl Vocabulary {
    pub fn has(&self, word: &[u8], wanted: Use) -> bool {
        let hash = hash(word);
        let rest = &self.0[self.0.partition_point(|(other, _)| *other < hash)..];
        rest.iter().take_while(|(other, _)| *other == hash).any(|(_, bits)| bits & wanted as u8 != 0)
    }
}
