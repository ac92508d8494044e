//! Builds and tests one project many times, once for each cell of targets, toolchain and flags.

pub mod axes;
mod cell;
mod jobs;
pub mod report;
pub mod sites;

use std::path::PathBuf;
use std::time::Duration;
use std::{env, thread};

use anyhow::Result;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::exec::Workspace;

pub use axes::{Axes, Cell};
pub use cell::{Outcome, Status};
pub use sites::{Site, Sites};

use cell::Bench;
use jobs::Jobs;

/// Its paths are absolute.
pub struct Project {
    /// A folder for CMake, or one source.
    pub source: PathBuf,
    pub arguments: Vec<String>,
    /// Where the cells' folders go.
    pub folder: PathBuf,
    pub ourselves: PathBuf,
    pub jobs: Option<usize>,
    /// For each test, in seconds.
    pub timeout: u32,
}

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

/// A name that shows `title`, is safe for any build tool, and differs whenever the arguments do.
fn folder_name(title: &str, identity: &[&str]) -> String {
    let words = title.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let readable: String = words.collect::<Vec<_>>().join("-").chars().take(64).collect();
    let digest = blake3::hash(format!("{title:?}{identity:?}").as_bytes());
    format!("{readable}-{}", &digest.to_hex()[..8])
}
