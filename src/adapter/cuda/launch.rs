//! A kernel with its grid and its arguments, ready for a stream or a graph.
//!
//! CUDA's own launch is long enough to push our code out of the processor's nearest cache. So the way to
//! it is kept short, and all that only a first launch needs is `#[cold]`.

use super::ffi::*;
use super::names::error;
use super::{Address, Function, Stream};
use crate::error::{Error, Result};

/// The most bytes that a kernel's parameters can have.
const MOST_PARAMETER_BYTES: usize = 1 << 15;

/// The bytes of each argument, in the form that CUDA takes.
pub struct ArgumentList {
    values: Vec<Vec<u8>>,
    /// The address of each value. A null follows, which CUDA refuses if the kernel has more parameters.
    addresses: Vec<Address>,
    /// The id of the function whose parameters the values are known to be long enough for.
    checked_for: Option<u64>,
}

impl Default for ArgumentList {
    fn default() -> Self {
        Self { values: Vec::new(), addresses: vec![0], checked_for: None }
    }
}

impl Clone for ArgumentList {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        self.values.iter().enumerate().for_each(|(index, value)| copy.set(index, value));
        copy
    }
}

impl ArgumentList {
    pub fn values(&self) -> &[Vec<u8>] {
        &self.values
    }

    #[inline]
    pub fn set(&mut self, index: usize, bytes: &[u8]) {
        match self.values.get_mut(index) {
            Some(value) if value.len() == bytes.len() => value.copy_from_slice(bytes),
            _ => self.set_with_new_size(index, bytes),
        }
    }

    #[cold]
    fn set_with_new_size(&mut self, index: usize, bytes: &[u8]) {
        self.values.resize(self.values.len().max(index + 1), Vec::new());
        self.addresses.resize(self.values.len() + 1, 0);
        self.values[index] = bytes.into();
        self.addresses[index] = self.values[index].as_ptr() as Address;
        self.checked_for = None;
    }

    /// CUDA reads as many bytes as each parameter has, whatever the argument.
    #[cold]
    fn check(&self, function: &Function, count: usize) -> Result {
        for (index, wanted) in function.parameter_sizes(count).into_iter().flatten().enumerate() {
            let given = self.values.get(index).map_or(0, Vec::len);
            if given < wanted {
                let problem = format!("kernel argument {index} takes {wanted} bytes, but was given {given}");
                return Err(Error::Refused(problem));
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
}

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
        if arguments.checked_for != Some(function.id) {
            arguments.check(function, arguments.values.len())?;
            arguments.checked_for = Some(function.id);
        }
        Ok(Self { function, shape, shared_bytes, arguments })
    }

    /// With `cooperative`, all blocks are resident at once.
    ///
    /// # Safety
    ///
    /// The kernel, given this grid and these arguments, must touch only memory that is the program's.
    #[inline]
    pub unsafe fn start(&self, stream: &Stream, cooperative: bool) -> Result {
        let stream = stream.enter()?;
        let (kernel, shared, arguments) =
            (self.function.handle, self.shared_bytes, self.arguments.addresses.as_ptr());
        let Shape { grid: [gx, gy, gz], block: [x, y, z] } = *self.shape;
        // SAFETY: the caller answers for the kernel and its arguments.
        let outcome = unsafe {
            if cooperative {
                cuLaunchCooperativeKernel(kernel, gx, gy, gz, x, y, z, shared, stream, arguments)
            } else {
                cuLaunchKernel(kernel, gx, gy, gz, x, y, z, shared, stream, arguments, 0)
            }
        };
        outcome.map_err(|error| self.explain(error))
    }

    /// Every argument in the description can be read for the length of any parameter, even where the
    /// driver is too old for the check.
    pub(super) fn with_node<T>(&self, action: impl FnOnce(&KernelNode) -> Result<T>) -> Result<T> {
        let mut bytes = self.arguments.values.concat();
        bytes.resize(bytes.len() + MOST_PARAMETER_BYTES, 0);
        let (mut addresses, mut next) = (Vec::new(), bytes.as_ptr() as Address);
        for value in &self.arguments.values {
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
        let count = self.arguments.values.len() + 1;
        match error {
            Error::Cuda { code: error::INVALID_VALUE, .. } => {
                self.arguments.check(self.function, count).err().unwrap_or(error)
            }
            other => other,
        }
    }
}
