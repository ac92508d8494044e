//! What the tasks of one SYCL command share.

use std::fmt::Display;
use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

use crate::cache::Cache;
use crate::driver::Driver;
use crate::exec::{Task, Workspace};
use crate::graph::Job;
use crate::includes::Recorder;
use crate::settings::Settings;

/// Files' times come from a clock that may be this far behind ours.
const CLOCK_TICK: Duration = Duration::from_millis(10);

pub struct Build<'a> {
    pub driver: &'a Driver,
    pub workspace: &'a Workspace,
    pub settings: Settings,
    cache: Option<Cache>,
    started: SystemTime,
}

impl<'a> Build<'a> {
    /// Call it before any job reads a file.
    pub fn new(driver: &'a Driver, workspace: &'a Workspace, settings: Settings) -> Self {
        let cache = settings.cache.clone().map(Cache::new);
        Self { driver, workspace, settings, cache, started: SystemTime::now() - CLOCK_TICK }
    }

    /// `None` if the cache is off.
    pub fn recorder(&self) -> Option<Recorder<'_>> {
        Some(Recorder { cache: self.cache.as_ref()?, since: self.started })
    }

    /// Waits for any other task, of any command, that holds the cache's lock of this name.
    pub fn lock(&self, task: &Task, name: &str) -> Result<File> {
        let path = self.cache.as_ref().context("the cache is off")?.path_to_write(&format!("{name}.lock"));
        let file = File::create(path).context("the cache cannot be written")?;
        if file.try_lock().is_ok() {
            return Ok(file);
        }
        task.without_permit(|| self.workspace.wait_for(move || file.lock().map(|()| file)))
    }

    /// A note for `--offload-cache-explain`.
    pub fn explain(&self, job: &Job, what: &str, reason: impl Display) {
        if self.settings.cache.as_ref().is_some_and(|cache| cache.explain) {
            self.driver.reporter.note(&format!("the {} {what}: {reason}", job.title()));
        }
    }

    /// The path that an object's device code gives for its source, if a flag maps it.
    pub fn mapped_path(&self, job: &Job) -> Option<PathBuf> {
        let invocation = &self.driver.invocation;
        let makes_object = !invocation.links() && !invocation.has("-fsycl-device-only");
        invocation.mapped(&job.source.as_ref()?.path).filter(|_| makes_object)
    }
}
