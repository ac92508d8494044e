//! Gathers programs and all that they load into a folder that runs on another machine.

mod elf;
mod licences;
mod plan;
mod runtime;
mod write;

use std::path::PathBuf;

use anyhow::Result;

use crate::toolchain::Toolchain;

pub use plan::{Layout, Plan};

/// Finds all that the files need, and writes nothing.
pub fn plan(files: &[PathBuf], toolchain: &Toolchain, layout: Layout, with_cpu: bool) -> Result<Plan> {
    let mut plan = Plan::of(files, toolchain, layout)?;
    runtime::add(&mut plan, with_cpu)?;
    plan.check_nothing_is_missing()?;
    licences::add(&mut plan)?;
    Ok(plan)
}

pub use write::write;
