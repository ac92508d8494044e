//! This machine's drivers, as a toolchain's runtime sees them.

use std::env;
use std::fs::File;
use std::path::{Path, PathBuf};

use super::Toolchain;
use super::devices::SELECTOR;
use crate::plan::vendor::Machine;
use crate::support::files::{files_in, text_of};

const SYSTEM_OPENCL: &str = "/etc/OpenCL/vendors";

/// The file that the SYCL runtime in a folder loads as this adapter.
pub fn adapter_in(runtime: &Path, name: &str) -> PathBuf {
    let chosen = env::var("UR_ADAPTERS_SEARCH_PATH").unwrap_or_default();
    let mut files =
        chosen.split(',').filter(|folder| !folder.is_empty()).map(|folder| Path::new(folder).join(name));
    files.find(|file| file.exists()).unwrap_or(runtime.join(name))
}

impl Toolchain {
    pub fn lister(&self) -> duct::Expression {
        duct::cmd!(self.root.join("bin/sycl-ls")).stdin_null().stderr_to_stdout().unchecked()
    }
}

impl Machine for Toolchain {
    /// Asks the loader, with the run path that the runtime has.
    fn can_load(&self, library: &str) -> bool {
        let listing = self.lister().env("LD_TRACE_LOADED_OBJECTS", "1").env("LD_PRELOAD", library).read();
        listing.is_ok_and(|listing| listing.lines().any(|line| line.starts_with(&format!("\t{library} "))))
    }

    fn has_adapter(&self, name: &str) -> bool {
        adapter_in(&self.libraries(), name).exists()
    }

    fn has_adopted_toolchain(&self) -> bool {
        self.home.has_adopted_toolchain()
    }

    fn trace(&self) -> String {
        self.lister().env("SYCL_UR_TRACE", "1").env_remove(SELECTOR).read().unwrap_or_default()
    }

    fn opencl_drivers(&self) -> Vec<String> {
        let registrations =
            files_in(SYSTEM_OPENCL).filter(|file| file.extension().is_some_and(|kind| kind == "icd"));
        let mut libraries: Vec<String> = registrations.map(|file| text_of(&file)).collect();
        libraries.sort();
        libraries
    }

    fn may_use_render_nodes(&self) -> bool {
        let mut nodes =
            files_in("/dev/dri").filter(|node| node.to_string_lossy().contains("renderD")).peekable();
        nodes.peek().is_none() || nodes.any(|node| File::options().read(true).write(true).open(node).is_ok())
    }
}
