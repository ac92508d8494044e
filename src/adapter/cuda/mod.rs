//! The CUDA driver API. Owners free on drop, and every call first makes its GPU's context current.
//!
//! An [`Address`] is only a number. To read or write memory it takes a [`Span`], and whatever runs
//! a kernel is `unsafe`.
#![allow(unsafe_code)]

mod code;
mod ffi;
mod gpu;
mod graph;
mod launch;
mod library;
mod memory;
mod module;
pub mod names;
mod operation;
mod pool;
mod stream;
pub mod virtual_memory;

pub use code::Code;
pub use gpu::{Gpu, describe_error, driver_version};
pub use graph::{Graph, Node};
pub use launch::{ArgumentList, Launch, Shape};
pub use memory::{Kind, Memory, Place, Span, locate};
pub use module::{Function, Module};
pub use operation::{Operation, Pitched};
pub use pool::Pool;
pub use stream::{Marker, Stream, StreamOptions};

/// In the address space that the host and all GPUs share.
pub type Address = usize;

/// One of CUDA's opaque pointers, as the program sees it.
pub type Native = usize;
