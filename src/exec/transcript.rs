//! Shows what finished jobs said, in an order that does not depend on when they ran.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Cursor;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Output;

use anyhow::Result;
use bstr::ByteSlice;

use super::{Workspace, messages, replay};
use crate::plan::graph::{File, Graph, Job, JobId, Phase};
use crate::support::diag::{Diagnostic, Exit, Reporter, to_stderr};

pub(super) struct Finished {
    pub output: Output,
    /// The step to blame for a failure.
    pub last_step: Job,
}

pub struct Transcript<'a> {
    workspace: &'a Workspace,
    reporter: &'a Reporter,
    crash_folder: Option<PathBuf>,
    /// Temporary paths, and what messages should call them.
    aliases: Vec<(PathBuf, String)>,
    unshown: BTreeMap<JobId, Finished>,
    /// What the failed jobs that were shown had said.
    pub failures: Vec<u8>,
}

impl<'a> Transcript<'a> {
    pub(super) fn new(
        workspace: &'a Workspace,
        reporter: &'a Reporter,
        crash_folder: Option<PathBuf>,
    ) -> Self {
        Self {
            workspace,
            reporter,
            crash_folder,
            aliases: Vec::new(),
            unshown: BTreeMap::new(),
            failures: Vec::new(),
        }
    }

    /// Has tools' messages name the user's file instead of our copy of it.
    pub fn alias(&mut self, file: &File, name: String) {
        self.aliases.push((self.workspace.path_of(file), name));
    }

    pub(super) fn add(&mut self, job: JobId, finished: Finished) {
        self.unshown.insert(job, finished);
    }

    pub(super) fn take(&mut self, job: JobId) -> Option<Output> {
        self.unshown.remove(&job).map(|finished| finished.output)
    }

    /// Fails if one of the chosen jobs did.
    pub(super) fn show(&mut self, graph: &Graph, chosen: impl Fn(&Job) -> bool) -> Result<()> {
        let mut jobs: Vec<(JobId, Finished)>;
        let others: Vec<_>;
        (jobs, others) =
            std::mem::take(&mut self.unshown).into_iter().partition(|(id, _)| chosen(&graph.jobs()[*id]));
        self.unshown.extend(others);
        let job = |(id, _): &(JobId, Finished)| &graph.jobs()[*id];
        jobs.sort_by_key(|entry| (&job(entry).source, job(entry).phase, &job(entry).side));

        let mut failed = false;
        for group in jobs.chunk_by(|a, b| job(a).source == job(b).source) {
            let mut said = messages::merge(group.iter().map(|(_, finished)| &finished.output.stderr[..]));
            for (path, name) in &self.aliases {
                said = said.replace(path.as_os_str().as_encoded_bytes(), name);
            }
            to_stderr(said);
            // Many images fail for one cause, so a step is explained once for each target.
            let mut explained = BTreeSet::new();
            for (_, Finished { output, last_step }) in group {
                // A trial link prints the files that it takes.
                if !output.stdout.is_empty() && last_step.phase != Phase::TrialLink {
                    self.workspace.publish(Cursor::new(output.stdout.clone()), Path::new("-"))?;
                }
                failed |= !output.status.success();
                if !output.status.success() && explained.insert((last_step.phase, &last_step.side)) {
                    self.failures.extend(&output.stderr);
                    let _ = self.reporter.report(self.explain(last_step, output).as_slice());
                }
            }
        }
        if failed { Err(Exit::Status(1).into()) } else { Ok(()) }
    }

    /// What to add to a failed job's own messages.
    fn explain(&self, job: &Job, output: &Output) -> Option<Diagnostic> {
        let tool = job.tool();
        let ending = match output.status.signal() {
            Some(signal) => signal_hook::low_level::signal_name(signal).unwrap_or("signal").into(),
            None => format!("exit code {}", output.status.code().unwrap_or(1)),
        };
        let step = if job.source.is_some() { job.title() } else { job.to_string() };
        if replay::crashed(output) {
            let crash = Diagnostic::error(format!("the {step} crashed: '{tool}' ended with {ending}"));
            let Some(parent) = &self.crash_folder else { return Some(crash) };
            return Some(crash.note(match replay::save(job, self.workspace.path(), parent) {
                Ok(script) => format!("to replay the crash, run '{}'", script.display()),
                Err(error) => format!("cannot keep its inputs in '{}': {error}", parent.display()),
            }));
        }
        let is_front_end = job.phase.is_compile() || job.phase == Phase::Preprocess;
        let speaks_for_itself = is_front_end && output.status.code() == Some(1) && !output.stderr.is_empty();
        (!speaks_for_itself).then(|| {
            Diagnostic::error(format!("the {step} failed: '{tool}' ended with {ending}"))
                .note("use -v to see the command")
        })
    }
}
