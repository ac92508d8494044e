//! Runs the front end on a source in the quickest way that gives a plain run's result.

use std::path::PathBuf;
use std::process::Output;

use anyhow::{Context, Result, bail, ensure};

use super::host_only;
use super::ir::{self, Findings};
use crate::build::Build;
use crate::exec::{Done, Task, trace};
use crate::frontend::Frontend;
use crate::graph::{Arg, File, Job, Step};
use crate::includes::{self, Manifest};
use crate::pch::Header;
use crate::shortcuts::{Shortcut, Shortcuts};

pub fn may_have_header(build: &Build, job: &Job, frontend: &Frontend) -> bool {
    build.may_take(Shortcut::PrecompiledHeader) && frontend.makes_code() && job.stdin.is_none()
}

pub fn device_bitcode(frontend: &Frontend) -> Option<&File> {
    frontend.file("-o").filter(|_| frontend.is_device() && frontend.has("-emit-llvm-bc"))
}

pub struct Compile<'a> {
    build: &'a Build<'a>,
    task: &'a Task<'a>,
    frontend: &'a Frontend,
    /// Where the front end lists the files that it includes, if we need to know them.
    graph: Option<File>,
}

/// The front end has run, and its result stands.
pub struct Compiled {
    pub done: Done,
    /// The command that wrote the code.
    pub command: Frontend,
    /// Those that it took.
    pub shortcuts: Shortcuts,
    /// All that it saw of the file system, or why that does not settle its result.
    pub manifest: Result<Manifest>,
    /// Those about its unoptimised IR, if that has been checked.
    pub findings: Option<Findings>,
}

impl<'a> Compile<'a> {
    pub fn new(build: &'a Build, task: &'a Task, frontend: &'a Frontend, lists_includes: bool) -> Self {
        Self { build, task, frontend, graph: lists_includes.then(|| task.scratch_file("dot")) }
    }

    pub fn run(&self) -> Result<Compiled> {
        let Self { build, task, frontend, .. } = *self;
        let is_from_file = frontend.makes_code() && task.job.stdin.is_none();
        let may_skip = is_from_file && frontend.is_device() && build.may_take(Shortcut::SkippedDeviceCompile);
        let source = may_skip.then(|| host_only::preprocess(task, &self.watched(frontend))).flatten();
        let plainly = |output, how| {
            let known = Manifest::of_preprocessed(source.as_ref().map(|source| source.digest));
            self.compiled(Done { output, how }, known, self.included_files())
        };
        if let Some(source) = &source
            && let Some((command, output)) = host_only::compile(build, task, frontend, source)?
        {
            let shortcuts = Shortcuts::from_iter([Shortcut::SkippedDeviceCompile]);
            return Ok(Compiled { command, shortcuts, ..plainly(output, "no device code") });
        }
        if is_from_file && build.settings.uses_distcc {
            return Ok(plainly(self.compile_remotely()?, "through distcc"));
        }
        if self.graph.is_some() && may_have_header(build, &task.job, frontend) {
            match Header::choose(build, task, frontend).and_then(|header| self.compile_with(header)) {
                Ok(compiled) => return Ok(compiled),
                Err(reason) => build.explain(&task.job, "has no precompiled header", reason),
            }
        }
        Ok(plainly(self.run_plainly()?, "run"))
    }

    pub fn run_plainly(&self) -> Result<Output> {
        self.compile(self.frontend)
    }

    /// `known` is what other steps have recorded, such as the files of a precompiled header.
    fn compiled(&self, done: Done, known: Manifest, included: Result<Vec<PathBuf>>) -> Compiled {
        let manifest = included.and_then(|included| {
            ensure!(done.output.status.success(), "it failed");
            let inputs = self.task.job.reads().filter(|file| !self.task.job.also_reads.contains(file));
            let generated: Result<Vec<_>> = inputs.map(|file| self.task.workspace.read(file)).collect();
            self.build.recorder().context("the cache is off")?.record(
                known,
                self.frontend,
                &included,
                &generated?,
            )
        });
        Compiled {
            done,
            command: self.frontend.clone(),
            shortcuts: Shortcuts::default(),
            manifest,
            findings: None,
        }
    }

    /// Fails with the reason why the front end must run again plainly.
    fn compile_with(&self, header: Header) -> Result<Compiled> {
        let Self { build, task, frontend, .. } = *self;
        let command = header.apply(task, frontend)?;
        let output = self.compile(&command)?;
        ensure!(output.status.success(), "with it the compile failed");
        let included = self.included_files()?;
        header.check(build, task, frontend, &output, &included)?;
        let findings = match device_bitcode(frontend) {
            Some(bitcode) => Some(self.look_for_lost_errors(&header, &command, bitcode)?),
            None => None,
        };
        let done = Done { output, how: "with a precompiled header" };
        let compiled = self.compiled(done, header.finish(task, frontend)?, Ok(included));
        let taken = [Shortcut::PrecompiledHeader, Shortcut::EagerHeader].into_iter();
        let shortcuts = taken.filter(|&shortcut| build.may_take(shortcut)).collect();
        Ok(Compiled { command, shortcuts, findings, ..compiled })
    }

    /// Checks the unoptimised IR. Only a flag that keeps the optimiser in the front end's process makes this
    /// run the front end again.
    fn look_for_lost_errors(&self, header: &Header, command: &Frontend, bitcode: &File) -> Result<Findings> {
        let Self { build, task, .. } = *self;
        let is_unoptimised = command.has("-disable-llvm-passes");
        let unoptimised = if is_unoptimised { bitcode.clone() } else { task.scratch_file("bc") };
        if !is_unoptimised {
            let output = task.step(Step::DeviceCompile, command.unoptimised(&unoptimised).args())?;
            ensure!(output.status.success(), "it has no IR");
        }
        match ir::findings(build, task, &unoptimised, Some(&header.visible))? {
            Err(_) => bail!("its IR cannot be checked"),
            Ok(Findings { doubt: Some(doubt), .. }) => bail!("{doubt}"),
            Ok(findings) => Ok(findings),
        }
    }

    fn watched(&self, frontend: &Frontend) -> Frontend {
        frontend.with(self.graph.iter().flat_map(|graph| [Arg::text("-dependency-dot"), Arg::output(graph)]))
    }

    fn compile(&self, frontend: &Frontend) -> Result<Output> {
        let mut command = self.watched(frontend);
        if let Some(wanted) = &self.build.settings.trace {
            let granularity = Arg::text(format!("-ftime-trace-granularity={}", wanted.granularity));
            let file = Arg::output(&self.task.scratch_file(trace::EXTENSION)).after("-ftime-trace=");
            command = command.with(wanted.flags.iter().cloned().chain([granularity, file]));
        }
        self.task.step(self.task.job.step, command.args())
    }

    fn compile_remotely(&self) -> Result<Output> {
        let Self { build, task, frontend, .. } = *self;
        if self.graph.is_some() {
            task.step(Step::Preprocess, self.watched(frontend).doing("-E", &task.scratch_file("ii")).args())?;
        }
        let start = [Arg::text("remote-compile"), Arg::text("--"), Arg::text(&task.job.program)];
        let args = start.into_iter().chain(frontend.args()).collect();
        task.run(Job { program: build.driver.ourselves.clone(), args, ..task.job.clone() })
    }

    fn included_files(&self) -> Result<Vec<PathBuf>> {
        let graph = self.task.workspace.read(self.graph.as_ref().context("its includes were not listed")?);
        includes::included_files(
            &graph.ok().context("it stopped before it listed its includes")?,
            self.frontend,
        )
    }
}
