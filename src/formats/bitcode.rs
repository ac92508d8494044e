//! The outermost layer of LLVM bitcode, which can be read without LLVM.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

pub const MAGIC: &[u8] = b"BC\xC0\xDE";
const MODULE_BLOCK: u32 = 8;
const STRING_TABLE_BLOCK: u32 = 23;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    pub range: Range<usize>,
    /// Judged by its symbols' names.
    pub has_kernels: bool,
}

/// The modules in a section. There are several where `ld -r` joined objects' sections end to end.
pub fn modules(bytes: &[u8]) -> Result<Vec<Module>> {
    let mut modules = Vec::new();
    let mut start = 0;
    while start < bytes.len() {
        let module = module_at(bytes, start)?;
        start = module.range.end;
        modules.push(module);
    }
    Ok(modules)
}

fn module_at(bytes: &[u8], start: usize) -> Result<Module> {
    ensure!(bytes[start..].starts_with(MAGIC), "its device code is not LLVM bitcode");
    let word = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    let (mut at, mut has_module, mut has_kernels) = (start + MAGIC.len(), false, false);
    // A top-level block is a word that holds its kind, its length in words, and its body.
    while at < bytes.len() && !bytes[at..].starts_with(MAGIC) {
        let (header, body) = word(at)
            .zip(word(at + 4))
            .and_then(|(header, length)| Some((header, bytes[at + 8..].get(..length as usize * 4)?)))
            .filter(|(header, _)| header & 3 == 1)
            .context("its device bitcode is truncated or damaged")?;
        match header >> 2 & 0xFF {
            MODULE_BLOCK => has_module = true,
            STRING_TABLE_BLOCK => {
                has_kernels |= body.contains_str("_ZTS") || body.contains_str("__sycl_kernel_");
            }
            _ => {}
        }
        at += 8 + body.len();
    }
    ensure!(has_module, "its device bitcode is truncated or damaged");
    Ok(Module { range: start..at, has_kernels })
}

#[cfg(test)]
pub mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The outline of a module with these symbols' names.
    pub fn sample(names: &str) -> Vec<u8> {
        let mut bytes = MAGIC.to_vec();
        for (kind, body) in [(MODULE_BLOCK, "body"), (STRING_TABLE_BLOCK, names)] {
            let length = body.len().div_ceil(4);
            bytes.extend((kind << 2 | 1).to_le_bytes());
            bytes.extend((length as u32).to_le_bytes());
            bytes.extend(body.bytes().chain([0; 3]).take(length * 4));
        }
        bytes
    }

    #[test]
    fn joined_modules_come_apart() {
        let (first, second) = (sample("_Z5scalei"), sample("_ZTS6Answer"));
        let found = modules(&[&first[..], &second].concat()).unwrap();
        let end = first.len() + second.len();
        let expected = [(0..first.len(), false), (first.len()..end, true)];
        assert_eq!(found, expected.map(|(range, has_kernels)| Module { range, has_kernels }));
        assert!(modules(&first[..first.len() - 1]).is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn damage_is_an_error_or_leaves_ranges_that_tile_the_input(
            at in 0..64usize, byte in any::<u8>(), length in 0..=64usize,
        ) {
            let mut bytes = sample("_ZTS6Ab").repeat(2);
            bytes[at] = byte;
            if let Ok(found) = modules(&bytes[..length]) {
                prop_assert_eq!(found.iter().map(|module| module.range.len()).sum::<usize>(), length);
            }
        }
    }
}
