//! A kernel with its grid and its arguments, ready for a stream or a graph.
//!
//! The driver's own launch runs enough code to push ours out of the instruction cache. So we keep the code on the
//! way to it small, and mark as `#[cold]` whatever only a first launch needs.

use super::{Function, Stream};
use crate::api::{self, Kernel};
use crate::types::{Address, ArgumentList, Error, Grouping, Result, Shape};
use crate::vendor::{self, names::error};

/// The most bytes that a kernel's parameters can have.
pub const MOST_PARAMETER_BYTES: usize = 1 << 15;

pub struct Launch<'a> {
    pub(super) function: &'a Function,
    shape: &'a Shape,
    local_bytes: u32,
    arguments: &'a ArgumentList,
}

impl<'a> Launch<'a> {
    #[inline]
    pub fn new(
        function: &'a Function,
        shape: &'a Shape,
        local_bytes: u32,
        arguments: &'a mut ArgumentList,
    ) -> Result<Self> {
        vendor::check_shape(shape)?;
        let count = arguments.values().len() + usize::from(!vendor::REFUSES_TOO_FEW_ARGUMENTS);
        arguments.check_once(function.id, move || function.parameter_sizes(count))?;
        Ok(Self { function, shape, local_bytes, arguments })
    }

    /// # Safety
    ///
    /// The kernel, given this grid and these arguments, must touch only memory that is the program's.
    #[inline]
    pub unsafe fn start(&self, stream: &Stream, grouping: &Grouping) -> Result {
        let stream = stream.enter()?;
        let (function, local_bytes, arguments) =
            (self.function.handle, self.local_bytes, self.arguments.addresses());
        let Shape { grid: [gx, gy, gz], block: [x, y, z] } = *self.shape;
        // SAFETY: the caller answers for the kernel and its arguments.
        let outcome = unsafe {
            if grouping.is_cooperative || grouping.cluster.is_some() {
                vendor::start_together(
                    &Kernel { function, shape: self.shape, local_bytes, arguments },
                    grouping,
                    stream,
                )
            } else {
                api::launch(function, gx, gy, gz, x, y, z, local_bytes, stream, arguments.as_ptr(), 0)
            }
        };
        outcome.map_err(|error| self.explain(error))
    }

    /// Describes the launch as a graph's node. The arguments are padded, so that the driver cannot read past them
    /// even if it is too old to tell us the parameters' sizes.
    pub(super) fn with_node<T>(&self, action: impl FnOnce(&Kernel) -> Result<T>) -> Result<T> {
        let mut bytes = self.arguments.values().concat();
        bytes.resize(bytes.len() + MOST_PARAMETER_BYTES, 0);
        let (mut addresses, mut next) = (Vec::new(), bytes.as_ptr() as Address);
        for value in self.arguments.values() {
            addresses.push(next);
            next += value.len();
        }
        addresses.push(0);
        let (function, shape, local_bytes) = (self.function.handle, self.shape, self.local_bytes);
        let node = Kernel { function, shape, local_bytes, arguments: &addresses };
        action(&node).map_err(|error| self.explain(error))
    }

    /// Names the missing argument, if that is what the driver objects to.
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
