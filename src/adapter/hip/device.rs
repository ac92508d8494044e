//! A GPU as HIP knows it: by its number, and without contexts.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::ffi::{
    hipDeviceDisablePeerAccess, hipDeviceEnablePeerAccess, hipDevicePrimaryCtxRetain, hipGetDevice,
    hipGetDevicePropertiesR0600, hipSetDevice, hipStreamGetDevice,
};
use super::names::device_attribute::*;
use crate::api::{attribute, handle, output, until_nul};
use crate::types::{Feature, Native, Properties, Result, lock};

/// HIP's attribute of that name is the slot on the bus, and not the model.
pub const PCI_DEVICE_ID: Option<u32> = None;

/// The numbers of the GPUs that have been made current. Any other has no work of ours.
static IN_USE: Mutex<Vec<i32>> = Mutex::new(Vec::new());

pub(super) fn devices_in_use() -> Vec<i32> {
    lock(&IN_USE).clone()
}

/// A target ID without its features.
pub(super) fn processor(target_id: &str) -> &str {
    target_id.split(':').next().unwrap_or_default()
}

pub struct Device {
    pub handle: i32,
    /// Such as `gfx90a:sramecc+:xnack-`.
    target_id: String,
    is_in_use: AtomicBool,
}

impl Device {
    pub fn new(handle: i32) -> Result<Self> {
        let properties = output(|properties| hipGetDevicePropertiesR0600(properties, handle))?;
        Ok(Self { handle, target_id: until_nul(&properties.gcnArchName), is_in_use: AtomicBool::new(false) })
    }

    pub fn owning(devices: &[&Self], stream: handle::Stream, is_default: bool) -> Result<Option<usize>> {
        let handle =
            output(
                |device| if is_default { hipGetDevice(device) } else { hipStreamGetDevice(stream, device) },
            )?;
        Ok(devices.iter().position(|device| device.handle == handle))
    }

    pub fn native_context(&self) -> Result<Native> {
        output(|context| hipDevicePrimaryCtxRetain(context, self.handle))
    }

    pub fn is_in_use(&self) -> bool {
        self.is_in_use.load(Ordering::Relaxed)
    }

    #[inline]
    pub fn activate(&self) -> Result {
        if !self.is_in_use() && !self.is_in_use.swap(true, Ordering::Relaxed) {
            lock(&IN_USE).push(self.handle);
        }
        if output(hipGetDevice)? == self.handle { Ok(()) } else { hipSetDevice(self.handle) }
    }

    pub fn enable_as_peer(&self) -> Result {
        hipDeviceEnablePeerAccess(self.handle, 0)
    }

    pub fn disable_as_peer(&self) -> Result {
        hipDeviceDisablePeerAccess(self.handle)
    }

    pub fn architecture(&self) -> String {
        self.target_id.clone()
    }

    pub fn properties(&self) -> Result<Properties> {
        let get = |name| attribute(self.handle, name);
        Ok(Properties {
            // With the features, the runtime would call the architecture unknown.
            version: processor(&self.target_id).into(),
            sub_group_size: get(WARP_SIZE)?,
            max_threads: get(MAX_THREADS_PER_BLOCK)?,
            max_block: [get(MAX_BLOCK_DIM_X)?, get(MAX_BLOCK_DIM_Y)?, get(MAX_BLOCK_DIM_Z)?],
            // HIP reports 65,536 for y and z, but launches as many work-groups there as in x.
            max_grid: [get(MAX_GRID_DIM_X)?; 3],
            max_local_bytes: get(MAX_SHARED_MEMORY_PER_BLOCK)?,
            // HIP's 4 KiB, less the global offset and its own 256 hidden bytes.
            max_parameter_bytes: 3824,
            max_constant_arguments: 9,
            // The toolchain has no `printf` for AMD.
            printf_buffer_bytes: 0,
            cache_line_bytes: 64,
            timer_nanoseconds: 1000,
            has_half: true,
            has_64_bit_atomics: true,
            has_full_memory_model: true,
            has_independent_progress: false,
            has_async_barrier: false,
        })
    }
}

/// AMD's GPUs have no clusters, and the toolchain's barrier of a root group joins only one work-group.
pub fn can_start_together(_: &Device, _: Feature) -> bool {
    false
}
