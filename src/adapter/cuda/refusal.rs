//! The message for an image that CUDA will not load.

use super::names::error::{NO_BINARY_FOR_GPU, UNSUPPORTED_PTX_VERSION};
use super::{Code, Gpu, describe_error, driver_version};

/// Says why loading `image` failed with the error `code`, and what would cure it.
pub fn explain_refusal(gpu: &Gpu, image: &Code, code: u32) -> String {
    let (major, minor) = gpu.capability;
    let (gpu, contents) = (format!("sm_{major}{minor}"), image.contents());
    let mut text = format!("cannot load the program on this {gpu} GPU: {}.", describe_error(code));
    if !contents.is_empty() {
        text += &format!(" It holds {}.", contents.join(", "));
    }
    if code == NO_BINARY_FOR_GPU {
        text += &format!(" The GPU needs a build for {gpu} or an older architecture.");
    } else if code == UNSUPPORTED_PTX_VERSION {
        let driver = driver_version().unwrap_or_default();
        text += &format!(
            " The driver compiles PTX only up to that of {driver}, so the GPU needs a build for {gpu} or a newer driver."
        );
    }
    text
}
