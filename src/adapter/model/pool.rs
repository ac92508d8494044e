//! Memory pools, from which a queue allocates without waiting for the GPU.

use super::Device;
use crate::cuda::names::mempool_attr;
use crate::cuda::{self, Memory, Operation, Stream};
use crate::error::Result;

#[derive(Clone, Copy, Default)]
pub struct PoolOptions {
    /// 0 stands for no limit.
    pub max_size: usize,
    /// The pool keeps this many free bytes, and returns the rest when the host waits for the GPU.
    pub release_threshold: usize,
    pub zeroed: bool,
}

pub struct Pool {
    pub cuda: cuda::Pool,
    pub options: PoolOptions,
}

impl Pool {
    pub fn new(device: &Device, options: PoolOptions) -> Result<Self> {
        let cuda = cuda::Pool::new(device.gpu, options.max_size)?;
        cuda.set_attribute(mempool_attr::RELEASE_THRESHOLD, options.release_threshold as u64)?;
        Ok(Self { cuda, options })
    }

    pub(super) fn default_of(device: &Device) -> Result<Self> {
        Ok(Self { cuda: cuda::Pool::default_of(device.gpu)?, options: PoolOptions::default() })
    }

    pub(super) fn allocate(&self, stream: &Stream, size: usize) -> Result<Memory> {
        let memory = Memory::from_pool(&self.cuda, stream, size)?;
        if self.options.zeroed {
            // CUDA hands out freed memory as it was left.
            stream.run(&Operation::set(memory.span(), &[0], 1, size)?)?;
        }
        Ok(memory)
    }
}
