//! What every part of a compiler command may read.

use std::env;
use std::path::PathBuf;

use anyhow::Result;

use crate::args::Invocation;
use crate::diag::Reporter;
use crate::exec::Workspace;
use crate::toolchain::Toolchain;

pub struct Driver {
    pub invocation: Invocation,
    pub toolchain: Toolchain,
    /// The stock driver.
    pub compiler: PathBuf,
    /// This program, for the jobs that it does itself.
    pub ourselves: PathBuf,
    pub reporter: Reporter,
}

impl Driver {
    pub fn workspace(&self) -> Result<Workspace> {
        Workspace::new_in(&env::temp_dir(), &self.ourselves)
    }

    /// The folder in which a program looks for the SYCL runtime.
    pub fn run_path(&self) -> Option<PathBuf> {
        let wanted = self.invocation.switch("-frtlib-add-rpath", "-fno-rtlib-add-rpath") != Some(false);
        let dynamic = !["-r", "-static", "-static-pie"].iter().any(|flag| self.invocation.has(flag));
        (wanted && dynamic).then(|| self.toolchain.libraries())
    }
}
