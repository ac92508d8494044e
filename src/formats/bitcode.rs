//! The outermost layer of LLVM bitcode, which can be read without LLVM.

use std::ops::Range;

use anyhow::{Context, Result};
use bstr::ByteSlice;

const MAGIC: &[u8] = b"BC\xC0\xDE";
const MODULE_BLOCK: u32 = 8;
const STRING_TABLE_BLOCK: u32 = 23;
const SYMBOL_TABLE_BLOCK: u32 = 25;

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

fn word(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

/// The kind and body of each top-level block of the first module, which is a word that holds the
/// kind, the length in words, and the body.
fn blocks(bytes: &[u8]) -> Option<Vec<(u32, &[u8])>> {
    let (mut blocks, mut rest) = (Vec::new(), bytes.strip_prefix(MAGIC)?);
    while !rest.is_empty() && !rest.starts_with(MAGIC) {
        let header = word(rest, 0).filter(|header| header & 3 == 1)?;
        let length = 4 * word(rest, 4)?;
        blocks.push((header as u32 >> 2 & 0xFF, &rest.split_off(..8 + length)?[8..]));
    }
    blocks.iter().any(|&(kind, _)| kind == MODULE_BLOCK).then_some(blocks)
}

fn module_at(bytes: &[u8], start: usize) -> Result<Module> {
    let blocks = blocks(&bytes[start..]).context("its device bitcode is truncated or damaged")?;
    let mut names = blocks.iter().filter(|&&(kind, _)| kind == STRING_TABLE_BLOCK).map(|(_, body)| body);
    let has_kernels = names.any(|names| names.contains_str("_ZTS") || names.contains_str("__sycl_kernel_"));
    let length = MAGIC.len() + blocks.iter().map(|(_, body)| 8 + body.len()).sum::<usize>();
    Ok(Module { range: start..start + length, has_kernels })
}

/// A global symbol from the table that LLVM writes for linkers.
pub fn any_symbol(bytes: &[u8]) -> Option<&[u8]> {
    const GLOBAL: usize = 1 << 10;
    const LLVM_ONLY: usize = 1 << 11;
    let blocks = blocks(bytes)?;
    // Each of these blocks is one blob, after a description that is padded to two words.
    let blob = |wanted| blocks.iter().find(|&&(kind, _)| kind == wanted)?.1.get(8..);
    let (table, names) = (blob(SYMBOL_TABLE_BLOCK)?, blob(STRING_TABLE_BLOCK)?);
    // The header's eighth and ninth words locate the symbols, of six words each.
    let symbols = table.get(word(table, 28)?..)?.chunks_exact(24).take(word(table, 32)?);
    let mut global =
        symbols.filter(|symbol| word(symbol, 20).is_some_and(|flags| flags & (GLOBAL | LLVM_ONLY) == GLOBAL));
    global.find_map(|symbol| names.get(word(symbol, 0)?..)?.get(..word(symbol, 4)?))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The outline of a module with these symbols' names.
    fn sample(names: &str) -> Vec<u8> {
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
