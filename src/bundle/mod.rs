//! Gathers programs and all that they load into a folder that runs on another machine.

mod elf;
mod licences;
mod plan;
mod runtime;
mod write;

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::toolchain::Toolchain;

pub use plan::Plan;

/// How the bundle gets one of its files.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Item {
    /// A program or library of the user's, whose copy gets a relative run path.
    Users(PathBuf),
    /// Copied as it is. Intel's licences allow no change.
    Verbatim(PathBuf),
    /// Copied without this prefix, which `setup` wrote into it.
    Relocated(PathBuf, Vec<u8>),
    Text(String),
    Link(PathBuf),
}

impl Item {
    fn source(&self) -> Option<&Path> {
        match self {
            Self::Users(path) | Self::Verbatim(path) | Self::Relocated(path, _) => Some(path),
            Self::Text(_) | Self::Link(_) => None,
        }
    }
}

/// Finds all that the files need, and writes nothing.
pub fn plan(files: &[PathBuf], toolchain: &Toolchain, with_cpu: bool) -> Result<Plan> {
    let mut plan = Plan::of(files, toolchain)?;
    runtime::add(&mut plan, with_cpu)?;
    plan.check_nothing_is_missing()?;
    licences::add(&mut plan)?;
    Ok(plan)
}

pub use write::write;
