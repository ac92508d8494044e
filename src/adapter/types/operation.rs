//! The copies and fills that a back end carries out. Each can go on a stream or into a graph.

use std::marker::PhantomData;

use super::{Address, Error, Result, Span, ensure};

/// It touches only bytes of the spans that it was made from.
pub struct Operation<'a>(Work, PhantomData<Span<'a>>);

pub enum Work {
    Copy { to: Address, from: Address, size: usize },
    CopyBox { to: BoxSide, from: BoxSide, extent: [usize; 3] },
    Set(Fill),
}

/// The corner of a box, the bytes from one row to the next, and the rows from one slice to the next.
#[derive(Clone, Copy)]
pub struct BoxSide {
    pub address: Address,
    pub pitch: usize,
    pub height: usize,
}

/// `height` rows of `width` values, with `pitch` bytes from one row to the next.
#[derive(Clone, Copy)]
pub struct Fill {
    pub to: Address,
    pub pitch: usize,
    pub value: u32,
    pub value_size: u32,
    pub width: usize,
    pub height: usize,
}

/// Memory that starts with the corner of a box, and the distances in bytes between rows and slices.
#[derive(Clone, Copy)]
pub struct Pitched<'a> {
    pub memory: Span<'a>,
    pub row: usize,
    pub slice: usize,
}

impl Pitched<'_> {
    /// The bytes from the first of a box to its last.
    pub fn reach([width, height, depth]: [usize; 3], row: usize, slice: usize) -> Result<usize> {
        if width == 0 || height == 0 || depth == 0 {
            return Ok(0);
        }
        let reach = || {
            (depth - 1).checked_mul(slice)?.checked_add((height - 1).checked_mul(row)?)?.checked_add(width)
        };
        reach().ok_or(Error::InvalidSize)
    }

    fn side(self, extent: [usize; 3]) -> Result<BoxSide> {
        ensure(self.row > 0 && self.slice.is_multiple_of(self.row), Error::InvalidSize)?;
        let used = self.memory.part(0, Self::reach(extent, self.row, self.slice)?)?;
        Ok(BoxSide { address: used.address(), pitch: self.row, height: self.slice / self.row })
    }
}

impl<'a> Operation<'a> {
    pub fn work(&self) -> &Work {
        &self.0
    }

    /// Copies all of `from` to the start of `to`.
    pub fn copy(to: Span<'a>, from: Span<'a>) -> Result<Self> {
        let (to, size) = (to.part(0, from.size())?.address(), from.size());
        Ok(Self(Work::Copy { to, from: from.address(), size }, PhantomData))
    }

    /// On both sides a slice must be a whole number of rows.
    pub fn copy_box(to: Pitched<'a>, from: Pitched<'a>, extent: [usize; 3]) -> Result<Self> {
        Ok(Self(Work::CopyBox { from: from.side(extent)?, to: to.side(extent)?, extent }, PhantomData))
    }

    /// Writes `count` copies of a value of 1, 2 or 4 bytes, `stride` bytes apart.
    pub fn set(to: Span<'a>, value: &[u8], stride: usize, count: usize) -> Result<Self> {
        let size = value.len();
        ensure(matches!(size, 1 | 2 | 4) && stride >= size, Error::InvalidSize)?;
        let to = to.part(0, Pitched::reach([size, count, 1], stride, 0)?)?.address();
        let mut word = [0; 4];
        word[..size].copy_from_slice(value);
        let (pitch, width, height) =
            if stride == size { (size * count, count, 1) } else { (stride, 1, count) };
        let set = Fill { to, pitch, value: u32::from_le_bytes(word), value_size: size as u32, width, height };
        Ok(Self(Work::Set(set), PhantomData))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[allow(unsafe_code)]
    fn no_operation_reaches_past_its_span() {
        // SAFETY: no work is started.
        let memory = unsafe { Span::new(0x1000, 100) };
        let rows = |row| Pitched { memory, row, slice: 2 * row };
        let outcomes = [
            Operation::copy(memory, memory),
            Operation::copy(memory.skip(1).unwrap(), memory),
            Operation::set(memory, &[0; 4], 8, 13),
            Operation::set(memory, &[0; 4], 8, 14),
            Operation::set(memory, &[0; 4], 1 << 63, 3),
            Operation::copy_box(rows(30), rows(10), [10, 2, 2]),
            Operation::copy_box(rows(10), rows(31), [10, 2, 2]),
        ];
        assert_eq!(outcomes.map(|outcome| outcome.is_ok()), [true, false, true, false, false, true, false]);
        assert!(memory.part(usize::MAX, 2).is_err() && memory.skip(101).is_err());
    }
}
