//! Runs the front end on another machine, with distcc as the carrier.
//!
//! distcc takes one file to a host and brings one back. Ours hold a command with every file that the
//! preprocessor read, and the compile's outputs. Unlike preprocessed text, the files themselves give the
//! very columns, checksums and warnings of a local compile.

mod client;
mod command;
mod message;
mod worker;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

pub use client::compile;
pub use worker::serve;

/// The name by which `distccd` calls this program.
pub const WORKER: &str = "sycl-offload-worker";

/// Equal on two machines whose front ends, and whose copies of this program, can stand for each other.
fn identity(front_end: &Path) -> Result<String> {
    let version = duct::cmd!(front_end, "--version").read();
    let version = version.with_context(|| format!("cannot run '{}'", front_end.display()))?;
    let (release, size) = (version.lines().next().unwrap_or_default(), fs::metadata(front_end)?.len());
    Ok(format!("sycl-offload {} with {release}, {size} bytes", env!("CARGO_PKG_VERSION")))
}
