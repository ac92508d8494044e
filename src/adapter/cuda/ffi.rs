//! The functions and structs of `libcuda.so.1`, under the names that `cuda.h` 12 gives them.
#![allow(non_snake_case, clippy::too_many_arguments)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::mem::transmute;
use std::ptr::NonNull;
use std::sync::LazyLock;

use super::library;
use super::names::{error, mem_allocation_type};
use crate::types::{Address, Error, Native, Result};

/// A handle is null, which CUDA checks for, or names a live object: only CUDA makes one, and the
/// functions that destroy its object are unsafe.
macro_rules! handles {
    ($($name:ident)*) => {$(
        #[repr(transparent)]
        #[derive(Clone, Copy, Default, PartialEq)]
        pub struct $name(Native);

        impl From<$name> for Native {
            fn from(handle: $name) -> Self {
                handle.0
            }
        }
    )*};
}
handles!(CUcontext CUstream CUevent CUmodule CUfunction CUgraph CUgraphExec CUgraphNode CUmemoryPool);
handles!(CUmemGenericAllocationHandle);

impl CUstream {
    /// # Safety
    ///
    /// `native` must be a stream that outlives every use of the result.
    pub unsafe fn from_native(native: Native) -> Self {
        Self(native)
    }
}

impl CUevent {
    /// # Safety
    ///
    /// `native` must be an event that outlives every use of the result.
    pub unsafe fn from_native(native: Native) -> Self {
        Self(native)
    }
}

/// Each function is looked up on its first call, so with an older driver only the calls that it lacks fail.
macro_rules! functions {
    ($qualifier:tt $($name:ident($($parameter:ident: $type:ty),*);)*) => {
        $(functions!(@one $qualifier $name($($parameter: $type),*));)*
    };
    (@one [$($unsafe:tt)?] $name:ident($($parameter:ident: $type:ty),*)) => {
        pub $($unsafe)? fn $name($($parameter: $type),*) -> Result {
            type Function = unsafe extern "C" fn($($type),*) -> u32;
            static FUNCTION: LazyLock<Option<Function>> = LazyLock::new(|| {
                let name = CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()).ok()?;
                let found = library::find(name)?;
                // SAFETY: the declaration is that of `cuda.h`.
                Some(unsafe { transmute::<NonNull<c_void>, Function>(found) })
            });
            let code = match *FUNCTION {
                // SAFETY: a safe function takes only numbers that CUDA checks, references and live
                // handles. For the others the caller answers.
                Some(function) => unsafe { function($($parameter),*) },
                None => error::NOT_SUPPORTED,
            };
            match code {
                0 => Ok(()),
                code => Err(Error::Driver { call: stringify!($name), code }),
            }
        }
    };
}

/// Gives what `call` writes through its argument.
pub fn output<T: Default>(call: impl FnOnce(&mut T) -> Result) -> Result<T> {
    let mut value = T::default();
    call(&mut value)?;
    Ok(value)
}

pub fn until_nul(buffer: &[u8]) -> String {
    CStr::from_bytes_until_nul(buffer).unwrap_or_default().to_string_lossy().into_owned()
}

/// Gives `None` for the error code `expected`.
pub fn unless<T>(expected: u32, result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Driver { code, .. }) if code == expected => Ok(None),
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

/// `CUDA_MEMCPY3D`
#[repr(C)]
pub struct Copy3d {
    pub from: CopySide,
    pub to: CopySide,
    pub extent: [usize; 3],
}

/// `CUDA_MEMSET_NODE_PARAMS`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Memset {
    pub to: Address,
    pub pitch: usize,
    pub value: u32,
    pub value_size: u32,
    pub width: usize,
    pub height: usize,
}

/// `CUDA_KERNEL_NODE_PARAMS`
#[repr(C)]
pub struct KernelNode {
    pub function: CUfunction,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub arguments: *const Address,
    pub extra_kernel_and_context: [usize; 3],
}

/// `CUlaunchConfig`
#[repr(C)]
pub struct LaunchConfig {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub stream: CUstream,
    pub attributes: *const LaunchAttribute,
    pub count: u32,
}

/// `CUlaunchAttribute`
#[repr(C, align(8))]
pub struct LaunchAttribute {
    id: [u32; 2],
    value: [u32; 16],
}

impl LaunchAttribute {
    pub fn new(id: u32, value: [u32; 3]) -> Self {
        Self { id: [id, 0], value: std::array::from_fn(|at| value.get(at).copied().unwrap_or_default()) }
    }
}

/// `CUmemLocation`
#[repr(C)]
pub struct Location {
    pub kind: u32,
    pub device: c_int,
}

