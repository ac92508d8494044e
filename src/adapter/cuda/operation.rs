//! Copies and fills in CUDA's terms, for a stream or for a graph.

use super::ffi::{
    CUstream, Copy3d, CopySide, Memset, cuMemcpy3DAsync_v2, cuMemcpyAsync, cuMemsetD2D8Async,
    cuMemsetD2D16Async, cuMemsetD2D32Async, cuMemsetD8Async, cuMemsetD16Async, cuMemsetD32Async,
};
use super::names::memorytype;
use crate::types::{BoxSide, Fill, Operation, Result, Work};

pub fn box_copy(to: BoxSide, from: BoxSide, extent: [usize; 3]) -> Copy3d {
    let side = |BoxSide { address, pitch, height }| CopySide {
        memory_type: memorytype::UNIFIED,
        device: address,
        pitch,
        height,
        ..CopySide::default()
    };
    Copy3d { from: side(from), to: side(to), extent }
}

pub fn memset(Fill { to, pitch, value, value_size, width, height }: Fill) -> Memset {
    Memset { to, pitch, value, value_size, width, height }
}

pub fn start(operation: &Operation, stream: CUstream) -> Result {
    // SAFETY: each range of an `Operation` has been checked against its span.
    unsafe {
        match *operation.work() {
            Work::Copy { size: 0, .. } => Ok(()),
            Work::Copy { to, from, size } => cuMemcpyAsync(to, from, size, stream),
            Work::CopyBox { to, from, extent } => cuMemcpy3DAsync_v2(&box_copy(to, from, extent), stream),
            Work::Set(Fill { to, pitch, value, value_size, width, height }) => match (value_size, height) {
                (1, 1) => cuMemsetD8Async(to, value as u8, width, stream),
                (2, 1) => cuMemsetD16Async(to, value as u16, width, stream),
                (_, 1) => cuMemsetD32Async(to, value, width, stream),
                (1, _) => cuMemsetD2D8Async(to, pitch, value as u8, width, height, stream),
                (2, _) => cuMemsetD2D16Async(to, pitch, value as u16, width, height, stream),
                (_, _) => cuMemsetD2D32Async(to, pitch, value, width, height, stream),
            },
        }
    }
}
