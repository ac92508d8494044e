//! What the parts of one compiler command share.

use std::env;
use std::fmt::Display;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::cache::{self, Cache, Held, Lock};
use crate::exec::{self, Task, Workspace};
use crate::plan::args::Invocation;
use crate::plan::graph::{Arg, Job};
use crate::plan::shortcuts::{Shortcut, Shortcuts};
use crate::support::diag::Reporter;
use crate::support::files::CLOCK_TICK;
use crate::toolchain::Toolchain;

/// Any compiler command, with its toolchain.
pub struct Driver {
    pub invocation: Invocation,
    pub toolchain: Toolchain,
    /// The stock driver.
    pub compiler: PathBuf,
    /// This program, for the jobs that it does itself.
    pub ourselves: PathBuf,
    pub reporter: Reporter,
}

impl Driver {
    pub fn workspace(&self) -> Result<Workspace> {
        Workspace::new_in(&env::temp_dir(), &self.ourselves)
    }
}

/// What the flags and variables say about how fast a build goes.
pub struct Settings {
    pub cache: Option<cache::Config>,
    pub executor: exec::Options,
    pub shortcuts: Shortcuts,
    /// Each compile that takes a shortcut is compared with a plain one.
    pub verifies: bool,
    pub uses_distcc: bool,
    /// Other sources of the same project are likely to follow.
    pub is_under_build_system: bool,
    pub trace: Option<Trace>,
}

pub struct Trace {
    pub path: PathBuf,
    /// In microseconds. Shorter events are left out.
    pub granularity: u64,
    /// What else to tell each compile.
    pub flags: Vec<Arg>,
}

/// One SYCL command that we carry out ourselves.
pub struct Build<'a> {
    pub driver: &'a Driver,
    pub workspace: &'a Workspace,
    pub settings: Settings,
    /// The folder of our headers, if the release takes them.
    pub corrections: Option<PathBuf>,
    pub cache: Option<Cache>,
    /// No later than the first read of any file.
    pub started: SystemTime,
}

impl<'a> Build<'a> {
    /// Call it before any job reads a file.
    pub fn new(driver: &'a Driver, workspace: &'a Workspace, settings: Settings) -> Result<Self> {
        let cache = settings.cache.clone().map(Cache::new);
        let corrections = driver.toolchain.corrections()?;
        Ok(Self { driver, workspace, settings, corrections, cache, started: SystemTime::now() - CLOCK_TICK })
    }

    pub fn may_take(&self, shortcut: Shortcut) -> bool {
        self.settings.shortcuts.has(shortcut)
    }

    /// Waits for any other task, of any command, that holds the cache's lock of this name. Gives no lock
    /// if that task has stopped, and the caller then does the same work beside it.
    pub fn lock(&self, task: &Task, name: &str) -> Result<Option<Held>> {
        let path = self.cache.as_ref().context("the cache is off")?.path_to_write(&format!("{name}.lock"));
        let lock = Lock::open(&path).context("the cache cannot be written")?;
        let mut held = lock.try_take()?;
        if held.is_none() {
            held = task.without_permit(|| self.workspace.wait_for(move || Ok(lock.wait()?)))?;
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