/// `CUmemPoolProps`
#[repr(C)]
pub struct PoolProperties {
    allocation: AllocationStart,
    max_size: usize,
    reserved: [u64; 7],
}

/// `CUmemAllocationProp`
#[repr(C)]
pub struct AllocationProperties {
    allocation: AllocationStart,
    flags: u64,
}

/// The fields that both of those begin with.
#[repr(C)]
struct AllocationStart {
    kind: u32,
    handle_types: u32,
    location: Location,
    windows_only: usize,
}

impl AllocationStart {
    fn on(location: Location) -> Self {
        Self { kind: mem_allocation_type::PINNED, handle_types: 0, location, windows_only: 0 }
    }
}

impl PoolProperties {
    pub fn new(location: Location, max_size: usize) -> Self {
        Self { allocation: AllocationStart::on(location), max_size, reserved: [0; 7] }
    }
}

impl AllocationProperties {
    pub fn new(location: Location) -> Self {
        Self { allocation: AllocationStart::on(location), flags: 0 }
    }
}

/// `CUmemAccessDesc`
#[repr(C)]
pub struct AccessDescription {
    pub location: Location,
    pub flags: u32,
}

// These change no memory that Rust or a `Span` refers to. Those that take an address only look it up.
functions! {
    []
    cuInit(flags: c_uint);
    cuDriverGetVersion(version: &mut c_int);
    cuGetErrorName(code: u32, name: &mut *const c_char);
    cuGetErrorString(code: u32, text: &mut *const c_char);

    cuDeviceGetCount(count: &mut c_int);
    cuDeviceGet(device: &mut c_int, ordinal: c_int);
    cuDeviceGetAttribute(value: &mut c_int, attribute: u32, device: c_int);
    cuDeviceGetUuid_v2(uuid: &mut [u8; 16], device: c_int);
    cuDeviceTotalMem_v2(bytes: &mut usize, device: c_int);
    cuDeviceGetP2PAttribute(value: &mut c_int, attribute: u32, from: c_int, to: c_int);
    cuDevicePrimaryCtxRetain(context: &mut CUcontext, device: c_int);
    cuCtxGetCurrent(context: &mut CUcontext);
    cuCtxSetCurrent(context: CUcontext);
    cuCtxGetDevice(device: &mut c_int);
    cuCtxSynchronize();
    cuCtxGetStreamPriorityRange(least: &mut c_int, greatest: &mut c_int);
    cuCtxEnablePeerAccess(peer: CUcontext, flags: c_uint);
    cuCtxDisablePeerAccess(peer: CUcontext);

    cuMemGetInfo_v2(free: &mut usize, total: &mut usize);
    cuMemAlloc_v2(address: &mut Address, size: usize);
    cuMemAllocManaged(address: &mut Address, size: usize, flags: u32);
    cuMemHostAlloc(address: &mut Address, size: usize, flags: u32);
    cuMemAdvise(address: Address, size: usize, advice: u32, device: c_int);
    cuMemPrefetchAsync(address: Address, size: usize, device: c_int, stream: CUstream);

    cuDeviceGetDefaultMemPool(pool: &mut CUmemoryPool, device: c_int);
    cuMemPoolCreate(pool: &mut CUmemoryPool, properties: &PoolProperties);
    cuMemPoolGetAttribute(pool: CUmemoryPool, attribute: u32, value: &mut u64);
    cuMemPoolSetAttribute(pool: CUmemoryPool, attribute: u32, value: &u64);
    cuMemPoolTrimTo(pool: CUmemoryPool, bytes_to_keep: usize);
    cuMemAllocFromPoolAsync(address: &mut Address, size: usize, pool: CUmemoryPool, stream: CUstream);

    cuMemGetAllocationGranularity(bytes: &mut usize, properties: &AllocationProperties, option: u32);
    cuMemCreate(memory: &mut CUmemGenericAllocationHandle, size: usize, properties: &AllocationProperties,
        flags: u64);
    cuMemAddressReserve(start: &mut Address, size: usize, alignment: usize, hint: Address, flags: u64);
    cuMemAddressFree(start: Address, size: usize);
    cuMemMap(start: Address, size: usize, offset: usize, memory: CUmemGenericAllocationHandle, flags: u64);
    cuMemUnmap(start: Address, size: usize);
    cuMemGetAccess(flags: &mut u64, location: &Location, address: Address);

    cuStreamCreateWithPriority(stream: &mut CUstream, flags: u32, priority: c_int);
    cuStreamGetCtx(stream: CUstream, context: &mut CUcontext);
    cuStreamQuery(stream: CUstream);
    cuStreamSynchronize(stream: CUstream);
    cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: c_uint);
    cuEventCreate(event: &mut CUevent, flags: u32);
    cuEventRecord(event: CUevent, stream: CUstream);
    cuEventQuery(event: CUevent);
    cuEventSynchronize(event: CUevent);
    cuEventElapsedTime(milliseconds: &mut f32, start: CUevent, end: CUevent);

    cuModuleGetFunctionCount(count: &mut c_uint, module: CUmodule);
    cuFuncGetName(name: &mut *const c_char, function: CUfunction);
    cuFuncGetAttribute(value: &mut c_int, attribute: u32, function: CUfunction);
    cuFuncSetAttribute(function: CUfunction, attribute: u32, value: c_int);
    cuFuncGetParamInfo(function: CUfunction, index: usize, offset: &mut usize, size: &mut usize);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: &mut c_int, function: CUfunction, threads: c_int,
        shared: usize);

    cuGraphCreate(graph: &mut CUgraph, flags: c_uint);
}

