//! `libur_adapter_cuda.so.0`: the Unified Runtime (UR) adapter through which DPC++'s SYCL runtime
//! reaches NVIDIA GPUs. It shares no code with the compiler driver and depends on no crate.
//!
//! Each vendor has a root like this one, and shares all modules but its own. Each module uses only
//! those after it:
//!
//! - [`ur`]: the functions that the SYCL runtime calls;
//! - [`model`]: devices, queues, buffers and kernels, in safe Rust;
//! - [`backend`]: safe owners of the driver's streams, memory, modules and graphs;
//! - [`cuda`]: what is CUDA's own, which the back end knows only as `crate::vendor`;
//! - [`api`]: the calls that CUDA and HIP have in common;
//! - [`types`]: the plain types in which they all talk.
#![deny(clippy::undocumented_unsafe_blocks, clippy::missing_safety_doc, unsafe_op_in_unsafe_fn)]

macro_rules! own_name {
    ($cuda:ident, $hip:ident) => {
        stringify!($cuda)
    };
}

#[macro_use]
mod types;
#[macro_use]
mod api;

mod backend;
mod cuda;
mod model;
mod ur;

pub(crate) use cuda as vendor;

/// By this name the compiler driver knows a library as its own.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
static SYCL_OFFLOAD_CUDA_ADAPTER: u8 = 0;
