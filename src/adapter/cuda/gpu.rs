//! A GPU and its primary context, which the CUDA runtime and its libraries use too.

use std::ffi::c_int;
use std::sync::Mutex;

use super::ffi::{
    CUcontext, CUevent, Location, cuCtxDisablePeerAccess, cuCtxEnablePeerAccess, cuCtxGetCurrent,
    cuCtxSetCurrent, cuCtxSynchronize, cuDeviceGet, cuDeviceGetAttribute, cuDeviceGetCount, cuDeviceGetName,
    cuDeviceGetP2PAttribute, cuDeviceGetPCIBusId, cuDeviceGetUuid_v2, cuDevicePrimaryCtxRetain,
    cuDeviceTotalMem_v2, cuInit, cuMemAdvise, cuMemGetInfo_v2, output, until_nul,
};
use super::library;
use super::names::device_attribute::{COMPUTE_CAPABILITY_MAJOR, COMPUTE_CAPABILITY_MINOR};
use super::names::{device_p2p_attribute, mem_advise, mem_location_type};
use crate::types::{Address, Advice, Lazy, Native, PeerFeature, Result};

pub struct Gpu {
    /// Its position among all GPUs.
    pub index: usize,
    pub(super) handle: c_int,
    /// The compute capability, as major and minor.
    pub(super) capability: (usize, usize),
    /// A context takes a second and some hundred megabytes, so only a GPU in use has one.
    context: Lazy<CUcontext>,
    /// CUDA events for reuse: those without timing, then those with it.
    pub(super) spare_events: [Mutex<Vec<CUevent>>; 2],
}

fn attribute(device: c_int, name: u32) -> Result<usize> {
    output(|value| cuDeviceGetAttribute(value, name, device)).map(|value| value as usize)
}

impl Gpu {
    /// Starts the driver. The GPUs last as long as the process.
    pub fn discover() -> Result<&'static [Gpu]> {
        library::load()?;
        cuInit(0)?;
        let open = |ordinal| {
            let handle = output(|device| cuDeviceGet(device, ordinal))?;
            let capability =
                (attribute(handle, COMPUTE_CAPABILITY_MAJOR)?, attribute(handle, COMPUTE_CAPABILITY_MINOR)?);
            let (context, spare_events) = Default::default();
            Ok(Gpu { index: ordinal as usize, handle, capability, context, spare_events })
        };
        Ok((0..output(cuDeviceGetCount)?).map(open).collect::<Result<Vec<_>>>()?.leak())
    }

    pub(super) fn context(&self) -> Result<CUcontext> {
        self.context.get_or_make(|| output(|context| cuDevicePrimaryCtxRetain(context, self.handle))).copied()
    }

    pub fn native_device(&self) -> Native {
        self.handle as Native
    }

    pub fn native_context(&self) -> Result<Native> {
        self.context().map(Native::from)
    }

    pub(super) fn location(&self) -> Location {
        Location { kind: mem_location_type::DEVICE, device: self.handle }
    }

    pub fn is_in_use(&self) -> bool {
        self.context.get().is_some()
    }

    /// The context stays current afterwards, which a host task that calls cuBLAS relies on.
    #[inline(always)]
    pub fn activate(&self) -> Result {
        let wanted = self.context()?;
        if output(cuCtxGetCurrent)? == wanted { Ok(()) } else { cuCtxSetCurrent(wanted) }
    }

    /// Waits for the work on all its streams.
    pub fn synchronize(&self) -> Result {
        self.activate()?;
        cuCtxSynchronize()
    }

    pub(super) fn attribute(&self, name: u32) -> Result<usize> {
        attribute(self.handle, name)
    }

    pub fn name(&self) -> Result<String> {
        let mut name = [0u8; 256];
        // SAFETY: the length is within the buffer.
        unsafe { cuDeviceGetName(name.as_mut_ptr().cast(), 255, self.handle) }?;
        Ok(until_nul(&name))
    }

    pub fn pci_address(&self) -> Result<String> {
        let mut id = [0u8; 32];
        // SAFETY: the length is within the buffer.
        unsafe { cuDeviceGetPCIBusId(id.as_mut_ptr().cast(), 31, self.handle) }?;
        Ok(until_nul(&id))
    }

    pub fn uuid(&self) -> Result<[u8; 16]> {
        output(|uuid| cuDeviceGetUuid_v2(uuid, self.handle))
    }

    pub fn total_memory(&self) -> Result<usize> {
        output(|bytes| cuDeviceTotalMem_v2(bytes, self.handle))
    }

    pub fn free_memory(&self) -> Result<usize> {
        self.activate()?;
        output(|free| cuMemGetInfo_v2(free, &mut 0))
    }

    pub fn has_with_peer(&self, feature: PeerFeature, peer: &Gpu) -> Result<bool> {
        if self.index == peer.index {
            return Ok(true);
        }
        let attribute = match feature {
            PeerFeature::Access => device_p2p_attribute::ACCESS_SUPPORTED,
            PeerFeature::Atomics => device_p2p_attribute::NATIVE_ATOMIC_SUPPORTED,
        };
        Ok(output(|value| cuDeviceGetP2PAttribute(value, attribute, self.handle, peer.handle))? != 0)
    }

    pub fn enable_peer(&self, peer: &Gpu) -> Result {
        self.activate()?;
        cuCtxEnablePeerAccess(peer.context()?, 0)
    }

    pub fn disable_peer(&self, peer: &Gpu) -> Result {
        self.activate()?;
        cuCtxDisablePeerAccess(peer.context()?)
    }

    /// The advice concerns this GPU or, with `about_host`, the host.
    pub fn advise(&self, address: Address, size: usize, advice: Advice, about_host: bool) -> Result {
        const HOST: i32 = -1;
        let advice = match advice {
            Advice::SetReadMostly => mem_advise::SET_READ_MOSTLY,
            Advice::UnsetReadMostly => mem_advise::UNSET_READ_MOSTLY,
            Advice::SetPreferredLocation => mem_advise::SET_PREFERRED_LOCATION,
            Advice::UnsetPreferredLocation => mem_advise::UNSET_PREFERRED_LOCATION,
            Advice::SetAccessedBy => mem_advise::SET_ACCESSED_BY,
            Advice::UnsetAccessedBy => mem_advise::UNSET_ACCESSED_BY,
        };
        self.activate()?;
        cuMemAdvise(address, size, advice, if about_host { HOST } else { self.handle })
    }
}
