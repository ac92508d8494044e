//! Allocations.

use std::mem;
use std::ptr;

use super::ffi::{
    cuMemAlloc_v2, cuMemAllocFromPoolAsync, cuMemAllocManaged, cuMemFree_v2, cuMemFreeAsync, cuMemFreeHost,
    cuMemHostAlloc, cuPointerGetAttributes, output,
};
use super::names::{mem_attach, memhostalloc, memorytype, pointer_attribute};
use super::{Gpu, Pool, Stream};
use crate::types::{Address, Kind, Place, Result, Span};

pub struct Memory {
    gpu: &'static Gpu,
    kind: Kind,
    address: Address,
    size: usize,
    is_pooled: bool,
}

impl Memory {
    /// What CUDA promises of every allocation.
    pub const ALIGNMENT: usize = 256;

    pub fn new(gpu: &'static Gpu, kind: Kind, size: usize) -> Result<Self> {
        gpu.activate()?;
        let address = output(|address| match kind {
            Kind::Host => cuMemHostAlloc(address, size, memhostalloc::PORTABLE | memhostalloc::DEVICEMAP),
            Kind::Device => cuMemAlloc_v2(address, size),
            Kind::Shared => cuMemAllocManaged(address, size, mem_attach::GLOBAL),
        })?;
        Ok(Self { gpu, kind, address, size, is_pooled: false })
    }

    /// An allocation that the program has made through CUDA, and has handed over to be freed.
    pub fn adopt(gpu: &'static Gpu, place: &Place) -> Self {
        Self { gpu, kind: place.kind, address: place.range.start, size: 0, is_pooled: false }
    }

    /// Device memory for the work that comes after this point of `stream`.
    pub fn from_pool(pool: &Pool, stream: &Stream, size: usize) -> Result<Self> {
        let stream = stream.enter()?;
        let address = output(|address| cuMemAllocFromPoolAsync(address, size, pool.handle(), stream))?;
        Ok(Self { gpu: pool.gpu, kind: Kind::Device, address, size, is_pooled: true })
    }

    pub fn span(&self) -> Span<'_> {
        // SAFETY: the memory is ours alone, and freeing it waits for the GPU.
        unsafe { Span::new(self.address, self.size) }
    }

    /// Frees the memory when `stream` gets to this point. The host waits unless it is from a pool.
    pub fn free_after(self, stream: &Stream) -> Result {
        if !self.is_pooled {
            return stream.synchronize();
        }
        let address = self.address;
        mem::forget(self);
        // SAFETY: this is the only owner. If work on another stream uses the address after the free,
        // it touches only the pool's device memory, which no Rust reference can cover.
        unsafe { cuMemFreeAsync(address, stream.enter()?) }
    }
}

impl Drop for Memory {
    /// This fails only after a kernel's fault, which every wait reports, or when the process ends.
    fn drop(&mut self) {
        // CUDA waits for the GPU by itself, except for a pool's memory.
        let ready = if self.is_pooled { self.gpu.synchronize() } else { self.gpu.activate() };
        let free = if self.kind == Kind::Host { cuMemFreeHost } else { cuMemFree_v2 };
        // SAFETY: this is the only owner, and no span outlives it.
        let _ = ready.and_then(|()| unsafe { free(self.address) });
    }
}

/// Asks CUDA, which also knows what other libraries allocated.
pub fn locate(address: Address) -> Option<Place> {
    use pointer_attribute::*;
    let attributes = [MEMORY_TYPE, IS_MANAGED, DEVICE_ORDINAL, RANGE_START_ADDR, RANGE_SIZE];
    let mut values = [0; 5];
    let pointers = values.each_mut().map(ptr::from_mut);
    // The query for a single attribute reports ordinary host memory as an error. This one does not.
    // SAFETY: there is a word for each answer, and none is wider. The host is little-endian.
    unsafe { cuPointerGetAttributes(5, attributes.as_ptr(), pointers.as_ptr(), address) }.ok()?;
    let [memory_type, is_managed, gpu, start, size] = values;
    let kind = match memory_type as u32 {
        _ if is_managed != 0 => Kind::Shared,
        memorytype::HOST => Kind::Host,
        memorytype::DEVICE => Kind::Device,
        _ => return None,
    };
    let range = start..start + size;
    if range.contains(&address) { Some(Place { kind, gpu, range }) } else { None }
}
