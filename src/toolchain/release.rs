//! What each release of DPC++ is known to do.

use std::fs;
use std::path::Path;

#[derive(Clone, Copy, Debug)]
pub struct Release {
    /// Its `__SYCL_COMPILER_VERSION`.
    version: &'static str,
    /// It gives the same device code with a precompiled header as without.
    pub precompiles_headers: bool,
    /// The version of its precompiled headers' format, if we know how to hide declarations in that.
    pub pch_format: Option<u64>,
    /// Its tools read the debug information that the libLLVM of its major version writes.
    pub reads_libllvm_debug_information: bool,
    /// Every SYCL header whose text depends on the architecture. Without this list no front end is shared.
    pub branching_headers: Option<&'static [BranchingHeader]>,
}

/// Its branches matter only to a source that uses what is in them.
#[derive(Debug)]
pub struct BranchingHeader {
    /// Under `include/sycl`.
    pub path: &'static str,
    /// The words by which other text would use it, for [`crate::words::listed`].
    pub words: &'static str,
    /// Parts of the names that its code would leave in the IR.
    pub symbols: &'static [&'static str],
}

const BRANCHING_HEADERS_2025_3: [BranchingHeader; 6] = [
    BranchingHeader {
        path: "ext/oneapi/experimental/device_architecture.hpp",
        words: "if_architecture_* device_architecture_* get_current_architecture_aot is_aot_for_architecture \
                allowable_aot_mode is_allowable_aot_mode",
        symbols: &["if_architecture_"],
    },
    BranchingHeader { path: "ext/oneapi/bfloat16.hpp", words: "", symbols: &["8bfloat16"] },
    BranchingHeader { path: "ext/oneapi/experimental/bfloat16_math.hpp", words: "", symbols: &["8bfloat16"] },
    BranchingHeader { path: "group_algorithm.hpp", words: "", symbols: &["masked_reduction_cuda"] },
    BranchingHeader {
        path: "ext/oneapi/matrix/matrix-unified.hpp",
        words: "joint_matrix*",
        symbols: &["joint_matrix"],
    },
    BranchingHeader {
        path: "ext/oneapi/matrix/matrix-hip.hpp",
        words: "joint_matrix*",
        symbols: &["joint_matrix"],
    },
];

/// The releases that the tests have run on.
const KNOWN: [Release; 1] = [
    // 2025.3.2
    Release {
        version: "20260112",
        precompiles_headers: true,
        pch_format: Some(34),
        reads_libllvm_debug_information: true,
        branching_headers: Some(&BRANCHING_HEADERS_2025_3),
    },
];

/// Any other release takes the slower way wherever there is one.
const UNKNOWN: Release = Release {
    version: "",
    precompiles_headers: false,
    pch_format: None,
    reads_libllvm_debug_information: false,
    branching_headers: None,
};

impl Release {
    /// The release of the toolchain in `root`.
    pub fn of(root: &Path) -> Self {
        let header = fs::read_to_string(root.join("include/sycl/version.hpp")).unwrap_or_default();
        let is_named = |release: &Self| header.split_whitespace().any(|word| word == release.version);
        KNOWN.into_iter().find(is_named).unwrap_or(UNKNOWN)
    }
}
