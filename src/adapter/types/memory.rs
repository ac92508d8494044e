//! The kinds of memory, and what can be asked about them.

use std::ops::Range;

/// A number in the address space that the host and all GPUs share. Reading or writing takes a `Span`.
pub type Address = usize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Host,
    Device,
    Shared,
}

/// The allocation that an address lies in.
#[derive(Clone)]
pub struct Place {
    pub kind: Kind,
    /// The index of its GPU.
    pub gpu: usize,
    pub range: Range<Address>,
}

/// A hint about shared memory.
#[derive(Clone, Copy)]
pub enum Advice {
    SetReadMostly,
    UnsetReadMostly,
    SetPreferredLocation,
    UnsetPreferredLocation,
    SetAccessedBy,
    UnsetAccessedBy,
}

/// A memory pool's sizes, in bytes.
#[derive(Clone, Copy)]
pub enum PoolAttribute {
    ReleaseThreshold,
    Reserved,
    MostReserved,
    Used,
    MostUsed,
}

/// What a GPU may do with a range of virtual memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Protection {
    NoAccess,
    Read,
    ReadWrite,
}

/// The unit in which virtual memory is mapped.
#[derive(Clone, Copy)]
pub enum Granularity {
    Minimum,
    Recommended,
}
