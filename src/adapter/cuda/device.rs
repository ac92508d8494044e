//! A GPU with its primary context, which the CUDA runtime and its libraries use too.

use super::ffi::{
    Context, cuCtxDisablePeerAccess, cuCtxEnablePeerAccess, cuCtxGetCurrent, cuCtxGetDevice, cuCtxSetCurrent,
    cuDevicePrimaryCtxRetain, cuStreamGetCtx,
};
use super::names::device_attribute::{self, *};
use crate::api::{attribute, handle, output};
use crate::types::{Feature, Lazy, Native, Properties, Result};

pub const PCI_DEVICE_ID: Option<u32> = Some(device_attribute::PCI_DEVICE_ID);
/// The threads that run in step, which make a sub-group.
const WARP: usize = 32;

pub struct Device {
    pub handle: i32,
    /// The compute capability, as major and minor.
    capability: (usize, usize),
    /// A context takes a second and some hundred megabytes, so only a GPU in use has one.
    context: Lazy<Context>,
}

impl Device {
    pub fn new(handle: i32) -> Result<Self> {
        let capability =
            (attribute(handle, COMPUTE_CAPABILITY_MAJOR)?, attribute(handle, COMPUTE_CAPABILITY_MINOR)?);
        Ok(Self { handle, capability, context: Lazy::default() })
    }

    /// The position among `devices` of the one whose primary context has the stream.
    pub fn owning(devices: &[&Self], stream: handle::Stream, is_default: bool) -> Result<Option<usize>> {
        let before = output(cuCtxGetCurrent)?;
        if let Some(first) = devices.first().filter(|_| is_default && before == Context::default()) {
            first.activate()?;
        }
        let context = output(|context| cuStreamGetCtx(stream, context))?;
        // Ask the context for its GPU. Comparing it with each GPU's context would start them all.
        cuCtxSetCurrent(context)?;
        let handle = output(cuCtxGetDevice)?;
        cuCtxSetCurrent(before)?;
        let Some(position) = devices.iter().position(|device| device.handle == handle) else {
            return Ok(None);
        };
        Ok((devices[position].context()? == context).then_some(position))
    }

    pub(super) fn context(&self) -> Result<Context> {
        self.context.get_or_make(|| output(|context| cuDevicePrimaryCtxRetain(context, self.handle))).copied()
    }

    pub fn native_context(&self) -> Result<Native> {
        self.context().map(Native::from)
    }

    pub fn is_in_use(&self) -> bool {
        self.context.get().is_some()
    }

    #[inline(always)]
    pub fn activate(&self) -> Result {
        let wanted = self.context()?;
        if output(cuCtxGetCurrent)? == wanted { Ok(()) } else { cuCtxSetCurrent(wanted) }
    }

    /// Lets the current GPU reach this one's memory.
    pub fn enable_as_peer(&self) -> Result {
        cuCtxEnablePeerAccess(self.context()?, 0)
    }

    pub fn disable_as_peer(&self) -> Result {
        cuCtxDisablePeerAccess(self.context()?)
    }

    pub fn architecture(&self) -> String {
        format!("sm_{}{}", self.capability.0, self.capability.1)
    }

    pub fn properties(&self) -> Result<Properties> {
        let get = |name| attribute(self.handle, name);
        let (major, minor) = self.capability;
        Ok(Properties {
            version: format!("{major}.{minor}"),
            sub_group_size: WARP,
            max_threads: get(MAX_THREADS_PER_BLOCK)?,
            max_block: [get(MAX_BLOCK_DIM_X)?, get(MAX_BLOCK_DIM_Y)?, get(MAX_BLOCK_DIM_Z)?],
            max_grid: [get(MAX_GRID_DIM_X)?, get(MAX_GRID_DIM_Y)?, get(MAX_GRID_DIM_Z)?],
            max_local_bytes: get(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?.max(get(MAX_SHARED_MEMORY_PER_BLOCK)?),
            // The driver's 4 KiB, less the global offset.
            max_parameter_bytes: 4080,
            max_constant_arguments: 9,
            printf_buffer_bytes: 1 << 20,
            cache_line_bytes: 128,
            timer_nanoseconds: 500,
            has_half: self.capability >= (5, 3),
            has_64_bit_atomics: self.capability >= (6, 0),
            has_full_memory_model: self.capability >= (7, 0),
            has_independent_progress: self.capability >= (7, 0),
            has_async_barrier: self.capability >= (8, 0),
        })
    }
}

/// Whether it has cooperative launches, or clusters.
pub fn can_start_together(device: &Device, feature: Feature) -> bool {
    let name = if let Feature::Clusters = feature { CLUSTER_LAUNCH } else { COOPERATIVE_LAUNCH };
    attribute(device.handle, name).is_ok_and(|value| value != 0)
}
