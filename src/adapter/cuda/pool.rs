//! The pools behind CUDA's stream-ordered allocator.

use super::Gpu;
use super::ffi::{
    CUmemoryPool, PoolProperties, cuDeviceGetDefaultMemPool, cuMemPoolCreate, cuMemPoolDestroy,
    cuMemPoolGetAttribute, cuMemPoolSetAttribute, cuMemPoolTrimTo, output,
};
use super::names::mempool_attr;
use crate::types::{PoolAttribute, Result};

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
            handle: output(|pool| cuDeviceGetDefaultMemPool(pool, gpu.handle))?,
            is_default: true,
        })
    }

    pub(super) fn handle(&self) -> CUmemoryPool {
        self.handle
    }

    pub fn attribute(&self, attribute: PoolAttribute) -> Result<u64> {
        self.gpu.activate()?;
        output(|value| cuMemPoolGetAttribute(self.handle, attribute_name(attribute), value))
    }

    pub fn set_attribute(&self, attribute: PoolAttribute, value: u64) -> Result {
        self.gpu.activate()?;
        cuMemPoolSetAttribute(self.handle, attribute_name(attribute), &value)
    }

    pub fn trim_to(&self, bytes: usize) -> Result {
        self.gpu.activate()?;
        cuMemPoolTrimTo(self.handle, bytes)
    }
}

fn attribute_name(attribute: PoolAttribute) -> u32 {
    match attribute {
        PoolAttribute::ReleaseThreshold => mempool_attr::RELEASE_THRESHOLD,
        PoolAttribute::Reserved => mempool_attr::RESERVED_MEM_CURRENT,
        PoolAttribute::MostReserved => mempool_attr::RESERVED_MEM_HIGH,
        PoolAttribute::Used => mempool_attr::USED_MEM_CURRENT,
        PoolAttribute::MostUsed => mempool_attr::USED_MEM_HIGH,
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
