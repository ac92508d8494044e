//! What this machine has of each vendor's GPUs and drivers, and what it lacks.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::plan::vendor::{Machine, Traits};
use crate::toolchain::devices::{self, SELECTOR};
use crate::toolchain::{Device, Toolchain};

const SYSTEM_OPENCL: &str = "/etc/OpenCL/vendors";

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
        lister(toolchain).env("SYCL_DEVICE_ALLOWLIST", "BackendName:opencl").read().unwrap_or_default();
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

fn lister(toolchain: &Toolchain) -> duct::Expression {
    duct::cmd!(toolchain.root.join("bin/sycl-ls")).stdin_null().stderr_to_stdout().unchecked()
}

impl Machine for Toolchain {
    /// Asks the loader, with the run path that the runtime has.
    fn can_load(&self, library: &str) -> bool {
        let listing = lister(self).env("LD_TRACE_LOADED_OBJECTS", "1").env("LD_PRELOAD", library).read();
        listing.is_ok_and(|listing| listing.lines().any(|line| line.starts_with(&format!("\t{library} "))))
    }

    fn has_adapter(&self, name: &str) -> bool {
        self.libraries().join(name).exists()
    }

    fn has_adopted_toolchain(&self) -> bool {
        self.home.has_adopted_toolchain()
    }

    fn trace(&self) -> String {
        lister(self).env("SYCL_UR_TRACE", "1").env_remove(SELECTOR).read().unwrap_or_default()
    }

    fn opencl_drivers(&self) -> Vec<String> {
        let registrations =
            files_in(SYSTEM_OPENCL).filter(|file| file.extension().is_some_and(|kind| kind == "icd"));
        let mut libraries: Vec<String> = registrations.map(|file| text_of(&file)).collect();
        libraries.sort();
        libraries
    }

    fn may_use_render_nodes(&self) -> bool {
        let mut nodes =
            files_in("/dev/dri").filter(|node| node.to_string_lossy().contains("renderD")).peekable();
        nodes.peek().is_none() || nodes.any(|node| File::options().read(true).write(true).open(node).is_ok())
    }
}

fn names(devices: &[Device], is_wanted: impl Fn(&Device) -> bool) -> String {
    let wanted = devices.iter().filter(|device| is_wanted(device));
    wanted.map(|device| format!("{}  {}", device.kind, device.name)).collect::<Vec<_>>().join("\n")
}

fn files_in(folder: &str) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn text_of(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default().trim().to_owned()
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
