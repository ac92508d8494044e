//! One of a vendor's architectures, as the front end is told it.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use crate::plan::cc1::{Cc1, Role};
use crate::plan::graph::Arg;
use crate::support::words;

/// The flags that choose an architecture.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Architecture(pub Vec<OsString>);

impl Architecture {
    /// The same command for this architecture.
    pub fn apply(&self, cc1: &Cc1) -> Cc1 {
        let others = cc1.keeping(|flag| !flag.names_architecture() && flag.role != Role::Library);
        others.with(self.0.iter().map(Arg::text))
    }

    pub fn name(&self) -> String {
        let by_macro = words::joined_value(&self.0, "-D__SYCL_TARGET_");
        let name = words::value_of(&self.0, "-target-cpu").or(by_macro).unwrap_or_default();
        name.to_string_lossy().trim_end_matches('_').to_lowercase()
    }
}
