//! The one way in which a job meets the cache.

use std::fs;
use std::process::Output;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::entry::{Entry, Stored};
use crate::compile::includes::Manifest;
use crate::context::Build;
use crate::exec::{Done, Task};
use crate::plan::graph::Job;

/// A job's files are written, or it has failed.
pub struct Outcome<T> {
    pub done: Done,
    /// What it read, or why that does not settle its result.
    pub manifest: Result<Manifest, String>,
    /// What else to keep with the files.
    pub note: T,
}

pub struct Lookup<'a, T> {
    pub job: &'a Job,
    /// A stored result fits if its note passes one of these, the earlier the better. With none, the job runs.
    pub tests: &'a [&'a dyn Fn(&T) -> bool],
    /// The jobs that have one key and this name take turns, so that the later ones find the first one's result.
    pub queue: Option<&'a str>,
}

impl<'a> Lookup<'a, ()> {
    pub fn of(job: &'a Job) -> Self {
        Self { job, tests: &[&|()| true], queue: None }
    }
}

impl<T: Serialize + DeserializeOwned> Lookup<'_, T> {
    /// `make` is told whether its result can be kept.
    pub fn or_make(
        self,
        build: &Build,
        task: &Task,
        make: impl FnOnce(bool) -> Result<Outcome<T>>,
    ) -> Result<Outcome<T>> {
        let Some(entry) = Entry::open(build, self.job) else { return make(false) };
        let _turn = self.queue.map(|name| build.lock(task, &(entry.name() + name)));
        if !self.tests.is_empty()
            && let Some(Stored { manifest, stdout, stderr, note, .. }) = entry.restore(task, self.tests)
        {
            let output = Output { status: Default::default(), stdout, stderr };
            return Ok(Outcome {
                done: Done { output, how: "from the cache" },
                manifest: Ok(manifest),
                note,
            });
        }
        let mut made = make(true)?;
        if made.done.output.status.success() {
            let manifest = made.manifest.as_mut().map_err(|reason| anyhow::Error::msg(reason.clone()));
            if let Err(reason) =
                manifest.and_then(|manifest| entry.store(task, &made.done.output, manifest, &made.note))
            {
                build.explain(self.job, "cannot be cached", reason);
            }
        }
        Ok(made)
    }
}

/// Does a job that is one process, and that reads only the files that its arguments name.
pub fn run_plain_job(build: &Build, task: &Task) -> Result<Done> {
    let job = &task.job;
    let make = |_| {
        let output = task.run(job.clone())?;
        if let Some(repair) = job.repair
            && output.status.success()
        {
            for file in job.writes() {
                if let Some(repaired) = repair.apply(&task.workspace.read(file)?) {
                    fs::write(task.path_of(file), repaired)?;
                }
            }
        }
        Ok(Outcome { done: Done { output, how: "run" }, manifest: Ok(Manifest::default()), note: () })
    };
    // Our own jobs take less time than their keys would.
    let is_ours = job.program == build.driver.ourselves;
    Ok(if is_ours { make(false)? } else { Lookup::of(job).or_make(build, task, make)? }.done)
}
