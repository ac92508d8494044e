//! A GPU, with the limits that every launch consults.

use std::sync::LazyLock;

use super::clock::Clock;
use crate::cuda::Gpu;
use crate::cuda::names::device_attribute::*;
use crate::error::Result;
use crate::object::{Shared, share};

/// The size of a sub-group.
pub const WARP: usize = 32;

pub struct Device {
    pub gpu: &'static Gpu,
    /// The compute capability, as major and minor.
    pub capability: (usize, usize),
    pub max_threads: usize,
    pub max_block: [usize; 3],
    pub max_grid: [usize; 3],
    /// The shared memory that a block can have if its kernel asks.
    pub max_shared_bytes: usize,
    pub clock: Clock,
}

impl Device {
    pub fn all() -> &'static [Shared<Device>] {
        static ALL: LazyLock<Vec<Shared<Device>>> = LazyLock::new(|| {
            let devices = Gpu::all().iter().map(|gpu| Device::new(gpu).map(share));
            devices.collect::<Result<_>>().unwrap_or_default()
        });
        &ALL
    }

    fn new(gpu: &'static Gpu) -> Result<Self> {
        let get = |attribute| gpu.attribute(attribute);
        Ok(Self {
            gpu,
            capability: (get(COMPUTE_CAPABILITY_MAJOR)?, get(COMPUTE_CAPABILITY_MINOR)?),
            max_threads: get(MAX_THREADS_PER_BLOCK)?,
            max_block: [get(MAX_BLOCK_DIM_X)?, get(MAX_BLOCK_DIM_Y)?, get(MAX_BLOCK_DIM_Z)?],
            max_grid: [get(MAX_GRID_DIM_X)?, get(MAX_GRID_DIM_Y)?, get(MAX_GRID_DIM_Z)?],
            max_shared_bytes: get(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?.max(get(MAX_SHARED_MEMORY_PER_BLOCK)?),
            clock: Clock::new(gpu),
        })
    }

    /// Its position in [`Device::all`].
    pub fn index(&self) -> usize {
        self.gpu.index
    }
}

/// A slot for each device.
pub fn per_device<T: Default>() -> Vec<T> {
    Device::all().iter().map(|_| T::default()).collect()
}
