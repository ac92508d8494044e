//! LLVM's bitstream, the container of both bitcode and clang's precompiled headers.

use std::collections::HashMap;
use std::ops::Range;

/// The block that defines abbreviations for other blocks. To read one of those, want this too.
pub const BLOCK_INFO: u64 = 0;

/// Reads fields that start with the lowest bit.
pub struct Bits<'a> {
    pub bytes: &'a [u8],
    pub at: usize,
}

#[derive(Clone, Copy)]
pub struct Block {
    pub kind: u64,
    /// The width of its codes.
    pub width: usize,
    /// The byte at which its body starts. The word before that is the body's length.
    pub start: usize,
}

pub struct Record<'a> {
    pub block: Block,
    /// The first bit of its code, unless it is abbreviated.
    pub plain_start: Option<usize>,
    /// The bit after its last.
    pub end: usize,
    /// The record's code, then its operands.
    pub values: &'a [u64],
    /// Where its blob lies in the stream's bytes.
    pub blob: Range<usize>,
}

/// How an abbreviation encodes one operand.
#[derive(Clone, Copy)]
enum Encoding {
    Literal(u64),
    Fixed(usize),
    Variable(usize),
    /// One of 64 common characters.
    Character,
    Array,
    Blob,
}

impl Bits<'_> {
    /// Of at most 32 bits.
    pub fn fixed(&mut self, width: usize) -> Option<u64> {
        let (start, shift) = (self.at / 8, self.at % 8);
        let (mut word, length) = ([0; 8], (shift + width).div_ceil(8));
        word.get_mut(..length)
            .filter(|_| width <= 32)?
            .copy_from_slice(self.bytes.get(start..start + length)?);
        self.at += width;
        Some(u64::from_le_bytes(word) >> shift & ((1 << width) - 1))
    }

    /// Chunks of this width, whose top bit says that another follows.
    pub fn variable(&mut self, width: usize) -> Option<u64> {
        let (mut value, payload) = (0, width.checked_sub(1).filter(|&bits| bits > 0)?);
        for place in (0..64).step_by(payload) {
            let chunk = self.fixed(width)?;
            value |= (chunk & ((1 << payload) - 1)) << place;
            if chunk >> payload == 0 {
                return Some(value);
            }
        }
        None
    }

    /// After a block's opening code: its kind, the width of its codes, and its length in bits.
    pub fn block_header(&mut self) -> Option<(u64, usize, usize)> {
        let (kind, width) = (self.variable(8)?, self.variable(4)?);
        self.at = self.at.next_multiple_of(32);
        Some((kind, width as usize, 32 * self.fixed(32)? as usize))
    }

    /// A count of things that each take at least a bit.
    fn length(&mut self) -> Option<usize> {
        self.variable(6).map(|length| length as usize).filter(|&length| length / 8 <= self.bytes.len())
    }

    fn abbreviation(&mut self) -> Option<Vec<Encoding>> {
        let count = self.variable(5)?;
        let operand = |_| match self.fixed(1)? {
            1 => Some(Encoding::Literal(self.variable(8)?)),
            _ => match self.fixed(3)? {
                1 => Some(Encoding::Fixed(self.variable(5).filter(|&width| width <= 32)? as usize)),
                2 => Some(Encoding::Variable(self.variable(5).filter(|&width| width <= 32)? as usize)),
                3 => Some(Encoding::Array),
                4 => Some(Encoding::Character),
                5 => Some(Encoding::Blob),
                _ => None,
            },
        };
        (0..count).map(operand).collect()
    }

    fn scalar(&mut self, encoding: Encoding) -> Option<u64> {
        match encoding {
            Encoding::Literal(value) => Some(value),
            Encoding::Fixed(width) => self.fixed(width),
            Encoding::Variable(width) => self.variable(width),
            Encoding::Character => {
                const ALPHABET: &[u8; 64] =
                    b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
                Some(ALPHABET[self.fixed(6)? as usize].into())
            }
            Encoding::Array | Encoding::Blob => None,
        }
    }

    /// Gives the blob's range.
    fn record(&mut self, abbreviation: &[Encoding], values: &mut Vec<u64>) -> Option<Range<usize>> {
        let (mut blob, mut encodings) = (0..0, abbreviation.iter().copied());
        while let Some(encoding) = encodings.next() {
            match encoding {
                Encoding::Array => {
                    let element = encodings.next()?;
                    for _ in 0..self.length()? {
                        values.push(self.scalar(element)?);
                    }
                }
                Encoding::Blob => {
                    let length = self.length()?;
                    let start = self.at.next_multiple_of(32) / 8;
                    blob = start..start + self.bytes.get(start..start + length)?.len();
                    self.at = (8 * blob.end).next_multiple_of(32);
                }
                scalar => values.push(self.scalar(scalar)?),
            }
        }
        Some(blob)
    }
}

