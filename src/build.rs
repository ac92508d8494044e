//! What the tasks of one SYCL command share.

use std::fmt::Display;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::cache::{Cache, Held, Lock};
use crate::driver::Driver;
use crate::exec::{Task, Workspace};
use crate::files::CLOCK_TICK;
use crate::frontend::Frontend;
use crate::graph::Job;
use crate::includes::{ClosedSet, Recorder, Search};
use crate::settings::Settings;
use crate::shortcuts::Shortcut;

pub struct Build<'a> {
    pub driver: &'a Driver,
    pub workspace: &'a Workspace,
    pub settings: Settings,
    /// The folder of our headers, if the release takes them.
    pub corrections: Option<PathBuf>,
    cache: Option<Cache>,
    started: SystemTime,
}

impl<'a> Build<'a> {
    /// Call it before any job reads a file.
    pub fn new(driver: &'a Driver, workspace: &'a Workspace, settings: Settings) -> Result<Self> {
        let cache = settings.cache.clone().map(Cache::new);
        let corrections = driver.toolchain.corrections()?;
        Ok(Self { driver, workspace, settings, corrections, cache, started: SystemTime::now() - CLOCK_TICK })
    }

    /// `None` if the cache is off.
    pub fn recorder(&self) -> Option<Recorder<'_>> {
        Some(Recorder { cache: self.cache.as_ref()?, since: self.started })
    }

    pub fn may_take(&self, shortcut: Shortcut) -> bool {
        self.settings.shortcuts.has(shortcut)
    }

    pub fn closed_set(&self, frontend: &Frontend) -> ClosedSet {
        let toolchain = &self.driver.toolchain;
        ClosedSet::new(&toolchain.root, &toolchain.home.libraries(), &Search::of(frontend))
    }

    /// Waits for any other task, of any command, that holds the cache's lock of this name. Gives no lock
    /// if that task has stopped, and the caller then does the same work beside it.
    pub fn lock(&self, task: &Task, name: &str) -> Result<Option<Held>> {
        let path = self.cache.as_ref().context("the cache is off")?.path_to_write(&format!("{name}.lock"));
        let lock = Lock::open(&path).context("the cache cannot be written")?;
        let mut held = lock.try_take()?;
        if held.is_none() {
            held = task.without_permit(|| self.workspace.wait_for(move || lock.wait()))?;
        }
        if held.is_none() {
            self.explain(&task.job, "waits no longer", "the build that makes what it needs has stopped");
        }
        Ok(held)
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
