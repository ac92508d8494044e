//! The registers and memory that each kernel takes in a GPU's machine code.

mod amd;
mod nvidia;
mod usage;

use anyhow::Result;

use crate::formats::device_code;

pub use nvidia::machine_code;
pub use usage::{Resources, Spills};

/// Finding NVIDIA's spills takes as long as assembling the kernels that may have some.
pub fn of(code: &[u8], kernels: &[String], finds_spills: bool) -> Result<Vec<Resources>> {
    match device_code::format(code) {
        _ if kernels.is_empty() => Ok(Vec::new()),
        "fatbin" => nvidia::read(code, kernels, finds_spills),
        "hipfb" => amd::read(code, kernels),
        _ => Ok(Vec::new()),
    }
}
