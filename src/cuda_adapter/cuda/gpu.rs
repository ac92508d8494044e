//! A GPU and its primary context, which the CUDA runtime and its libraries use too.

use std::ffi::{CStr, c_char, c_int};
use std::ptr;
use std::sync::{LazyLock, Mutex};

use super::Native;
use super::ffi::*;
use super::names::error;
use crate::error::Result;
use crate::object::Lazy;

pub struct Gpu {
    /// Its position in [`Gpu::all`].
    pub index: usize,
    pub native: c_int,
    /// A context takes a second and some hundred megabytes, so only a GPU in use has one.
    context: Lazy<Native>,
    /// CUDA events for reuse: those without timing, then those with it.
    pub(super) spare_events: [Mutex<Vec<Native>>; 2],
}

/// Such as 12090 for CUDA 12.9.
pub fn driver_version() -> Result<c_int> {
    output(|version| unsafe { cuDriverGetVersion(version) })
}

pub fn describe_error(code: u32) -> String {
    let ask = |query: unsafe fn(u32, &mut _) -> Result| {
        let mut text = ptr::null::<c_char>();
        unsafe { query(code, &mut text) }.ok().filter(|()| !text.is_null())?;
        Some(unsafe { CStr::from_ptr(text) }.to_string_lossy())
    };
    match ask(cuGetErrorName).zip(ask(cuGetErrorString)) {
        Some((name, text)) => format!("{text} ({name})"),
        None => format!("CUDA error {code}"),
    }
}

impl Gpu {
    /// Empty where there is no driver, or where it does not start.
    pub fn all() -> &'static [Gpu] {
        static ALL: LazyLock<Vec<Gpu>> = LazyLock::new(|| Gpu::discover().unwrap_or_default());
        &ALL
    }

    fn discover() -> Result<Vec<Gpu>> {
        unsafe { cuInit(0) }?;
        let open = |ordinal| {
            let native = output(|device| unsafe { cuDeviceGet(device, ordinal) })?;
            let (context, spare_events) = Default::default();
            Ok(Gpu { index: ordinal as usize, native, context, spare_events })
        };
        (0..output(|count| unsafe { cuDeviceGetCount(count) })?).map(open).collect()
    }

    pub fn context(&self) -> Result<Native> {
        let retain = || output(|context| unsafe { cuDevicePrimaryCtxRetain(context, self.native) });
        self.context.get_or_make(retain).copied()
    }

    pub fn is_in_use(&self) -> bool {
        self.context.get().is_some()
    }

    /// The context stays current afterwards, which a host task that calls cuBLAS relies on.
    pub fn activate(&self) -> Result {
        let wanted = self.context()?;
        if output(|current| unsafe { cuCtxGetCurrent(current) })? == wanted {
            return Ok(());
        }
        unsafe { cuCtxSetCurrent(wanted) }
    }

    pub fn attribute(&self, attribute: u32) -> Result<usize> {
        output(|value| unsafe { cuDeviceGetAttribute(value, attribute, self.native) }).map(|v| v as usize)
    }

    pub fn has(&self, attribute: u32) -> bool {
        self.attribute(attribute).is_ok_and(|value| value != 0)
    }

    pub fn name(&self) -> Result<String> {
        text(|name, length| unsafe { cuDeviceGetName(name, length, self.native) })
    }

    pub fn pci_address(&self) -> Result<String> {
        text(|id, length| unsafe { cuDeviceGetPCIBusId(id, length, self.native) })
    }

    pub fn uuid(&self) -> Result<[u8; 16]> {
        output(|uuid| unsafe { cuDeviceGetUuid_v2(uuid, self.native) })
    }

    pub fn total_memory(&self) -> Result<usize> {
        output(|bytes| unsafe { cuDeviceTotalMem_v2(bytes, self.native) })
    }

    pub fn free_memory(&self) -> Result<usize> {
        self.activate()?;
        output(|free| unsafe { cuMemGetInfo_v2(free, &mut 0) })
    }

    pub fn peer_attribute(&self, attribute: u32, peer: &Gpu) -> Result<c_int> {
        if self.index == peer.index {
            return Ok(1);
        }
        output(|value| unsafe { cuDeviceGetP2PAttribute(value, attribute, self.native, peer.native) })
    }

    pub fn enable_peer(&self, peer: &Gpu) -> Result {
        self.activate()?;
        unless(error::PEER_ACCESS_ALREADY_ENABLED, unsafe { cuCtxEnablePeerAccess(peer.context()?, 0) })?;
        Ok(())
    }

    pub fn disable_peer(&self, peer: &Gpu) -> Result {
        self.activate()?;
        unsafe { cuCtxDisablePeerAccess(peer.context()?) }
    }
}
