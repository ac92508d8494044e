//! What this machine has of each vendor's GPUs and drivers, and what it lacks.

use std::env;
use std::path::Path;

use anyhow::{Result, bail};

use crate::plan::vendor::{Machine, Traits};
use crate::support::files::{files_in, text_of};
use crate::toolchain::devices::{self, SELECTOR};
use crate::toolchain::{Device, Toolchain};

/// The vendor's GPUs that programs can use, or else why there are none.
pub fn gpus(toolchain: &Toolchain, traits: &Traits, devices: &[Device]) -> Result<String> {
    let found = names(devices, |device| (traits.runtime.is_own_gpu)(device.described()));
    let obstacles = (traits.runtime.obstacles)(toolchain, !found.is_empty());
    let obstacles = String::from_iter(obstacles.iter().map(|obstacle| format!("\n{obstacle}")));
    if found.is_empty() {
        bail!("{}{obstacles}", none_usable(traits.runtime.pci_vendor));
    }
    Ok(found + &obstacles)
}

/// The system's OpenCL drivers, and the devices of theirs that the runtime declines to use.
pub fn system_opencl(toolchain: &Toolchain, devices: &[Device]) -> Option<String> {
    let drivers = Some(toolchain.opencl_drivers()).filter(|drivers| !drivers.is_empty())?;
    let state = |library: &String| {
        format!("{library}{}\n", if toolchain.can_load(library) { "" } else { ", which is missing" })
    };
    let listing =
        toolchain.lister().env("SYCL_DEVICE_ALLOWLIST", "BackendName:opencl").read().unwrap_or_default();
    let all = devices::parse(&listing);
    let hidden = names(&all, |device| {
        device.kind.starts_with("opencl:") && devices.iter().all(|shown| shown.name != device.name)
    });
    let heading = if hidden.is_empty() {
        ""
    } else {
        "DPC++ supports only Intel's, and hides these unless SYCL_DEVICE_ALLOWLIST admits them:\n"
    };
    Some(drivers.iter().map(state).collect::<String>() + heading + &hidden)
}

fn names(devices: &[Device], is_wanted: impl Fn(&Device) -> bool) -> String {
    let wanted = devices.iter().filter(|device| is_wanted(device));
    wanted.map(|device| format!("{}  {}", device.kind, device.name)).collect::<Vec<_>>().join("\n")
}

fn none_usable(pci_vendor: &str) -> &'static str {
    // Class 03 is a display controller, and 12 an accelerator.
    let is_gpu =
        |card: &Path| ["0x03", "0x12"].iter().any(|class| text_of(&card.join("class")).starts_with(class));
    match files_in("/sys/bus/pci/devices")
        .any(|card| text_of(&card.join("vendor")) == pci_vendor && is_gpu(&card))
    {
        true if env::var_os(SELECTOR).is_some() => {
            "this machine has one, which ONEAPI_DEVICE_SELECTOR may be hiding"
        }
        true => "this machine has one, and the runtime does not offer it",
        false => "none is on the PCI bus",
    }
}
