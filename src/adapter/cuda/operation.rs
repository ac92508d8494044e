//! The copies and fills that CUDA has. Each can go on a stream or into a graph.

use std::marker::PhantomData;

use super::ffi::*;
use super::names::memorytype;
use super::{Address, Span};
use crate::error::{Error, Result, ensure};

/// It touches only bytes of the spans that it was made from.
pub struct Operation<'a>(pub(super) Work, PhantomData<Span<'a>>);

pub(super) enum Work {
    Copy { to: Address, from: Address, size: usize },
    CopyBox(Copy3d),
    Set(Memset),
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

    fn side(self, extent: [usize; 3]) -> Result<CopySide> {
        ensure(self.row > 0 && self.slice.is_multiple_of(self.row), Error::InvalidSize)?;
        let used = self.memory.part(0, Self::reach(extent, self.row, self.slice)?)?;
        Ok(CopySide { pitch: self.row, height: self.slice / self.row, ..CopySide::at(used.address()) })
    }
}

impl CopySide {
    pub(super) fn at(address: Address) -> Self {
        Self { memory_type: memorytype::UNIFIED, device: address, ..Self::default() }
    }
}

impl<'a> Operation<'a> {
    /// Copies all of `from` to the start of `to`.
    pub fn copy(to: Span<'a>, from: Span<'a>) -> Result<Self> {
        let (to, size) = (to.part(0, from.size())?.address(), from.size());
        Ok(Self(Work::Copy { to, from: from.address(), size }, PhantomData))
    }

    /// On both sides a slice must be a whole number of rows.
    pub fn copy_box(to: Pitched<'a>, from: Pitched<'a>, extent: [usize; 3]) -> Result<Self> {
        Ok(Self(
            Work::CopyBox(Copy3d { from: from.side(extent)?, to: to.side(extent)?, extent }),
            PhantomData,
        ))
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
        let set =
            Memset { to, pitch, value: u32::from_le_bytes(word), value_size: size as u32, width, height };
        Ok(Self(Work::Set(set), PhantomData))
    }

    pub(super) fn start(&self, stream: CUstream) -> Result {
        // SAFETY: the constructors have checked each range against its span.
        unsafe {
            match self.0 {
                Work::Copy { size: 0, .. } => Ok(()),
                Work::Copy { to, from, size } => cuMemcpyAsync(to, from, size, stream),
                Work::CopyBox(ref copy) => cuMemcpy3DAsync_v2(copy, stream),
                Work::Set(Memset { to, pitch, value, value_size, width, height }) => {
                    match (value_size, height) {
                        (1, 1) => cuMemsetD8Async(to, value as u8, width, stream),
                        (2, 1) => cuMemsetD16Async(to, value as u16, width, stream),
                        (_, 1) => cuMemsetD32Async(to, value, width, stream),
                        (1, _) => cuMemsetD2D8Async(to, pitch, value as u8, width, height, stream),
                        (2, _) => cuMemsetD2D16Async(to, pitch, value as u16, width, height, stream),
                        (_, _) => cuMemsetD2D32Async(to, pitch, value, width, height, stream),
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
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
