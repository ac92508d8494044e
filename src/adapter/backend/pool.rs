//! The pools behind the driver's stream-ordered allocator.

use super::Gpu;
use crate::api::{self, PoolProperties, handle, output};
use crate::types::{PoolAttribute, Result};
use crate::vendor;
use crate::vendor::names::{mem_allocation_type, mempool_attr};

pub struct Pool {
    pub gpu: &'static Gpu,
    handle: handle::Pool,
    is_default: bool,
}

impl Pool {
    /// A size of 0 leaves the limit to the driver.
    pub fn new(gpu: &'static Gpu, max_size: usize) -> Result<Self> {
        gpu.activate()?;
        if max_size > 0 {
            vendor::require_limited_pools()?;
        }
        let (kind, location) = (mem_allocation_type::PINNED, gpu.location());
        let properties =
            PoolProperties { allocType: kind, location, maxSize: max_size, ..Default::default() };
        let handle = output(|pool| api::create_pool(pool, &properties))?;
        Ok(Self { gpu, handle, is_default: false })
    }

    /// The one that the vendor's runtime uses too.
    pub fn default_of(gpu: &'static Gpu) -> Result<Self> {
        gpu.activate()?;
        Ok(Self { gpu, handle: output(|pool| api::default_pool(pool, gpu.device.handle))?, is_default: true })
    }

    pub(super) fn handle(&self) -> handle::Pool {
        self.handle
    }

    pub fn attribute(&self, attribute: PoolAttribute) -> Result<u64> {
        self.gpu.activate()?;
        output(|value| api::pool_attribute(self.handle, attribute_name(attribute), value))
    }

    pub fn set_attribute(&self, attribute: PoolAttribute, value: u64) -> Result {
        self.gpu.activate()?;
        api::set_pool_attribute(self.handle, attribute_name(attribute), &value)
    }

    pub fn trim_to(&self, bytes: usize) -> Result {
        self.gpu.activate()?;
        api::trim_pool(self.handle, bytes)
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
            // SAFETY: this is the only owner. The driver keeps the memory until the last allocation is freed.
            let _ = self.gpu.activate().and_then(|()| unsafe { api::destroy_pool(self.handle) });
        }
    }
}
