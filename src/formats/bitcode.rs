//! The outer layers of LLVM bitcode, which can be read without LLVM.

use std::ops::Range;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::bitstream::Bits;
use crate::support::symbols::{FREE_FUNCTION_KERNEL, TYPE_NAME};

pub(super) const MAGIC: &[u8] = b"BC\xC0\xDE";
pub(super) const MODULE_BLOCK: u32 = 8;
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
fn blocks(bytes: &[u8]) -> Option<Vec<(u32, Range<usize>)>> {
    let (mut blocks, mut at) = (Vec::new(), bytes.starts_with(MAGIC).then_some(MAGIC.len())?);
    while !bytes.get(at..)?.is_empty() && !bytes[at..].starts_with(MAGIC) {
        let header = word(bytes, at).filter(|header| header & 3 == 1)?;
        let body = at + 8..at + 8 + 4 * word(bytes, at + 4)?;
        at = body.end;
        blocks.push((header as u32 >> 2 & 0xFF, body));
    }
    blocks.iter().any(|&(kind, _)| kind == MODULE_BLOCK).then_some(blocks)
}

fn block(bytes: &[u8], wanted: u32) -> Option<Range<usize>> {
    blocks(bytes)?.into_iter().find_map(|(kind, body)| (kind == wanted).then_some(body))
}

/// The names of a module's symbols, end to end.
pub fn symbol_names(bytes: &[u8]) -> &[u8] {
    &bytes[block(bytes, STRING_TABLE_BLOCK).unwrap_or_default()]
}

pub fn names_kernels(symbols: &[u8]) -> bool {
    symbols.contains_str(TYPE_NAME) || symbols.contains_str(FREE_FUNCTION_KERNEL)
}

fn module_at(bytes: &[u8], start: usize) -> Result<Module> {
    let bytes = &bytes[start..];
    let (_, last) = blocks(bytes)
        .and_then(|mut blocks| blocks.pop())
        .context("its device bitcode is truncated or damaged")?;
    let has_kernels = names_kernels(symbol_names(bytes));
    Ok(Module { range: start..start + last.end, has_kernels })
}

/// A global symbol from the table that LLVM writes for linkers.
pub fn any_symbol(bytes: &[u8]) -> Option<&[u8]> {
    const GLOBAL: usize = 1 << 10;
    const LLVM_ONLY: usize = 1 << 11;
    // Each of these blocks is one blob, after a description that is padded to two words.
    let blob = |wanted| bytes[block(bytes, wanted)?].get(8..);
    let (table, names) = (blob(SYMBOL_TABLE_BLOCK)?, blob(STRING_TABLE_BLOCK)?);
    // The header's eighth and ninth words locate the symbols, of six words each.
    let symbols = table.get(word(table, 28)?..)?.chunks_exact(24).take(word(table, 32)?);
    let mut global =
        symbols.filter(|symbol| word(symbol, 20).is_some_and(|flags| flags & (GLOBAL | LLVM_ONLY) == GLOBAL));
    global.find_map(|symbol| names.get(word(symbol, 0)?..)?.get(..word(symbol, 4)?))
}

/// Replaces text in the symbols' names by other text of the same length.
pub fn rename(bytes: &mut [u8], from: &str, to: &str) {
    let Some(names) = block(bytes, STRING_TABLE_BLOCK) else { return };
    let names = &mut bytes[names];
    for at in names.find_iter(from).collect::<Vec<_>>() {
        names[at..at + from.len()].copy_from_slice(to.as_bytes());
    }
}

/// The layout as it was written. Only nested blocks and plain records come before it.
pub fn data_layout(bytes: &[u8]) -> Option<String> {
    const ENTRY_WIDTH: usize = 3;
    const NESTED_BLOCK: u64 = 1;
    const PLAIN_RECORD: u64 = 3;
    const DATA_LAYOUT: u64 = 3;
    let mut bits = Bits { bytes: &bytes[block(bytes, MODULE_BLOCK)?], at: 0 };
    loop {
        match bits.fixed(ENTRY_WIDTH)? {
            NESTED_BLOCK => {
                let (.., length) = bits.block_header()?;
                bits.at += length;
            }
            PLAIN_RECORD => {
                let (code, length) = (bits.variable(6)?, bits.variable(6)?);
                let text = (0..length).map(|_| Some(char::from(bits.variable(6)? as u8)));
                let text = text.collect::<Option<_>>()?;
                if code == DATA_LAYOUT {
                    return Some(text);
                }
            }
            _ => return None,
        }
    }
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

    #[test]
    fn only_names_are_renamed() {
        let mut bytes = sample("somebody.anybody");
        rename(&mut bytes, "body", "time");
        assert_eq!(bytes, sample("sometime.anytime"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_layout_is_no_longer_than_its_block(body in prop::collection::vec(any::<[u8; 4]>(), 0..32)) {
            let header = [MODULE_BLOCK << 2 | 1, body.len() as u32].map(u32::to_le_bytes);
            let bytes = [MAGIC, header.as_flattened(), body.as_flattened()].concat();
            prop_assert!(data_layout(&bytes).unwrap_or_default().chars().count() * 6 <= body.len() * 32);
        }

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
