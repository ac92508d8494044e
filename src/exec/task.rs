//! One job at work on its own thread. Each process that it starts is a step, which the executor sees.

use std::cell::Cell;
use std::ffi::OsStr;
use std::io::{self, PipeReader, Read, Seek, SeekFrom, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::sync::mpsc;
use std::time::SystemTime;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::Workspace;
use crate::plan::graph::{Arg, File, Job, JobId, Phase, Seed};
use crate::support::diag::to_stderr;
use crate::support::words;

const TUNABLES: &str = "GLIBC_TUNABLES";
/// A compile grows by 300 MB and frees next to nothing. In huge pages that takes far fewer faults.
const LARGE_HEAP: &str =
    "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864:glibc.malloc.mmap_threshold=33554432";

/// A job's results are in place, or it has failed.
pub struct Done {
    pub output: Output,
    /// How they were got, for a trace.
    pub how: &'static str,
}

impl Done {
    /// A success without a word.
    pub fn quietly(how: &'static str) -> Self {
        Self { output: Output { status: Default::default(), stdout: Vec::new(), stderr: Vec::new() }, how }
    }
}

/// What the executor hears from its tasks.
pub(super) enum Event {
    StepStarted(JobId, Box<Job>, SystemTime),
    StepEnded(JobId, SystemTime),
    Released(JobId, Vec<File>),
    Paused(JobId),
    /// The task goes on when it hears back.
    Resuming(JobId, mpsc::Sender<()>),
    Finished(JobId, Result<Done>),
    PermitFreed,
}

pub struct Task<'a> {
    pub job: Job,
    pub workspace: &'a Workspace,
    pub(super) id: JobId,
    pub(super) events: mpsc::Sender<Event>,
    pub(super) verbose: bool,
    pub(super) scratch_files: Cell<usize>,
}

impl Task<'_> {
    /// Makes the job's folders and writes its seeds.
    pub(super) fn prepare(&self) -> Result<()> {
        let job = &self.job;
        for side in job.writes().chain(job.seeded()).map(|file| &file.side).chain([&job.side]) {
            fs::create_dir_all(self.workspace.path().join(side.folder()))?;
        }
        for (file, seed) in &job.seeds {
            let path = self.path_of(file);
            let mut out = fs::File::create(&path)?;
            match seed {
                Seed::Bytes(bytes) => out.write_all(bytes),
                Seed::Slice(source, range) => {
                    let mut source = fs::File::open(source)?;
                    source.seek(SeekFrom::Start(range.start as u64))?;
                    io::copy(&mut source.take(range.len() as u64), &mut out).map(drop)
                }
            }
            .with_context(|| format!("cannot write '{}'", path.display()))?;
        }
        Ok(())
    }

    /// Runs the job's own program with other arguments.
    pub fn step(&self, phase: Phase, args: Vec<Arg>) -> Result<Output> {
        self.run(Job { phase, args, ..self.job.clone() })
    }

    /// The same, with a text on its standard input.
    pub fn step_on(&self, phase: Phase, args: Vec<Arg>, text: impl AsRef<[u8]>) -> Result<Output> {
        self.run(Job { phase, args, stdin: Some(self.write_scratch("stdin", text)?), ..self.job.clone() })
    }

    /// Runs one process, which may touch only the files of this job's side and those that the job names.
    pub fn run(&self, step: Job) -> Result<Output> {
        self.run_with(step, &[])
    }

    /// The same, with more in its environment.
    pub fn run_with(&self, step: Job, variables: &[(&str, &OsStr)]) -> Result<Output> {
        self.watch(step, |command| {
            self.workspace.run(
                &variables.iter().fold(command.clone(), |command, (name, value)| command.env(name, value)),
            )
        })
    }

    /// A step that a process which is running already does for us.
    pub fn run_elsewhere<T>(&self, step: Job, wait: impl FnOnce() -> Result<T>) -> Result<T> {
        self.watch(step, |_| Ok(wait()))?
    }

    /// Runs the job's own preprocessor until `read` has had enough of its output. Also gives its messages so far.
    pub fn preprocess_until<T>(
        &self,
        args: Vec<Arg>,
        read: impl FnOnce(&mut PipeReader) -> Result<T>,
    ) -> Result<(T, Vec<u8>)> {
        let step = Job { phase: Phase::Preprocess, args, ..self.job.clone() };
        let (result, said) = self.watch(step, |command| self.workspace.read_from(command, read))?;
        Ok((result?, said))
    }

    fn watch<T>(&self, step: Job, run: impl FnOnce(&duct::Expression) -> io::Result<T>) -> Result<T> {
        let is_ours = |file: &File| file.side == self.job.side || self.job.files().any(|own| own == file);
        ensure!(step.files().all(is_ours), "a step of the {} reaches into another side", self.job);
        self.workspace.check()?;
        let work = self.workspace.path();
        if self.verbose {
            to_stderr(show(&step, work, false));
        }
        let mut command = self.workspace.command(&step.program, step.resolve(work))?;
        command = match &step.stdin {
            Some(file) => command.stdin_path(self.path_of(file)),
            None => command.stdin_null(),
        };
        if step.in_own_folder {
            command = command.dir(work.join(step.side.folder()));
        }
        if step.phase.is_front_end() && env::var_os(TUNABLES).is_none() {
            command = command.env(TUNABLES, LARGE_HEAP);
        }
        let failure = format!("cannot run '{}' for the {step}", step.program.display());
        let _ = self.events.send(Event::StepStarted(self.id, Box::new(step), SystemTime::now()));
        let output = run(&command).context(failure);
        let _ = self.events.send(Event::StepEnded(self.id, SystemTime::now()));
        output
    }

    /// Lends this task's permit to other jobs while `wait` blocks.
    pub fn without_permit<T>(&self, wait: impl FnOnce() -> T) -> T {
        let _ = self.events.send(Event::Paused(self.id));
        let result = wait();
        let (resume, resumed) = mpsc::channel();
        let _ = self.events.send(Event::Resuming(self.id, resume));
        let _ = resumed.recv();
        result
    }

    /// Lets the jobs that need only these of the job's files start now. The files must not be written again.
    pub fn release(&self, files: Vec<File>) {
        let _ = self.events.send(Event::Released(self.id, files));
    }

    /// A new name in the job's own folder.
    pub fn scratch_file(&self, extension: &str) -> File {
        let number = self.scratch_files.replace(self.scratch_files.get() + 1);
        self.job.side.file(format!("scratch~{}~{number}.{extension}", self.id))
    }

    pub fn write_scratch(&self, extension: &str, content: impl AsRef<[u8]>) -> Result<File> {
        let file = self.scratch_file(extension);
        fs::write(self.path_of(&file), content)?;
        Ok(file)
    }

    pub fn path_of(&self, file: &File) -> PathBuf {
        self.workspace.path_of(file)
    }
}

/// The job as clang shows one: under `-###` with every word quoted, under `-v` only where needed.
pub fn show(job: &Job, work: &Path, quote_all: bool) -> Vec<u8> {
    let mut line = [b" ", &words::quote(job.program.as_os_str())[..]].concat();
    for arg in job.resolve(work) {
        let plain = !quote_all && !arg.is_empty() && !words::needs_quotes(&arg);
        line.push(b' ');
        line.extend(if plain { arg.as_bytes().to_vec() } else { words::quote(&arg) });
    }
    line.push(b'\n');
    line
}
