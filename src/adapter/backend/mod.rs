//! Safe owners of the driver's objects, for any vendor.
//!
//! The exports below, with their `pub` methods, are all that the core asks of a GPU. Each owner frees
//! its object on drop, each call makes its GPU current by itself, and whatever runs a kernel is `unsafe`.
#![allow(unsafe_code)]

mod errors;
mod fill;
mod gpu;
mod graph;
mod launch;
mod memory;
mod module;
mod pool;
mod properties;
mod stream;
pub mod virtual_memory;

// The names and numbers by which the runtime and the user know the vendor, and the driver's version.
pub use crate::vendor::{NAME, PLATFORM_NAME, TARGET, UR_BACKEND, VENDOR, VENDOR_ID, driver_version};

// The meaning of the code in an `Error::Driver`, and why the driver would not load an image.
pub use errors::{describe_error, explain_refusal, is_out_of_memory};

// A GPU is found, made current and waited for. It reaches its peers, and takes advice about memory.
pub use gpu::Gpu;

// Its limits and features, by architecture or from the driver.
pub use properties::{has_feature, properties, quantity};

// A loaded image gives its kernels and its globals. A kernel tells its parameters and its resources.
pub use module::{Code, Function, Module};

// A kernel with its shape and its arguments, which starts on a stream or becomes a node of a graph.
pub use launch::{Launch, MOST_PARAMETER_BYTES};

// A stream runs copies and fills in order, and may fill by a kernel. A marker is a point in it, to wait for or to time.
pub use crate::vendor::{MOST_FILLED_ROWS, MOST_USEFUL_STREAMS};
pub use stream::{Marker, Stream};

// A graph takes nodes, is instantiated, has its kernels changed, and is launched.
pub use graph::Graph;

// Allocations, from a pool or not, and the allocation that an address lies in. The module
// `virtual_memory` reserves, maps and protects address ranges.
pub use crate::vendor::locate;
pub use memory::Memory;
pub use pool::Pool;