/// Shows `visit` each record of the `wanted` blocks, and skips all other blocks. The stream starts
/// with four bytes of magic. Gives `None` if it is damaged.
pub fn read(bytes: &[u8], wanted: &[u64], mut visit: impl FnMut(Record)) -> Option<()> {
    const PLAIN: [Encoding; 3] = [Encoding::Variable(6), Encoding::Array, Encoding::Variable(6)];
    let (mut bits, mut values) = (Bits { bytes, at: 32 }, Vec::new());
    // The open blocks, each with its abbreviations.
    let mut open = vec![(Block { kind: u64::MAX, width: 2, start: 0 }, Vec::<Vec<Encoding>>::new())];
    // What `BLOCK_INFO` has for each kind of block, and the kind that it is describing.
    let (mut shared, mut described) = (HashMap::<u64, Vec<_>>::new(), 0);
    while open.len() > 1 || bits.at + 32 <= 8 * bytes.len() {
        let (block, abbreviations) = open.last_mut()?;
        match bits.fixed(block.width)? {
            0 => {
                bits.at = bits.at.next_multiple_of(32);
                open.pop();
            }
            1 => match bits.block_header()? {
                (kind, width, _) if wanted.contains(&kind) => open.push((
                    Block { kind, width, start: bits.at / 8 },
                    shared.get(&kind).cloned().unwrap_or_default(),
                )),
                (.., length) => bits.at += length,
            },
            2 if block.kind == BLOCK_INFO => shared.entry(described).or_default().push(bits.abbreviation()?),
            2 => abbreviations.push(bits.abbreviation()?),
            code => {
                values.clear();
                let abbreviation =
                    if code == 3 { &PLAIN[..] } else { abbreviations.get(code as usize - 4)? };
                let plain_start = (code == 3).then_some(bits.at);
                let blob = bits.record(abbreviation, &mut values)?;
                if let (BLOCK_INFO, &[1, kind]) = (block.kind, &values[..]) {
                    described = kind;
                }
                visit(Record { block: *block, plain_start, end: bits.at, values: &values, blob });
            }
        }
    }
    Some(())
}

/// Overwrites a field, or adds one at the end.
pub fn put(bytes: &mut Vec<u8>, at: usize, width: usize, value: u64) {
    bytes.resize(bytes.len().max((at + width).div_ceil(8)), 0);
    for bit in 0..width {
        let (byte, place) = (&mut bytes[(at + bit) / 8], (at + bit) % 8);
        *byte = *byte & !(1 << place) | ((value >> bit & 1) as u8) << place;
    }
}

/// A record that is not abbreviated, in chunks of six bits.
fn plain_chunks(code: u64, operands: &[u64]) -> Vec<u64> {
    let mut chunks = Vec::new();
    for mut value in [code, operands.len() as u64].into_iter().chain(operands.iter().copied()) {
        while value >= 32 {
            chunks.push(value & 31 | 32);
            value >>= 5;
        }
        chunks.push(value);
    }
    chunks
}

