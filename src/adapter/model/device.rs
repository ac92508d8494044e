//! A GPU, with the limits that every launch consults.

use std::env;
use std::io::{self, Write};
use std::sync::LazyLock;

use super::Pool;
use super::clock::Clock;
use crate::cuda::names::device_attribute::*;
use crate::cuda::{self, Gpu};
use crate::error::{Error, Result};
use crate::object::{Lazy, Shared, share};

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
    default_pool: Lazy<Shared<Pool>>,
}

impl Device {
    /// Empty where there is no driver, or where it does not start.
    pub fn all() -> &'static [Shared<Device>] {
        static ALL: LazyLock<Vec<Shared<Device>>> = LazyLock::new(|| {
            let devices = |gpus: &'static [Gpu]| gpus.iter().map(|gpu| Device::new(gpu).map(share)).collect();
            Gpu::discover().and_then(devices).inspect_err(say_why_there_is_no_gpu).unwrap_or_default()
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
            default_pool: Lazy::default(),
        })
    }

    /// Its position in [`Device::all`].
    pub fn index(&self) -> usize {
        self.gpu.index
    }

    pub fn default_pool(&self) -> Result<&Shared<Pool>> {
        self.default_pool.get_or_make(|| Pool::default_of(self).map(share))
    }
}

/// Only on request, since the program may be content with another device. `doctor` reads this line.
fn say_why_there_is_no_gpu(error: &Error) {
    let reason = match error {
        Error::Cuda { code, .. } => cuda::describe_error(*code),
        Error::Refused(reason) => reason.clone(),
        _ => return,
    };
    if env::var_os("SYCL_UR_TRACE").is_some_and(|level| level != "0") {
        let _ = io::stderr().write_all(format!("CUDA adapter: no GPU: {reason}\n").as_bytes());
    }
}

/// A slot for each device.
pub fn per_device<T: Default>() -> Vec<T> {
    Device::all().iter().map(|_| T::default()).collect()
}
