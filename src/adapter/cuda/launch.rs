//! A kernel with its grid and its arguments, ready for a stream or a graph.
//!
//! CUDA's own launch runs enough code to push ours out of the instruction cache. So we keep the code on the
//! way to it small, and mark as `#[cold]` whatever only a first launch needs.

use super::ffi::{
    CUstream, KernelNode, LaunchAttribute, LaunchConfig, cuLaunchCooperativeKernel, cuLaunchKernel,
    cuLaunchKernelEx,
};
use super::names::{error, launch_attribute};
use super::{Function, Stream};
use crate::types::{Address, ArgumentList, Error, Grouping, Result, Shape};

/// The most bytes that a kernel's parameters can have.
pub const MOST_PARAMETER_BYTES: usize = 1 << 15;

pub struct Launch<'a> {
    pub(super) function: &'a Function,
    shape: &'a Shape,
    shared_bytes: u32,
    arguments: &'a ArgumentList,
}

impl<'a> Launch<'a> {
    #[inline]
    pub fn new(
        function: &'a Function,
        shape: &'a Shape,
        shared_bytes: u32,
        arguments: &'a mut ArgumentList,
    ) -> Result<Self> {
        let count = arguments.values().len();
        arguments.check_once(function.id, move || function.parameter_sizes(count))?;
        Ok(Self { function, shape, shared_bytes, arguments })
    }

    /// # Safety
    ///
    /// The kernel, given this grid and these arguments, must touch only memory that is the program's.
    #[inline]
    pub unsafe fn start(&self, stream: &Stream, grouping: &Grouping) -> Result {
        let stream = stream.enter()?;
        let (kernel, shared, arguments) =
            (self.function.handle, self.shared_bytes, self.arguments.addresses().as_ptr());
        let Shape { grid: [gx, gy, gz], block: [x, y, z] } = *self.shape;
        // SAFETY: the caller answers for the kernel and its arguments.
        let outcome = unsafe {
            if let Some(cluster) = grouping.cluster {
                self.start_clusters(stream, cluster, grouping.is_cooperative)
            } else if grouping.is_cooperative {
                cuLaunchCooperativeKernel(kernel, gx, gy, gz, x, y, z, shared, stream, arguments)
            } else {
                cuLaunchKernel(kernel, gx, gy, gz, x, y, z, shared, stream, arguments, 0)
            }
        };
        outcome.map_err(|error| self.explain(error))
    }

    /// # Safety
    ///
    /// As for [`Self::start`].
    #[cold]
    unsafe fn start_clusters(&self, stream: CUstream, [x, y, z]: [u32; 3], is_cooperative: bool) -> Result {
        let attributes = [
            LaunchAttribute::new(launch_attribute::CLUSTER_DIMENSION, [x, y, z]),
            LaunchAttribute::new(launch_attribute::COOPERATIVE, [is_cooperative.into(), 0, 0]),
        ];
        let (Shape { grid, block }, shared_bytes) = (*self.shape, self.shared_bytes);
        let config =
            LaunchConfig { grid, block, shared_bytes, stream, attributes: attributes.as_ptr(), count: 2 };
        // SAFETY: the caller answers for the kernel, and the count is that of the attributes.
        unsafe { cuLaunchKernelEx(&config, self.function.handle, self.arguments.addresses().as_ptr(), 0) }
    }

    /// Describes the launch as a graph's node. The arguments are padded, so that CUDA cannot read past them
    /// even if the driver is too old to tell us the parameters' sizes.
    pub(super) fn with_node<T>(&self, action: impl FnOnce(&KernelNode) -> Result<T>) -> Result<T> {
        let mut bytes = self.arguments.values().concat();
        bytes.resize(bytes.len() + MOST_PARAMETER_BYTES, 0);
        let (mut addresses, mut next) = (Vec::new(), bytes.as_ptr() as Address);
        for value in self.arguments.values() {
            addresses.push(next);
            next += value.len();
        }
        addresses.push(0);
        let node = KernelNode {
            function: self.function.handle,
            grid: self.shape.grid,
            block: self.shape.block,
            shared_bytes: self.shared_bytes,
            arguments: addresses.as_ptr(),
            extra_kernel_and_context: [0; 3],
        };
        action(&node).map_err(|error| self.explain(error))
    }

    /// Names the missing argument, if that is what CUDA objects to.
    #[cold]
    fn explain(&self, error: Error) -> Error {
        let count = self.arguments.values().len() + 1;
        match error {
            Error::Driver { code: error::INVALID_VALUE, .. } => {
                self.arguments.check(|| self.function.parameter_sizes(count)).err().unwrap_or(error)
            }
            other => other,
        }
    }
}
