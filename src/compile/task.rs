//! One source's compile for one target or for the host, from the cache's lookup to its final result.

use std::fs;
use std::process::Output;

use anyhow::{Context, Result, anyhow, ensure};

use super::host_only;
use super::ir::{self, Action, Findings};
use super::verify::verify;
use crate::build::Build;
use crate::diag::to_stderr;
use crate::exec::{self, Done, Task, trace};
use crate::formats::integration_header;
use crate::frontend::{Frontend, INTEGRATION_OUTPUTS, Role};
use crate::graph::{Arg, File, Job, Step};
use crate::includes::{IncludeGraph, Manifest};
use crate::job_cache::Entry;
use crate::pch::{self, Header, reach};
use crate::settings::Pch;

pub fn run(build: &Build, task: &Task, frontend: &Frontend) -> Result<Done> {
    let entry = Entry::open(build, &task.job);
    if let Some(done) =
        entry.as_ref().filter(|_| build.settings.pch != Pch::Verify).and_then(|entry| entry.restore(task))
    {
        return Ok(done);
    }

    let compile = Compile { build, task, frontend, graph: entry.as_ref().map(|_| task.scratch_file("dot")) };
    let Compiled { done, command, known, findings } = compile.run_front_end()?;
    if !done.output.status.success() {
        return Ok(done);
    }
    compile.escape_integration_header()?;

    if let Some(bitcode) = device_bitcode(frontend) {
        let findings = match findings.map_or_else(|| compile.check_ir(bitcode), |known| Ok(Ok(known)))? {
            Ok(findings) => findings,
            Err(output) => return Ok(Done { output, ..done }),
        };
        let mut steps = Vec::from_iter(
            findings.scratch_kernel_lost_argument.then(|| compile.keeping_arguments(&command)),
        );
        // The front end does not apply `-ffile-prefix-map` to the path in the device code.
        let mapped = build.mapped_path(&task.job);
        if mapped.is_some() || findings.has_locations {
            let args = [Arg::input(bitcode), Arg::output(bitcode)].into_iter().chain(mapped.map(Arg::text));
            steps.push(ir::step(build, &task.job, Action::Normalise, args)?);
        }
        for step in steps {
            let output = task.run(step)?;
            if !output.status.success() {
                return Ok(Done { output, ..done });
            }
        }
    }

    entry.inspect(|entry| entry.store(task, &done.output, compile.manifest(known)));
    Ok(done)
}

/// The job that makes a host compile's header ahead of it, if it may have one.
pub fn preparation(build: &Build, job: &Job) -> Option<Job> {
    let frontend = Frontend::of(job)
        .filter(|frontend| !frontend.is_device() && may_have_header(build, job, frontend))?;
    // It must not wait for the integration header.
    let args = frontend.keeping(|flag| flag.value.as_ref().is_none_or(|value| value.file().is_none())).args();
    Some(Job { step: Step::Precompile, args, ..job.clone() })
}

/// The host compile finds out for itself why it has no header.
pub fn prepare(build: &Build, task: &Task, frontend: &Frontend) -> Done {
    let _ = pch::prepare(build, task, frontend);
    Done {
        output: Output { status: Default::default(), stdout: Vec::new(), stderr: Vec::new() },
        how: "ahead of its compile",
    }
}

/// For a dry run, after the job itself has been shown.
pub fn show_further_steps(build: &Build, job: &Job) -> Result<()> {
    let Some(frontend) = Frontend::of(job).filter(Frontend::makes_code) else { return Ok(()) };
    let mut possible =
        Vec::from_iter(may_have_header(build, job, &frontend).then_some("precompile its headers"));
    if let Some(bitcode) = device_bitcode(&frontend) {
        let check = ir::step(build, job, Action::Check, [Arg::input(bitcode)])?;
        to_stderr(exec::show(&check, build.workspace.path(), true));
        possible.extend(["run again", "normalise its bitcode"]);
    }
    if !possible.is_empty() {
        to_stderr(format!(" # where needed, the {job} will also {}\n", possible.join(", ")));
    }
    Ok(())
}

fn may_have_header(build: &Build, job: &Job, frontend: &Frontend) -> bool {
    let is_wanted =
        build.recorder().is_some() && build.settings.pch != Pch::Off && !build.settings.uses_distcc;
    is_wanted && frontend.makes_code() && job.stdin.is_none()
}

fn device_bitcode(frontend: &Frontend) -> Option<&File> {
    frontend.file("-o").filter(|_| frontend.is_device() && frontend.has("-emit-llvm-bc"))
}

struct Compile<'a> {
    build: &'a Build<'a>,
    task: &'a Task<'a>,
    frontend: &'a Frontend,
    /// Where the front end lists the files that it includes, if its result is to be cached.
    graph: Option<File>,
}

/// The front end has run, and its result stands.
struct Compiled {
    done: Done,
    command: Frontend,
    /// The files that it read through a precompiled header.
    known: Manifest,
    /// If its IR has been checked already.
    findings: Option<Findings>,
}

