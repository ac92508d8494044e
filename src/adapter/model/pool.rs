//! Memory pools, from which a queue allocates without waiting for the GPU.

use crate::backend::{self, Gpu, Memory, Stream};
use crate::types::{Operation, PoolAttribute, Result};

#[derive(Clone, Copy, Default)]
pub struct PoolOptions {
    /// 0 stands for no limit.
    pub max_size: usize,
    /// The pool keeps this many free bytes, and returns the rest when the host waits for the GPU.
    pub release_threshold: usize,
    pub zeroed: bool,
}

pub struct Pool {
    pub raw: backend::Pool,
    pub options: PoolOptions,
}

impl Pool {
    pub fn new(gpu: &'static Gpu, options: PoolOptions) -> Result<Self> {
        let raw = backend::Pool::new(gpu, options.max_size)?;
        raw.set_attribute(PoolAttribute::ReleaseThreshold, options.release_threshold as u64)?;
        Ok(Self { raw, options })
    }

    pub(super) fn default_of(gpu: &'static Gpu) -> Result<Self> {
        Ok(Self { raw: backend::Pool::default_of(gpu)?, options: PoolOptions::default() })
    }

    pub(super) fn allocate(&self, stream: &Stream, size: usize) -> Result<Memory> {
        let memory = Memory::from_pool(&self.raw, stream, size)?;
        if self.options.zeroed {
            // A pool hands out freed memory as it was left.
            stream.run(&Operation::set(memory.span(), &[0], 1, size)?)?;
        }
        Ok(memory)
    }
}
