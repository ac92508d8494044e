//! The functions of `libcuda.so.1`, under the names that `cuda.h` 12 gives them.
#![allow(non_snake_case, clippy::too_many_arguments)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::mem::transmute;
use std::ptr::NonNull;
use std::sync::LazyLock;

use super::names::error;
use super::{Address, Native};
use crate::error::{Error, Result};

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
}

fn find(name: &str) -> Option<NonNull<c_void>> {
    const RTLD_NOW: c_int = 2;
    static LIBRARY: LazyLock<usize> =
        LazyLock::new(|| unsafe { dlopen(c"libcuda.so.1".as_ptr(), RTLD_NOW) } as usize);
    let name = CStr::from_bytes_with_nul(name.as_bytes()).ok().filter(|_| *LIBRARY != 0)?;
    NonNull::new(unsafe { dlsym(*LIBRARY as *mut c_void, name.as_ptr()) })
}

/// Each function is looked up on its first call, so an older driver lacks only what it lacks.
macro_rules! functions {
    ($($name:ident($($parameter:ident: $type:ty),*);)*) => {$(
        pub unsafe fn $name($($parameter: $type),*) -> Result {
            type Function = unsafe extern "C" fn($($type),*) -> u32;
            static FUNCTION: LazyLock<Option<Function>> = LazyLock::new(|| {
                let found = find(concat!(stringify!($name), "\0"))?;
                Some(unsafe { transmute::<NonNull<c_void>, Function>(found) })
            });
            match FUNCTION.map_or(error::NOT_SUPPORTED, |function| unsafe { function($($parameter),*) }) {
                0 => Ok(()),
                code => Err(Error::Cuda { call: stringify!($name), code }),
            }
        }
    )*};
}

/// Gives what `call` writes through its argument.
pub fn output<T: Default>(call: impl FnOnce(&mut T) -> Result) -> Result<T> {
    let mut value = T::default();
    call(&mut value).map(|()| value)
}

/// Gives the string that `call` writes into a buffer of the given length.
pub fn text(call: impl FnOnce(*mut c_char, c_int) -> Result) -> Result<String> {
    let mut buffer = [0u8; 256];
    call(buffer.as_mut_ptr().cast(), 255).map(|()| until_nul(&buffer))
}

pub fn until_nul(buffer: &[u8]) -> String {
    CStr::from_bytes_until_nul(buffer).unwrap_or_default().to_string_lossy().into_owned()
}

/// Turns one error code into an answer.
pub fn unless<T>(expected: u32, result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Cuda { code, .. }) if code == expected => Ok(None),
        other => other.map(Some),
    }
}

/// The source or the destination half of `CUDA_MEMCPY3D`.
#[repr(C)]
#[derive(Default)]
pub struct CopySide {
    pub origin_and_level: [usize; 4],
    pub memory_type: u32,
    pub host: Address,
    pub device: Address,
    pub array: Native,
    pub reserved: usize,
    pub pitch: usize,
    pub height: usize,
}

#[repr(C)]
pub struct Copy3d {
    pub from: CopySide,
    pub to: CopySide,
    pub extent: [usize; 3],
}

functions! {
    cuInit(flags: c_uint);
    cuDriverGetVersion(version: &mut c_int);
    cuGetErrorName(code: u32, name: &mut *const c_char);
    cuGetErrorString(code: u32, text: &mut *const c_char);

    cuDeviceGetCount(count: &mut c_int);
    cuDeviceGet(device: &mut c_int, ordinal: c_int);
    cuDeviceGetAttribute(value: &mut c_int, attribute: u32, device: c_int);
    cuDeviceGetName(name: *mut c_char, length: c_int, device: c_int);
    cuDeviceGetPCIBusId(id: *mut c_char, length: c_int, device: c_int);
    cuDeviceGetUuid_v2(uuid: &mut [u8; 16], device: c_int);
    cuDeviceTotalMem_v2(bytes: &mut usize, device: c_int);
    cuDeviceGetP2PAttribute(value: &mut c_int, attribute: u32, from: c_int, to: c_int);
    cuDevicePrimaryCtxRetain(context: &mut Native, device: c_int);
    cuCtxGetCurrent(context: &mut Native);
    cuCtxSetCurrent(context: Native);
    cuCtxGetStreamPriorityRange(least: &mut c_int, greatest: &mut c_int);
    cuCtxEnablePeerAccess(peer: Native, flags: c_uint);
    cuCtxDisablePeerAccess(peer: Native);

    cuMemGetInfo_v2(free: &mut usize, total: &mut usize);
    cuMemAlloc_v2(address: &mut Address, size: usize);
    cuMemAllocManaged(address: &mut Address, size: usize, flags: u32);
    cuMemHostAlloc(address: &mut Address, size: usize, flags: u32);
    cuMemFree_v2(address: Address);
    cuMemFreeHost(address: Address);
    cuPointerGetAttribute(value: *mut c_void, attribute: u32, address: Address);
    cuMemAdvise(address: Address, size: usize, advice: u32, device: c_int);
    cuMemPrefetchAsync(address: Address, size: usize, device: c_int, stream: Native);
    cuMemcpyAsync(to: Address, from: Address, size: usize, stream: Native);
    cuMemcpy3DAsync_v2(copy: &Copy3d, stream: Native);
    cuMemsetD8Async(to: Address, value: u8, count: usize, stream: Native);
    cuMemsetD16Async(to: Address, value: u16, count: usize, stream: Native);
    cuMemsetD32Async(to: Address, value: u32, count: usize, stream: Native);
    cuMemsetD2D8Async(to: Address, pitch: usize, value: u8, width: usize, height: usize, stream: Native);
    cuMemsetD2D32Async(to: Address, pitch: usize, value: u32, width: usize, height: usize, stream: Native);

    cuStreamCreateWithPriority(stream: &mut Native, flags: u32, priority: c_int);
    cuStreamDestroy_v2(stream: Native);
    cuStreamGetCtx(stream: Native, context: &mut Native);
    cuStreamQuery(stream: Native);
    cuStreamSynchronize(stream: Native);
    cuStreamWaitEvent(stream: Native, event: Native, flags: c_uint);
    cuEventCreate(event: &mut Native, flags: u32);
    cuEventDestroy_v2(event: Native);
    cuEventRecord(event: Native, stream: Native);
    cuEventQuery(event: Native);
    cuEventSynchronize(event: Native);
    cuEventElapsedTime(milliseconds: &mut f32, start: Native, end: Native);

    cuModuleLoadDataEx(module: &mut Native, image: *const u8, count: c_uint, options: *const u32,
        values: *mut usize);
    cuModuleUnload(module: Native);
    cuModuleGetFunction(function: &mut Native, module: Native, name: *const c_char);
    cuModuleGetGlobal_v2(address: &mut Address, size: &mut usize, module: Native, name: *const c_char);
    cuFuncGetAttribute(value: &mut c_int, attribute: u32, function: Native);
    cuFuncSetAttribute(function: Native, attribute: u32, value: c_int);
    cuFuncGetParamInfo(function: Native, index: usize, offset: &mut usize, size: &mut usize);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: &mut c_int, function: Native, threads: c_int,
        shared: usize);
    cuLaunchKernel(function: Native, grid_x: u32, grid_y: u32, grid_z: u32, x: u32, y: u32, z: u32,
        shared: u32, stream: Native, parameters: *const *const u8, extra: usize);
    cuLaunchCooperativeKernel(function: Native, grid_x: u32, grid_y: u32, grid_z: u32, x: u32, y: u32,
        z: u32, shared: u32, stream: Native, parameters: *const *const u8);
}
