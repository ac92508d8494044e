//! What each release of DPC++ is known to do.

use std::fs;
use std::path::Path;

#[derive(Clone, Copy, Debug)]
pub struct Release {
    /// Its `__SYCL_COMPILER_VERSION`.
    version: &'static str,
    /// It gives the same device code with a precompiled header as without.
    pub precompiles_headers: bool,
    /// Its tools read the debug information that the libLLVM of its major version writes.
    pub reads_libllvm_debug_information: bool,
}

/// The releases that the tests have run on.
const KNOWN: [Release; 1] = [
    // 2025.3.2
    Release { version: "20260112", precompiles_headers: true, reads_libllvm_debug_information: true },
];

/// Any other release takes the slower way wherever there is one.
const UNKNOWN: Release =
    Release { version: "", precompiles_headers: false, reads_libllvm_debug_information: false };

impl Release {
    /// The release of the toolchain in `root`.
    pub fn of(root: &Path) -> Self {
        let header = fs::read_to_string(root.join("include/sycl/version.hpp")).unwrap_or_default();
        let is_named = |release: &Self| header.split_whitespace().any(|word| word == release.version);
        KNOWN.into_iter().find(is_named).unwrap_or(UNKNOWN)
    }
}
