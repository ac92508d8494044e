//! Starts the jobs that are ready, longest chain first, while its owner waits for some of them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::process::Output;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, anyhow};

use super::permits::Permits;
use super::progress::Progress;
use super::queue::Queue;
use super::task::Event;
use super::trace::Span;
use super::transcript::{Finished, Transcript};
use super::{Done, Task, Workspace, show};
use crate::plan::graph::{File, Graph, Job, JobId};
use crate::support::diag::{Exit, Reporter, to_stderr};
use crate::support::{files, sys};

/// How often a driver with a job waiting looks for a core that has come free.
const POLL: Duration = Duration::from_millis(4);
/// How often the progress line is drawn, and a signal looked for.
const TICK: Duration = Duration::from_millis(100);
/// How long a task has to notice a signal, before we end without it.
const GRACE: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub max_jobs: Option<usize>,
    pub max_link_jobs: Option<usize>,
    pub shows_progress: bool,
    /// Show each step as it starts.
    pub verbose: bool,
    /// Show each job instead of running it.
    pub dry_run: bool,
    /// Where a crashed job's inputs are kept.
    pub crash_folder: Option<PathBuf>,
}

/// Gets a job's results, on that job's own thread.
pub type Perform<'a> = &'a (dyn Fn(&Task) -> Result<Done> + Sync);

struct Running {
    span: Span,
    holds_permit: bool,
}

pub struct Executor<'scope, 'env> {
    pub graph: Graph,
    pub spans: Vec<Span>,
    pub transcript: Transcript<'env>,
    scope: &'scope thread::Scope<'scope, 'env>,
    perform: Perform<'env>,
    workspace: &'env Workspace,
    options: Options,
    queue: Queue,
    permits: Permits,
    progress: Progress,
    events: (mpsc::Sender<Event>, mpsc::Receiver<Event>),
    running: BTreeMap<JobId, Running>,
    resuming: VecDeque<(JobId, mpsc::Sender<()>)>,
    succeeded: BTreeSet<JobId>,
    /// A task's own failure, as opposed to a tool's. No further job starts.
    fault: Option<anyhow::Error>,
    is_stopping: bool,
    signalled: Option<Instant>,
}

impl<'scope, 'env> Executor<'scope, 'env> {
    pub fn new(
        scope: &'scope thread::Scope<'scope, 'env>,
        workspace: &'env Workspace,
        reporter: &'env Reporter,
        options: Options,
        perform: Perform<'env>,
    ) -> Result<Self> {
        let events = mpsc::channel();
        let waker = events.0.clone();
        Ok(Self {
            graph: Graph::default(),
            spans: Vec::new(),
            transcript: Transcript::new(workspace, reporter, options.crash_folder.clone()),
            scope,
            perform,
            workspace,
            queue: Queue::default(),
            permits: Permits::new(sys::jobserver(), move || _ = waker.send(Event::PermitFreed))?,
            progress: Progress::new(options.shows_progress),
            options,
            events,
            running: BTreeMap::new(),
            resuming: VecDeque::new(),
            succeeded: BTreeSet::new(),
            fault: None,
            is_stopping: false,
            signalled: None,
        })
    }

    /// The job starts once its inputs are written. If one never is, it is skipped.
    pub fn add(&mut self, job: Job) -> Result<JobId> {
        let id = self.graph.add(job)?;
        if self.options.dry_run {
            to_stderr(show(&self.graph.jobs()[id], self.workspace.path(), true));
            self.succeeded.insert(id);
        }
        Ok(id)
    }

    pub fn add_all(&mut self, jobs: impl IntoIterator<Item = Job>) -> Result<()> {
        jobs.into_iter().try_for_each(|job| self.add(job).map(drop))
    }

    pub fn has_succeeded(&self, job: JobId) -> bool {
        self.succeeded.contains(&job)
    }

    /// Gives one of these jobs that has succeeded. If none can, [`Self::finish`] says why.
    pub fn wait_for_any(&mut self, jobs: impl Iterator<Item = JobId> + Clone) -> Result<JobId> {
        let found = |executor: &Self| jobs.clone().find(|job| executor.succeeded.contains(job));
        self.run_until(|executor| found(executor).is_some());
        Ok(found(self).ok_or(Exit::Status(1))?)
    }

    pub fn wait_for_file(&mut self, file: &File) -> Result<()> {
        let writer = self.graph.writer(file).with_context(|| format!("no job writes {file:?}"))?;
        self.wait_for_any([writer].into_iter()).map(drop)
    }

    /// Runs a job for what it prints, which the user then does not see.
    pub fn capture(&mut self, job: Job) -> Result<Option<Output>> {
        let id = self.add(job)?;
        self.wait_for_any([id].into_iter())?;
        Ok(self.transcript.take(id))
    }

    /// Waits for the chosen jobs and shows what they said. A failure stops only the jobs that need
    /// the failed one, so the messages do not depend on how many jobs ran at once.
    pub fn finish(&mut self, chosen: impl Fn(&Job) -> bool) -> Result<()> {
        let mut pending =
            Vec::from_iter((0..self.graph.jobs().len()).filter(|&id| chosen(&self.graph.jobs()[id])));
        self.run_until(|executor| {
            while pending.pop_if(|id| executor.succeeded.contains(id)).is_some() {}
            pending.is_empty()
        });
        self.workspace.check()?;
        let shown = self.transcript.show(&self.graph, chosen);
        match self.fault.take() {
            Some(fault) => Err(fault),
            None => shown,
        }
    }