// These destroy an object, follow a pointer, run a kernel, or may not be called from two threads.
functions! {
    [unsafe]
    cuDeviceGetName(name: *mut c_char, length: c_int, device: c_int);
    cuDeviceGetPCIBusId(id: *mut c_char, length: c_int, device: c_int);

    cuMemFree_v2(address: Address);
    cuMemFreeHost(address: Address);
    cuMemFreeAsync(address: Address, stream: CUstream);
    cuMemPoolDestroy(pool: CUmemoryPool);
    cuMemRelease(memory: CUmemGenericAllocationHandle);
    cuMemSetAccess(start: Address, size: usize, descriptions: *const AccessDescription, count: usize);
    cuPointerGetAttributes(count: c_uint, attributes: *const u32, values: *const *mut usize, address: Address);

    cuMemcpyAsync(to: Address, from: Address, size: usize, stream: CUstream);
    cuMemcpy3DAsync_v2(copy: &Copy3d, stream: CUstream);
    cuMemsetD8Async(to: Address, value: u8, count: usize, stream: CUstream);
    cuMemsetD16Async(to: Address, value: u16, count: usize, stream: CUstream);
    cuMemsetD32Async(to: Address, value: u32, count: usize, stream: CUstream);
    cuMemsetD2D8Async(to: Address, pitch: usize, value: u8, width: usize, height: usize, stream: CUstream);
    cuMemsetD2D16Async(to: Address, pitch: usize, value: u16, width: usize, height: usize, stream: CUstream);
    cuMemsetD2D32Async(to: Address, pitch: usize, value: u32, width: usize, height: usize, stream: CUstream);

    cuStreamDestroy_v2(stream: CUstream);
    cuEventDestroy_v2(event: CUevent);

    cuModuleLoadDataEx(module: &mut CUmodule, image: *const u8, count: c_uint, options: *const u32,
        values: *mut usize);
    cuModuleUnload(module: CUmodule);
    cuModuleEnumerateFunctions(functions: *mut CUfunction, count: c_uint, module: CUmodule);
    cuModuleGetFunction(function: &mut CUfunction, module: CUmodule, name: *const c_char);
    cuModuleGetGlobal_v2(address: &mut Address, size: &mut usize, module: CUmodule, name: *const c_char);
    cuLaunchKernel(function: CUfunction, grid_x: u32, grid_y: u32, grid_z: u32, x: u32, y: u32, z: u32,
        shared: u32, stream: CUstream, arguments: *const Address, extra: usize);
    cuLaunchKernelEx(config: &LaunchConfig, function: CUfunction, arguments: *const Address, extra: usize);
    cuLaunchCooperativeKernel(function: CUfunction, grid_x: u32, grid_y: u32, grid_z: u32, x: u32, y: u32,
        z: u32, shared: u32, stream: CUstream, arguments: *const Address);

    cuGraphDestroy(graph: CUgraph);
    cuGraphAddEmptyNode(node: &mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize);
    cuGraphAddKernelNode_v2(node: &mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize,
        kernel: &KernelNode);
    cuGraphAddMemcpyNode(node: &mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize,
        copy: &Copy3d, context: CUcontext);
    cuGraphAddMemsetNode(node: &mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize,
        set: &Memset, context: CUcontext);
    cuGraphAddChildGraphNode(node: &mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize,
        child: CUgraph);
    cuGraphInstantiateWithFlags(executable: &mut CUgraphExec, graph: CUgraph, flags: u64);
    cuGraphExecDestroy(executable: CUgraphExec);
    cuGraphExecKernelNodeSetParams_v2(executable: CUgraphExec, node: CUgraphNode, kernel: &KernelNode);
    cuGraphNodeSetEnabled(executable: CUgraphExec, node: CUgraphNode, enabled: c_uint);
    cuGraphLaunch(executable: CUgraphExec, stream: CUstream);
}