impl Compile<'_> {
    /// Takes the quickest way that applies.
    fn run_front_end(&self) -> Result<Compiled> {
        let Self { build, task, frontend, .. } = *self;
        let plainly = |output, how| {
            Ok(Compiled {
                done: Done { output, how },
                command: frontend.clone(),
                known: Manifest::default(),
                findings: None,
            })
        };
        if frontend.makes_code() && task.job.stdin.is_none() {
            if frontend.is_device()
                && build.settings.skips_device_compiles
                && let Some(output) = host_only::compile(build, task, &self.watched(frontend))?
            {
                return plainly(output, "no device code");
            }
            if build.settings.uses_distcc {
                return plainly(self.compile_remotely()?, "through distcc");
            }
        }
        if self.graph.is_some() && may_have_header(build, &task.job, frontend) {
            match Header::choose(build, task, frontend).and_then(|header| self.compile_with(header)) {
                Ok(compiled) if build.settings.pch == Pch::Verify => {
                    return verify(build, task, frontend, &compiled.command, &compiled.done.output)
                        .map(|()| compiled);
                }
                Ok(compiled) => return Ok(compiled),
                Err(reason) => build.explain(&task.job, "has no precompiled header", reason),
            }
        }
        plainly(self.compile(frontend, None)?.0, "run")
    }

    /// Fails with the reason why the front end must run again plainly.
    fn compile_with(&self, header: Header) -> Result<Compiled> {
        let Self { task, frontend, .. } = *self;
        let command = header.apply(task, frontend)?;
        let (output, trace) =
            self.compile(&command, frontend.is_device().then_some(reach::TRACE_GRANULARITY))?;
        header.check(frontend, &output, &self.include_graph()?)?;
        let (mut known, mut findings) = (Manifest::default(), None);
        if output.status.success() {
            if let Some((bitcode, trace)) = device_bitcode(frontend).zip(trace) {
                findings = Some(self.look_for_lost_errors(&header, &command, bitcode, &trace)?);
            }
            known = header.finish(task, frontend)?;
        }
        Ok(Compiled { done: Done { output, how: "with a precompiled header" }, command, known, findings })
    }

    fn look_for_lost_errors(
        &self,
        header: &Header,
        command: &Frontend,
        bitcode: &File,
        trace: &File,
    ) -> Result<Findings> {
        let check = |file| self.check_ir(file)?.map_err(|_| anyhow!("its IR cannot be checked"));
        let findings = check(bitcode)?;
        findings.doubt.clone().map_or(Ok(()), |doubt| Err(anyhow!(doubt)))?;
        let trace = crate::sys::map(&self.task.path_of(trace))?;
        if let Some(function) = reach::first_doubtful(&trace, |word| header.has_library_word(word)) {
            // Optimisation may have removed a recursion or a call through a pointer.
            self.build.explain(
                &self.task.job,
                "has its unoptimised IR checked",
                format_args!("it calls '{function:.200}'"),
            );
            let raw = self.task.scratch_file("bc");
            ensure!(
                self.task.step(Step::DeviceCompile, command.unoptimised(&raw).args())?.status.success(),
                "it has no IR"
            );
            check(&raw)?.doubt_if_unoptimised.map_or(Ok(()), |doubt| Err(anyhow!(doubt)))?;
        }
        Ok(findings)
    }

    /// The inner error is the output of a check that failed.
    fn check_ir(&self, bitcode: &File) -> Result<Result<Findings, Output>> {
        let output =
            self.task.run(ir::step(self.build, &self.task.job, Action::Check, [Arg::input(bitcode)])?)?;
        Ok(if output.status.success() { Ok(serde_json::from_slice(&output.stdout)?) } else { Err(output) })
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

    fn escape_integration_header(&self) -> Result<()> {
        let Some(path) = self.frontend.file(INTEGRATION_OUTPUTS[0]).map(|file| self.task.path_of(file))
        else {
            return Ok(());
        };
        let escaped = integration_header::with_escaped_file_names(&fs::read(&path).unwrap_or_default());
        Ok(escaped.map_or(Ok(()), |text| fs::write(path, text))?)
    }

    /// The compile again, quietly and for its bitcode alone, without the removal of dead arguments.
    fn keeping_arguments(&self, command: &Frontend) -> Job {
        let mut again = command.without("-fenable-sycl-dae").keeping(|flag| flag.role != Role::Depfile);
        for flag in again.flags.iter_mut().filter(|flag| INTEGRATION_OUTPUTS.contains(&&*flag.name)) {
            flag.value = Some(Arg::output(&self.task.scratch_file("h")));
        }
        // Only the passes heed that flag, but a precompiled header records it.
        Job { args: again.with(["-w", "-fno-validate-pch"].map(Arg::text)).args(), ..self.task.job.clone() }
    }

    fn include_graph(&self) -> Result<IncludeGraph> {
        let graph = self.task.workspace.read(self.graph.as_ref().context("its includes were not listed")?);
        IncludeGraph::parse(&graph.ok().context("it stopped before it listed its includes")?, self.frontend)
    }

    /// All that the compile read, or why that does not settle its result.
    fn manifest(&self, known: Manifest) -> Result<Manifest> {
        let generated: Result<Vec<_>> =
            self.task.job.reads().map(|file| self.task.workspace.read(file)).collect();
        self.build.recorder().context("the cache is off")?.record(
            known,
            self.frontend,
            &self.include_graph()?,
            &generated?,
        )
    }
}
