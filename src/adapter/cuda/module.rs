//! Loaded device code, and its kernels.

use std::collections::HashSet;
use std::ffi::{CStr, CString};
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use super::ffi::{
    CUfunction, CUmodule, cuFuncGetAttribute, cuFuncGetName, cuFuncGetParamInfo, cuFuncSetAttribute,
    cuModuleEnumerateFunctions, cuModuleGetFunction, cuModuleGetFunctionCount, cuModuleGetGlobal_v2,
    cuModuleLoadDataEx, cuModuleUnload, cuOccupancyMaxActiveBlocksPerMultiprocessor, output, unless,
    until_nul,
};
use super::names::{error, func_attribute, jit};
use super::{Code, Gpu};
use crate::types::{Error, Lazy, Native, Result, Span};

/// A kernel must ask before a block of it can have more shared memory than this.
const USUAL_SHARED_BYTES: usize = 48 << 10;
/// Loading more kernels than this, which may never run, would slow a program's start.
const MOST_LOADED_AHEAD: usize = 32;

pub struct Module {
    gpu: &'static Gpu,
    handle: CUmodule,
    /// Drivers before CUDA 12.4 cannot list them.
    kernel_names: OnceLock<Option<HashSet<CString>>>,
}

impl Module {
    /// What CUDA's compiler objects to goes to `log`.
    pub fn load(gpu: &'static Gpu, code: &Code, log: &mut String) -> Result<Arc<Self>> {
        gpu.activate()?;
        let mut errors = [0u8; 8192];
        let options = [jit::ERROR_LOG_BUFFER, jit::ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [errors.as_mut_ptr() as usize, errors.len() - 1];
        // SAFETY: `Code` is a whole image, each option has its value, and the log's size is within it.
        let loaded = output(|module| unsafe {
            cuModuleLoadDataEx(module, code.as_ptr(), 2, options.as_ptr(), values.as_mut_ptr())
        });
        log.push_str(&until_nul(&errors));
        let module = Arc::new(Self { gpu, handle: loaded?, kernel_names: OnceLock::new() });
// CUDA would load each kernel at its first use, and wait for all running kernels to do so.
let names = module.kernel_names.get_or_init(|| module.list_kernels().ok());
for name in names.iter().filter(|names| names.len() <= MOST_LOADED_AHEAD).flatten() {
module.function(name)?;
}
Ok(module)
    }

    pub fn native(&self) -> Native {
        self.handle.into()
    }

    pub fn function(self: &Arc<Self>, name: &CStr) -> Result<Option<Function>> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        self.gpu.activate()?;
        // Asking for a kernel that is absent is an error, which NVIDIA's tools would report.
        let names = self.kernel_names.get_or_init(|| self.list_kernels().ok());
        if names.as_ref().is_some_and(|names| !names.contains(name)) {
            return Ok(None);
        }
        // SAFETY: the name ends with a NUL.
        let found = output(|function| unsafe { cuModuleGetFunction(function, self.handle, name.as_ptr()) });
        let function = |handle| Function {
            module: Arc::clone(self),
            handle,
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            has_asked_for_more: Lazy::default(),
        };
        Ok(unless(error::NOT_FOUND, found)?.map(function))
    }

    fn list_kernels(&self) -> Result<HashSet<CString>> {
        let count = output(|count| cuModuleGetFunctionCount(count, self.handle))?;
        let mut functions = vec![CUfunction::default(); count as usize];
        if count > 0 {
            // SAFETY: there is room for `count` handles.
            unsafe { cuModuleEnumerateFunctions(functions.as_mut_ptr(), count, self.handle) }?;
        }
        let name = |function| {
            let mut name = ptr::null();
            cuFuncGetName(&mut name, function)?;
            // SAFETY: CUDA gave a string that lasts as long as the module.
            Ok(unsafe { CStr::from_ptr(name) }.into())
        };
        functions.into_iter().map(name).collect()
    }

    pub fn global(&self, name: &CStr) -> Result<Option<Span<'_>>> {
        self.gpu.activate()?;
        let mut size = 0;
        // SAFETY: the name ends with a NUL.
        let found =
            output(|start| unsafe { cuModuleGetGlobal_v2(start, &mut size, self.handle, name.as_ptr()) });
        // SAFETY: the variable is device memory that lasts as long as the module.
        Ok(unless(error::NOT_FOUND, found)?.map(|start| unsafe { Span::new(start, size) }))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: each function and each graph that has one holds the module.
        let _ = self.gpu.activate().and_then(|()| unsafe { cuModuleUnload(self.handle) });
    }
}

pub struct Function {
    pub(super) module: Arc<Module>,
    pub(super) handle: CUfunction,
    /// Unlike the handle, it is never reused.
    pub(super) id: u64,
    has_asked_for_more: Lazy<()>,
}

impl Function {
    pub fn native(&self) -> Native {
        self.handle.into()
    }

    /// The sizes of the first `count` parameters, or of all if there are fewer. The core does without them
    /// where a back end cannot tell, as with drivers before CUDA 12.4.
    ///
    /// CUDA shows where they end only by an error, which NVIDIA's tools would report. So a launch asks
    /// about as many as it has arguments.
    pub fn parameter_sizes(&self, count: usize) -> Option<Vec<usize>> {
        self.module.gpu.activate().ok()?;
        let mut sizes = Vec::new();
        for index in 0..count {
            match output(|size| cuFuncGetParamInfo(self.handle, index, &mut 0, size)) {
                Ok(size) => sizes.push(size),
                Err(Error::Driver { code: error::INVALID_VALUE, .. }) => break,
                Err(_) => return None,
            }
        }
        Some(sizes)
    }

    /// The most work-items that a work-group has registers for.
    pub fn max_threads(&self) -> Result<usize> {
        self.attribute(func_attribute::MAX_THREADS_PER_BLOCK)
    }

    /// The local memory of the kernel's own variables.
    pub fn static_local_bytes(&self) -> Result<usize> {
        self.attribute(func_attribute::SHARED_SIZE_BYTES)
    }

    pub fn private_bytes(&self) -> Result<usize> {
        self.attribute(func_attribute::LOCAL_SIZE_BYTES)
    }

    pub fn registers(&self) -> Result<usize> {
        self.attribute(func_attribute::NUM_REGS)
    }

    fn attribute(&self, attribute: u32) -> Result<usize> {
        self.module.gpu.activate()?;
        output(|value| cuFuncGetAttribute(value, attribute, self.handle)).map(|value| value as usize)
    }

    /// Readies it for work-groups with `total_bytes` of local memory. No launch will add more than
    /// `most_dynamic_bytes` to the kernel's own variables.
    pub fn allow_local_bytes(&self, total_bytes: usize, most_dynamic_bytes: usize) -> Result {
        if total_bytes > USUAL_SHARED_BYTES {
            // It asks for the most, since other threads may be launching the same function with other sizes.
            self.has_asked_for_more.get_or_make(|| {
                self.module.gpu.activate()?;
                cuFuncSetAttribute(
                    self.handle,
                    func_attribute::MAX_DYNAMIC_SHARED_SIZE_BYTES,
                    most_dynamic_bytes as i32,
                )
            })?;
        }
        Ok(())
    }

    pub fn groups_per_compute_unit(&self, threads: usize, shared_bytes: usize) -> Result<usize> {
        self.module.gpu.activate()?;
        let blocks = output(|blocks| {
            cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, self.handle, threads as i32, shared_bytes)
        });
        blocks.map(|blocks| blocks as usize)
    }
}
