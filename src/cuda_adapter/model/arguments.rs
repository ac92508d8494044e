//! A kernel's arguments, and the layout of its dynamic shared memory.

use std::sync::Weak;

use super::{Access, Buffer};
use crate::cuda::Stream;
use crate::error::{Error, Result, ensure};
use crate::object::{Object, Shared};

/// What device code may assume of scratch memory, and the most that any type needs.
const SCRATCH_ALIGNMENT: usize = 128;
/// Programs ask for bytes, and then read them as vectors.
const LEAST_ALIGNMENT: usize = 16;
/// No kernel can have more parameters than CUDA has bytes for them.
const MOST_ARGUMENTS: usize = 1 << 15;

pub enum Argument<'a> {
    Value(&'a [u8]),
    /// This many bytes of work-group memory.
    Local(usize),
    Buffer(Shared<Buffer>, Access),
}

#[derive(Default)]
struct Slot {
    /// What the kernel gets. The vector is kept between launches, so a launch allocates little.
    bytes: Vec<u8>,
    source: Source,
}

/// Where a slot's bytes come from, if they are known only at the launch.
#[derive(Default)]
enum Source {
    #[default]
    Given,
    Local(usize),
    /// Weak, or a cached kernel would keep the last buffer that it used from being freed.
    Buffer(Weak<Object<Buffer>>, Access),
}

impl Slot {
    fn store(&mut self, bytes: &[u8]) {
        self.bytes.clear();
        self.bytes.extend_from_slice(bytes);
    }
}

#[derive(Default)]
pub struct Arguments(Vec<Slot>);

impl Arguments {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn set(&mut self, index: usize, argument: Argument) -> Result {
        ensure(index < MOST_ARGUMENTS, Error::InvalidValue)?;
        if index >= self.0.len() {
            self.0.resize_with(index + 1, Slot::default);
        }
        let slot = &mut self.0[index];
        slot.source = match argument {
            Argument::Value(bytes) => {
                slot.store(bytes);
                Source::Given
            }
            Argument::Local(size) => Source::Local(size),
            Argument::Buffer(buffer, access) => Source::Buffer(Shared::downgrade(&buffer), access),
        };
        Ok(())
    }

    /// Gives each local argument its offset in dynamic shared memory, and returns that memory's size.
    ///
    /// That memory starts at the address `base`, behind the kernel's own variables, and its first
    /// `reserved` bytes are taken. Scratch memory looks like any local argument, but is the last.
    pub fn place_locals(&mut self, base: usize, reserved: usize) -> usize {
        let (count, mut end) = (self.0.len(), reserved);
        for (index, slot) in self.0.iter_mut().enumerate() {
            let Source::Local(size) = slot.source else { continue };
            // The size of an array is a multiple of its elements' alignment.
            let natural = 1 << (size | SCRATCH_ALIGNMENT).trailing_zeros();
            let alignment = if index + 1 == count { SCRATCH_ALIGNMENT } else { LEAST_ALIGNMENT.max(natural) };
            let offset = (base + end).next_multiple_of(alignment) - base;
            slot.store(&(offset as u32).to_ne_bytes());
            // A size that would overflow is refused later, like any that is too large.
            end = offset + size.min(u32::MAX as usize);
        }
        end
    }

    /// Brings the buffers to the stream's GPU.
    pub fn place_buffers(&mut self, stream: &Stream) -> Result {
        for (index, slot) in self.0.iter_mut().enumerate() {
            match &slot.source {
                Source::Buffer(buffer, access) => {
                    let address =
                        buffer.upgrade().ok_or(Error::NullHandle)?.address(stream, *access, 0, 0)?;
                    slot.store(&address.to_ne_bytes());
                }
                _ if slot.bytes.is_empty() => {
                    return Err(Error::Refused(format!("kernel argument {index} was never set")));
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn bytes(&self) -> impl Iterator<Item = &[u8]> + Clone {
        self.0.iter().map(|slot| &slot.bytes[..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offsets(base: usize, reserved: usize, sizes: &[usize]) -> (Vec<u32>, usize) {
        let mut arguments = Arguments::default();
        for (index, &size) in sizes.iter().enumerate().rev() {
            arguments.set(index, Argument::Local(size)).unwrap();
        }
        let end = arguments.place_locals(base, reserved);
        (arguments.bytes().map(|bytes| u32::from_ne_bytes(bytes.try_into().unwrap())).collect(), end)
    }

    #[test]
    fn locals_follow_each_other_aligned_and_the_last_to_128() {
        assert_eq!(offsets(0, 0, &[3, 5, 64, 1]), (vec![0, 16, 64, 128], 129));
    }

    #[test]
    fn alignment_counts_from_the_start_of_all_shared_memory() {
        assert_eq!(offsets(16, 0, &[8, 8]), (vec![0, 112], 120));
    }

    #[test]
    fn locals_leave_the_reserved_start_alone() {
        assert_eq!(offsets(0, 200, &[8, 8]), (vec![208, 256], 264));
        assert_eq!(offsets(0, 200, &[]), (vec![], 200));
    }
}
