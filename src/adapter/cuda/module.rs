//! Loads an image, and asks CUDA about its kernels.

use std::collections::HashSet;
use std::ffi::{CStr, CString};
use std::ptr;

use super::Device;
use super::ffi::{
    cuFuncGetName, cuFuncGetParamInfo, cuFuncSetAttribute, cuModuleEnumerateFunctions,
    cuModuleGetFunctionCount, cuModuleLoadDataEx,
};
use super::names::{error, func_attribute, jit};
use crate::api::handle::{Function, Module};
use crate::api::{MoreLocalMemory, output, until_nul};
use crate::types::{Error, Result};

/// Whether a launch fails at the null that ends its arguments.
pub const REFUSES_TOO_FEW_ARGUMENTS: bool = true;
pub const MORE_LOCAL_MEMORY: Option<MoreLocalMemory> = Some((48 << 10, |function, bytes| {
    cuFuncSetAttribute(function, func_attribute::MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes as i32)
}));
/// Loading more kernels than this, which may never run, would slow a program's start.
const MOST_LOADED_AHEAD: usize = 128;

/// A module's kernels. Drivers before CUDA 12.4 cannot list them.
pub struct Kernels(Option<HashSet<CString>>);

/// What CUDA's compiler objects to goes to `log`.
///
/// # Safety
///
/// `image` must be a whole fat binary, cubin or PTX, and end with a NUL.
pub unsafe fn load(_: &Device, image: &[u8], log: &mut String) -> Result<(Module, Kernels)> {
    let mut errors = [0u8; 8192];
    let options = [jit::ERROR_LOG_BUFFER, jit::ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values = [errors.as_mut_ptr() as usize, errors.len() - 1];
    // SAFETY: the caller answers for the image, each option has its value, and the log's size is within it.
    let loaded = output(|module| unsafe {
        cuModuleLoadDataEx(module, image.as_ptr(), 2, options.as_ptr(), values.as_mut_ptr())
    });
    log.push_str(&until_nul(&errors));
    loaded.map(|module| (module, Kernels(list_kernels(module).ok())))
}

fn list_kernels(module: Module) -> Result<HashSet<CString>> {
    let count = output(|count| cuModuleGetFunctionCount(count, module))?;
    let mut functions = vec![Function::default(); count as usize];
    if count > 0 {
        // SAFETY: there is room for `count` handles.
        unsafe { cuModuleEnumerateFunctions(functions.as_mut_ptr(), count, module) }?;
    }
    let name = |function| {
        let mut name = ptr::null();
        cuFuncGetName(&mut name, function)?;
        // SAFETY: CUDA gave a string that lasts as long as the module.
        Ok(unsafe { CStr::from_ptr(name) }.into())
    };
    functions.into_iter().map(name).collect()
}

impl Kernels {
    pub fn may_have(&self, name: &CStr) -> bool {
        self.0.as_ref().is_none_or(|names| names.contains(name))
    }

    /// CUDA would load each kernel at its first use, and wait for all running kernels to do so.
    pub fn to_load_ahead(&self) -> impl Iterator<Item = &CString> {
        self.0.iter().filter(|names| names.len() <= MOST_LOADED_AHEAD).flatten()
    }

    /// CUDA shows where the parameters end only by an error, which NVIDIA's tools would report. So a launch
    /// asks about as many as it has arguments.
    pub fn parameter_sizes(&self, function: Function, _: &CStr, count: usize) -> Option<Vec<usize>> {
        let mut sizes = Vec::new();
        for index in 0..count {
            match output(|size| cuFuncGetParamInfo(function, index, &mut 0, size)) {
                Ok(size) => sizes.push(size),
                Err(Error::Driver { code: error::INVALID_VALUE, .. }) => break,
                Err(_) => return None,
            }
        }
        Some(sizes)
    }
}
