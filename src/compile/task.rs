//! One source's compile for one target or for the host, from the cache's lookup to its final result.

use anyhow::Result;

use super::front_end::{Compile, Compiled, device_bitcode, may_have_header};
use super::ir::{self, Action, Changes};
use super::verify::verify;
use super::{kernel_names, share};
use crate::build::Build;
use crate::diag::to_stderr;
use crate::exec::{self, Done, Task};
use crate::frontend::{Frontend, INTEGRATION_OUTPUTS, Role};
use crate::graph::{Arg, Job, Step};
use crate::job_cache::Entry;
use crate::{pch, plan};

const REMOVES_ARGUMENTS: &str = "-fenable-sycl-dae";

pub fn run(build: &Build, task: &Task, frontend: &Frontend) -> Result<Done> {
    let (entry, verifies) = (Entry::open(build, &task.job), build.settings.verifies);
    if let Some(done) = entry.as_ref().filter(|_| !verifies).and_then(|entry| entry.restore(task)) {
        return Ok(done);
    }

    let mut compiled = match share::compile(build, task, frontend)? {
        Some(compiled) => compiled,
        None => Compile::new(build, task, frontend, entry.is_some()).run()?,
    };
    let (mut plain, mut changes, mut has_locations) = (frontend.clone(), Changes::default(), false);
    let bitcode = device_bitcode(frontend).filter(|_| compiled.done.output.status.success());
    if let Some(bitcode) = bitcode {
        let findings = match ir::findings(build, task, bitcode, None)? {
            Ok(findings) => findings,
            Err(output) => return Ok(Done { output, ..compiled.done }),
        };
        if findings.scratch_kernel_lost_argument {
            let output = task.run(keeping_arguments(task, &compiled.command))?;
            if !output.status.success() {
                return Ok(Done { output, ..compiled.done });
            }
            plain = plain.without(REMOVES_ARGUMENTS);
        }
        has_locations = findings.has_locations;
        changes = Changes {
            // The front end does not apply `-ffile-prefix-map` to the path in the device code.
            source: build.mapped_path(&task.job).map(|path| path.to_string_lossy().into_owned()),
            prefix: kernel_names::prefix(build, frontend).filter(|_| findings.has_private_kernel),
            function_objects: kernel_names::function_objects(
                build,
                task,
                frontend,
                &findings,
                compiled.findings.take(),
            )?,
        };
    }
    if verifies {
        verify(build, task, &plain, &compiled)?;
    }
    let Compiled { done, manifest, .. } = compiled;
    if !done.output.status.success() {
        return Ok(done);
    }
    kernel_names::repair_integration_header(build, task, frontend)?;
    if let Some(bitcode) = bitcode.filter(|_| has_locations || changes != Changes::default()) {
        let changes = task.write_scratch("json", serde_json::to_vec(&changes)?)?;
        let args = [Arg::input(bitcode), Arg::output(bitcode), Arg::input(&changes)];
        let output = task.run(ir::step(build, &task.job, Action::Normalise, args)?)?;
        if !output.status.success() {
            return Ok(Done { output, ..done });
        }
    }

    entry.inspect(|entry| entry.store(task, &done.output, manifest, &()));
    Ok(done)
}

/// The compile again, quietly and for its bitcode alone, without the removal of dead arguments.
fn keeping_arguments(task: &Task, command: &Frontend) -> Job {
    let mut again = command.without(REMOVES_ARGUMENTS).keeping(|flag| flag.role != Role::Depfile);
    for flag in again.flags.iter_mut().filter(|flag| INTEGRATION_OUTPUTS.contains(&&*flag.name)) {
        flag.value = Some(Arg::output(&task.scratch_file("h")));
    }
    // Only the passes heed that flag, but a precompiled header records it.
    Job { args: again.with(["-w", "-fno-validate-pch"].map(Arg::text)).args(), ..task.job.clone() }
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
    Done::quietly("ahead of its compile")
}

/// For a dry run, after the job itself has been shown.
pub fn show_further_steps(build: &Build, job: &Job) -> Result<()> {
    let Some(frontend) = Frontend::of(job).filter(Frontend::makes_code) else { return Ok(()) };
    let is_shared = plan::share::inputs(job).is_some();
    if is_shared {
        to_stderr(format!(" # where it can, the {job} will start from its vendor's front end\n"));
    }
    let mut possible = Vec::from_iter(
        (!is_shared && may_have_header(build, job, &frontend)).then_some("precompile its headers"),
    );
    if let Some(bitcode) = device_bitcode(&frontend) {
        let check = ir::step(build, job, Action::Check, [Arg::input(bitcode)])?;
        to_stderr(exec::show(&check, build.workspace.path(), true));
        possible.push("run again");
        possible.extend((job.step != Step::FrontEnd).then_some("normalise its bitcode"));
    }
    if !possible.is_empty() {
        to_stderr(format!(" # where needed, the {job} will also {}\n", possible.join(", ")));
    }
    Ok(())
}
