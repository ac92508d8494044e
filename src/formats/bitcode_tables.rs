//! Edits a module's tables of attributes and of types, and leaves every other bit of its bitcode.
//!
//! libLLVM's writer would lose the order of each value's uses, which the optimiser's result follows.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::bitcode;
use super::bitstream::{self, Block};

pub(super) const MODULE_BLOCK: u64 = bitcode::MODULE_BLOCK as u64;
const ATTRIBUTE_BLOCK: u64 = 10;
pub(super) const TYPE_BLOCK: u64 = 17;

/// The module's record of where its table of function offsets is.
const OFFSET_TABLE: u64 = 13;

pub(super) const TYPE_COUNT: u64 = 1;
pub(super) const ARRAY: u64 = 11;
const LITERAL_STRUCT: u64 = 18;
pub(super) const NAME: u64 = 19;
pub(super) const NAMED_STRUCT: u64 = 20;

type Table = (Block, Vec<Vec<u64>>);

pub struct Tables {
    bytes: Vec<u8>,
    module: Block,
    /// The value of [`OFFSET_TABLE`], and the bit after it.
    offset_table: (usize, usize),
    attributes: Option<Table>,
    types: Option<Table>,
}

fn characters(text: &str) -> impl Iterator<Item = u64> {
    text.bytes().map(u64::from)
}

/// Each type's name and record, in the order of their numbers.
fn named_types(records: &mut [Vec<u64>]) -> impl Iterator<Item = (String, &mut Vec<u64>)> {
    let mut name = Vec::new();
    records.iter_mut().filter_map(move |record| {
        match record[0] {
            TYPE_COUNT => {}
            NAME => name = record[1..].iter().map(|&character| character as u8).collect(),
            _ => return Some((String::from_utf8_lossy(&std::mem::take(&mut name)).into_owned(), record)),
        }
        None
    })
}

impl Tables {
    pub fn read(bytes: Vec<u8>) -> Option<Self> {
        let (mut module, mut attributes, mut types) = (None, None, None);
        bitstream::read(&bytes, &[MODULE_BLOCK, ATTRIBUTE_BLOCK, TYPE_BLOCK], |record| {
            let table: &mut Option<Table> = match (record.block.kind, record.values) {
                (MODULE_BLOCK, &[OFFSET_TABLE, words]) => {
                    return module = Some((record.block, (words as usize, record.end)));
                }
                (ATTRIBUTE_BLOCK, [_, ..]) => &mut attributes,
                (TYPE_BLOCK, [_, ..]) => &mut types,
                _ => return,
            };
            table.get_or_insert((record.block, Vec::new())).1.push(record.values.to_vec());
        })?;
        let (module, offset_table) = module.filter(|(_, (words, _))| *words < bytes.len() / 4)?;
        Some(Self { bytes, module, offset_table, attributes, types })
    }

    /// Gives a string attribute a new value, and returns the values that it had.
    pub fn replace_attribute(&mut self, name: &str, new: &str) -> BTreeSet<String> {
        const WITH_VALUE: u64 = 4;
        let key = Vec::from_iter([WITH_VALUE].into_iter().chain(characters(name)).chain([0]));
        let replace = |group: &mut Vec<u64>| {
            let start = group.windows(key.len()).position(|found| found == key)? + key.len();
            let value = start..start + group[start..].iter().position(|&character| character == 0)?;
            Some(group.splice(value, characters(new)).map(|character| char::from(character as u8)).collect())
        };
        self.attributes.iter_mut().flat_map(|(_, groups)| groups).filter_map(replace).collect()
    }

    /// Gives the chosen structs a last member of no size, which sets them apart from others of their shape.
    pub fn mark_structs(&mut self, is_chosen: impl Fn(&str) -> bool) {
        let Some((_, records)) = &mut self.types else { return };
        let (marker, mut is_used) = (named_types(records).count() as u64, false);
        for (_, record) in
            named_types(records).filter(|(name, record)| record[0] == NAMED_STRUCT && is_chosen(name))
        {
            record.push(marker);
            is_used = true;
        }
        if is_used {
            records[0] = vec![TYPE_COUNT, marker + 1];
            records.push(vec![NAMED_STRUCT, 0]);
        }
    }

