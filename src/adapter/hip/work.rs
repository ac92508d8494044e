//! Copies, fills and launches in HIP's terms, for a stream or for a graph.
//!
//! Each function is unsafe as its call is: the memory must be the program's, and the graph this thread's.
#![allow(clippy::missing_safety_doc, unsafe_op_in_unsafe_fn)]

use super::Device;
use super::ffi::{
    hipGraphAddKernelNode, hipGraphAddMemcpyNode, hipGraphAddMemcpyNode1D, hipGraphAddMemsetNode,
    hipGraphExecKernelNodeSetParams, hipMemcpy3DAsync, hipMemcpyAsync,
};
use super::names::memcpy;
use super::structs::{Copy3d, KernelNode, Memset, PitchedPointer};
use crate::api::handle::{Executable, Node, Stream};
use crate::api::{Kernel, NewNode};
use crate::types::{Address, BoxSide, Error, Fill, Grouping, Result, Shape, Work};

/// HIP 6 fills several rows only with single bytes.
pub const MOST_FILLED_ROWS: usize = 1;

fn describe_box(to: BoxSide, from: BoxSide, extent: [usize; 3]) -> Copy3d {
    let side = |BoxSide { address, pitch, height }| PitchedPointer {
        ptr: address,
        pitch,
        xsize: pitch,
        ysize: height,
    };
    Copy3d { srcPtr: side(from), dstPtr: side(to), extent, kind: memcpy::DEFAULT, ..Copy3d::default() }
}

fn describe_kernel(&Kernel { function, shape, local_bytes, arguments }: &Kernel) -> KernelNode {
    KernelNode {
        blockDim: shape.block,
        func: function.into(),
        gridDim: shape.grid,
        kernelParams: arguments.as_ptr() as usize,
        sharedMemBytes: local_bytes,
        ..KernelNode::default()
    }
}

pub unsafe fn copy(to: Address, from: Address, size: usize, stream: Stream) -> Result {
    hipMemcpyAsync(to, from, size, memcpy::DEFAULT, stream)
}

pub unsafe fn copy_box(to: BoxSide, from: BoxSide, extent: [usize; 3], stream: Stream) -> Result {
    hipMemcpy3DAsync(&describe_box(to, from, extent), stream)
}

/// The core asks for no more than [`MOST_FILLED_ROWS`].
pub unsafe fn fill_rows(_: Fill, _: Stream) -> Result {
    Err(Error::Unsupported)
}

/// The GPU counts each dimension's work-items in 32 bits, and a graph's node would wrap round without a word.
pub fn check_shape(shape: &Shape) -> Result {
    let mut items = (0..3).map(|axis| u64::from(shape.grid[axis]) * u64::from(shape.block[axis]));
    items.find(|&count| count > u32::MAX.into()).map_or(Ok(()), |count| {
        let problem =
            format!("the range has {count} work-items in one dimension, and HIP allows {}", u32::MAX);
        Err(Error::Refused(problem))
    })
}

pub unsafe fn start_together(_: &Kernel, grouping: &Grouping, _: Stream) -> Result {
    let wish = if grouping.is_cooperative { "a barrier for a root group" } else { "clusters" };
    Err(Error::Refused(format!(
        "the launch asks for {wish}, which AMD's GPUs do not have with this toolchain"
    )))
}

pub unsafe fn add_work((node, graph, after, count): NewNode, _: &Device, work: &Work) -> Result {
    match *work {
        Work::Copy { to, from, size } => {
            hipGraphAddMemcpyNode1D(node, graph, after, count, to, from, size, memcpy::DEFAULT)
        }
        Work::CopyBox { to, from, extent } => {
            hipGraphAddMemcpyNode(node, graph, after, count, &describe_box(to, from, extent))
        }
        Work::Set(Fill { to: dst, pitch, value, value_size, width, height }) => {
            let set = Memset { dst, elementSize: value_size, height, pitch, value, width };
            hipGraphAddMemsetNode(node, graph, after, count, &set)
        }
    }
}

pub unsafe fn add_kernel((node, graph, after, count): NewNode, kernel: &Kernel) -> Result {
    hipGraphAddKernelNode(node, graph, after, count, &describe_kernel(kernel))
}

pub unsafe fn set_kernel(executable: Executable, node: Node, kernel: &Kernel) -> Result {
    hipGraphExecKernelNodeSetParams(executable, node, &describe_kernel(kernel))
}