    /// Also returns when no job is running and none can start.
    fn run_until(&mut self, mut is_done: impl FnMut(&Self) -> bool) {
        while !self.options.dry_run && !is_done(self) {
            self.queue.admit(&self.graph);
            self.heed_signal();
            let wants_permit = self.start_jobs();
            if self.running.is_empty() {
                break;
            }
            let titles = self.running.values().map(|running| running.span.title(&self.graph));
            self.progress.show(self.spans.len(), self.graph.jobs().len(), titles);
            if let Ok(event) = self.events.1.recv_timeout(if wants_permit { POLL } else { TICK }) {
                self.handle(event);
            }
        }
        self.progress.clear();
    }

    /// Gives whether a job is left waiting for a permit.
    fn start_jobs(&mut self) -> bool {
        let mut active = self.running.values().filter(|running| running.holds_permit).count();
        loop {
            let next = match self.resuming.front() {
                Some(&(id, _)) => Some(id),
                None if self.is_stopping => None,
                None => self.queue.peek(),
            };
            let Some(id) = next else {
                self.permits.keep(active);
                return false;
            };
            let link_limit = self.options.max_link_jobs.filter(|_| self.graph.jobs()[id].phase.is_link());
            let is_at_limit =
                self.options.max_jobs.into_iter().chain(link_limit).any(|limit| active >= limit);
            if is_at_limit || !self.permits.acquire(active + 1) {
                return true;
            }
            active += 1;
            match self.resuming.pop_front() {
                Some((_, resume)) => {
                    self.running_mut(id).holds_permit = true;
                    let _ = resume.send(());
                }
                None => self.start(id),
            }
        }
    }

    fn start(&mut self, id: JobId) {
        self.queue.pop();
        let lane = (0..).find(|&lane| self.running.values().all(|running| running.span.lane != lane));
        self.running
            .insert(id, Running { span: Span::starting(id, lane.unwrap_or_default()), holds_permit: true });
        let (perform, events) = (self.perform, self.events.0.clone());
        let task = Task {
            job: self.graph.jobs()[id].clone(),
            workspace: self.workspace,
            id,
            events: events.clone(),
            verbose: self.options.verbose,
            scratch_files: Default::default(),
        };
        self.scope.spawn(move || {
            let work = || {
                task.prepare()
                    .with_context(|| format!("cannot prepare the {}", task.job))
                    .and_then(|()| perform(&task))
            };
            let result = panic::catch_unwind(AssertUnwindSafe(work))
                .unwrap_or_else(|_| Err(anyhow!("the {} met a bug in sycl-offload", task.job.title())));
            let _ = events.send(Event::Finished(id, result));
        });
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::StepStarted(id, step, at) => self.running_mut(id).span.steps.push((*step, at..at)),
            Event::StepEnded(id, at) => self.running_mut(id).span.end_step(at),
            Event::Released(id, files) => self.queue.release(&self.graph, id, &files),
            Event::Paused(id) => self.running_mut(id).holds_permit = false,
            Event::Resuming(id, resume) => self.resuming.push_back((id, resume)),
            Event::Finished(id, result) => self.record(id, result),
            Event::PermitFreed => {}
        }
    }

    fn running_mut(&mut self, id: JobId) -> &mut Running {
        self.running.get_mut(&id).expect("a task's last event is its end")
    }

    fn record(&mut self, id: JobId, result: Result<Done>) {
        let Running { mut span, .. } = self.running.remove(&id).expect("it was started");
        let job = &self.graph.jobs()[id];
        if result.as_ref().is_ok_and(|done| done.output.status.success()) {
            self.succeeded.insert(id);
            self.queue.finish(id);
        } else if let Some(product) = &job.product {
            files::discard(product);
        }
        match result {
            Ok(Done { output, how }) => {
                let last_step = span.steps.last().map_or(job, |(step, _)| step).clone();
                self.transcript.add(id, Finished { output, last_step });
                (span.time.end, span.how) = (SystemTime::now(), how);
                self.spans.push(span);
            }
            Err(error) => {
                self.fault.get_or_insert(error);
                self.is_stopping = true;
            }
        }
    }

    fn heed_signal(&mut self) {
        let Err(Exit::Signal(signal)) = self.workspace.check() else { return };
        self.is_stopping = true;
        if self.signalled.get_or_insert_with(Instant::now).elapsed() > GRACE {
            let products = self.running.keys().filter_map(|&id| self.graph.jobs()[id].product.as_ref());
            products.for_each(|product| files::discard(product));
            self.workspace.abandon(signal);
        }
    }
}

/// A paused task needs an answer before its thread can end.
impl Drop for Executor<'_, '_> {
    fn drop(&mut self) {
        self.is_stopping = true;
        self.run_until(|_| false);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;
    use crate::plan::graph::{Phase, Side};

    /// Runs two independent jobs, one at a time.
    fn run(perform: impl Fn(&Task) + Sync) -> Result<()> {
        let workspace = Workspace::new_in(&std::env::temp_dir(), "true".as_ref())?;
        let (reporter, options) =
            (Reporter::new("test"), Options { max_jobs: Some(1), ..Options::default() });
        let perform = |task: &Task| {
            perform(task);
            Ok(Done { output: task.step(Phase::BackEnd, Vec::new())?, how: "run" })
        };
        thread::scope(|scope| {
            let mut executor = Executor::new(scope, &workspace, &reporter, options, &perform)?;
            executor.add_all(vec![Job::new(Side::Host, Phase::BackEnd, "true", Vec::new()); 2])?;
            executor.finish(|_| true)
        })
    }

    #[test]
    fn a_panic_in_a_task_is_an_error() {
        let error = run(|_| panic!("on purpose")).unwrap_err();
        assert_eq!(error.to_string(), "the back end (true) met a bug in sycl-offload");
    }

    #[test]
    fn a_waiting_task_lends_its_permit() {
        let both = Barrier::new(2);
        assert!(run(|task| _ = task.without_permit(|| both.wait())).is_ok());
    }
}
