//! What all the parts of one post-link share.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use super::protocol::Request;
use crate::cache::Cache;
use crate::plan::vendor::Vendor;
use crate::support::diag::{Reporter, to_stderr};
use crate::support::words;

/// A request, and the folder that its files are in.
pub struct PostLink {
    pub request: Request,
    pub vendor: Vendor,
    pub folder: PathBuf,
    pub cache: Option<Cache>,
    /// The functions that the runtime is to find in other images.
    pub imports: HashSet<String>,
}

impl PostLink {
    /// Runs one of the toolchain's programs.
    pub fn run_tool(&self, command: &[OsString]) -> Result<()> {
        let (program, args) = command.split_first().context("the request names no tool")?;
        if self.request.verbose {
            to_stderr([b" ", &words::join(command, b" ")[..], b"\n"].concat());
        }
        let name = Path::new(program).file_name().unwrap_or_default().display();
        let output = duct::cmd(program, args).stderr_to_stdout().stdout_capture().unchecked().run();
        let output = output.with_context(|| format!("cannot run '{name}'"))?;
        let said = String::from_utf8_lossy(&output.stdout);
        ensure!(
            output.status.success(),
            "'{name}' failed for {} ({}): {}",
            self.request.target,
            output.status,
            said.trim_end()
        );
        to_stderr(&*said);
        Ok(())
    }

    /// Shown under `-v`.
    pub fn note(&self, message: &str) {
        if self.request.verbose {
            Reporter::new("sycl-clang++").note(message);
        }
    }
}
