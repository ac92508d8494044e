//! Allocations.

use std::mem;

use super::{Gpu, Pool, Stream};
use crate::api::{self, output};
use crate::types::{Address, Kind, Place, Result, Span};
use crate::vendor::names::{mem_attach, memhostalloc};

pub struct Memory {
    gpu: &'static Gpu,
    kind: Kind,
    address: Address,
    size: usize,
    is_pooled: bool,
}

impl Memory {
    /// What the driver promises of every allocation.
    pub const ALIGNMENT: usize = 256;

    pub fn new(gpu: &'static Gpu, kind: Kind, size: usize) -> Result<Self> {
        gpu.activate()?;
        let address = output(|address| match kind {
            Kind::Host => api::allocate_host(address, size, memhostalloc::PORTABLE | memhostalloc::DEVICEMAP),
            Kind::Device => api::allocate_device(address, size),
            Kind::Shared => api::allocate_managed(address, size, mem_attach::GLOBAL),
        })?;
        Ok(Self { gpu, kind, address, size, is_pooled: false })
    }

    /// An allocation that the program has made through the driver, and has handed over to be freed.
    pub fn adopt(gpu: &'static Gpu, place: &Place) -> Self {
        Self { gpu, kind: place.kind, address: place.range.start, size: 0, is_pooled: false }
    }

    /// Device memory for the work that comes after this point of `stream`.
    pub fn from_pool(pool: &Pool, stream: &Stream, size: usize) -> Result<Self> {
        let stream = stream.enter()?;
        let address = output(|address| api::allocate_from_pool(address, size, pool.handle(), stream))?;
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
        unsafe { api::free_after(address, stream.enter()?) }
    }
}

impl Drop for Memory {
    /// This fails only after a kernel's fault, which every wait reports, or when the process ends.
    fn drop(&mut self) {
        // The driver waits for the GPU by itself, except for a pool's memory.
        let ready = if self.is_pooled { self.gpu.synchronize() } else { self.gpu.activate() };
        let free = if self.kind == Kind::Host { api::free_host } else { api::free };
        // SAFETY: this is the only owner, and no span outlives it.
        let _ = ready.and_then(|()| unsafe { free(self.address) });
    }
}
