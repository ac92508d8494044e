//! Ways to get a job's results sooner than by running it. None of them changes the program.

mod cached;
mod directives;
mod examine;
mod lexer;
mod no_device_code;
mod precompiled;
mod prefix;
mod preprocessed;
mod reads;
mod search;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use anyhow::Result;

use crate::cache::Cache;
use crate::diag::{Reporter, to_stderr};
use crate::exec::{self, Done, Workspace};
use crate::graph::{Arg, File, Job};
use crate::plan::{self, pass};

use cached::Cached;
use reads::{Reads, Recorder};

/// Files' times come from a clock that may be this far behind ours.
const CLOCK_TICK: Duration = Duration::from_millis(10);

/// Which prefix of a source is precompiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Pch {
    Off,
    Exact,
    Eager,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub pch: Pch,
    /// The command builds a program from one source, so no other will use its headers.
    pub is_whole_program: bool,
    pub skips_device_passes: bool,
    /// This program, if passes go to other machines.
    pub remote: Option<PathBuf>,
    /// What to tell each pass, if it is to write a trace.
    pub trace_flags: Option<Vec<Arg>>,
    pub verbose: bool,
}

pub struct Shortcuts<'a> {
    options: Options,
    workspace: &'a Workspace,
    reporter: &'a Reporter,
    toolchain: &'a Path,
    cache: Option<Cache>,
    first_job: OnceLock<SystemTime>,
    scratch_files: AtomicUsize,
}

/// A pass that also lists the files that it includes.
struct Watched {
    job: Job,
    graph: File,
}

/// Whether this is what a pass calls one of the files that we give it.
fn is_generated(path: &Path) -> bool {
    plan::compile::GENERATED_NAMES
        .iter()
        .chain(&[pass::AFTER_PRECOMPILED, "<stdin>"])
        .any(|name| path == Path::new(name))
}

impl<'a> Shortcuts<'a> {
    pub fn new(
        options: Options,
        workspace: &'a Workspace,
        reporter: &'a Reporter,
        toolchain: &'a Path,
        cache: Option<Cache>,
    ) -> Self {
        let (first_job, scratch_files) = Default::default();
        Self { options, workspace, reporter, toolchain, cache, first_job, scratch_files }
    }

    /// Leaves the files that the job would, and gives what it would print.
    pub fn run(&self, job: &Job) -> Result<Done> {
        let since = *self.first_job.get_or_init(|| SystemTime::now() - CLOCK_TICK);
        let Some(cache) = self.cache.as_ref().filter(|_| cached::applies_to(job)) else {
            return self.compute(job, None).map(|(done, _)| done);
        };
        self.workspace.prepare(job)?;
        let recorder = Recorder { cache, since };
        let cached = Cached::new(job, self.workspace.path(), recorder, self.options.pch == Pch::Eager);
        match cached.as_ref().map(Cached::restore) {
            Ok(Ok(output)) => {
                if self.options.verbose {
                    self.reporter.note(&format!("the {} comes from the cache", job.title()));
                }
                return Ok(Done { output, how: "from the cache" });
            }
            Ok(Err(reason)) => self.explain(job, "missed the cache", &reason),
            Err(reason) => self.explain(job, "cannot be cached", reason),
        }
        let (done, reads) = self.compute(job, cached.is_ok().then_some(recorder))?;
        if let Ok(cached) = cached
            && done.output.status.success()
            && let Err(reason) = reads.and_then(|reads| cached.store(&done.output, reads))
        {
            self.explain(job, "cannot be cached", &reason);
        }
        Ok(done)
    }

    fn explain(&self, job: &Job, what: &str, reason: &anyhow::Error) {
        if self.cache.as_ref().is_some_and(|cache| cache.settings.explain) {
            self.reporter.note(&format!("the {} {what}: {reason}", job.title()));
        }
    }

    /// With a recorder, also gives what the job read, or why that does not settle its result.
    fn compute(&self, job: &Job, recorder: Option<Recorder>) -> Result<(Done, Result<Reads>)> {
        if !job.is_pass() {
            return Ok((Done { output: self.spawn(job)?, how: "run" }, Ok(Reads::default())));
        }
        let mut watched = self.watch(job);
        if recorder.is_none() {
            watched.job = job.clone();
        }
        let mut plain = Watched { job: watched.job.clone(), graph: watched.graph.clone() };
        if let Some(flags) = &self.options.trace_flags {
            plain.job = pass::tracing(&watched.job, flags);
        }

        let mut known = Reads::default();
        let (output, how) = if job.makes_code()
            && job.stdin.is_none()
            && self.options.skips_device_passes
            && let Some(output) = self.without_device_code(&watched)?
        {
            (output, "no device code")
        } else if let Some(ourselves) =
            self.options.remote.as_ref().filter(|_| job.makes_code() && job.stdin.is_none())
        {
            if recorder.is_some() {
                self.spawn(&pass::preprocessing(&watched.job, &self.scratch_file(job, "ii")))?;
            }
            (self.spawn(&pass::remote(job, ourselves))?, "through distcc")
        } else if let Some(recorder) = recorder.filter(|_| job.makes_code() && self.options.pch != Pch::Off)
            && let Some((output, reads)) = self
                .with_precompiled_header(&plain, recorder)
                .inspect_err(|reason| self.explain(job, "has no precompiled header", reason))
                .ok()
        {
            known = reads;
            (output, "with a precompiled header")
        } else {
            (self.spawn(&plain.job)?, "run")
        };
        let reads = match recorder {
            Some(recorder) if output.status.success() => self.reads_of(&watched, recorder, known),
            _ => Ok(known),
        };
        Ok((Done { output, how }, reads))
    }

    fn watch(&self, pass: &Job) -> Watched {
        let (mut job, graph) = (pass.clone(), self.scratch_file(pass, "dot"));
        job.args.splice(1..1, [Arg::text("-dependency-dot"), Arg::output(&graph)]);
        Watched { job, graph }
    }

    fn reads_of(&self, watched: &Watched, recorder: Recorder, known: Reads) -> Result<Reads> {
        let generated = watched.job.reads().map(|file| fs::read(self.path_of(file)));
        let generated = generated.collect::<Result<Vec<_>, _>>()?;
        recorder.record(known, &watched.job, &fs::read(self.path_of(&watched.graph))?, &generated)
    }

    fn spawn(&self, job: &Job) -> Result<Output> {
        self.workspace.check()?;
        if self.options.verbose {
            to_stderr(exec::show(job, self.workspace.path(), false));
        }
        self.workspace.spawn(job)
    }

    /// A new name in the job's own folder.
    fn scratch_file(&self, job: &Job, extension: &str) -> File {
        job.side.file(format!("scratch~{}.{extension}", self.scratch_files.fetch_add(1, Ordering::Relaxed)))
    }

    fn path_of(&self, file: &File) -> PathBuf {
        file.path_in(self.workspace.path())
    }
}
