//! What this machine has of each vendor's GPUs and drivers, and what it lacks.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::devices::{self, SELECTOR};
use super::{Device, Toolchain};

const SYSTEM_OPENCL: &str = "/etc/OpenCL/vendors";
const NO_CUDA_GPU: &str = "CUDA adapter: no GPU: ";

/// Each gives the vendor's GPUs that programs can use, or else why there are none.
impl Toolchain {
    pub fn intel_gpus(&self, devices: &[Device]) -> Result<String> {
        let found = names(devices, |device| {
            device.kind == "level_zero:gpu" || (device.kind == "opencl:gpu" && device.name.contains("Intel"))
        });
        let has_opencl =
            opencl_drivers().iter().any(|library| library.contains("libigdrcl") && self.can_load(library));
        let missing: String = [
            (
                self.can_load("libze_loader.so.1"),
                "the Level Zero loader is missing; run 'sycl-offload setup', or install libze1",
            ),
            (
                self.can_load("libze_intel_gpu.so.1"),
                "the Level Zero driver is missing; install libze-intel-gpu1 (in Fedora, intel-level-zero)",
            ),
            (has_opencl, "the OpenCL driver is missing; install intel-opencl-icd (in Fedora, intel-opencl)"),
            (may_use_render_nodes(), "this user may not open /dev/dri/renderD*; join the group 'render'"),
        ]
        .into_iter()
        .filter(|(is_there, _)| !is_there)
        .map(|(_, cure)| format!("\n{cure}"))
        .collect();
        if found.is_empty() {
            bail!("{}{missing}", none_usable("0x8086"));
        }
        Ok(found + &missing)
    }

    pub fn nvidia_gpus(&self, devices: &[Device]) -> Result<String> {
        let found = names(devices, |device| device.kind.starts_with("cuda:"));
        if !found.is_empty() {
            return Ok(found);
        }
        let trace = self.lister().env("SYCL_UR_TRACE", "1").env_remove(SELECTOR).read().unwrap_or_default();
        let reason = match trace.lines().find_map(|line| line.strip_prefix(NO_CUDA_GPU)) {
            Some(reason) => format!("\nthe CUDA adapter says: {reason}"),
            None if self.libraries().join("libur_adapter_cuda.so.0").exists() => String::new(),
            None => {
                let back = if self.home.has_adopted_toolchain() { " --pinned" } else { "" };
                format!("\nthe toolchain has no CUDA adapter; run 'sycl-offload setup{back} --with cuda'")
            }
        };
        let cure = if self.can_load("libcuda.so.1") {
            ""
        } else {
            "\nNVIDIA's driver is missing; install nvidia-driver"
        };
        bail!("{}{reason}{cure}", none_usable("0x10de"))
    }

    pub fn amd_gpus(&self, devices: &[Device]) -> Result<String> {
        let found = names(devices, |device| device.kind.starts_with("hip:"));
        if !found.is_empty() {
            return Ok(found);
        }
        let cure = match self.libraries().join("libur_adapter_hip.so.0").exists() {
            true => "the HIP adapter needs ROCm's runtime, hip-runtime-amd, and access to /dev/kfd",
            false => {
                "the toolchain has no HIP adapter; to run on one, adopt a DPC++ that has, and install hip-runtime-amd"
            }
        };
        bail!("{}\n{cure}", none_usable("0x1002"))
    }

    /// The system's OpenCL drivers, and the devices of theirs that the runtime declines to use.
    pub fn system_opencl(&self, devices: &[Device]) -> Option<String> {
        let drivers = Some(opencl_drivers()).filter(|drivers| !drivers.is_empty())?;
        let state = |library: &String| {
            format!("{library}{}\n", if self.can_load(library) { "" } else { ", which is missing" })
        };
        let listing =
            self.lister().env("SYCL_DEVICE_ALLOWLIST", "BackendName:opencl").read().unwrap_or_default();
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

    fn lister(&self) -> duct::Expression {
        duct::cmd!(self.root.join("bin/sycl-ls")).stdin_null().stderr_to_stdout().unchecked()
    }

    /// Asks the loader, with the run path that the runtime has.
    fn can_load(&self, library: &str) -> bool {
        let listing = self.lister().env("LD_TRACE_LOADED_OBJECTS", "1").env("LD_PRELOAD", library).read();
        listing.is_ok_and(|listing| listing.lines().any(|line| line.starts_with(&format!("\t{library} "))))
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

/// The libraries that are registered with the system.
fn opencl_drivers() -> Vec<String> {
    let registrations =
        files_in(SYSTEM_OPENCL).filter(|file| file.extension().is_some_and(|kind| kind == "icd"));
    let mut libraries: Vec<String> = registrations.map(|file| text_of(&file)).collect();
    libraries.sort();
    libraries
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

fn may_use_render_nodes() -> bool {
    let mut nodes = files_in("/dev/dri").filter(|node| node.to_string_lossy().contains("renderD")).peekable();
    nodes.peek().is_none() || nodes.any(|node| File::options().read(true).write(true).open(node).is_ok())
}
