//! Loaded device code, and its kernels.

use std::ffi::CStr;
use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use super::ffi::*;
use super::names::{error, func_attribute, jit};
use super::{Address, Gpu, Native, Stream};
use crate::error::{Error, Result};

pub struct Module {
    gpu: &'static Gpu,
    pub native: Native,
}

impl Module {
    /// `code` is a fat binary, a cubin or PTX. What CUDA's compiler objects to goes to `log`.
    pub fn load(gpu: &'static Gpu, code: &[u8], log: &mut String) -> Result<Arc<Self>> {
        gpu.activate()?;
        // CUDA takes no length, and reads PTX up to a NUL.
        let code = [code, &[0]].concat();
        let mut errors = [0u8; 8192];
        let options = [jit::ERROR_LOG_BUFFER, jit::ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [errors.as_mut_ptr() as usize, errors.len() - 1];
        let loaded = output(|module| unsafe {
            cuModuleLoadDataEx(module, code.as_ptr(), 2, options.as_ptr(), values.as_mut_ptr())
        });
        log.push_str(&until_nul(&errors));
        loaded.map(|native| Arc::new(Self { gpu, native }))
    }

    pub fn function(self: &Arc<Self>, name: &CStr) -> Result<Option<Function>> {
        self.gpu.activate()?;
        let found = output(|function| unsafe { cuModuleGetFunction(function, self.native, name.as_ptr()) });
        let Some(native) = unless(error::NOT_FOUND, found)? else { return Ok(None) };
        Ok(Some(Function { module: Arc::clone(self), native, parameters: parameter_sizes(native) }))
    }

    pub fn global(&self, name: &CStr) -> Result<Option<Range<Address>>> {
        self.gpu.activate()?;
        let mut size = 0;
        let found =
            output(|start| unsafe { cuModuleGetGlobal_v2(start, &mut size, self.native, name.as_ptr()) });
        Ok(unless(error::NOT_FOUND, found)?.map(|start| start..start + size))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        let _ = self.gpu.activate().and_then(|()| unsafe { cuModuleUnload(self.native) });
    }
}

fn parameter_sizes(function: Native) -> Option<Vec<usize>> {
    let size = |index| output(|size| unsafe { cuFuncGetParamInfo(function, index, &mut 0, size) });
    // Only asking for one too many tells how many there are.
    (0..).map_while(|index| unless(error::INVALID_VALUE, size(index)).transpose()).collect::<Result<_>>().ok()
}

pub struct Function {
    module: Arc<Module>,
    pub native: Native,
    /// The size of each. Drivers before CUDA 12.4 cannot tell.
    pub parameters: Option<Vec<usize>>,
}

pub struct Launch {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    /// Whether all blocks must be resident at once.
    pub cooperative: bool,
}

impl Function {
    pub fn attribute(&self, attribute: u32) -> Result<usize> {
        self.module.gpu.activate()?;
        output(|value| unsafe { cuFuncGetAttribute(value, attribute, self.native) }).map(|v| v as usize)
    }

    pub fn allow_shared_bytes(&self, bytes: usize) -> Result {
        self.module.gpu.activate()?;
        unsafe {
            cuFuncSetAttribute(self.native, func_attribute::MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes as i32)
        }
    }

    pub fn blocks_per_multiprocessor(&self, threads: usize, shared_bytes: usize) -> Result<usize> {
        self.module.gpu.activate()?;
        let blocks = output(|blocks| unsafe {
            cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, self.native, threads as i32, shared_bytes)
        });
        blocks.map(|blocks| blocks as usize)
    }

    pub fn launch<'a>(
        &self,
        stream: &Stream,
        launch: &Launch,
        arguments: impl Iterator<Item = &'a [u8]> + Clone,
    ) -> Result {
        self.check(arguments.clone())?;
        // Where the check knows nothing, the null stands in for a missing argument.
        let pointers: Vec<*const u8> = arguments.map(<[u8]>::as_ptr).chain([ptr::null()]).collect();
        let Launch { grid: [gx, gy, gz], block: [x, y, z], shared_bytes: shared, cooperative } = *launch;
        let (kernel, stream, arguments) = (self.native, stream.enter()?, pointers.as_ptr());
        if cooperative {
            unsafe { cuLaunchCooperativeKernel(kernel, gx, gy, gz, x, y, z, shared, stream, arguments) }
        } else {
            unsafe { cuLaunchKernel(kernel, gx, gy, gz, x, y, z, shared, stream, arguments, 0) }
        }
    }

    /// CUDA reads as many bytes as each parameter has, whatever the argument.
    fn check<'a>(&self, mut arguments: impl Iterator<Item = &'a [u8]>) -> Result {
        for (index, &wanted) in self.parameters.iter().flatten().enumerate() {
            let given = arguments.next().map_or(0, <[u8]>::len);
            if given < wanted {
                let problem = format!("kernel argument {index} takes {wanted} bytes, but was given {given}");
                return Err(Error::Refused(problem));
            }
        }
        Ok(())
    }
}
