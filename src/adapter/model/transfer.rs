//! Copies and fills of any shape, out of the few shapes that a back end has.

use super::{Access, Buffer};
use crate::backend::{self, Gpu, Stream};
use crate::types::{Error, Kind, Operation, Pitched, Result, Shared, Span, ensure};

/// A shorter fill does not repay the loading of a kernel.
const SMALLEST_FOR_KERNEL: usize = 1 << 15;

pub enum Location<'a> {
    Pointer(Span<'a>),
    Buffer { buffer: Shared<Buffer>, offset: usize, size: usize },
}

pub enum Transfer<'a> {
    Copy {
        to: Location<'a>,
        from: Location<'a>,
    },
    /// Each rectangle counts from the start of its location.
    CopyBox {
        to: (Location<'a>, Rectangle),
        from: (Location<'a>, Rectangle),
        extent: [usize; 3],
    },
    Fill {
        to: Location<'a>,
        pattern: &'a [u8],
    },
}

impl Location<'_> {
    fn on(&self, gpu: &'static Gpu) -> Result<Span<'_>> {
        match self {
            Self::Pointer(span) => Ok(*span),
            Self::Buffer { buffer, offset, size } => buffer.on(gpu)?.part(*offset, *size),
        }
    }

    fn buffer(&self) -> Option<&Shared<Buffer>> {
        if let Self::Buffer { buffer, .. } = self { Some(buffer) } else { None }
    }
}

impl Transfer<'_> {
    pub(super) fn buffers(&self) -> impl Iterator<Item = (&Shared<Buffer>, Access)> {
        let (to, from) = match self {
            Self::Copy { to, from } | Self::CopyBox { to: (to, _), from: (from, _), .. } => (to, Some(from)),
            Self::Fill { to, .. } => (to, None),
        };
        let read = from.and_then(Location::buffer).map(|buffer| (buffer, Access::Read));
        read.into_iter().chain(to.buffer().map(|buffer| (buffer, Access::Write)))
    }

    /// They must run in this order.
    pub(super) fn operations(&self, gpu: &'static Gpu) -> Result<Vec<Operation<'_>>> {
        match self {
            Self::Copy { to, from } => Ok(vec![Operation::copy(to.on(gpu)?, from.on(gpu)?)?]),
            Self::CopyBox { to, from, extent } => {
                copy_box(to.1.within(to.0.on(gpu)?)?, from.1.within(from.0.on(gpu)?)?, *extent)
            }
            Self::Fill { to, pattern } => fill(to.on(gpu)?, pattern),
        }
    }

    pub fn run(&self, stream: &Stream) -> Result {
        let operations = self.operations(stream.gpu)?;
        self.buffers().try_for_each(|(buffer, access)| buffer.bring_to(stream, access))?;
        if let Self::Fill { to, pattern } = self
            && let to = to.on(stream.gpu)?
            && operations.len() > 1
            && to.size() >= SMALLEST_FOR_KERNEL
            && backend::locate(to.address())
                .is_some_and(|place| place.kind != Kind::Device || place.gpu == stream.gpu.index)
            && stream.fill_by_kernel(to, period(pattern))?
        {
            return Ok(());
        }
        operations.iter().try_for_each(|operation| stream.run(operation))
    }
}

/// The shortest piece that gives `pattern` when it is repeated.
fn period(pattern: &[u8]) -> &[u8] {
    let repeats = |&length: &usize| {
        pattern.len().is_multiple_of(length) && pattern[length..] == pattern[..pattern.len() - length]
    };
    &pattern[..(1..pattern.len()).find(repeats).unwrap_or(pattern.len())]
}

fn fill<'a>(to: Span<'a>, pattern: &[u8]) -> Result<Vec<Operation<'a>>> {
    ensure(!pattern.is_empty() && to.size().is_multiple_of(pattern.len()), Error::InvalidSize)?;
    let pattern = period(pattern);
    let (length, count) = (pattern.len(), to.size() / pattern.len());
    if count == 0 {
        return Ok(Vec::new());
    }
    if matches!(length, 1 | 2 | 4) && to.address().is_multiple_of(length) {
        return Ok(vec![Operation::set(to, pattern, length, count)?]);
    }
    // The caller may free the pattern once we return, so it is written by fills, which take their value
    // at once, and not by a copy from the host. That is slow, so the rest comes from doubling.
    let width = if (to.address() | length).is_multiple_of(4) { 4 } else { 1 };
    let seeded = count.min(backend::MOST_FILLED_ROWS);
    let seed = |(index, piece)| Operation::set(to.skip(index * width)?, piece, length, seeded);
    let mut operations = pattern.chunks(width).enumerate().map(seed).collect::<Result<Vec<_>>>()?;
    let mut filled = seeded * length;
    while filled < to.size() {
        let more = filled.min(to.size() - filled);
        operations.push(Operation::copy(to.skip(filled)?, to.part(0, more)?)?);
        filled += more;
    }
    Ok(operations)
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
        let rows = row.checked_mul(height).ok_or(Error::InvalidSize)?;
        let slice = if slice == 0 { rows } else { slice };
        ensure((height < 2 || row >= width) && (depth < 2 || slice >= rows), Error::InvalidSize)?;
        let start = Pitched::reach(origin.map(|position| position.saturating_add(1)), row, slice)? - 1;
        let end = start.checked_add(Pitched::reach(extent, row, slice)?).ok_or(Error::InvalidSize)?;
        Ok(Self { start, row, slice, end })
    }

    fn within(self, memory: Span) -> Result<Pitched> {
        Ok(Pitched { memory: memory.skip(self.start)?, row: self.row, slice: self.slice })
    }
}

fn copy_box<'a>(to: Pitched<'a>, from: Pitched<'a>, extent: [usize; 3]) -> Result<Vec<Operation<'a>>> {
    let [width, height, depth] = extent;
    let both = |test: &dyn Fn(Pitched) -> bool| test(to) && test(from);
    if extent.contains(&0) {
        return Ok(Vec::new());
    }
    if both(&|side| (height == 1 || side.row == width) && (depth == 1 || side.slice == width * height)) {
        return Ok(vec![Operation::copy(to.memory, from.memory.part(0, width * height * depth)?)?]);
    }
    if depth > 1 && both(&|side| side.row >= width && side.slice.is_multiple_of(side.row)) {
        return Ok(vec![Operation::copy_box(to, from, extent)?]);
    }
    let slice = |side: Pitched<'a>, index: usize| {
        let row = side.row.max(width);
        side.memory.skip(index * side.slice).map(|memory| Pitched { memory, row, slice: row * height })
    };
    (0..depth)
        .map(|index| Operation::copy_box(slice(to, index)?, slice(from, index)?, [width, height, 1]))
        .collect()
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
