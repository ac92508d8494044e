//! What the driver says of itself and of its errors.

use std::ffi::{CStr, c_char};
use std::ptr;

use super::ffi::{cuDriverGetVersion, cuGetErrorName, cuGetErrorString, output};
use super::names::error;
use crate::types::Result;

/// The newest CUDA that the driver supports, such as "CUDA 12.9".
pub fn driver_version() -> Result<String> {
    output(cuDriverGetVersion).map(|version| format!("CUDA {}.{}", version / 1000, version % 1000 / 10))
}

/// CUDA's name for an error, then its text.
pub fn describe_error(code: u32) -> String {
    let ask = |query: fn(u32, &mut _) -> Result| {
        let mut text = ptr::null::<c_char>();
        if query(code, &mut text).is_err() || text.is_null() {
            return None;
        }
        // SAFETY: both queries give a constant string.
        Some(unsafe { CStr::from_ptr(text) }.to_string_lossy())
    };
    match ask(cuGetErrorName).zip(ask(cuGetErrorString)) {
        Some((name, text)) => format!("{name}: {text}"),
        // The toolkit's stub fails every call with this code, even the two that would describe it.
        None if code == error::STUB_LIBRARY => {
            "CUDA_ERROR_STUB_LIBRARY: libcuda.so.1 is the toolkit's stub, and not the driver".into()
        }
        None => format!("CUDA error {code}"),
    }
}

pub fn is_out_of_memory(code: u32) -> bool {
    code == error::OUT_OF_MEMORY
}
