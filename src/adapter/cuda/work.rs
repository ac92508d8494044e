//! Copies, fills and launches in CUDA's terms, for a stream or for a graph.
//!
//! Each function is unsafe as its call is: the memory must be the program's, and the graph this thread's.
#![allow(clippy::missing_safety_doc, unsafe_op_in_unsafe_fn)]

use super::Device;
pub use super::ffi::cuMemcpyAsync as copy;
use super::ffi::{
    cuGraphAddKernelNode_v2, cuGraphAddMemcpyNode, cuGraphAddMemsetNode, cuGraphExecKernelNodeSetParams_v2,
    cuLaunchCooperativeKernel, cuLaunchKernelEx, cuMemcpy3DAsync_v2, cuMemsetD2D8Async, cuMemsetD2D16Async,
    cuMemsetD2D32Async,
};
use super::names::{launch_attribute, memorytype};
use super::structs::{Copy3d, KernelNode, LaunchAttribute, LaunchConfig, Memset};
use crate::api::handle::{Executable, Node, Stream};
use crate::api::{Kernel, NewNode};
use crate::types::{BoxSide, Fill, Grouping, Result, Shape, Work};

/// More rows than this in one fill are slower than copies.
pub const MOST_FILLED_ROWS: usize = 1 << 15;

fn describe_box(to: BoxSide, from: BoxSide, [width, height, depth]: [usize; 3]) -> Copy3d {
    Copy3d {
        srcMemoryType: memorytype::UNIFIED,
        srcDevice: from.address,
        srcPitch: from.pitch,
        srcHeight: from.height,
        dstMemoryType: memorytype::UNIFIED,
        dstDevice: to.address,
        dstPitch: to.pitch,
        dstHeight: to.height,
        WidthInBytes: width,
        Height: height,
        Depth: depth,
        ..Copy3d::default()
    }
}

fn describe_kernel(kernel: &Kernel) -> KernelNode {
    KernelNode {
        func: kernel.function.into(),
        gridDimX: kernel.shape.grid,
        blockDimX: kernel.shape.block,
        sharedMemBytes: kernel.local_bytes,
        kernelParams: kernel.arguments.as_ptr() as usize,
        ..KernelNode::default()
    }
}

pub unsafe fn copy_box(to: BoxSide, from: BoxSide, extent: [usize; 3], stream: Stream) -> Result {
    cuMemcpy3DAsync_v2(&describe_box(to, from, extent), stream)
}

pub unsafe fn fill_rows(
    Fill { to, pitch, value, value_size, width, height }: Fill,
    stream: Stream,
) -> Result {
    match value_size {
        1 => cuMemsetD2D8Async(to, pitch, value as u8, width, height, stream),
        2 => cuMemsetD2D16Async(to, pitch, value as u16, width, height, stream),
        _ => cuMemsetD2D32Async(to, pitch, value, width, height, stream),
    }
}

/// The limits of each of a grid's and a block's dimensions are all that CUDA has.
pub fn check_shape(_: &Shape) -> Result {
    Ok(())
}

#[cold]
pub unsafe fn start_together(kernel: &Kernel, grouping: &Grouping, stream: Stream) -> Result {
    let Kernel { function, shape: &Shape { grid, block }, local_bytes, arguments } = *kernel;
    let Some(cluster) = grouping.cluster else {
        let ([gx, gy, gz], [x, y, z]) = (grid, block);
        return cuLaunchCooperativeKernel(
            function,
            gx,
            gy,
            gz,
            x,
            y,
            z,
            local_bytes,
            stream,
            arguments.as_ptr(),
        );
    };
    let attributes = [
        (launch_attribute::CLUSTER_DIMENSION, cluster),
        (launch_attribute::COOPERATIVE, [grouping.is_cooperative.into(), 0, 0]),
    ]
    .map(|(id, value)| LaunchAttribute { id, value, ..LaunchAttribute::default() });
    let config = LaunchConfig {
        gridDimX: grid,
        blockDimX: block,
        sharedMemBytes: local_bytes,
        hStream: stream.into(),
        attrs: attributes.as_ptr() as usize,
        numAttrs: attributes.len() as u32,
    };
    cuLaunchKernelEx(&config, function, arguments.as_ptr(), 0)
}

pub unsafe fn add_work((node, graph, after, count): NewNode, device: &Device, work: &Work) -> Result {
    let at = |address| BoxSide { address, pitch: 0, height: 0 };
    let copy = match *work {
        Work::Copy { to, from, size } => describe_box(at(to), at(from), [size, 1, 1]),
        Work::CopyBox { to, from, extent } => describe_box(to, from, extent),
        Work::Set(Fill { to, pitch, value, value_size, width, height }) => {
            let set = Memset { dst: to, pitch, value, elementSize: value_size, width, height };
            return cuGraphAddMemsetNode(node, graph, after, count, &set, device.context()?);
        }
    };
    cuGraphAddMemcpyNode(node, graph, after, count, &copy, device.context()?)
}

pub unsafe fn add_kernel((node, graph, after, count): NewNode, kernel: &Kernel) -> Result {
    cuGraphAddKernelNode_v2(node, graph, after, count, &describe_kernel(kernel))
}

pub unsafe fn set_kernel(executable: Executable, node: Node, kernel: &Kernel) -> Result {
    cuGraphExecKernelNodeSetParams_v2(executable, node, &describe_kernel(kernel))
}
