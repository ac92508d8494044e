//! The CUDA driver API. Owners free on drop, and every call first makes its GPU's context current.
//!
//! An [`Address`] is only ever passed on to CUDA. As in CUDA C++, it is for the program to keep the
//! memory behind it alive.
#![allow(unsafe_code)]

mod ffi;
mod gpu;
mod memory;
mod module;
pub mod names;
mod stream;

pub use gpu::{Gpu, describe_error, driver_version};
pub use memory::{Kind, Memory, Pitched, Place, locate};
pub use module::{Function, Launch, Module};
pub use stream::{Marker, Stream, StreamOptions};

/// In the address space that the host and all GPUs share.
pub type Address = usize;

/// One of CUDA's opaque pointers.
pub type Native = usize;