/// Overwrites a plain record with one that is a little shorter. Leading zeros of its last operand fill the place.
pub fn shorten_record(bytes: &mut Vec<u8>, place: Range<usize>, code: u64, operands: &[u64]) {
    let mut chunks = plain_chunks(code, operands);
    for last in chunks.len() - 1..place.len() / 6 - 1 {
        chunks[last] |= 32;
        chunks.push(0);
    }
    place.step_by(6).zip(chunks).for_each(|(at, chunk)| put(bytes, at, 6, chunk));
}

/// The body of a block with these records, none of them abbreviated.
pub fn write_block(width: usize, records: &[Vec<u64>]) -> Vec<u8> {
    let (mut bytes, mut at) = (Vec::new(), 0);
    let mut add = |width, value| {
        put(&mut bytes, at, width, value);
        at += width;
    };
    for (code, operands) in records.iter().filter_map(|record| record.split_first()) {
        add(width, 3);
        plain_chunks(*code, operands).into_iter().for_each(|chunk| add(6, chunk));
    }
    add(width, 0);
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// From each field's value and width.
    fn stream(fields: &[(u64, usize)]) -> Vec<u8> {
        let bits = Vec::from_iter(
            fields.iter().flat_map(|&(value, width)| (0..width).map(move |at| (value >> at & 1) as u8)),
        );
        bits.chunks(8).map(|byte| byte.iter().rev().fold(0, |sum, bit| sum << 1 | bit)).collect()
    }

    /// Block 8, with the plain record `[7, 33]` and then record 5 with the blob `ab`.
    fn sample() -> Vec<u8> {
        let opening = [(0, 32), (1, 2), (8, 8), (3, 4), (0, 18), (4, 32)];
        let plain = [(3, 3), (7, 6), (1, 6), (33, 6), (1, 6)];
        let abbreviation = [(2, 3), (2, 5), (1, 1), (5, 8), (0, 1), (5, 3)];
        let with_blob = [(4, 3), (2, 6), (0, 7), (u64::from(u32::from_le_bytes(*b"ab\0\0")), 32), (0, 32)];
        stream(&[&opening[..], &plain, &abbreviation, &with_blob].concat())
    }

    #[test]
    fn plain_and_abbreviated_records_are_read() {
        let (bytes, mut found) = (sample(), Vec::new());
        read(&bytes, &[8], |record| found.push((record.values.to_vec(), &bytes[record.blob]))).unwrap();
        assert_eq!(found, [(vec![7, 33], &b""[..]), (vec![5], b"ab")]);
        read(&bytes, &[], |_| panic!("the block is not wanted")).unwrap();
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_written_block_reads_back(records in prop::collection::vec(prop::collection::vec(any::<u64>(), 1..6), 0..6)) {
            let bytes = [&sample()[..12], &write_block(3, &records)].concat();
            let mut found = Vec::new();
            read(&bytes, &[8], |record| found.push(record.values.to_vec())).unwrap();
            prop_assert_eq!(found, records);
        }

        #[test]
        fn a_shortened_record_leaves_the_next_in_place(operands in prop::collection::vec(0..1u64 << 20, 2..40)) {
            let records = [[&[34], &operands[..]].concat(), vec![7, 33]];
            let mut bytes = [&sample()[..12], &write_block(3, &records)].concat();
            let mut places = Vec::new();
            read(&bytes, &[8], |record| places.push(record.plain_start.unwrap()..record.end)).unwrap();
            let shorter = [&operands[..operands.len() - 2], &[5]].concat();
            shorten_record(&mut bytes, places[0].clone(), 34, &shorter);
            let mut found = Vec::new();
            read(&bytes, &[8], |record| found.push(record.values[1..].to_vec()));
            prop_assert_eq!(found, [shorter, vec![33]]);
        }

        #[test]
        fn a_damaged_stream_gives_only_blobs_inside_it(at in 0..28usize, byte in any::<u8>(), length in 0..=28usize) {
            let mut bytes = sample();
            bytes[at] = byte;
            read(&bytes[..length], &[8], |record| assert!(record.blob.end <= length));
        }
    }
}
