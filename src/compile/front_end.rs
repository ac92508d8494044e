//! Runs the front end on a source in the quickest way that gives a plain run's result.

use std::path::PathBuf;
use std::process::Output;

use anyhow::{Context, Result, anyhow, ensure};

use super::host_only;
use super::ir::{self, Findings};
use crate::build::Build;
use crate::exec::{Done, Task, trace};
use crate::frontend::Frontend;
use crate::graph::{Arg, File, Job, Step};
use crate::includes::{IncludeGraph, Manifest, Search};
use crate::pch::{Header, reach};
use crate::settings::Pch;

pub fn may_have_header(build: &Build, job: &Job, frontend: &Frontend) -> bool {
    let is_wanted =
        build.recorder().is_some() && build.settings.pch != Pch::Off && !build.settings.uses_distcc;
    is_wanted && frontend.makes_code() && job.stdin.is_none()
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

/// What a compile's result may owe to anything but a plain run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shortcut {
    PrecompiledHeader,
    SharedFrontEnd,
}

/// The front end has run, and its result stands.
pub struct Compiled {
    pub done: Done,
    /// The command that wrote the code.
    pub command: Frontend,
    pub shortcut: Option<Shortcut>,
    /// All the files that it read, if they were listed.
    pub files: Option<Vec<PathBuf>>,
    /// All that it saw of the file system, or why that does not settle its result.
    pub manifest: Result<Manifest>,
    /// If its IR has been checked already.
    pub findings: Option<Findings>,
}

impl<'a> Compile<'a> {
    pub fn new(build: &'a Build, task: &'a Task, frontend: &'a Frontend, lists_includes: bool) -> Self {
        Self { build, task, frontend, graph: lists_includes.then(|| task.scratch_file("dot")) }
    }

    pub fn run(&self) -> Result<Compiled> {
        let Self { build, task, frontend, .. } = *self;
        let is_from_file = frontend.makes_code() && task.job.stdin.is_none();
        let may_skip = is_from_file && frontend.is_device() && build.settings.skips_device_compiles;
        let source = may_skip.then(|| host_only::preprocess(task, &self.watched(frontend))).flatten();
        let plainly = |output, how| {
            let known = Manifest::of_preprocessed(source.as_ref().map(|source| source.digest));
            Ok(self.compiled(Done { output, how }, known, self.include_graph()))
        };
        if let Some(source) = &source
            && let Some(output) = host_only::compile(build, task, frontend, source)?
        {
            return plainly(output, "no device code");
        }
        if is_from_file && build.settings.uses_distcc {
            return plainly(self.compile_remotely()?, "through distcc");
        }
        if self.graph.is_some() && may_have_header(build, &task.job, frontend) {
            match Header::choose(build, task, frontend).and_then(|header| self.compile_with(header)) {
                Ok(compiled) => return Ok(compiled),
                Err(reason) => build.explain(&task.job, "has no precompiled header", reason),
            }
        }
        plainly(self.run_plainly()?, "run")
    }

    pub fn run_plainly(&self) -> Result<Output> {
        Ok(self.compile(self.frontend, None)?.0)
    }

    /// `known` is what other steps have recorded, such as the files of a precompiled header.
    fn compiled(&self, done: Done, known: Manifest, graph: Result<IncludeGraph>) -> Compiled {
        let files = graph.as_ref().ok().map(|graph| {
            let (search, known) = (Search::of(self.frontend), known.files().map(PathBuf::from));
            search.roots().chain(graph.files.iter().cloned()).chain(known).collect()
        });
        let manifest = graph.and_then(|graph| {
            ensure!(done.output.status.success(), "it failed");
            let inputs = self.task.job.reads().filter(|file| !self.task.job.also_reads.contains(file));
            let generated: Result<Vec<_>> = inputs.map(|file| self.task.workspace.read(file)).collect();
            self.build.recorder().context("the cache is off")?.record(
                known,
                self.frontend,
                &graph,
                &generated?,
            )
        });
        Compiled { done, command: self.frontend.clone(), shortcut: None, files, manifest, findings: None }
    }

    /// Fails with the reason why the front end must run again plainly.
    fn compile_with(&self, header: Header) -> Result<Compiled> {
        let Self { task, frontend, .. } = *self;
        let command = header.apply(task, frontend)?;
        let (output, trace) =
            self.compile(&command, frontend.is_device().then_some(reach::TRACE_GRANULARITY))?;
        let graph = self.include_graph()?;
        header.check(task, frontend, &output, &graph)?;
        let code = device_bitcode(frontend).zip(trace).filter(|_| output.status.success());
        let findings = code
            .map(|(bitcode, trace)| self.look_for_lost_errors(&header, &command, bitcode, &trace))
            .transpose()?;
        let done = Done { output, how: "with a precompiled header" };
        let compiled = self.compiled(done, header.finish(task, frontend)?, Ok(graph));
        Ok(Compiled { command, shortcut: Some(Shortcut::PrecompiledHeader), findings, ..compiled })
    }

    fn look_for_lost_errors(
        &self,
        header: &Header,
        command: &Frontend,
        bitcode: &File,
        trace: &File,
    ) -> Result<Findings> {
        let Self { build, task, .. } = *self;
        let check =
            |file| ir::findings(build, task, file, None)?.map_err(|_| anyhow!("its IR cannot be checked"));
        let findings = check(bitcode)?;
        findings.doubt.clone().map_or(Ok(()), |doubt| Err(anyhow!(doubt)))?;
        let trace = crate::sys::map(&task.path_of(trace))?;
        if let Some(function) =
            reach::first_doubtful(&trace, &build.driver.toolchain.root, |word| header.has_library_word(word))
        {
            // Optimisation may have removed a recursion or a call through a pointer.
            build.explain(
                &task.job,
                "has its unoptimised IR checked",
                format_args!("it calls '{function:.200}'"),
            );
            let mut doubt = findings.doubt_if_unoptimised.clone();
            if !command.has("-disable-llvm-passes") {
                let raw = task.scratch_file("bc");
                ensure!(
                    task.step(Step::DeviceCompile, command.unoptimised(&raw).args())?.status.success(),
                    "it has no IR"
                );
                doubt = check(&raw)?.doubt_if_unoptimised;
            }
            doubt.map_or(Ok(()), |doubt| Err(anyhow!(doubt)))?;
        }
        Ok(findings)
    }

    fn watched(&self, frontend: &Frontend) -> Frontend {
        frontend.with(self.graph.iter().flat_map(|graph| [Arg::text("-dependency-dot"), Arg::output(graph)]))
    }

    /// Also gives its trace, if the user wants one or we need one of this granularity.
    fn compile(&self, frontend: &Frontend, granularity: Option<u64>) -> Result<(Output, Option<File>)> {
        let users = self.build.settings.trace.as_ref();
        let granularity = granularity.into_iter().chain(users.map(|trace| trace.granularity)).min();
        let trace = granularity.map(|_| self.task.scratch_file(trace::EXTENSION));
        let mut flags = users.map(|trace| trace.flags.clone()).unwrap_or_default();
        flags.extend(granularity.map(|least| Arg::text(format!("-ftime-trace-granularity={least}"))));
        flags.extend(trace.as_ref().map(|file| Arg::output(file).after("-ftime-trace=")));
        Ok((self.task.step(self.task.job.step, self.watched(frontend).with(flags).args())?, trace))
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

    fn include_graph(&self) -> Result<IncludeGraph> {
        let graph = self.task.workspace.read(self.graph.as_ref().context("its includes were not listed")?);
        IncludeGraph::parse(&graph.ok().context("it stopped before it listed its includes")?, self.frontend)
    }
}
