//! The back end for NVIDIA GPUs, over CUDA's driver API.
//!
//! The exports below, with their `pub` methods, are all that the core asks of a back end. Each owner frees
//! its object on drop, each call makes its GPU current by itself, and whatever runs a kernel is `unsafe`.
#![allow(unsafe_code)]

mod code;
mod driver;
mod ffi;
mod fill;
mod gpu;
mod graph;
mod identity;
mod launch;
mod library;
mod memory;
mod module;
mod names;
mod operation;
mod pool;
mod properties;
mod refusal;
mod stream;
pub mod virtual_memory;

// The names and numbers by which the runtime and the user know the back end.
pub use identity::{NAME, PLATFORM_NAME, UR_BACKEND, VENDOR, VENDOR_ID};

// The driver's version, and the meaning of the code in an `Error::Driver`.
pub use driver::{describe_error, driver_version, is_out_of_memory};

// A GPU is found, made current and waited for. It reaches its peers, and takes advice about memory.
pub use gpu::Gpu;

// Its limits and features, by architecture or from the driver.
pub use properties::{has_feature, properties, quantity};

// Which of a program's images suits a GPU, that image's bytes, and why the driver would not load it.
pub use code::{Code, select_binary};
pub use refusal::explain_refusal;

// A loaded image gives its kernels and its globals. A kernel tells its parameters and its resources.
pub use module::{Function, Module};

// A kernel with its shape and its arguments, which starts on a stream or becomes a node of a graph.
pub use launch::{Launch, MOST_PARAMETER_BYTES};

// A stream runs copies and fills in order, and may fill by a kernel. A marker is a point in it, to wait for or to time.
pub use stream::{MOST_USEFUL_STREAMS, Marker, Stream};

// A graph takes nodes, is instantiated, has its kernels changed, and is launched.
pub use graph::Graph;

// Allocations, from a pool or not, and the allocation that an address lies in. The module
// `virtual_memory` reserves, maps and protects address ranges.
pub use memory::{Memory, locate};
pub use pool::Pool;
