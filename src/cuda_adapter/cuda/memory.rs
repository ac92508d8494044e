//! Allocations, and the stream operations on them.

use std::ops::Range;
use std::ptr;

use super::ffi::*;
use super::names::{mem_attach, memhostalloc, memorytype, pointer_attribute};
use super::{Address, Gpu, Stream};
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Host,
    Device,
    Shared,
}

pub struct Memory {
    gpu: &'static Gpu,
    kind: Kind,
    pub address: Address,
}

impl Memory {
    /// What CUDA promises of every allocation.
    pub const ALIGNMENT: usize = 256;

    pub fn new(gpu: &'static Gpu, kind: Kind, size: usize) -> Result<Self> {
        gpu.activate()?;
        let address = output(|address| match kind {
            Kind::Host => unsafe {
                cuMemHostAlloc(address, size, memhostalloc::PORTABLE | memhostalloc::DEVICEMAP)
            },
            Kind::Device => unsafe { cuMemAlloc_v2(address, size) },
            Kind::Shared => unsafe { cuMemAllocManaged(address, size, mem_attach::GLOBAL) },
        })?;
        Ok(Self { gpu, kind, address })
    }
}

impl Drop for Memory {
    /// This fails only after a kernel's fault, which every wait reports, or when the process ends.
    fn drop(&mut self) {
        let _ = self.gpu.activate().and_then(|()| match self.kind {
            Kind::Host => unsafe { cuMemFreeHost(self.address) },
            Kind::Device | Kind::Shared => unsafe { cuMemFree_v2(self.address) },
        });
    }
}

/// The allocation that an address lies in.
#[derive(Clone)]
pub struct Place {
    pub kind: Kind,
    /// The position of its GPU in [`Gpu::all`].
    pub gpu: usize,
    pub range: Range<Address>,
}

/// Asks CUDA, which also knows what other libraries allocated.
pub fn locate(address: Address) -> Option<Place> {
    let ask = |attribute| {
        // No answer is wider, and the host is little-endian.
        output(|value: &mut usize| unsafe {
            cuPointerGetAttribute(ptr::from_mut(value).cast(), attribute, address)
        })
        .ok()
    };
    let kind = match ask(pointer_attribute::MEMORY_TYPE)? as u32 {
        _ if ask(pointer_attribute::IS_MANAGED)? != 0 => Kind::Shared,
        memorytype::HOST => Kind::Host,
        memorytype::DEVICE => Kind::Device,
        _ => return None,
    };
    let start = ask(pointer_attribute::RANGE_START_ADDR)?;
    let range = start..start + ask(pointer_attribute::RANGE_SIZE)?;
    Some(Place { kind, gpu: ask(pointer_attribute::DEVICE_ORDINAL)?, range })
}

/// The corner of a box in an array of rows, and the distances in bytes between rows and slices.
#[derive(Clone, Copy)]
pub struct Pitched {
    pub address: Address,
    pub row: usize,
    pub slice: usize,
}

impl Stream {
    pub fn copy(&self, to: Address, from: Address, size: usize) -> Result {
        if size == 0 { Ok(()) } else { unsafe { cuMemcpyAsync(to, from, size, self.enter()?) } }
    }

    /// On both sides a slice must be a whole number of rows.
    pub fn copy_box(&self, to: Pitched, from: Pitched, extent: [usize; 3]) -> Result {
        let side = |side: Pitched| CopySide {
            memory_type: memorytype::UNIFIED,
            device: side.address,
            pitch: side.row,
            height: side.slice / side.row,
            ..CopySide::default()
        };
        unsafe { cuMemcpy3DAsync_v2(&Copy3d { from: side(from), to: side(to), extent }, self.enter()?) }
    }

    /// Writes `count` copies of a value of 1, 2 or 4 bytes.
    pub fn set(&self, to: Address, value: &[u8], count: usize) -> Result {
        let stream = self.enter()?;
        match *value {
            [a, b, c, d] => unsafe { cuMemsetD32Async(to, u32::from_ne_bytes([a, b, c, d]), count, stream) },
            [a, b] => unsafe { cuMemsetD16Async(to, u16::from_ne_bytes([a, b]), count, stream) },
            _ => unsafe { cuMemsetD8Async(to, value[0], count, stream) },
        }
    }

    /// Writes `count` copies of a value of 1 or 4 bytes, `stride` bytes apart.
    pub fn set_strided(&self, to: Address, value: &[u8], stride: usize, count: usize) -> Result {
        let stream = self.enter()?;
        match value.try_into() {
            Ok(word) => unsafe { cuMemsetD2D32Async(to, stride, u32::from_ne_bytes(word), 1, count, stream) },
            Err(_) => unsafe { cuMemsetD2D8Async(to, stride, value[0], 1, count, stream) },
        }
    }

    pub fn prefetch(&self, address: Address, size: usize) -> Result {
        unsafe { cuMemPrefetchAsync(address, size, self.gpu.native, self.enter()?) }
    }
}

impl Gpu {
    /// The advice concerns this GPU, or else the host.
    pub fn advise(&self, address: Address, size: usize, advice: u32, about_host: bool) -> Result {
        const HOST: i32 = -1;
        self.activate()?;
        unsafe { cuMemAdvise(address, size, advice, if about_host { HOST } else { self.native }) }
    }
}
