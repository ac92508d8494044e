//! The loop that starts ready jobs, longest chain first, and reports them in a fixed order.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Cursor;
use std::ops::Range;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use bstr::ByteSlice;

use super::progress::Progress;
use super::queue::Queue;
use super::slots::{Slot, Slots};
use super::{Workspace, messages, replay, spawn};
use crate::diag::{Diagnostic, Exit, Reporter, to_stderr};
use crate::graph::{File, Graph, Job, JobId, Step};
use crate::{files, sys};

/// How often a driver with a job waiting looks for a core that has come free.
const POLL: Duration = Duration::from_millis(4);
/// How often the progress line is drawn.
const TICK: Duration = Duration::from_millis(250);

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub max_jobs: Option<usize>,
    pub max_link_jobs: Option<usize>,
    pub shows_progress: bool,
    /// Show each command instead of running it.
    pub dry_run: bool,
    /// Where a crashed job's inputs are kept.
    pub crash_folder: Option<PathBuf>,
}

/// A job's results are in place.
pub struct Done {
    pub output: Output,
    /// How they were got, for a trace.
    pub how: &'static str,
}

/// Gets a job's results, on that job's own thread.
pub type Perform<'a> = &'a (dyn Fn(&Job) -> Result<Done> + Sync);

/// When a job ran.
pub struct Span {
    pub job: JobId,
    pub time: Range<SystemTime>,
    /// Jobs in one lane do not overlap.
    pub lane: usize,
    pub how: &'static str,
}

pub struct Executor<'a> {
    pub graph: Graph,
    pub spans: Vec<Span>,
    perform: Perform<'a>,
    workspace: &'a Workspace,
    reporter: &'a Reporter,
    options: Options,
    /// The jobs before this one were run by an earlier call.
    settled: JobId,
    /// The sources with a job that failed or never ran.
    unfinished: BTreeSet<usize>,
    /// Temporary paths, and what messages should call them.
    aliases: Vec<(PathBuf, String)>,
}

enum Event {
    Finished(JobId, Result<Done>),
    SlotFreed,
}

impl<'a> Executor<'a> {
    pub fn new(
        workspace: &'a Workspace,
        reporter: &'a Reporter,
        options: Options,
        perform: Perform<'a>,
    ) -> Self {
        let graph = Graph::default();
        Self {
            graph,
            spans: Vec::new(),
            perform,
            workspace,
            reporter,
            options,
            settled: 0,
            unfinished: BTreeSet::new(),
            aliases: Vec::new(),
        }
    }

    /// Has tools' messages name the user's file instead of our copy of it.
    pub fn alias(&mut self, file: &File, name: String) {
        self.aliases.push((file.path_in(self.workspace.path()), name));
    }

    /// Whether every job so far for this source has run and succeeded.
    pub fn succeeded(&self, source: usize) -> bool {
        !self.unfinished.contains(&source)
    }

    /// Runs the jobs added since the last call. After each job that succeeds, `then` may add more,
    /// and may take what the job printed.
    ///
    /// A failure stops only the jobs that need the failed one, so the messages do not depend on
    /// how many jobs ran at once.
    pub fn run(&mut self, mut then: impl FnMut(&mut Graph, JobId, &mut Output) -> Result<()>) -> Result<()> {
        let (events, inbox) = mpsc::channel();
        let waker = events.clone();
        let mut slots = Slots::new(sys::jobserver(), move || _ = waker.send(Event::SlotFreed))?;
        let mut held: Vec<Slot> = Vec::new();
        let mut queue = Queue::new(self.settled);
        let mut finished = HashMap::new();
        let mut fault = None;

        thread::scope(|scope| {
            let mut running: BTreeMap<JobId, (SystemTime, usize)> = BTreeMap::new();
            let mut progress = Progress::new(self.options.shows_progress);
            loop {
                queue.admit(&self.graph);
                let stopping = fault.is_some() || self.workspace.check().is_err();
                while let Some(id) = queue.peek().filter(|_| !stopping) {
                    let job = &self.graph.jobs()[id];
                    if running.len() >= self.limit(job) {
                        break;
                    }
                    if running.len() == held.len() {
                        let slot = if running.is_empty() { Some(slots.first()) } else { slots.another() };
                        let Some(slot) = slot else { break };
                        held.push(slot);
                    }
                    queue.pop();
                    let lane = (0..).find(|lane| running.values().all(|(_, used)| used != lane));
                    running.insert(id, (SystemTime::now(), lane.unwrap_or_default()));
                    let (job, events) = (job.clone(), events.clone());
                    let (perform, dry_run) = (self.perform, self.options.dry_run);
                    if dry_run {
                        to_stderr(spawn::show(&job, self.workspace.path(), true));
                    }
                    scope.spawn(move || {
                        let result = if dry_run { Ok(nothing()) } else { perform(&job) };
                        let _ = events.send(Event::Finished(id, result));
                    });
                }
                held.truncate(running.len());
                if running.is_empty() {
                    break;
                }
                let jobs = self.graph.jobs();
                progress.show(
                    finished.len(),
                    jobs.len() - self.settled,
                    running.keys().map(|&id| jobs[id].title()),
                );
                let event = if queue.peek().is_some() && !stopping {
                    inbox.recv_timeout(POLL).ok()
                } else {
                    slots.release_spare();
                    inbox.recv_timeout(TICK).ok()
                };
                let Some(Event::Finished(id, result)) = event else { continue };
                let (start, lane) = running.remove(&id).expect("it was started");
                let result = result.map(|Done { output, how }| {
                    self.spans.push(Span { job: id, time: start..SystemTime::now(), lane, how });
                    output
                });
                let succeeded = result.as_ref().is_ok_and(|output| output.status.success());
                if let Some(product) = self.graph.jobs()[id].product.as_ref().filter(|_| !succeeded) {
                    files::discard(product);
                }
                let followed = result.and_then(|mut output| {
                    let followed = if succeeded {
                        progress.suspend(|| then(&mut self.graph, id, &mut output))
                    } else {
                        Ok(())
                    };
                    finished.insert(id, output);
                    followed
                });
                if succeeded {
                    queue.finish(id);
                }
                fault = fault.take().or(followed.err());
            }
        });

        for (id, job) in self.graph.jobs().iter().enumerate().skip(self.settled) {
            if !finished.get(&id).is_some_and(|output| output.status.success()) {
                self.unfinished.extend(job.source.as_ref().map(|source| source.position));
            }
        }
        self.settled = self.graph.jobs().len();
        self.workspace.check()?;
        let reported = self.report(&finished);
        fault.map_or(reported, Err)
    }

