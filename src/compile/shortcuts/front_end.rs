//! Runs the front end on a source in the quickest way that gives a plain run's result.

use std::path::PathBuf;
use std::process::Output;

use anyhow::{Context, Result, bail, ensure};

use super::host_only;
use super::pch::{self, Header};
use super::snapshot::{self, Setback, Snapshot};
use crate::compile::bitcode::{self, Checked, Findings};
use crate::compile::includes::{self, Manifest, Recorder};
use crate::context::Build;
use crate::exec::{Done, Task, trace};
use crate::plan::cc1::Cc1;
use crate::plan::graph::{Arg, File, Job, Phase};
use crate::plan::shortcuts::{Shortcut, Shortcuts};

pub fn may_have_header(build: &Build, job: &Job, cc1: &Cc1) -> bool {
    build.may_take(Shortcut::PrecompiledHeader) && cc1.makes_code() && job.stdin.is_none()
}

pub fn device_bitcode(cc1: &Cc1) -> Option<&File> {
    cc1.file("-o").filter(|_| cc1.is_device() && cc1.has("-emit-llvm-bc"))
}

pub struct Compile<'a> {
    build: &'a Build<'a>,
    task: &'a Task<'a>,
    cc1: &'a Cc1,
    /// Where the front end lists the files that it includes, if we need to know them.
    graph: Option<File>,
}

/// The front end has run, and its result stands.
pub struct Compiled {
    pub done: Done,
    /// The command that wrote the code.
    pub command: Cc1,
    /// The ones that this run took.
    pub shortcuts: Shortcuts,
    /// All that it saw of the file system, or why that does not settle its result.
    pub manifest: Result<Manifest, String>,
    /// What the check of its unoptimised IR found, if there was one.
    pub findings: Option<Findings>,
}

impl<'a> Compile<'a> {
    pub fn new(build: &'a Build, task: &'a Task, cc1: &'a Cc1, lists_includes: bool) -> Self {
        Self { build, task, cc1, graph: lists_includes.then(|| task.scratch_file("dot")) }
    }

    pub fn run(&self) -> Result<Compiled> {
        let Self { build, task, cc1, .. } = *self;
        let is_from_file = cc1.makes_code() && task.job.stdin.is_none();
        let may_skip = is_from_file && cc1.is_device() && build.may_take(Shortcut::SkippedDeviceCompile);
        let source = if may_skip { host_only::preprocess(task, &self.watched(cc1)) } else { None };
        let plainly = |output, how| {
            let known = Manifest::of_preprocessed(source.as_ref().map(|source| source.digest));
            self.compiled(Done { output, how }, known, self.included_files())
        };
        if let Some(source) = &source
            && let Some((command, output)) = host_only::compile(build, task, cc1, source)?
        {
            let shortcuts = Shortcuts::from_iter([Shortcut::SkippedDeviceCompile]);
            return Ok(Compiled { command, shortcuts, ..plainly(output, "no device code") });
        }
        if is_from_file && build.settings.uses_distcc {
            return Ok(plainly(self.compile_remotely()?, "through distcc"));
        }
        if self.graph.is_none() || !may_have_header(build, &task.job, cc1) {
            return Ok(plainly(self.run_plainly()?, "run"));
        }
        let reason = match Header::choose(build, task, cc1).and_then(|header| self.compile_with(header)) {
            Ok(compiled) => return Ok(compiled),
            Err(reason) => reason,
        };
        build.explain(&task.job, "has no precompiled header", &reason);
        let (Done { output, how }, shortcuts) = self.compile_from_snapshot(cc1, "run")?;
        if output.status.success() && how != snapshot::RESUMED {
            build.cache.iter().for_each(|cache| cache.count_plain_compile(&reason.to_string()));
        }
        Ok(Compiled { shortcuts, ..plainly(output, how) })
    }

    /// Runs the command from a snapshot if it can, and otherwise from its start, which `how` describes.
    fn compile_from_snapshot(&self, command: &Cc1, how: &'static str) -> Result<(Done, Shortcuts)> {
        let (build, task, mut tried) = (self.build, self.task, None);
        if let Some(graph) = self.graph.as_ref().filter(|_| build.may_take(Shortcut::Snapshot)) {
            let done = Snapshot::for_compile(build, task, command).and_then(|snapshot| {
                let depth = snapshot.depth()?;
                tried.insert(snapshot).compile(depth, graph)
            });
            match done {
                Ok(done) => return Ok((done, Shortcuts::from_iter([Shortcut::Snapshot]))),
                Err(reason) => {
                    tried.take_if(|_| reason.is::<Setback>());
                    build.explain(&task.job, "has no snapshot", reason);
                }
            }
        }
        let output = self.compile(command)?;
        tried.iter().filter(|_| output.status.success()).for_each(Snapshot::refuse_source);
        Ok((Done { output, how }, Shortcuts::default()))
    }

