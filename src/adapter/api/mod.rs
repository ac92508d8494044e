//! What CUDA's driver API and HIP have in common. HIP was modelled on CUDA, so most calls differ only in name.
#![allow(unsafe_code)]

#[macro_use]
mod declare;

mod calls;
pub mod library;
mod structs;

use std::ffi::{CStr, c_int};

pub use calls::*;
pub use structs::*;

use crate::types::{Address, Error, Native, Result, Shape};

/// The error of a call that the library lacks. Both have this number for it.
pub const NOT_SUPPORTED: u32 = 801;

pub mod handle {
    handles!(Stream Event Module Function Graph Executable Node Pool PhysicalMemory);
}

impl handle::Stream {
    /// # Safety
    ///
    /// `native` must be a stream that outlives every use of the result.
    pub unsafe fn from_native(native: Native) -> Self {
        Self(native)
    }
}

impl handle::Event {
    /// # Safety
    ///
    /// `native` must be an event that outlives every use of the result.
    pub unsafe fn from_native(native: Native) -> Self {
        Self(native)
    }
}

/// A launch, as a stream or a graph takes it.
pub struct Kernel<'a> {
    pub function: handle::Function,
    pub shape: &'a Shape,
    pub local_bytes: u32,
    /// The address of each argument, and then a null.
    pub arguments: &'a [Address],
}

/// The arguments with which every call that adds a node begins.
pub type NewNode<'a> = (&'a mut handle::Node, handle::Graph, *const handle::Node, usize);

/// The local memory that any kernel may have, and the call by which it asks for more.
pub type MoreLocalMemory = (usize, fn(handle::Function, usize) -> Result);

/// Gives what `call` writes through its argument.
pub fn output<T: Default>(call: impl FnOnce(&mut T) -> Result) -> Result<T> {
    let mut value = T::default();
    call(&mut value)?;
    Ok(value)
}

pub fn attribute(device: c_int, name: u32) -> Result<usize> {
    output(|value| device_attribute(value, name, device)).map(|value| value as usize)
}

pub fn until_nul(buffer: &[u8]) -> String {
    CStr::from_bytes_until_nul(buffer).unwrap_or_default().to_string_lossy().into_owned()
}

/// Gives `None` for the error code `expected`.
pub fn unless<T>(expected: u32, result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Driver { code, .. }) if code == expected => Ok(None),
        other => other.map(Some),
    }
}
