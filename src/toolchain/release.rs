//! What each release of DPC++ is known to do. No other code asks which release it has.

use std::fs;
use std::path::Path;

use crate::plan::shortcuts::Shortcut;

#[derive(Clone, Copy, Debug)]
pub struct Release {
    /// Its `__SYCL_COMPILER_VERSION`.
    version: &'static str,
    /// Those that the tests have shown to be right with it.
    pub shortcuts: &'static [Shortcut],
    /// The names of NVIDIA's and AMD's GPUs that its `-fsycl-targets` is known to take. It is asked about any other.
    pub gpu_names: &'static [&'static str],
    /// The headers that may be precompiled, for [`crate::support::words::listed`].
    pub precompiled: &'static [&'static str],
    /// The version of its precompiled headers' format, if we know how to hide declarations in that.
    pub pch_format: Option<u64>,
    /// Its tools read the debug information that the libLLVM of its major version writes.
    pub reads_libllvm_debug_information: bool,
    /// Its headers are those that ours in `toolchains/corrections` correct.
    pub takes_our_headers: bool,
    /// Our adapter has the tables of functions that its runtime expects, which differ under one version number.
    pub takes_our_adapter: bool,
    /// Its runtime has the functions that `toolchains/corrections/image_scope.cpp` wraps.
    pub takes_image_scope_wrappers: bool,
    /// Our post-link lowers and describes images as its runtime expects. Otherwise each is checked against
    /// its own tool.
    pub takes_our_images: bool,
    /// Every SYCL header whose text depends on the architecture.
    pub branching_headers: &'static [BranchingHeader],
}

/// Its branches matter only to a source that uses what is in them.
#[derive(Debug)]
pub struct BranchingHeader {
    /// Under `include/sycl`.
    pub path: &'static str,
    /// The words by which other text would use it, for [`crate::support::words::listed`].
    pub words: &'static [&'static str],
    /// Parts of the names that its code would leave in the IR.
    pub symbols: &'static [&'static str],
}

const BRANCHING_HEADERS_2025_3: [BranchingHeader; 6] = [
    BranchingHeader {
        path: "ext/oneapi/experimental/device_architecture.hpp",
        words: &[
            "if_architecture_*", "device_architecture_*", "get_current_architecture_aot",
            "is_aot_for_architecture", "allowable_aot_mode", "is_allowable_aot_mode",
        ],
        symbols: &["if_architecture_"],
    },
    BranchingHeader { path: "ext/oneapi/bfloat16.hpp", words: &[], symbols: &["8bfloat16"] },
    BranchingHeader {
        path: "ext/oneapi/experimental/bfloat16_math.hpp",
        words: &[],
        symbols: &["8bfloat16"],
    },
    BranchingHeader { path: "group_algorithm.hpp", words: &[], symbols: &["masked_reduction_cuda"] },
    BranchingHeader {
        path: "ext/oneapi/matrix/matrix-unified.hpp",
        words: &["joint_matrix*"],
        symbols: &["joint_matrix"],
    },
    BranchingHeader {
        path: "ext/oneapi/matrix/matrix-hip.hpp",
        words: &["joint_matrix*"],
        symbols: &["joint_matrix"],
    },
];

/// The releases that the tests have run on.
const KNOWN: [Release; 1] = [
    // 2025.3.2
    Release {
        version: "20260112",
        shortcuts: &[
            Shortcut::PrecompiledHeader,
            Shortcut::EagerHeader,
            Shortcut::Snapshot,
            Shortcut::SharedFrontEnd,
            Shortcut::SkippedDeviceCompile,
        ],
        precompiled: &[
            "sycl/sycl.hpp", "sycl/detail/core.hpp", "oneapi/dpl/execution", "oneapi/dpl/algorithm",
            "oneapi/dpl/numeric", "oneapi/dpl/memory", "oneapi/dpl/iterator", "oneapi/dpl/functional",
            "oneapi/dpl/async", "oneapi/dpl/random", "oneapi/mkl.hpp", "oneapi/mkl/blas.hpp",
            "oneapi/mkl/dft.hpp", "oneapi/mkl/lapack.hpp", "oneapi/mkl/rng.hpp", "oneapi/mkl/spblas.hpp",
            "oneapi/mkl/vm.hpp",
        ],
        gpu_names: &[
            "nvidia_gpu_sm_50", "nvidia_gpu_sm_60", "nvidia_gpu_sm_70", "nvidia_gpu_sm_75",
            "nvidia_gpu_sm_80", "nvidia_gpu_sm_86", "nvidia_gpu_sm_89", "nvidia_gpu_sm_90",
            "nvidia_gpu_sm_90a", "amd_gpu_gfx906", "amd_gpu_gfx908", "amd_gpu_gfx90a", "amd_gpu_gfx942",
            "amd_gpu_gfx1030", "amd_gpu_gfx1100", "amd_gpu_gfx1101", "amd_gpu_gfx1102", "amd_gpu_gfx1151",
            "amd_gpu_gfx1200", "amd_gpu_gfx1201",
        ],
        pch_format: Some(34),
        reads_libllvm_debug_information: true,
        takes_our_headers: true,
        takes_our_adapter: true,
        takes_image_scope_wrappers: true,
        takes_our_images: true,
        branching_headers: &BRANCHING_HEADERS_2025_3,
    },
];

/// Any other release takes the slower way wherever there is one.
const UNKNOWN: Release = Release {
    version: "",
    shortcuts: &[],
    precompiled: &[],
    gpu_names: &[],
    pch_format: None,
    reads_libllvm_debug_information: false,
    takes_our_headers: false,
    takes_our_adapter: false,
    takes_image_scope_wrappers: false,
    takes_our_images: false,
    branching_headers: &[],
};

impl Release {
    /// The release of the toolchain in `root`.
    pub fn of(root: &Path) -> Self {
        let header = fs::read_to_string(root.join("include/sycl/version.hpp")).unwrap_or_default();
        let is_named = |release: &Self| header.split_whitespace().any(|word| word == release.version);
        KNOWN.into_iter().find(is_named).unwrap_or(UNKNOWN)
    }
}
