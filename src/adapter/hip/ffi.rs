//! The functions of `libamdhip64` that CUDA lacks or changes.

use super::structs::*;
use crate::api::handle::*;
use crate::types::Address;

// These change no memory that Rust or a `Span` refers to. Those that take an address only look it up.
functions! {
    []
    hipGetDevicePropertiesR0600(properties: &mut DeviceProperties, device: i32);
    hipGetDevice(device: &mut i32);
    hipSetDevice(device: i32);
    hipDevicePrimaryCtxRetain(context: &mut usize, device: i32);
    hipDeviceEnablePeerAccess(peer: i32, flags: u32);
    hipDeviceDisablePeerAccess(peer: i32);
    hipStreamGetDevice(stream: Stream, device: &mut i32);
    hipPointerGetAttributes(attributes: &mut PointerAttributes, address: Address);
    hipMemGetAddressRange(start: &mut Address, size: &mut usize, address: Address);
}

// These follow a pointer, or may not be called from two threads.
functions! {
    [unsafe]
    hipMemcpyAsync(to: Address, from: Address, size: usize, kind: u32, stream: Stream);
    hipMemcpy3DAsync(copy: &Copy3d, stream: Stream);
    hipModuleLoadData(module: &mut Module, image: *const u8);

    hipGraphAddKernelNode(node: &mut Node, graph: Graph, after: *const Node, count: usize, kernel: &KernelNode);
    hipGraphAddMemcpyNode(node: &mut Node, graph: Graph, after: *const Node, count: usize, copy: &Copy3d);
    hipGraphAddMemcpyNode1D(node: &mut Node, graph: Graph, after: *const Node, count: usize, to: Address,
        from: Address, size: usize, kind: u32);
    hipGraphAddMemsetNode(node: &mut Node, graph: Graph, after: *const Node, count: usize, set: &Memset);
    hipGraphExecKernelNodeSetParams(executable: Executable, node: Node, kernel: &KernelNode);
}
