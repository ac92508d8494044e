//! Address ranges and the physical memory behind them, managed apart.
//!
//! The addresses are the program's: nothing here reads or writes them, and CUDA checks each one.

use std::ops::Range;

use super::Gpu;
use super::ffi::{
    AccessDescription, AllocationProperties, CUmemGenericAllocationHandle, cuMemAddressFree,
    cuMemAddressReserve, cuMemCreate, cuMemGetAccess, cuMemGetAllocationGranularity, cuMemMap, cuMemRelease,
    cuMemSetAccess, cuMemUnmap, output,
};
use super::names::{mem_access_flags_prot, mem_alloc_granularity};
use crate::types::{Address, Granularity, Protection, Result};

pub struct PhysicalMemory {
    pub gpu: &'static Gpu,
    pub size: usize,
    handle: CUmemGenericAllocationHandle,
}

impl PhysicalMemory {
    pub fn new(gpu: &'static Gpu, size: usize) -> Result<Self> {
        gpu.activate()?;
        let handle =
            output(|handle| cuMemCreate(handle, size, &AllocationProperties::new(gpu.location()), 0))?;
        Ok(Self { gpu, size, handle })
    }

    /// No GPU has access to the range yet.
    pub fn map(&self, range: &Range<Address>, offset: usize) -> Result {
        self.gpu.activate()?;
        cuMemMap(range.start, range.len(), offset, self.handle, 0)
    }
}

impl Drop for PhysicalMemory {
    fn drop(&mut self) {
        // SAFETY: this is the only owner. CUDA keeps the memory until its last mapping is gone.
        let _ = self.gpu.activate().and_then(|()| unsafe { cuMemRelease(self.handle) });
    }
}

pub fn granularity(gpu: &Gpu, granularity: Granularity) -> Result<usize> {
    let option = match granularity {
        Granularity::Minimum => mem_alloc_granularity::MINIMUM,
        Granularity::Recommended => mem_alloc_granularity::RECOMMENDED,
    };
    output(|bytes| cuMemGetAllocationGranularity(bytes, &AllocationProperties::new(gpu.location()), option))
}

/// A range belongs to no GPU, so any will do.
pub fn reserve(gpu: &Gpu, hint: Address, size: usize) -> Result<Address> {
    gpu.activate()?;
    output(|start| cuMemAddressReserve(start, size, 0, hint, 0))
}

pub fn free(gpu: &Gpu, range: &Range<Address>) -> Result {
    gpu.activate()?;
    cuMemAddressFree(range.start, range.len())
}

pub fn unmap(owner: &Gpu, range: &Range<Address>) -> Result {
    owner.activate()?;
    cuMemUnmap(range.start, range.len())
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
    unsafe { cuMemSetAccess(range.start, range.len(), wishes.as_ptr(), wishes.len()) }
}

pub fn access(gpu: &Gpu, address: Address) -> Result<Protection> {
    gpu.activate()?;
    Ok(match output(|flags| cuMemGetAccess(flags, &gpu.location(), address))? as u32 {
        mem_access_flags_prot::READ => Protection::Read,
        mem_access_flags_prot::READWRITE => Protection::ReadWrite,
        _ => Protection::NoAccess,
    })
}
