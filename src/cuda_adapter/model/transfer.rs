//! Fills and rectangular copies of any shape, out of the few shapes that CUDA has.

use crate::cuda::{Address, Pitched, Stream};
use crate::error::{Error, Result, ensure};

/// A long pattern is written this many times piece by piece, which is slow, and then doubled.
const SEED_REPEATS: usize = 1 << 15;

/// The shortest piece that gives `pattern` when it is repeated.
fn period(pattern: &[u8]) -> &[u8] {
    let repeats = |&length: &usize| {
        pattern.len().is_multiple_of(length) && pattern[length..] == pattern[..pattern.len() - length]
    };
    &pattern[..(1..pattern.len()).find(repeats).unwrap_or(pattern.len())]
}

pub fn fill(stream: &Stream, to: Address, size: usize, pattern: &[u8]) -> Result {
    ensure(!pattern.is_empty() && size.is_multiple_of(pattern.len()), Error::InvalidSize)?;
    let pattern = period(pattern);
    let (length, count) = (pattern.len(), size / pattern.len());
    if count == 0 {
        return Ok(());
    }
    if matches!(length, 1 | 2 | 4) && to.is_multiple_of(length) {
        return stream.set(to, pattern, count);
    }
    // The pattern is gone when we return, so it travels by value and not by a copy from the host.
    let width = if (to | length).is_multiple_of(4) { 4 } else { 1 };
    let seeded = count.min(SEED_REPEATS);
    for (index, piece) in pattern.chunks(width).enumerate() {
        stream.set_strided(to + index * width, piece, length, seeded)?;
    }
    let mut filled = seeded * length;
    while filled < size {
        let more = filled.min(size - filled);
        stream.copy(to + filled, to, more)?;
        filled += more;
    }
    Ok(())
}

/// One side of a rectangular copy, as offsets from the start of its memory.
#[derive(Clone, Copy)]
pub struct Rectangle {
    start: usize,
    row: usize,
    slice: usize,
    pub end: usize,
}

impl Rectangle {
    /// Positions are bytes, rows and slices. A pitch of 0 means that there are no gaps.
    pub fn new(origin: [usize; 3], extent: [usize; 3], row: usize, slice: usize) -> Result<Self> {
        let [width, height, depth] = extent;
        let row = if row == 0 { width } else { row };
        let slice = if slice == 0 { row * height } else { slice };
        ensure((height < 2 || row >= width) && (depth < 2 || slice >= row * height), Error::InvalidSize)?;
        let start = origin[0] + origin[1] * row + origin[2] * slice;
        let length = if extent.contains(&0) { 0 } else { (depth - 1) * slice + (height - 1) * row + width };
        Ok(Self { start, row, slice, end: start + length })
    }

    pub fn at(self, base: Address) -> Pitched {
        Pitched { address: base + self.start, row: self.row, slice: self.slice }
    }
}

pub fn copy_box(stream: &Stream, to: Pitched, from: Pitched, extent: [usize; 3]) -> Result {
    let [width, height, depth] = extent;
    let both = |test: &dyn Fn(Pitched) -> bool| test(to) && test(from);
    if extent.contains(&0) {
        return Ok(());
    }
    if both(&|side| (height == 1 || side.row == width) && (depth == 1 || side.slice == width * height)) {
        return stream.copy(to.address, from.address, width * height * depth);
    }
    if depth > 1 && both(&|side| side.row >= width && side.slice.is_multiple_of(side.row)) {
        return stream.copy_box(to, from, extent);
    }
    (0..depth).try_for_each(|index| {
        let [to, from] = [to, from].map(|side| {
            let row = side.row.max(width);
            Pitched { address: side.address + index * side.slice, row, slice: row * height }
        });
        stream.copy_box(to, from, [width, height, 1])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_shrinks_only_to_a_whole_period() {
        assert_eq!(period(&[0; 24]), [0]);
        assert_eq!(period(&[1, 2, 3, 1, 2, 3]), [1, 2, 3]);
        assert_eq!(period(&[1, 2, 1, 2, 1]), [1, 2, 1, 2, 1]);
    }

    #[test]
    fn a_rectangle_ends_with_its_last_byte() {
        assert_eq!(Rectangle::new([1, 1, 1], [2, 2, 2], 10, 100).unwrap().end, 111 + 112);
        assert_eq!(Rectangle::new([0; 3], [2, 3, 4], 0, 0).unwrap().end, 24);
        assert!(Rectangle::new([0; 3], [8, 2, 1], 4, 0).is_err());
    }
}
