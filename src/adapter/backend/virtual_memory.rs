//! Address ranges and the physical memory behind them, managed apart.
//!
//! The addresses are the program's: nothing here reads or writes them, and the driver checks each one.

use std::ops::Range;

use super::Gpu;
use crate::api::{self, AccessDescription, AllocationProperties, handle, output};
use crate::types::{Address, Granularity, Protection, Result};
use crate::vendor::names::{mem_access_flags_prot, mem_alloc_granularity, mem_allocation_type};

pub struct PhysicalMemory {
    pub gpu: &'static Gpu,
    pub size: usize,
    handle: handle::PhysicalMemory,
}

impl PhysicalMemory {
    pub fn new(gpu: &'static Gpu, size: usize) -> Result<Self> {
        gpu.activate()?;
        let handle = output(|handle| api::create_physical(handle, size, &allocation_on(gpu), 0))?;
        Ok(Self { gpu, size, handle })
    }

    /// No GPU has access to the range yet.
    pub fn map(&self, range: &Range<Address>, offset: usize) -> Result {
        self.gpu.activate()?;
        api::map(range.start, range.len(), offset, self.handle, 0)
    }
}

impl Drop for PhysicalMemory {
    fn drop(&mut self) {
        // SAFETY: this is the only owner. The driver keeps the memory until its last mapping is gone.
        let _ = self.gpu.activate().and_then(|()| unsafe { api::release_physical(self.handle) });
    }
}

fn allocation_on(gpu: &Gpu) -> AllocationProperties {
    AllocationProperties {
        r#type: mem_allocation_type::PINNED,
        location: gpu.location(),
        ..Default::default()
    }
}

pub fn granularity(gpu: &Gpu, granularity: Granularity) -> Result<usize> {
    let option = match granularity {
        Granularity::Minimum => mem_alloc_granularity::MINIMUM,
        Granularity::Recommended => mem_alloc_granularity::RECOMMENDED,
    };
    output(|bytes| api::granularity(bytes, &allocation_on(gpu), option))
}

/// A range belongs to no GPU, so any will do.
pub fn reserve(gpu: &Gpu, hint: Address, size: usize) -> Result<Address> {
    gpu.activate()?;
    output(|start| api::reserve_range(start, size, 0, hint, 0))
}

pub fn free(gpu: &Gpu, range: &Range<Address>) -> Result {
    gpu.activate()?;
    api::free_range(range.start, range.len())
}

pub fn unmap(owner: &Gpu, range: &Range<Address>) -> Result {
    owner.activate()?;
    api::unmap(range.start, range.len())
}

pub fn set_access(owner: &Gpu, users: &[&Gpu], range: &Range<Address>, protection: Protection) -> Result {
    let flags = match protection {
        Protection::NoAccess => mem_access_flags_prot::NONE,
        Protection::Read => mem_access_flags_prot::READ,
        Protection::ReadWrite => mem_access_flags_prot::READWRITE,
    };
    owner.activate()?;
    let wishes =
        Vec::from_iter(users.iter().map(|gpu| AccessDescription { location: gpu.location(), flags }));
    // SAFETY: the count is that of the descriptions.
    unsafe { api::set_access(range.start, range.len(), wishes.as_ptr(), wishes.len()) }
}

pub fn access(gpu: &Gpu, address: Address) -> Result<Protection> {
    gpu.activate()?;
    Ok(match output(|flags| api::access(flags, &gpu.location(), address))? as u32 {
        mem_access_flags_prot::READ => Protection::Read,
        mem_access_flags_prot::READWRITE => Protection::ReadWrite,
        _ => Protection::NoAccess,
    })
}
