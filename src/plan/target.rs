//! A device target: a triple, and the architecture where there is one.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::vendor::{PORTABLE, Vendor};

/// In a list of targets, the GPUs in this machine.
pub const NATIVE: &str = "native";
/// In place of an architecture, a vendor's common ones.
pub const ALL: &str = "all";

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Target {
    /// Three components, such as `nvptx64-nvidia-cuda`.
    pub triple: String,
    pub arch: Option<String>,
}

impl Target {
    pub fn new(triple: &str, arch: Option<&str>) -> Self {
        Self { triple: triple.to_owned(), arch: arch.map(str::to_owned) }
    }

    /// Portable SPIR-V, which the device's driver compiles when the program runs.
    pub fn spir64() -> Self {
        Self::new(&format!("{PORTABLE}-unknown-unknown"), None)
    }

    /// Reads a name that `-fsycl-targets` takes. Only the compiler knows whether the GPU exists.
    pub fn from_name(name: &str) -> Option<Self> {
        let traits = Vendor::of(name)?.traits();
        let (arch, machine) = (name.strip_prefix(traits.gpu_prefix), name.split('-').next()?);
        Some(match arch.is_some() || traits.gpu_triple.starts_with(&format!("{machine}-")) {
            true => Self::new(traits.gpu_triple, arch),
            false => Self::new(&format!("{machine}-unknown-unknown"), None),
        })
    }

    /// What the SYCL runtime calls it, such as `nvptx64`.
    pub fn runtime_name(&self) -> &str {
        self.triple.split('-').next().unwrap_or_default()
    }

    /// Reads an offload bundle's id, such as `sycl-nvptx64-nvidia-cuda-sm_80`.
    pub fn from_bundle_id(id: &str) -> Option<Self> {
        let mut parts = id.strip_prefix("sycl-")?.splitn(4, '-');
        let triple = [parts.next()?, parts.next()?, parts.next()?].join("-");
        // Some bundlers spell out the triple's empty fourth component.
        let arch = parts.next().map(|arch| arch.trim_start_matches('-'));
        Some(Self::new(&triple, arch.filter(|arch| !arch.is_empty())))
    }

    /// `None` for a target that only the stock driver builds for.
    pub fn vendor(&self) -> Option<Vendor> {
        Vendor::of(&self.triple)
    }

    /// Whether its code may be linked for `other`. AMD's serves every setting of a feature that it leaves open.
    pub fn serves(&self, other: &Self) -> bool {
        let parts =
            |target: &Self| Vec::from_iter(target.arch.iter().flat_map(|it| it.split(':')).map(String::from));
        let (own, wanted) = (parts(self), parts(other));
        self.triple == other.triple
            && own.first() == wanted.first()
            && own.iter().all(|part| wanted.contains(part))
    }

    pub fn is_portable(&self) -> bool {
        self.runtime_name() == PORTABLE
    }

    pub fn takes_spirv(&self) -> bool {
        self.vendor().is_some_and(|vendor| vendor.traits().takes_spirv)
    }
}

/// The name that `-fsycl-targets` takes for this target.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.vendor(), &self.arch) {
            (Some(vendor), Some(arch)) => write!(f, "{}{arch}", vendor.traits().gpu_prefix),
            (None, Some(arch)) => write!(f, "{}-{arch}", self.triple),
            (_, None) => f.write_str(self.triple.trim_end_matches("-unknown-unknown")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bundle_ids_read_as_the_names_that_users_write() {
        for (id, name) in [
            ("sycl-spir64-unknown-unknown", "spir64"),
            ("sycl-spir64_gen-unknown-unknown-pvc", "intel_gpu_pvc"),
            ("sycl-nvptx64-nvidia-cuda-sm_80", "nvidia_gpu_sm_80"),
            ("sycl-amdgcn-amd-amdhsa--gfx90a:xnack-", "amd_gpu_gfx90a:xnack-"),
        ] {
            assert_eq!(Target::from_bundle_id(id).unwrap().to_string(), name);
            assert_eq!(Target::from_name(name), Target::from_bundle_id(id));
        }
        assert_eq!(Target::from_bundle_id("host-x86_64-unknown-linux-gnu"), None);
    }
}
