//! Which libLLVM to load, and how its modules get back to the toolchain.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Module;

/// A libLLVM, and the major version that it must have.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::Args)]
pub struct LibLlvm {
    pub path: OsString,
    pub major: u32,
    /// The toolchain's `llvm-link`, if its tools may not read the debug information that libLLVM writes.
    #[arg(long)]
    pub assembler: Option<OsString>,
}

impl LibLlvm {
    pub fn load(&self) -> Result<()> {
        super::load(Path::new(&self.path), self.major)
    }

    /// The words that name it to one of our own jobs, before that job's files.
    pub fn arguments(&self) -> Vec<OsString> {
        let assembler =
            self.assembler.iter().map(|tool| [OsStr::new("--assembler="), tool].into_iter().collect());
        assembler.chain(["--".into(), self.path.clone(), self.major.to_string().into()]).collect()
    }

    /// Bitcode that the toolchain can read. Records of debug information grow between a snapshot
    /// and its LLVM's release, but text leaves out the fields that are not used.
    pub fn bitcode(&self, module: &Module) -> Result<Vec<u8>> {
        let Some(assembler) = self.assembler.as_ref().filter(|_| !module.rows("llvm.dbg.cu").is_empty())
        else {
            return Ok(module.bitcode());
        };
        // This convention had another name before LLVM 21's release.
        let text = module.text().replace("(cc: DW_CC_LLVM_DeviceKernel,", "(cc: 199,");
        let output = duct::cmd!(assembler, "-").stdin_bytes(text).stdout_capture().run();
        Ok(output
            .context("the toolchain cannot read the debug information that libLLVM writes; build without -g")?
            .stdout)
    }
}
