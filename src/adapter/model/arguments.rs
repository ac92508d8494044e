//! A kernel's arguments, and the layout of its dynamic local memory.

use std::mem;
use std::sync::Weak;

use super::{Access, Buffer};
use crate::backend::{Gpu, MOST_PARAMETER_BYTES, Stream};
use crate::types::{ArgumentList, Error, Object, Result, Shared, ensure};

/// What device code may assume of scratch memory, and the most that any type needs.
const SCRATCH_ALIGNMENT: usize = 128;
/// Programs ask for bytes, and then read them as vectors.
const LEAST_ALIGNMENT: usize = 16;
/// No kernel can have more parameters than there are bytes for them.
pub const MOST_ARGUMENTS: usize = MOST_PARAMETER_BYTES;

pub enum Argument<'a> {
    Value(&'a [u8]),
    /// This many bytes of work-group memory.
    Local(usize),
    Buffer(Shared<Buffer>, Access),
}

/// Where an argument's bytes come from.
#[derive(Clone, Default)]
enum Source {
    #[default]
    Unset,
    Given,
    Local(usize),
    /// Weak, or a cached kernel would keep the last buffer that it used from being freed.
    Buffer(Weak<Object<Buffer>>, Access),
}

#[derive(Clone, Default)]
pub struct Arguments {
    sources: Vec<Source>,
    /// What the kernel gets for each.
    pub list: ArgumentList,
    /// How many of the sources are `Given`.
    given: usize,
}

impl Arguments {
    #[inline]
    pub fn set(&mut self, index: u32, argument: Argument) -> Result {
        match (argument, self.sources.get(index as usize)) {
            // A kernel's arguments keep their kinds from one launch to the next.
            (Argument::Value(bytes), Some(Source::Given)) => {
                self.list.set(index as usize, bytes);
                Ok(())
            }
            (argument, _) => self.set_source(index as usize, argument),
        }
    }

    #[inline(never)]
    fn set_source(&mut self, index: usize, argument: Argument) -> Result {
        ensure(index < MOST_ARGUMENTS, Error::InvalidValue)?;
        self.sources.resize_with(self.sources.len().max(index + 1), Source::default);
        let source = match argument {
            Argument::Value(bytes) => {
                self.list.set(index, bytes);
                Source::Given
            }
            Argument::Local(size) => Source::Local(size),
            Argument::Buffer(buffer, access) => Source::Buffer(Shared::downgrade(&buffer), access),
        };
        self.given += usize::from(matches!(source, Source::Given));
        self.given -= usize::from(matches!(mem::replace(&mut self.sources[index], source), Source::Given));
        Ok(())
    }

    /// Whether there is nothing to place, as with most kernels that use USM.
    pub fn are_all_given(&self) -> bool {
        self.given == self.sources.len()
    }

    /// Gives each local argument its offset in dynamic local memory, and returns that memory's size.
    ///
    /// That memory starts at the address `base`, behind the kernel's own variables, and its first
    /// `reserved` bytes are taken. Scratch memory looks like any local argument, but is the last.
    pub fn place_locals(&mut self, base: usize, reserved: usize) -> usize {
        let (count, mut end) = (self.sources.len(), reserved);
        for (index, source) in self.sources.iter().enumerate() {
            let &Source::Local(size) = source else { continue };
            // The size of an array is a multiple of its elements' alignment.
            let natural = 1 << (size | SCRATCH_ALIGNMENT).trailing_zeros();
            let alignment = if index + 1 == count { SCRATCH_ALIGNMENT } else { LEAST_ALIGNMENT.max(natural) };
            let offset = (base + end).next_multiple_of(alignment) - base;
            self.list.set(index, &(offset as u32).to_ne_bytes());
            // A size that would overflow is refused later, like any that is too large.
            end = offset + size.min(u32::MAX as usize);
        }
        end
    }

    /// Gives each buffer argument its address on a GPU.
    pub fn place_buffers(&mut self, gpu: &'static Gpu) -> Result {
        for (index, source) in self.sources.iter().enumerate() {
            match source {
                Source::Buffer(buffer, _) => {
                    let address = buffer.upgrade().ok_or(Error::NullHandle)?.on(gpu)?.address();
                    self.list.set(index, &address.to_ne_bytes());
                }
                Source::Unset => {
                    return Err(Error::Refused(format!("kernel argument {index} was never set")));
                }
                Source::Given | Source::Local(_) => {}
            }
        }
        Ok(())
    }

    #[inline(never)]
    pub fn bring_buffers_to(&self, stream: &Stream) -> Result {
        for used in self.buffers() {
            let (buffer, access) = used?;
            buffer.bring_to(stream, access)?;
        }
        Ok(())
    }

    pub fn buffers(&self) -> impl Iterator<Item = Result<(Shared<Buffer>, Access)>> {
        self.sources.iter().filter_map(|source| match source {
            Source::Buffer(buffer, access) => {
                Some(buffer.upgrade().map(|buffer| (buffer, *access)).ok_or(Error::NullHandle))
            }
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offsets(base: usize, reserved: usize, sizes: &[usize]) -> (Vec<u32>, usize) {
        let mut arguments = Arguments::default();
        for (index, &size) in sizes.iter().enumerate().rev() {
            arguments.set(index as u32, Argument::Local(size)).unwrap();
        }
        let end = arguments.place_locals(base, reserved);
        let offset = |bytes: &Vec<u8>| u32::from_ne_bytes(bytes[..].try_into().unwrap());
        (arguments.list.values().iter().map(offset).collect(), end)
    }

    #[test]
    fn locals_follow_each_other_aligned_and_the_last_to_128() {
        assert_eq!(offsets(0, 0, &[3, 5, 64, 1]), (vec![0, 16, 64, 128], 129));
    }

    #[test]
    fn alignment_counts_from_the_start_of_all_local_memory() {
        assert_eq!(offsets(16, 0, &[8, 8]), (vec![0, 112], 120));
    }

    #[test]
    fn locals_leave_the_reserved_start_alone() {
        assert_eq!(offsets(0, 200, &[8, 8]), (vec![208, 256], 264));
        assert_eq!(offsets(0, 200, &[]), (vec![], 200));
    }
}
