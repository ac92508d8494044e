//! Runs the cells side by side.

use std::time::Duration;
use std::{env, thread};

use anyhow::Result;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::cell::Bench;
use super::jobs::Jobs;
use super::{Cell, Outcome, Project, Sites};
use crate::exec::Workspace;

/// A cell starts as soon as a job is free, and its failure stops no other. `tell` gets a line as
/// each one ends.
pub fn run(project: &Project, cells: &[Cell], sites: &Sites, tell: fn(String)) -> Result<Vec<Outcome>> {
    let workspace = Workspace::new_in(&env::temp_dir(), &project.ourselves)?;
    let jobs = Jobs::new(project.jobs)?;
    let bench = Bench { project, workspace: &workspace, jobs: &jobs };
    let display = MultiProgress::new();
    let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {prefix}: {wide_msg}")?;

    let outcomes = thread::scope(|scope| -> Result<Vec<Outcome>> {
        let mut running = Vec::new();
        for (position, cell) in cells.iter().enumerate() {
            let token = jobs.acquire()?;
            workspace.check()?;
            let title = format!("[{}/{}] {}", position + 1, cells.len(), cell.name);
            let progress =
                display.add(ProgressBar::new_spinner().with_style(style.clone()).with_prefix(title));
            progress.enable_steady_tick(Duration::from_millis(120));
            let (bench, display) = (&bench, &display);
            running.push(scope.spawn(move || {
                let outcome = bench.run(cell, &sites[&cell.toolchain], &progress);
                progress.finish_and_clear();
                if bench.workspace.check().is_ok() {
                    display.suspend(|| tell(format!("{}: {}\n", progress.prefix(), outcome.summary())));
                }
                drop(token);
                outcome
            }));
        }
        Ok(running.into_iter().map(|cell| cell.join().expect("a cell does not panic")).collect())
    });
    workspace.check()?;
    outcomes
}
