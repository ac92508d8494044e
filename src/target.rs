//! A device target: a triple, and the architecture where there is one.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Target {
    /// Three components, such as `nvptx64-nvidia-cuda`.
    pub triple: String,
    pub arch: Option<String>,
}

/// The kinds of target that share a code generator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Spir,
    Nvptx,
    Amdgcn,
}

impl Family {
    /// The family of a triple, or of any name that `-fsycl-targets` takes.
    pub fn of(name: &str) -> Option<Self> {
        let architecture = name.split('-').next()?;
        match architecture {
            "spir64" | "spir64_x86_64" | "spir64_gen" => Some(Self::Spir),
            "nvptx64" => Some(Self::Nvptx),
            "amdgcn" => Some(Self::Amdgcn),
            _ if name.starts_with("intel_gpu_") => Some(Self::Spir),
            _ if name.starts_with("nvidia_gpu_") => Some(Self::Nvptx),
            _ if name.starts_with("amd_gpu_") => Some(Self::Amdgcn),
            _ => None,
        }
    }
}

impl Target {
    pub fn new(triple: &str, arch: Option<&str>) -> Self {
        Self { triple: triple.to_owned(), arch: arch.map(str::to_owned) }
    }

    /// Portable SPIR-V, which the device's driver compiles when the program runs.
    pub fn spir64() -> Self {
        Self::new("spir64-unknown-unknown", None)
    }

    /// Reads a name that `-fsycl-targets` takes. Only the compiler knows whether the GPU exists.
    pub fn from_name(name: &str) -> Option<Self> {
        let arch =
            ["intel_gpu_", "nvidia_gpu_", "amd_gpu_"].iter().find_map(|vendor| name.strip_prefix(vendor));
        let triple = match Family::of(name)? {
            Family::Spir if arch.is_some() => "spir64_gen-unknown-unknown".into(),
            Family::Spir => format!("{}-unknown-unknown", name.split('-').next()?),
            Family::Nvptx => "nvptx64-nvidia-cuda".into(),
            Family::Amdgcn => "amdgcn-amd-amdhsa".into(),
        };
        Some(Self::new(&triple, arch))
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

    pub fn family(&self) -> Option<Family> {
        Family::of(&self.triple)
    }

    pub fn is_spir(&self) -> bool {
        self.family() == Some(Family::Spir)
    }
}

/// The name that `-fsycl-targets` takes for this target.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.family(), &self.arch) {
            (Some(Family::Spir), Some(arch)) => write!(f, "intel_gpu_{arch}"),
            (Some(Family::Nvptx), Some(arch)) => write!(f, "nvidia_gpu_{arch}"),
            (Some(Family::Amdgcn), Some(arch)) => write!(f, "amd_gpu_{arch}"),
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
