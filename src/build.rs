//! What the tasks of one SYCL command share.

use std::fmt::Display;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use crate::cache::Cache;
use crate::driver::Driver;
use crate::exec::Workspace;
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
