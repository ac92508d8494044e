//! What the driver says of itself and of an address.

use std::ptr;

use super::ffi::cuPointerGetAttributes;
use super::names::{error, memorytype, pointer_attribute};
use crate::api::{self, library, output};
use crate::types::{Address, Kind, Place, Result};

/// CUDA has this many hardware queues for a context, so more streams would not overlap.
pub const MOST_USEFUL_STREAMS: usize = 8;
/// Whether a module or a graph that is destroyed lasts until its work has ended.
pub const DESTROYS_WHEN_IDLE: bool = true;

pub fn start() -> Result {
    library::load(&["libcuda.so.1".into()])?;
    api::init(0)
}

/// The newest CUDA that the driver supports, such as "CUDA 12.9".
pub fn driver_version() -> Result<String> {
    output(api::version).map(|version| format!("CUDA {}.{}", version / 1000, version % 1000 / 10))
}

/// The toolkit's stub fails every call, even the two that would describe its error.
pub fn describe_nameless(code: u32) -> Option<&'static str> {
    (code == error::STUB_LIBRARY)
        .then_some("CUDA_ERROR_STUB_LIBRARY: libcuda.so.1 is the toolkit's stub, and not the driver")
}

/// Fails if the driver would ignore a pool's largest size.
pub fn require_limited_pools() -> Result {
    Ok(())
}

/// Asks CUDA, which also knows what other libraries allocated.
pub fn locate(address: Address) -> Option<Place> {
    use pointer_attribute::*;
    let attributes = [MEMORY_TYPE, IS_MANAGED, DEVICE_ORDINAL, RANGE_START_ADDR, RANGE_SIZE];
    let mut values = [0; 5];
    let pointers = values.each_mut().map(ptr::from_mut);
    // The query for a single attribute reports ordinary host memory as an error. This one does not.
    // SAFETY: there is a word for each answer, and none is wider. The host is little-endian.
    unsafe { cuPointerGetAttributes(5, attributes.as_ptr(), pointers.as_ptr(), address) }.ok()?;
    let [memory_type, is_managed, gpu, start, size] = values;
    let kind = match memory_type as u32 {
        _ if is_managed != 0 => Kind::Shared,
        memorytype::HOST => Kind::Host,
        memorytype::DEVICE => Kind::Device,
        _ => return None,
    };
    let range = start..start + size;
    if range.contains(&address) { Some(Place { kind, gpu, range }) } else { None }
}
