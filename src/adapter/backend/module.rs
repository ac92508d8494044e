//! Loaded device code, and its kernels.

use std::ffi::{CStr, CString};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Gpu;
use crate::api::{self, handle, output, unless};
use crate::types::{Lazy, Native, Result, Span};
use crate::vendor::names::{error, func_attribute};
use crate::vendor::{self, Kernels};

/// A device image, followed by a NUL for the sake of those that are text.
#[derive(Clone)]
pub struct Code(Arc<[u8]>);

impl Code {
    /// # Safety
    ///
    /// The image must be whole. The driver takes no length, and trusts the sizes in its headers.
    pub unsafe fn new(image: &[u8]) -> Self {
        Self([image, &[0]].concat().into())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0[..self.0.len() - 1]
    }
}

pub struct Module {
    gpu: &'static Gpu,
    handle: handle::Module,
    kernels: Kernels,
    /// The driver may keep pointers into it.
    _code: Code,
}

impl Module {
    /// What the driver's compiler objects to goes to `log`.
    pub fn load(gpu: &'static Gpu, code: &Code, log: &mut String) -> Result<Arc<Self>> {
        gpu.activate()?;
        // SAFETY: `Code` is a whole image that ends with a NUL, and the module keeps it.
        let (handle, kernels) = unsafe { vendor::load(&gpu.device, &code.0, log) }?;
        let module = Arc::new(Self { gpu, handle, kernels, _code: code.clone() });
        for name in module.kernels.to_load_ahead() {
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
        // Asking for a kernel that is absent is an error, which the vendor's tools would report.
        if !self.kernels.may_have(name) {
            return Ok(None);
        }
        // SAFETY: the name ends with a NUL.
        let found = output(|function| unsafe { api::function(function, self.handle, name.as_ptr()) });
        let function = |handle| Function {
            module: Arc::clone(self),
            handle,
            name: name.into(),
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            has_asked_for_more: Lazy::default(),
        };
        Ok(unless(error::NOT_FOUND, found)?.map(function))
    }

    pub fn global(&self, name: &CStr) -> Result<Option<Span<'_>>> {
        self.gpu.activate()?;
        let mut size = 0;
        // SAFETY: the name ends with a NUL.
        let found = output(|start| unsafe { api::global(start, &mut size, self.handle, name.as_ptr()) });
        // SAFETY: the variable is device memory that lasts as long as the module.
        Ok(unless(error::NOT_FOUND, found)?.map(|start| unsafe { Span::new(start, size) }))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: each function and each graph that has one holds the module.
        let _ = self.gpu.prepare_to_destroy().and_then(|()| unsafe { api::unload_module(self.handle) });
    }
}

pub struct Function {
    pub(super) module: Arc<Module>,
    pub(super) handle: handle::Function,
    name: CString,
    /// Unlike the handle, it is never reused.
    pub(super) id: u64,
    has_asked_for_more: Lazy<()>,
}

impl Function {
    pub fn native(&self) -> Native {
        self.handle.into()
    }

    /// The sizes of the first `count` parameters, or of all if there are fewer. The core does without them
    /// where the driver cannot tell.
    pub fn parameter_sizes(&self, count: usize) -> Option<Vec<usize>> {
        self.module.gpu.activate().ok()?;
        self.module.kernels.parameter_sizes(self.handle, &self.name, count)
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
        output(|value| api::function_attribute(value, attribute, self.handle)).map(|value| value as usize)
    }

    /// Readies it for work-groups with `total_bytes` of local memory. No launch will add more than
    /// `most_dynamic_bytes` to the kernel's own variables.
    pub fn allow_local_bytes(&self, total_bytes: usize, most_dynamic_bytes: usize) -> Result {
        if let Some((usual_bytes, ask_for)) = vendor::MORE_LOCAL_MEMORY
            && total_bytes > usual_bytes
        {
            // It asks for the most, since other threads may be launching the same function with other sizes.
            self.has_asked_for_more.get_or_make(|| {
                self.module.gpu.activate()?;
                ask_for(self.handle, most_dynamic_bytes)
            })?;
        }
        Ok(())
    }

    pub fn groups_per_compute_unit(&self, threads: usize, local_bytes: usize) -> Result<usize> {
        self.module.gpu.activate()?;
        let blocks = output(|blocks| api::occupancy(blocks, self.handle, threads as i32, local_bytes));
        blocks.map(|blocks| blocks as usize)
    }
}
