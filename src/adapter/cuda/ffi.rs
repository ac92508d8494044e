//! The functions of `libcuda.so.1` that HIP lacks or changes, under the names that `cuda.h` 12 gives them.

use std::ffi::c_char;

use super::structs::*;
use crate::api::handle::*;
use crate::types::Address;

handles!(Context);

// These change no memory that Rust or a `Span` refers to.
functions! {
    []
    cuDevicePrimaryCtxRetain(context: &mut Context, device: i32);
    cuCtxGetCurrent(context: &mut Context);
    cuCtxSetCurrent(context: Context);
    cuCtxGetDevice(device: &mut i32);
    cuCtxEnablePeerAccess(peer: Context, flags: u32);
    cuCtxDisablePeerAccess(peer: Context);
    cuStreamGetCtx(stream: Stream, context: &mut Context);

    cuModuleGetFunctionCount(count: &mut u32, module: Module);
    cuFuncGetName(name: &mut *const c_char, function: Function);
    cuFuncSetAttribute(function: Function, attribute: u32, value: i32);
    cuFuncGetParamInfo(function: Function, index: usize, offset: &mut usize, size: &mut usize);
}

// These follow a pointer, run a kernel, or may not be called from two threads.
functions! {
    [unsafe]
    cuPointerGetAttributes(count: u32, attributes: *const u32, values: *const *mut usize, address: Address);

    cuMemcpyAsync(to: Address, from: Address, size: usize, stream: Stream);
    cuMemcpy3DAsync_v2(copy: &Copy3d, stream: Stream);
    cuMemsetD2D8Async(to: Address, pitch: usize, value: u8, width: usize, height: usize, stream: Stream);
    cuMemsetD2D16Async(to: Address, pitch: usize, value: u16, width: usize, height: usize, stream: Stream);
    cuMemsetD2D32Async(to: Address, pitch: usize, value: u32, width: usize, height: usize, stream: Stream);

    cuModuleLoadDataEx(module: &mut Module, image: *const u8, count: u32, options: *const u32, values: *mut usize);
    cuModuleEnumerateFunctions(functions: *mut Function, count: u32, module: Module);
    cuLaunchKernelEx(config: &LaunchConfig, function: Function, arguments: *const Address, extra: usize);
    cuLaunchCooperativeKernel(function: Function, grid_x: u32, grid_y: u32, grid_z: u32, x: u32, y: u32,
        z: u32, shared: u32, stream: Stream, arguments: *const Address);

    cuGraphAddKernelNode_v2(node: &mut Node, graph: Graph, after: *const Node, count: usize, kernel: &KernelNode);
    cuGraphAddMemcpyNode(node: &mut Node, graph: Graph, after: *const Node, count: usize, copy: &Copy3d,
        context: Context);
    cuGraphAddMemsetNode(node: &mut Node, graph: Graph, after: *const Node, count: usize, set: &Memset,
        context: Context);
    cuGraphExecKernelNodeSetParams_v2(executable: Executable, node: Node, kernel: &KernelNode);
}
