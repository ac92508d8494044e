//! How the adapter presents itself.

use std::ffi::CStr;

pub const NAME: &str = "HIP";
/// The name by which programs know DPC++'s HIP platform.
pub const PLATFORM_NAME: &str = "AMD HIP BACKEND";
pub const TARGET: &CStr = c"amdgcn";
pub const UR_BACKEND: u32 = super::names::ur_backend::HIP;
pub const VENDOR: &str = "AMD Corporation";
pub const VENDOR_ID: u32 = 0x1002;
