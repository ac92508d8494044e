//! The packages that `setup` installs, as pinned in `toolchains/`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

/// Goes up when the same pin would be unpacked to other files.
const UNPACKING_REVISION: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::EnumIter)]
pub enum Part {
    #[value(skip)]
    Dpcpp,
    #[value(skip)]
    Llvm,
    /// CUDA 12 tools, for NVIDIA targets
    Cuda,
    /// CUDA 13 tools; used if CUDA 12 is not installed
    Cuda13,
    /// A whole CUDA 12 toolkit, with cuBLAS, cuFFT, cuRAND and NVRTC
    CudaLibraries,
    /// ROCm device libraries and our HIP adapter, for AMD targets
    Rocm,
    /// oneDPL, the parallel algorithms
    Onedpl,
    /// oneMKL, the maths library
    Onemkl,
    /// oneDNN, the neural network library
    Onednn,
}

impl Part {
    /// What every build needs.
    pub const BASE: [Self; 2] = [Self::Dpcpp, Self::Llvm];

    pub fn name(self) -> &'static str {
        self.source().0
    }

    pub(super) fn named(name: &str) -> Self {
        clap::ValueEnum::from_str(name, false).expect("a vendor names parts that exist")
    }

    pub fn pin(self) -> Pin {
        Pin { files: self.own_files(), ..serde_json::from_str(self.source().1).expect("the pins are valid") }
    }

    /// The name of its folder in a store.
    pub fn entry(self) -> String {
        let pin = self.pin();
        format!("{}-{}-{}", self.name(), pin.version, pin.digest())
    }

    fn own_files(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Onemkl => &[
                ("lib/libmkl_sycl.so", include_str!("../../toolchains/libraries/mkl_sycl.ld")),
                (
                    "tbb/lib/cmake/TBB/TBBConfig.cmake",
                    include_str!("../../toolchains/libraries/TBBConfig.cmake"),
                ),
            ],
            Self::Onednn => &[
                (
                    "lib/cmake/dnnl/dnnl-config.cmake",
                    include_str!("../../toolchains/libraries/dnnl-config.cmake"),
                ),
                (
                    "lib/cmake/dnnl/dnnl-config-version.cmake",
                    include_str!("../../toolchains/libraries/dnnl-config-version.cmake"),
                ),
            ],
            _ => &[],
        }
    }

    fn source(self) -> (&'static str, &'static str) {
        match self {
            Self::Dpcpp => ("dpcpp", include_str!("../../toolchains/dpcpp.json")),
            Self::Llvm => ("llvm", include_str!("../../toolchains/llvm.json")),
            Self::Cuda => ("cuda", include_str!("../../toolchains/cuda.json")),
            Self::Cuda13 => ("cuda13", include_str!("../../toolchains/cuda13.json")),
            Self::CudaLibraries => ("cuda-libraries", include_str!("../../toolchains/cuda-libraries.json")),
            Self::Rocm => ("rocm", include_str!("../../toolchains/rocm.json")),
            Self::Onedpl => ("onedpl", include_str!("../../toolchains/onedpl.json")),
            Self::Onemkl => ("onemkl", include_str!("../../toolchains/onemkl.json")),
            Self::Onednn => ("onednn", include_str!("../../toolchains/onednn.json")),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pin {
    pub title: String,
    pub version: String,
    /// The oldest glibc that it runs on.
    pub glibc: Option<String>,
    pub channel: String,
    /// From the conda channel.
    pub packages: Vec<Package>,
    /// From PyPI, for what the channel lacks.
    pub wheels: Vec<Package>,
    /// Links to make, so that the tools recognise the layout.
    pub links: BTreeMap<String, String>,
    /// Files of ours that complete the packages, and their text.
    #[serde(skip_deserializing)]
    pub files: &'static [(&'static str, &'static str)],
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Package {
    pub name: String,
    pub version: String,
    /// A wheel has neither this nor `subdir`.
    #[serde(default)]
    pub build: String,
    #[serde(default)]
    pub subdir: String,
    pub size: u64,
    pub sha256: String,
    pub licence: String,
    /// `false` if users may not pass its libraries on with their programs.
    pub redistributable: Option<bool>,
    /// Prefixes of the paths to keep, or none for all. The toolchain's `include` and `lib` are on
    /// every build's search paths, where a dependency's `iconv.h` would shadow the system's.
    #[serde(default)]
    pub take: Vec<String>,
    /// A folder of the part to unpack it in, off those search paths.
    #[serde(default)]
    pub into: String,
}

impl Pin {
    /// Differs whenever the installed files would.
    pub fn digest(&self) -> String {
        let text = serde_json::to_vec(&(UNPACKING_REVISION, self)).expect("a pin is plain data");
        blake3::hash(&text).to_hex()[..8].to_owned()
    }

    pub fn major(&self) -> Option<u32> {
        self.version.split('.').next()?.parse().ok()
    }

    pub fn download_size(&self) -> u64 {
        self.packages.iter().chain(&self.wheels).map(|package| package.size).sum()
    }

    pub fn licences(&self) -> BTreeSet<&str> {
        self.packages.iter().chain(&self.wheels).map(|package| &*package.licence).collect()
    }

    pub fn origins(&self) -> String {
        let origins = [(&*self.channel, &self.packages), ("PyPI", &self.wheels)];
        let used = origins.into_iter().filter(|(_, packages)| !packages.is_empty());
        used.map(|(origin, _)| origin).collect::<Vec<_>>().join(" and ")
    }
}

impl Package {
    pub fn file_name(&self) -> String {
        format!("{}-{}-{}.conda", self.name, self.version, self.build)
    }

    /// Its path in a conda channel. A folder that `download` fills has the wheels too.
    pub fn place(&self) -> String {
        match &*self.subdir {
            "" => format!("pypi/{}-{}.whl", self.name, self.version),
            subdir => format!("{subdir}/{}", self.file_name()),
        }
    }

    pub fn takes(&self, path: &Path) -> bool {
        let path = path.to_string_lossy();
        self.take.is_empty() || self.take.iter().any(|prefix| path.starts_with(prefix))
    }
}
