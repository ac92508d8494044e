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
}

/// The releases that the tests have run on.
const KNOWN: [Release; 1] = [
    // 2025.3.2
    Release {
        version: "20260112",
        precompiles_headers: true,
        pch_format: Some(34),
        reads_libllvm_debug_information: true,
    },
];

/// Any other release takes the slower way wherever there is one.
const UNKNOWN: Release = Release {
    version: "",
    precompiles_headers: false,
    pch_format: None,
    reads_libllvm_debug_information: false,
};

impl Release {
    /// The release of the toolchain in `root`.
    pub fn of(root: &Path) -> Self {
        let header = fs::read_to_string(root.join("include/sycl/version.hpp")).unwrap_or_default();
        let is_named = |release: &Self| header.split_whitespace().any(|word| word == release.version);
        KNOWN.into_iter().find(is_named).unwrap_or(UNKNOWN)
    }
}
