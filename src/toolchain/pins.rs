//! The packages that `setup` installs, as pinned in `toolchains/`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Part {
    #[value(skip)]
    Dpcpp,
    #[value(skip)]
    Llvm,
    /// CUDA 12 tools, for NVIDIA targets
    Cuda,
    /// CUDA 13 tools; used if CUDA 12 is not installed
    Cuda13,
    /// ROCm device libraries, for AMD targets
    Rocm,
}

impl Part {
    pub fn name(self) -> &'static str {
        self.source().0
    }

    pub fn pin(self) -> Pin {
        serde_json::from_str(self.source().1).expect("the pins are valid")
    }

    fn source(self) -> (&'static str, &'static str) {
        match self {
            Self::Dpcpp => ("dpcpp", include_str!("../../toolchains/dpcpp.json")),
            Self::Llvm => ("llvm", include_str!("../../toolchains/llvm.json")),
            Self::Cuda => ("cuda", include_str!("../../toolchains/cuda.json")),
            Self::Cuda13 => ("cuda13", include_str!("../../toolchains/cuda13.json")),
            Self::Rocm => ("rocm", include_str!("../../toolchains/rocm.json")),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub title: String,
    pub version: String,
    pub channel: String,
    pub packages: Vec<Package>,
    /// Links to make, so that clang recognises the layout.
    #[serde(default)]
    pub links: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub build: String,
    pub subdir: String,
    pub size: u64,
    pub sha256: String,
    pub licence: String,
    /// Prefixes of the paths to keep, or none for all. The toolchain's `include` and `lib` are on
    /// every build's search paths, where a dependency's `iconv.h` would shadow the system's.
    #[serde(default)]
    pub take: Vec<String>,
}

impl Pin {
    /// Differs whenever the installed files would.
    pub fn digest(&self) -> String {
        let text = serde_json::to_vec(self).expect("a pin is plain data");
        blake3::hash(&text).to_hex()[..8].to_owned()
    }

    pub fn major(&self) -> Option<u32> {
        self.version.split('.').next()?.parse().ok()
    }

    pub fn licences(&self) -> BTreeSet<&str> {
        self.packages.iter().map(|package| &*package.licence).collect()
    }
}

impl Package {
    pub fn file_name(&self) -> String {
        format!("{}-{}-{}.conda", self.name, self.version, self.build)
    }

    pub fn takes(&self, path: &Path) -> bool {
        let path = path.to_string_lossy();
        self.take.is_empty() || self.take.iter().any(|prefix| path.starts_with(prefix))
    }
}
