//! One source's compile for one target or for the host, from the cache's lookup to its final result.

use std::fs;
use std::process::Output;

use anyhow::Result;

use super::host_only;
use super::ir::Findings;
use crate::build::Build;
use crate::diag::to_stderr;
use crate::exec::{self, Done, Task, trace};
use crate::formats::integration_header;
use crate::frontend::{Frontend, INTEGRATION_OUTPUTS, Role};
use crate::graph::{Arg, File, Job, Step};
use crate::includes::Manifest;
use crate::job_cache::Entry;
use crate::pch;
use crate::settings::Pch;

pub fn run(build: &Build, task: &Task, frontend: &Frontend) -> Result<Done> {
    let entry = Entry::open(build, &task.job);
    if let Some(done) = entry.as_ref().and_then(Entry::restore) {
        return Ok(done);
    }

    let compile = Compile { build, task, frontend, graph: entry.as_ref().map(|_| task.scratch_file("dot")) };
    let (done, known) = compile.run_front_end()?;
    if !done.output.status.success() {
        return Ok(done);
    }
    compile.escape_integration_header()?;

    if let Some(bitcode) = device_bitcode(frontend) {
        let checked = task.run(ir_step(build, &task.job, Step::CheckIr, [Arg::input(bitcode)])?)?;
        if !checked.status.success() {
            return Ok(Done { output: checked, ..done });
        }
        let findings: Findings = serde_json::from_slice(&checked.stdout)?;
        let mut steps = Vec::new();
        steps.extend(findings.scratch_kernel_lost_argument.then(|| compile.keeping_arguments()));
        // The front end does not apply `-ffile-prefix-map` to the path in the device code.
        let mapped = build.mapped_path(&task.job);
        if mapped.is_some() || findings.has_locations {
            let args = [Arg::input(bitcode), Arg::output(bitcode)].into_iter().chain(mapped.map(Arg::text));
            steps.push(ir_step(build, &task.job, Step::Normalise, args)?);
        }
        for step in steps {
            let output = task.run(step)?;
            if !output.status.success() {
                return Ok(Done { output, ..done });
            }
        }
    }

    entry.inspect(|entry| entry.store(&done.output, compile.manifest(known)));
    Ok(done)
}

/// For a dry run, after the job itself has been shown.
pub fn show_further_steps(build: &Build, job: &Job) -> Result<()> {
    let Some(frontend) = Frontend::of(job).filter(Frontend::makes_code) else { return Ok(()) };
    let mut possible = Vec::new();
    if build.recorder().is_some() && build.settings.pch != Pch::Off {
        possible.push("precompile its headers");
    }
    if let Some(bitcode) = device_bitcode(&frontend) {
        let check = ir_step(build, job, Step::CheckIr, [Arg::input(bitcode)])?;
        to_stderr(exec::show(&check, build.workspace.path(), true));
        possible.extend(["run again", "normalise its bitcode"]);
    }
    if !possible.is_empty() {
        to_stderr(format!(" # where needed, the {job} will also {}\n", possible.join(", ")));
    }
    Ok(())
}

fn device_bitcode(frontend: &Frontend) -> Option<&File> {
    frontend.file("-o").filter(|_| frontend.is_device() && frontend.has("-emit-llvm-bc"))
}

/// This program, as the subcommand for one of the steps in [`super::ir`].
fn ir_step(build: &Build, job: &Job, step: Step, files: impl IntoIterator<Item = Arg>) -> Result<Job> {
    let libllvm = build.driver.toolchain.libllvm()?;
    let mut args = vec![Arg::text(if step == Step::CheckIr { "check-ir" } else { "normalise" })];
    args.extend(libllvm.assembler.iter().map(|tool| Arg::text(tool).after("--assembler=")));
    args.extend([Arg::text("--"), Arg::text(&libllvm.path), Arg::text(libllvm.major.to_string())]);
    args.extend(files);
    Ok(Job { source: job.source.clone(), ..Job::new(job.side.clone(), step, &build.driver.ourselves, args) })
}

struct Compile<'a> {
    build: &'a Build<'a>,
    task: &'a Task<'a>,
    frontend: &'a Frontend,
    /// Where the front end lists the files that it includes, if its result is to be cached.
    graph: Option<File>,
}

impl Compile<'_> {
    /// Takes the quickest way that applies. Also gives what is known of the files that it read.
    fn run_front_end(&self) -> Result<(Done, Manifest)> {
        let Self { build, task, frontend, .. } = *self;
        let done = |output, how| Ok((Done { output, how }, Manifest::default()));
        if !frontend.makes_code() || task.job.stdin.is_some() {
            return done(self.compile(frontend)?, "run");
        }
        if frontend.is_device()
            && build.settings.skips_device_compiles
            && let Some(output) = host_only::compile(build, task, &self.watched(frontend))?
        {
            return done(output, "no device code");
        }
        if build.settings.uses_distcc {
            return done(self.compile_remotely()?, "through distcc");
        }
        if let Some((recorder, graph)) = build.recorder().zip(self.graph.as_ref())
            && build.settings.pch != Pch::Off
        {
            let with_header = pch::choose(build, task, frontend, recorder).and_then(|header| {
                let output = self.compile(&header.apply(frontend)?)?;
                let known =
                    header.accept(frontend, &output, &task.workspace.read(graph).unwrap_or_default())?;
                Ok((Done { output, how: "with a precompiled header" }, known))
            });
            match with_header {
                Ok(result) => return Ok(result),
                Err(reason) => build.explain(&task.job, "has no precompiled header", reason),
            }
        }
        done(self.compile(frontend)?, "run")
    }

    fn watched(&self, frontend: &Frontend) -> Frontend {
        frontend.with(self.graph.iter().flat_map(|graph| [Arg::text("-dependency-dot"), Arg::output(graph)]))
    }

    fn compile(&self, frontend: &Frontend) -> Result<Output> {
        let tracing = self.build.settings.trace.iter().flat_map(|(_, flags)| {
            let file = Arg::output(&self.task.scratch_file(trace::EXTENSION));
            flags.iter().cloned().chain([file.after("-ftime-trace=")])
        });
        self.task.step(self.task.job.step, self.watched(frontend).with(tracing).args())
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
    fn keeping_arguments(&self) -> Job {
        let mut again = self.frontend.without("-fenable-sycl-dae").keeping(|flag| flag.role != Role::Depfile);
        for flag in again.flags.iter_mut().filter(|flag| INTEGRATION_OUTPUTS.contains(&&*flag.name)) {
            flag.value = Some(Arg::output(&self.task.scratch_file("h")));
        }
        Job { args: again.with([Arg::text("-w")]).args(), ..self.task.job.clone() }
    }

    /// All that the compile read, or why that does not settle its result.
    fn manifest(&self, known: Manifest) -> Result<Manifest> {
        let Some((recorder, graph)) = self.build.recorder().zip(self.graph.as_ref()) else {
            return Ok(known);
        };
        let workspace = self.task.workspace;
        let generated: Result<Vec<_>> = self.task.job.reads().map(|file| workspace.read(file)).collect();
        recorder.record(known, self.frontend, &workspace.read(graph)?, &generated?)
    }
}
