//! Starts the steps from a compile's task.

use std::process::Output;

use anyhow::Result;

use super::Findings;
use crate::context::Build;
use crate::exec::Task;
use crate::formats::precompiled_header::Visible;
use crate::plan::graph::{Arg, File, Job, Phase};

#[derive(Clone, Copy)]
pub enum Action {
    Check,
    Normalise,
    Compare,
}

pub enum Checked {
    Read(Findings),
    /// With what the check said.
    Unreadable(Output),
}

/// The step of `job` that does an action.
pub fn step(build: &Build, job: &Job, action: Action, files: impl IntoIterator<Item = Arg>) -> Result<Job> {
    let (phase, subcommand) = match action {
        Action::Check => (Phase::CheckIr, "check-ir"),
        Action::Normalise => (Phase::Normalise, "normalise"),
        Action::Compare => (Phase::CheckIr, "compare-ir"),
    };
    let start = [subcommand.into()].into_iter().chain(build.driver.toolchain.libllvm()?.arguments());
    let args = start.map(Arg::text).chain(files).collect();
    Ok(Job { source: job.source.clone(), ..Job::new(job.side.clone(), phase, &build.driver.ourselves, args) })
}

/// Runs the check. After a precompiled header, `visible` says which of its files the front end has seen.
pub fn check(build: &Build, task: &Task, bitcode: &File, visible: Option<&Visible>) -> Result<Checked> {
    let mut files = vec![Arg::input(bitcode)];
    if let Some(visible) = visible {
        files.push(Arg::input(&task.write_scratch("json", serde_json::to_vec(visible)?)?));
    }
    let output = task.run(step(build, &task.job, Action::Check, files)?)?;
    Ok(match output.status.success() {
        true => Checked::Read(serde_json::from_slice(&output.stdout)?),
        false => Checked::Unreadable(output),
    })
}
