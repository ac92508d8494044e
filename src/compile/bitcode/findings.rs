//! What passes between a compile and the steps on its bitcode.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What a device compile's bitcode still needs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Findings {
    /// The front end must run again, and keep every argument.
    pub scratch_kernel_lost_argument: bool,
    pub has_locations: bool,
    /// Why a compile with a precompiled header may have lost an error.
    pub doubt: Option<String>,
    /// The structs whose use makes a kernel need aspects, with those aspects.
    pub aspect_types: BTreeMap<String, Vec<u64>>,
    /// Linking the module would leave out one of its definitions.
    pub has_unused_definition: bool,
    pub has_private_kernel: bool,
    /// Only unoptimised code shows more of these than their kernels' names.
    pub function_objects: BTreeMap<String, String>,
}

/// What is to change in a device compile's bitcode.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    /// The path to give for its source.
    pub source: Option<String>,
    /// For private kernels' names.
    pub prefix: Option<String>,
    pub function_objects: BTreeMap<String, String>,
}
