//! The parts of memory that a GPU may read and write.

use std::marker::PhantomData;

use super::{Address, Error, Result, ensure};

/// Memory on the host or on a GPU, which copies and fills may use.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    address: Address,
    size: usize,
    _owner: PhantomData<&'a ()>,
}

impl Span<'_> {
    /// # Safety
    ///
    /// The bytes must stay allocated until all work that was given the span has ended, and no Rust
    /// reference may cover them meanwhile.
    #[allow(unsafe_code, reason = "only the wrappers of a C interface can vouch for memory")]
    pub unsafe fn new(address: Address, size: usize) -> Self {
        Self { address, size, _owner: PhantomData }
    }

    pub fn address(self) -> Address {
        self.address
    }

    pub fn size(self) -> usize {
        self.size
    }

    pub fn part(self, offset: usize, size: usize) -> Result<Self> {
        ensure(offset.checked_add(size).is_some_and(|end| end <= self.size), Error::InvalidSize)?;
        Ok(Self { address: self.address + offset, size, ..self })
    }

    pub fn skip(self, offset: usize) -> Result<Self> {
        self.part(offset, self.size.saturating_sub(offset))
    }
}
