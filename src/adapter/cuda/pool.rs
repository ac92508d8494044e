//! The pools behind CUDA's stream-ordered allocator.

use super::Gpu;
use super::ffi::*;
use crate::error::Result;

pub struct Pool {
    pub gpu: &'static Gpu,
    handle: CUmemoryPool,
    is_default: bool,
}

impl Pool {
    /// A size of 0 leaves the limit to CUDA.
    pub fn new(gpu: &'static Gpu, max_size: usize) -> Result<Self> {
        gpu.activate()?;
        let handle = output(|pool| cuMemPoolCreate(pool, &PoolProperties::new(gpu.location(), max_size)))?;
        Ok(Self { gpu, handle, is_default: false })
    }

    /// The one that `cudaMallocAsync` uses too.
    pub fn default_of(gpu: &'static Gpu) -> Result<Self> {
        gpu.activate()?;
        Ok(Self {
            gpu,
            handle: output(|pool| cuDeviceGetDefaultMemPool(pool, gpu.native))?,
            is_default: true,
        })
    }

    pub(super) fn handle(&self) -> CUmemoryPool {
        self.handle
    }

    pub fn attribute(&self, attribute: u32) -> Result<u64> {
        self.gpu.activate()?;
        output(|value| cuMemPoolGetAttribute(self.handle, attribute, value))
    }

    pub fn set_attribute(&self, attribute: u32, value: u64) -> Result {
        self.gpu.activate()?;
        cuMemPoolSetAttribute(self.handle, attribute, &value)
    }

    pub fn trim_to(&self, bytes: usize) -> Result {
        self.gpu.activate()?;
        cuMemPoolTrimTo(self.handle, bytes)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if !self.is_default {
            // SAFETY: this is the only owner. CUDA keeps the memory until the last allocation is freed.
            let _ = self.gpu.activate().and_then(|()| unsafe { cuMemPoolDestroy(self.handle) });
        }
    }
}