    /// The structs' names, in the groups that LLVM's linker would make one type of.
    pub fn structs_by_shape(&mut self) -> Vec<Vec<String>> {
        let mut shapes: HashMap<Vec<u64>, (u64, Vec<String>)> = HashMap::new();
        // For each type, the first one of its shape.
        let mut firsts = Vec::new();
        for (name, record) in self.types.iter_mut().flat_map(|(_, records)| named_types(records)) {
            let number = firsts.len() as u64;
            let shape = match &record[..] {
                [kind @ (ARRAY | LITERAL_STRUCT | NAMED_STRUCT), size_or_packing, members @ ..] => {
                    let members =
                        members.iter().map(|&member| *firsts.get(member as usize).unwrap_or(&member));
                    [*kind, *size_or_packing].into_iter().chain(members).collect()
                }
                _ => vec![number],
            };
            let (first, names) = shapes.entry(shape).or_insert((number, Vec::new()));
            names.extend((record[0] == NAMED_STRUCT).then_some(name));
            firsts.push(*first);
        }
        shapes.into_values().map(|(_, names)| names).collect()
    }

    pub fn write(self) -> Option<Vec<u8>> {
        let Self { mut bytes, module, offset_table: (words, end), .. } = self;
        let length = |bytes: &[u8], start: usize| {
            Some(4 * u32::from_le_bytes(*bytes.get(start - 4..)?.first_chunk()?) as usize)
        };
        let replace = |bytes: &mut Vec<u8>, old: Range<usize>, new: Vec<u8>| {
            let total =
                (length(bytes, module.start)? + new.len()).checked_sub(bytes.get(old.clone())?.len())?;
            bitstream::put(bytes, 8 * (module.start - 4), 32, total as u64 / 4);
            bytes.splice(old, new);
            Some(())
        };
        // The functions move, so the table of their offsets goes. A reader then finds each by walking the module.
        bitstream::put(&mut bytes, end - 32, 32, 1);
        let offsets = 4 * words..4 * words + 8 + length(&bytes, 4 * words + 8)?;
        replace(&mut bytes, offsets, Vec::new())?;

        let mut tables = Vec::from_iter([self.attributes, self.types].into_iter().flatten());
        tables.sort_by_key(|(block, _)| block.start);
        for (Block { start, width, .. }, records) in tables.into_iter().rev() {
            let (body, old) = (bitstream::write_block(width, &records), length(&bytes, start)?);
            bitstream::put(&mut bytes, 8 * (start - 4), 32, body.len() as u64 / 4);
            replace(&mut bytes, start..start + old, body)?;
        }
        Some(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tables(attributes: Vec<Vec<u64>>, types: Vec<Vec<u64>>) -> Tables {
        let block = Block { kind: 0, width: 3, start: 0 };
        let [attributes, types] = [attributes, types].map(|records| Some((block, records)));
        Tables { bytes: Vec::new(), module: block, offset_table: (0, 0), attributes, types }
    }

    #[test]
    fn an_attribute_is_replaced_in_every_group() {
        let group =
            |value| Vec::from_iter([3, 1, 0].into_iter().chain(characters(&format!("\u{4}cpu\0{value}\0"))));
        let mut tables = tables(vec![group("a"), vec![3, 2, 0], group("b")], Vec::new());
        assert_eq!(Vec::from_iter(tables.replace_attribute("cpu", "long")), ["a", "b"]);
        assert_eq!(tables.attributes.unwrap().1, [group("long"), vec![3, 2, 0], group("long")]);
    }

    #[test]
    fn structs_of_one_shape_are_grouped_until_one_is_marked() {
        let named = |name: u8, member| [vec![NAME, name.into()], vec![NAMED_STRUCT, 0, member]];
        let structs = [named(b'a', 0), named(b'b', 0), named(b'c', 1), named(b'd', 2)].concat();
        let mut tables = tables(Vec::new(), [vec![vec![TYPE_COUNT, 5], vec![7, 32]], structs].concat());
        let groups = |tables: &mut Tables| {
            let mut groups = Vec::from_iter(tables.structs_by_shape().iter().map(|names| names.concat()));
            groups.sort();
            groups.join(" ").trim().to_owned()
        };
        assert_eq!(groups(&mut tables), "ab cd");
        tables.mark_structs(|name| name == "d");
        assert_eq!(groups(&mut tables), "ab c d");
    }
}
