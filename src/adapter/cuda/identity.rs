//! How the back end presents itself.

use std::ffi::CStr;

use super::names::ur_backend;

/// For messages, such as "the CUDA adapter".
pub const NAME: &str = "CUDA";
/// The name by which programs know DPC++'s CUDA platform.
pub const PLATFORM_NAME: &str = "NVIDIA CUDA BACKEND";
/// What the runtime calls the target of its images.
pub const TARGET: &CStr = c"nvptx64";
/// Its `ur_backend_t`.
pub const UR_BACKEND: u32 = ur_backend::CUDA;
pub const VENDOR: &str = "NVIDIA Corporation";
/// On the PCI bus.
pub const VENDOR_ID: u32 = 0x10de;