    fn limit(&self, job: &Job) -> usize {
        let link_limit = self.options.max_link_jobs.filter(|_| job.step.is_link());
        let dry_limit = self.options.dry_run.then_some(1);
        [self.options.max_jobs, link_limit, dry_limit].into_iter().flatten().min().unwrap_or(usize::MAX)
    }

    fn report(&self, finished: &HashMap<JobId, Output>) -> Result<()> {
        let mut jobs: Vec<(JobId, &Job, &Output)> =
            finished.iter().map(|(&id, output)| (id, &self.graph.jobs()[id], output)).collect();
        jobs.sort_by_key(|&(id, job, _)| (&job.source, job.step, &job.side, id));

        let mut failed = false;
        for group in jobs.chunk_by(|a, b| a.1.source == b.1.source) {
            let mut said = messages::merge(group.iter().map(|(.., output)| &output.stderr[..]));
            for (path, name) in &self.aliases {
                said = said.replace(path.as_os_str().as_encoded_bytes(), name);
            }
            to_stderr(said);
            for (.., output) in group {
                if !output.stdout.is_empty() {
                    self.workspace.publish(Cursor::new(output.stdout.clone()), Path::new("-"))?;
                }
                failed |= !output.status.success();
            }
            // Many images fail for one cause, so a step is explained once for each target.
            let mut explained = BTreeSet::new();
            for (_, job, output) in group.iter().filter(|(.., output)| !output.status.success()) {
                if explained.insert((job.step, &job.side)) {
                    let _ = self.reporter.report(self.explain(job, output).as_slice());
                }
            }
        }
        if failed { Err(Exit::Status(1).into()) } else { Ok(()) }
    }

    /// What to add to a failed job's own messages.
    fn explain(&self, job: &Job, output: &Output) -> Option<Diagnostic> {
        let tool = job.program.file_name().unwrap_or_default().display();
        let ending = match output.status.signal() {
            Some(signal) => signal_hook::low_level::signal_name(signal).unwrap_or("signal").into(),
            None => format!("exit code {}", output.status.code().unwrap_or(1)),
        };
        let step = if job.source.is_some() { job.title() } else { job.to_string() };
        if replay::crashed(output) {
            let crash = Diagnostic::error(format!("the {step} crashed: '{tool}' ended with {ending}"));
            let Some(parent) = &self.options.crash_folder else { return Some(crash) };
            return Some(crash.note(match replay::save(job, self.workspace.path(), parent) {
                Ok(script) => format!("to replay the crash, run '{}'", script.display()),
                Err(error) => format!("cannot keep its inputs in '{}': {error}", parent.display()),
            }));
        }
        let speaks_for_itself = matches!(job.step, Step::DevicePass | Step::HostPass)
            && output.status.code() == Some(1)
            && !output.stderr.is_empty();
        (!speaks_for_itself).then(|| {
            Diagnostic::error(format!("the {step} failed: '{tool}' ended with {ending}"))
                .note("use -v to see the command")
        })
    }
}

/// The output of a job that was only shown.
fn nothing() -> Done {
    Done {
        output: Output { status: Default::default(), stdout: Vec::new(), stderr: Vec::new() },
        how: "shown",
    }
}