    pub fn run_plainly(&self) -> Result<Output> {
        self.compile(self.cc1)
    }

    /// `known` is what other steps have recorded, such as the files of a precompiled header.
    fn compiled(&self, done: Done, known: Manifest, included: Result<Vec<PathBuf>>) -> Compiled {
        let manifest = included.and_then(|included| {
            ensure!(done.output.status.success(), "it failed");
            let inputs = self.task.job.reads().filter(|file| !self.task.job.also_reads.contains(file));
            let generated: Result<Vec<_>> = inputs.map(|file| self.task.workspace.read(file)).collect();
            Recorder::of(self.build)
                .context("the cache is off")?
                .record(known, self.cc1, &included, &generated?)
        });
        Compiled {
            done,
            command: self.cc1.clone(),
            shortcuts: Shortcuts::default(),
            manifest: manifest.map_err(|reason| reason.to_string()),
            findings: None,
        }
    }

    /// Fails with the reason why the front end must run again plainly.
    fn compile_with(&self, header: Header) -> Result<Compiled> {
        let Self { build, task, cc1, .. } = *self;
        let command = header.apply(task, cc1)?;
        let (done, resumed) = self.compile_from_snapshot(&command, "with a precompiled header")?;
        ensure!(done.output.status.success(), "with it the compile failed");
        let included = self.included_files()?;
        let checked = header.check(build, task, cc1, &done.output, &included).and_then(|()| {
            device_bitcode(cc1)
                .map(|bitcode| self.look_for_lost_errors(&header, &command, bitcode))
                .transpose()
        });
        pch::remember(build, cc1, checked.as_ref().err());
        let findings = checked?;
        let compiled = self.compiled(done, header.finish(task, cc1)?, Ok(included));
        let taken = [Shortcut::PrecompiledHeader, Shortcut::EagerHeader].into_iter();
        let shortcuts = taken.filter(|&shortcut| build.may_take(shortcut)).chain(resumed.iter()).collect();
        Ok(Compiled { command, shortcuts, findings, ..compiled })
    }

    /// Checks the unoptimised IR. If the command ran the optimiser too, getting that IR takes another run.
    fn look_for_lost_errors(&self, header: &Header, command: &Cc1, bitcode: &File) -> Result<Findings> {
        let Self { build, task, .. } = *self;
        let is_unoptimised = command.has("-disable-llvm-passes");
        let unoptimised = if is_unoptimised { bitcode.clone() } else { task.scratch_file("bc") };
        if !is_unoptimised {
            let output = task.step(Phase::DeviceCompile, command.unoptimised(&unoptimised).args())?;
            ensure!(output.status.success(), "it has no IR");
        }
        match bitcode::check(build, task, &unoptimised, Some(&header.visible))? {
            Checked::Unreadable(_) => bail!("its IR cannot be checked"),
            Checked::Read(Findings { doubt: Some(doubt), .. }) => bail!("{doubt}"),
            Checked::Read(findings) => Ok(findings),
        }
    }

    fn watched(&self, cc1: &Cc1) -> Cc1 {
        cc1.with(self.graph.iter().flat_map(|graph| [Arg::text("-dependency-dot"), Arg::output(graph)]))
    }

    fn compile(&self, cc1: &Cc1) -> Result<Output> {
        let mut command = self.watched(cc1);
        if let Some(wanted) = &self.build.settings.trace {
            let granularity = Arg::text(format!("-ftime-trace-granularity={}", wanted.granularity));
            let file = Arg::output(&self.task.scratch_file(trace::EXTENSION)).after("-ftime-trace=");
            command = command.with(wanted.flags.iter().cloned().chain([granularity, file]));
        }
        self.task.step(self.task.job.phase, command.args())
    }

    fn compile_remotely(&self) -> Result<Output> {
        let Self { build, task, cc1, .. } = *self;
        if self.graph.is_some() {
            task.step(Phase::Preprocess, self.watched(cc1).doing("-E", &task.scratch_file("ii")).args())?;
        }
        let start = [Arg::text("remote-compile"), Arg::text("--"), Arg::text(&task.job.program)];
        let args = start.into_iter().chain(cc1.args()).collect();
        task.run(Job { program: build.driver.ourselves.clone(), args, ..task.job.clone() })
    }

    fn included_files(&self) -> Result<Vec<PathBuf>> {
        let graph = self.task.workspace.read(self.graph.as_ref().context("its includes were not listed")?);
        includes::included_files(&graph.ok().context("it stopped before it listed its includes")?, self.cc1)
    }
}
