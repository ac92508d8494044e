//! A GPU and its primary context, which the CUDA runtime and its libraries use too.

use std::ffi::{CStr, c_char, c_int};
use std::ptr;
use std::sync::Mutex;

use super::ffi::*;
use super::names::{device_p2p_attribute, error, mem_location_type};
use super::{Address, Native, library};
use crate::error::Result;
use crate::object::Lazy;

pub struct Gpu {
    /// Its position among all GPUs.
    pub index: usize,
    pub native: c_int,
    /// A context takes a second and some hundred megabytes, so only a GPU in use has one.
    context: Lazy<CUcontext>,
    /// CUDA events for reuse: those without timing, then those with it.
    pub(super) spare_events: [Mutex<Vec<CUevent>>; 2],
}

/// The newest CUDA that the driver supports, such as "CUDA 12.9".
pub fn driver_version() -> Result<String> {
    output(cuDriverGetVersion).map(|version| format!("CUDA {}.{}", version / 1000, version % 1000 / 10))
}

/// CUDA's name for an error, then its text.
pub fn describe_error(code: u32) -> String {
    let ask = |query: fn(u32, &mut _) -> Result| {
        let mut text = ptr::null::<c_char>();
        query(code, &mut text).ok().filter(|()| !text.is_null())?;
        // SAFETY: both queries give a constant string.
        Some(unsafe { CStr::from_ptr(text) }.to_string_lossy())
    };
    match ask(cuGetErrorName).zip(ask(cuGetErrorString)) {
        Some((name, text)) => format!("{name}: {text}"),
        // The toolkit's stub answers every call with this, even those two.
        None if code == error::STUB_LIBRARY => {
            "CUDA_ERROR_STUB_LIBRARY: libcuda.so.1 is the toolkit's stub, and not the driver".into()
        }
        None => format!("CUDA error {code}"),
    }
}

impl Gpu {
    /// Starts the driver. The GPUs last as long as the process.
    pub fn discover() -> Result<&'static [Gpu]> {
        library::load()?;
        cuInit(0)?;
        let open = |ordinal| {
            let native = output(|device| cuDeviceGet(device, ordinal))?;
            let (context, spare_events) = Default::default();
            Ok(Gpu { index: ordinal as usize, native, context, spare_events })
        };
        Ok((0..output(cuDeviceGetCount)?).map(open).collect::<Result<Vec<_>>>()?.leak())
    }

    pub(super) fn context(&self) -> Result<CUcontext> {
        self.context.get_or_make(|| output(|context| cuDevicePrimaryCtxRetain(context, self.native))).copied()
    }

    pub fn native_context(&self) -> Result<Native> {
        self.context().map(Native::from)
    }

    pub(super) fn location(&self) -> Location {
        Location { kind: mem_location_type::DEVICE, device: self.native }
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
        self.activate().and_then(|()| cuCtxSynchronize())
    }

    pub fn attribute(&self, attribute: u32) -> Result<usize> {
        output(|value| cuDeviceGetAttribute(value, attribute, self.native)).map(|value| value as usize)
    }

    pub fn has(&self, attribute: u32) -> bool {
        self.attribute(attribute).is_ok_and(|value| value != 0)
    }

    pub fn name(&self) -> Result<String> {
        let mut name = [0u8; 256];
        // SAFETY: the length is within the buffer.
        unsafe { cuDeviceGetName(name.as_mut_ptr().cast(), 255, self.native) }.map(|()| until_nul(&name))
    }

    pub fn pci_address(&self) -> Result<String> {
        let mut id = [0u8; 32];
        // SAFETY: the length is within the buffer.
        unsafe { cuDeviceGetPCIBusId(id.as_mut_ptr().cast(), 31, self.native) }.map(|()| until_nul(&id))
    }

    pub fn uuid(&self) -> Result<[u8; 16]> {
        output(|uuid| cuDeviceGetUuid_v2(uuid, self.native))
    }

    pub fn total_memory(&self) -> Result<usize> {
        output(|bytes| cuDeviceTotalMem_v2(bytes, self.native))
    }

    pub fn free_memory(&self) -> Result<usize> {
        self.activate()?;
        output(|free| cuMemGetInfo_v2(free, &mut 0))
    }

    pub fn peer_attribute(&self, attribute: u32, peer: &Gpu) -> Result<c_int> {
        if self.index == peer.index {
            return Ok(1);
        }
        output(|value| cuDeviceGetP2PAttribute(value, attribute, self.native, peer.native))
    }

    pub fn can_access(&self, peer: &Gpu) -> bool {
        self.peer_attribute(device_p2p_attribute::ACCESS_SUPPORTED, peer).is_ok_and(|value| value != 0)
    }

    pub fn enable_peer(&self, peer: &Gpu) -> Result {
        self.activate()?;
        cuCtxEnablePeerAccess(peer.context()?, 0)
    }

    pub fn disable_peer(&self, peer: &Gpu) -> Result {
        self.activate()?;
        cuCtxDisablePeerAccess(peer.context()?)
    }

    /// The advice concerns this GPU, or else the host.
    pub fn advise(&self, address: Address, size: usize, advice: u32, about_host: bool) -> Result {
        const HOST: i32 = -1;
        self.activate()?;
        cuMemAdvise(address, size, advice, if about_host { HOST } else { self.native })
    }
}
