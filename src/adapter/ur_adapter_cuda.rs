//! `libur_adapter_cuda.so.0`: the Unified Runtime (UR) adapter through which DPC++'s SYCL runtime
//! reaches NVIDIA GPUs. It shares no code with the driver and depends on no crate.
//!
//! Each module uses only those after it:
//!
//! - [`ur`]: the functions that the SYCL runtime calls;
//! - [`model`]: devices, queues, buffers and kernels, in safe Rust;
//! - [`cuda`]: `libcuda.so.1`, loaded at run time;
//! - [`object`] and [`error`].
#![deny(clippy::undocumented_unsafe_blocks, clippy::missing_safety_doc, unsafe_op_in_unsafe_fn)]

mod cuda;
mod error;
mod model;
mod object;
mod ur;
