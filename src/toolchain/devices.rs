//! The devices that a toolchain's runtime sees, and which targets' code each can run.

use std::env;

use anyhow::{Context, Result};

use super::Toolchain;
use crate::plan::target::Target;
use crate::plan::vendor::{self, Vendor};

pub const SELECTOR: &str = "ONEAPI_DEVICE_SELECTOR";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Device {
    /// The back end and the kind, such as `opencl:cpu`.
    pub kind: String,
    pub name: String,
    /// What selects this device alone.
    pub selector: String,
    architecture: Option<Target>,
}

impl Toolchain {
    /// Those that the user's own `ONEAPI_DEVICE_SELECTOR` leaves.
    pub fn devices(&self) -> Result<Vec<Device>> {
        let lister = self.root.join("bin/sycl-ls");
        let listing = duct::cmd!(&lister, "--verbose").stdin_null().stderr_null().read();
        let mut devices = parse(&listing.with_context(|| format!("cannot run '{}'", lister.display()))?);
        // Under a selector the listing has no numbers, and `cuda:1` must not widen to `cuda:gpu`.
        if let ([only], Ok(users)) = (&mut devices[..], env::var(SELECTOR)) {
            only.selector = users;
        }
        Ok(devices)
    }
}

/// A line such as `[cuda:gpu][cuda:0] Name` for each device, then their details in the same order.
pub fn parse(listing: &str) -> Vec<Device> {
    let mut details = listing.split("  Type  ").skip(1);
    let device = |line: &str| {
        let (tags, name) = line.strip_prefix('[')?.split_once("] ")?;
        let (kind, selector) = tags.split_once("][").unwrap_or((tags, tags));
        let details = details.next().unwrap_or_default();
        let detail = |name: &str| {
            details
                .lines()
                .find_map(|line| Some(line.trim().strip_prefix(name)?.trim_start_matches([' ', ':'])))
        };
        let by_version = || {
            let device =
                vendor::Device { back_end: kind.split(':').next()?, kind: "gpu", name, architecture: None };
            let traits = Vendor::ALL
                .map(Vendor::traits)
                .into_iter()
                .find(|traits| (traits.runtime.is_own_gpu)(device))?;
            Some(Target::new(traits.gpu_triple, Some(&(traits.runtime.architecture_of)(detail("Version")?)?)))
        };
        let architecture = detail("Architecture").and_then(Target::from_name).or_else(by_version);
        Some(Device { kind: kind.into(), name: name.into(), selector: selector.into(), architecture })
    };
    listing.lines().filter_map(device).collect()
}

impl Device {
    pub fn select(&self, command: &duct::Expression) -> duct::Expression {
        command.env(SELECTOR, &self.selector)
    }

    pub fn described(&self) -> vendor::Device<'_> {
        let (back_end, kind) = self.kind.split_once(':').unwrap_or_default();
        let architecture = self.architecture.as_ref().and_then(|own| own.arch.as_deref());
        vendor::Device { back_end, kind, name: &self.name, architecture }
    }

    pub fn runs(&self, target: &Target) -> bool {
        target.vendor().is_some_and(|vendor| {
            (vendor.traits().runtime.runs_on)(target.runtime_name(), target.arch.as_deref(), self.described())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LISTING: &str = "\
[opencl:cpu][opencl:0] A CPU [1.0]
[cuda:gpu][cuda:0] A GPU [13.0]
[hip:gpu] Another GPU

Platform [#1]:
            Type      : any
        Architecture: x86_64
            Type      : any
        Version : 9.0
        Architecture: unknown
            Type      : any
        Architecture: amd_gpu_gfx90a
";

    #[test]
    fn each_target_finds_the_device_that_runs_it() {
        let devices = parse(LISTING);
        for (name, selector) in [
            ("spir64", Some("opencl:0")),
            ("spir64_x86_64", Some("opencl:0")),
            ("intel_gpu_pvc", None),
            ("nvptx64-nvidia-cuda", Some("cuda:0")),
            ("nvidia_gpu_sm_80", Some("cuda:0")),
            ("nvidia_gpu_sm_90a", Some("cuda:0")),
            ("nvidia_gpu_sm_100", None),
            ("amd_gpu_gfx90a", Some("hip:gpu")),
            ("amd_gpu_gfx942", None),
        ] {
            let found = devices.iter().find(|device| device.runs(&Target::from_name(name).unwrap()));
            assert_eq!(found.map(|device| &*device.selector), selector, "{name}");
        }
    }
}
