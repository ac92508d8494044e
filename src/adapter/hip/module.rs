//! Loads an image. HIP tells nothing of a kernel's parameters, so they come from the image's metadata.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::iter;

use super::ffi::hipModuleLoadData;
use super::{Device, code};
use crate::api::handle::{Function, Module};
use crate::api::{MoreLocalMemory, output};
use crate::types::{Error, Result};

/// HIP reads as many arguments as the kernel has parameters.
pub const REFUSES_TOO_FEW_ARGUMENTS: bool = false;
/// Any kernel may have all that there is.
pub const MORE_LOCAL_MEMORY: Option<MoreLocalMemory> = None;

/// The sizes of each kernel's parameters.
pub struct Kernels(HashMap<Vec<u8>, Vec<usize>>);

/// # Safety
///
/// `image` must be a whole offload bundle or code object, and outlive the module.
pub unsafe fn load(device: &Device, image: &[u8], _log: &mut String) -> Result<(Module, Kernels)> {
    let unreadable =
        || Error::Refused("the program's image for AMD has no metadata that the adapter can read".into());
    let kernels = code::kernels(image, &device.architecture()).ok_or_else(unreadable)?;
    // SAFETY: the caller answers for the image.
    Ok((output(|module| unsafe { hipModuleLoadData(module, image.as_ptr()) })?, Kernels(kernels)))
}

impl Kernels {
    pub fn may_have(&self, name: &CStr) -> bool {
        self.0.contains_key(name.to_bytes())
    }

    /// HIP loads them all with their module.
    pub fn to_load_ahead(&self) -> impl Iterator<Item = &CString> {
        iter::empty()
    }

    pub fn parameter_sizes(&self, _: Function, name: &CStr, count: usize) -> Option<Vec<usize>> {
        Some(self.0.get(name.to_bytes())?.iter().copied().take(count).collect())
    }
}
