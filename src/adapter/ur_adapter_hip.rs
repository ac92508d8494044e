//! `libur_adapter_hip.so.0`: the adapter for AMD's GPUs. `ur_adapter_cuda.rs` describes the modules.
#![deny(clippy::undocumented_unsafe_blocks, clippy::missing_safety_doc, unsafe_op_in_unsafe_fn)]

macro_rules! own_name {
    ($cuda:ident, $hip:ident) => {
        stringify!($hip)
    };
}

#[macro_use]
mod types;
#[macro_use]
mod api;

mod backend;
mod hip;
mod model;
mod ur;

pub(crate) use hip as vendor;

/// By this name the compiler driver knows a library as its own.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
static SYCL_OFFLOAD_HIP_ADAPTER: u8 = 0;
