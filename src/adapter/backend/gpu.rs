//! A GPU, as the vendor's own runtime and libraries use it too.

use std::sync::Mutex;

use crate::api::{self, Location, handle, output, until_nul};
use crate::types::{Address, Advice, Native, PeerFeature, Result};
use crate::vendor::names::{device_p2p_attribute, mem_advise, mem_location_type};
use crate::vendor::{self, Device};

pub struct Gpu {
    /// Its position among all GPUs.
    pub index: usize,
    pub(super) device: Device,
    /// Events for reuse: those without timing, then those with it.
    pub(super) spare_events: [Mutex<Vec<handle::Event>>; 2],
}

impl Gpu {
    /// Starts the driver. The GPUs last as long as the process.
    pub fn discover() -> Result<&'static [Gpu]> {
        vendor::start()?;
        let open = |ordinal| {
            let device = Device::new(output(|device| api::device(device, ordinal))?)?;
            Ok(Gpu { index: ordinal as usize, device, spare_events: Default::default() })
        };
        Ok((0..output(api::device_count)?).map(open).collect::<Result<Vec<_>>>()?.leak())
    }

    pub fn native_device(&self) -> Native {
        self.device.handle as Native
    }

    pub fn native_context(&self) -> Result<Native> {
        self.device.native_context()
    }

    pub(super) fn location(&self) -> Location {
        Location { r#type: mem_location_type::DEVICE, id: self.device.handle }
    }

    pub fn is_in_use(&self) -> bool {
        self.device.is_in_use()
    }

    /// It stays current afterwards, which a host task that calls the vendor's libraries relies on.
    #[inline(always)]
    pub fn activate(&self) -> Result {
        self.device.activate()
    }

    /// Waits for the work on all its streams.
    pub fn synchronize(&self) -> Result {
        self.activate()?;
        api::synchronize_device()
    }

    /// Comes before the end of a module or a graph that work under way may still use.
    pub(super) fn prepare_to_destroy(&self) -> Result {
        if vendor::DESTROYS_WHEN_IDLE { self.activate() } else { self.synchronize() }
    }

    pub fn name(&self) -> Result<String> {
        let mut name = [0u8; 256];
        // SAFETY: the length is within the buffer.
        unsafe { api::device_name(name.as_mut_ptr().cast(), 255, self.device.handle) }?;
        Ok(until_nul(&name))
    }

    pub fn pci_address(&self) -> Result<String> {
        let mut id = [0u8; 32];
        // SAFETY: the length is within the buffer.
        unsafe { api::pci_address(id.as_mut_ptr().cast(), 31, self.device.handle) }?;
        Ok(until_nul(&id))
    }

    pub fn uuid(&self) -> Result<[u8; 16]> {
        output(|uuid| api::device_uuid(uuid, self.device.handle))
    }

    pub fn total_memory(&self) -> Result<usize> {
        output(|bytes| api::total_memory(bytes, self.device.handle))
    }

    pub fn free_memory(&self) -> Result<usize> {
        self.activate()?;
        output(|free| api::memory_info(free, &mut 0))
    }

    pub fn has_with_peer(&self, feature: PeerFeature, peer: &Gpu) -> Result<bool> {
        if self.index == peer.index {
            return Ok(true);
        }
        let attribute = match feature {
            PeerFeature::Access => device_p2p_attribute::ACCESS_SUPPORTED,
            PeerFeature::Atomics => device_p2p_attribute::NATIVE_ATOMIC_SUPPORTED,
        };
        Ok(output(|value| api::peer_attribute(value, attribute, self.device.handle, peer.device.handle))?
            != 0)
    }

    pub fn enable_peer(&self, peer: &Gpu) -> Result {
        self.activate()?;
        peer.device.enable_as_peer()
    }

    pub fn disable_peer(&self, peer: &Gpu) -> Result {
        self.activate()?;
        peer.device.disable_as_peer()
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
        api::advise(address, size, advice, if about_host { HOST } else { self.device.handle })
    }
}
