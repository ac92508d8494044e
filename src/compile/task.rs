//! One source's compile for one target or for the host, from the cache's lookup to its final result.

use std::process::Output;

use anyhow::Result;

use super::bitcode::{self, Action, Changes, Checked};
use super::job_cache::{self, Lookup, Outcome};
use super::kernel_names;
use super::shortcuts::front_end::{Compile, Compiled, device_bitcode, may_have_header};
use super::shortcuts::verify::verify;
use super::shortcuts::{pch, share};
use crate::context::Build;
use crate::exec::{self, Done, Task};
use crate::plan::cc1::{Cc1, INTEGRATION_OUTPUTS, Role};
use crate::plan::graph::{Arg, Job, Phase};
use crate::plan::jobs;
use crate::support::diag::to_stderr;

const REMOVES_ARGUMENTS: &str = "-fenable-sycl-dae";

/// Does any job of a build.
pub fn perform(build: &Build, task: &Task) -> Result<Done> {
    let Some(cc1) = Cc1::of(&task.job) else { return job_cache::run_plain_job(build, task) };
    match task.job.phase {
        Phase::Precompile => {
            // The host compile finds out for itself why it has no header.
            let _ = pch::prepare(build, task, &cc1);
            Ok(Done::quietly("ahead of its compile"))
        }
        Phase::SharedFrontEnd => share::run_for_vendor(build, task, &cc1),
        _ => {
            let mut lookup = Lookup::of(&task.job);
            if build.settings.verifies {
                lookup.tests = &[];
            }
            Ok(lookup.or_make(build, task, |is_kept| compile(build, task, &cc1, is_kept))?.done)
        }
    }
}

fn compile(build: &Build, task: &Task, cc1: &Cc1, is_kept: bool) -> Result<Outcome<()>> {
    let mut rest = None;
    let shared = share::compile(build, task, cc1, &mut || {
        // `verify` compares the integration header as the front end wrote it.
        if !build.settings.verifies {
            rest = Some(release_integration_header(build, task, cc1)?);
        }
        Ok(())
    })?;
    let cc1 = rest.as_ref().unwrap_or(cc1);
    let mut compiled = match shared {
        Some(compiled) => compiled,
        None => Compile::new(build, task, cc1, is_kept).run()?,
    };
    if let Some(failure) = finish(build, task, cc1, &mut compiled)? {
        compiled.done.output = failure;
    }
    Ok(Outcome { done: compiled.done, manifest: compiled.manifest, note: () })
}

/// Lets the host compile run beside the optimiser. Gives the command for the rest of the task.
fn release_integration_header(build: &Build, task: &Task, cc1: &Cc1) -> Result<Cc1> {
    kernel_names::repair_integration_header(build, task, cc1)?;
    task.release(INTEGRATION_OUTPUTS.iter().filter_map(|flag| cc1.file(flag)).cloned().collect());
    Ok(sparing_integration_header(task, cc1))
}

fn sparing_integration_header(task: &Task, cc1: &Cc1) -> Cc1 {
    let mut spared = cc1.clone();
    for flag in spared.flags.iter_mut().filter(|flag| INTEGRATION_OUTPUTS.contains(&&*flag.name)) {
        flag.value = Some(Arg::output(&task.scratch_file("h")));
    }
    spared
}

/// Checks and corrects what the front end wrote. Gives the output of a step that fails.
fn finish(build: &Build, task: &Task, cc1: &Cc1, compiled: &mut Compiled) -> Result<Option<Output>> {
    let has_succeeded = compiled.done.output.status.success();
    let (mut plain, mut normalising) = (cc1.clone(), None);
    if has_succeeded && let Some(code) = device_bitcode(cc1) {
        let findings = match bitcode::check(build, task, code, None)? {
            Checked::Read(findings) => findings,
            Checked::Unreadable(output) => return Ok(Some(output)),
        };
        if findings.scratch_kernel_lost_argument {
            let output = task.run(keeping_arguments(task, &compiled.command))?;
            if !output.status.success() {
                return Ok(Some(output));
            }
            plain = plain.without(&[REMOVES_ARGUMENTS]);
        }
        let changes = Changes {
            // The front end does not apply `-ffile-prefix-map` to the path in the device code.
            source: build.mapped_path(&task.job).map(|path| path.to_string_lossy().into_owned()),
            prefix: if findings.has_private_kernel { kernel_names::prefix(build, cc1) } else { None },
            function_objects: kernel_names::function_objects(
                build,
                task,
                cc1,
                &findings,
                compiled.findings.take(),
            )?,
        };
        if findings.has_locations || changes != Changes::default() {
            let changes = task.write_scratch("json", serde_json::to_vec(&changes)?)?;
            let args = [Arg::input(code), Arg::output(code), Arg::input(&changes)];
            normalising = Some(bitcode::step(build, &task.job, Action::Normalise, args)?);
        }
    }
    if build.settings.verifies {
        verify(build, task, &plain, compiled)?;
    }
    if has_succeeded {
        kernel_names::repair_integration_header(build, task, cc1)?;
    }
    let Some(step) = normalising else { return Ok(None) };
    Ok(Some(task.run(step)?).filter(|output| !output.status.success()))
}

/// The compile again, quietly and for its bitcode alone, without the removal of dead arguments.
fn keeping_arguments(task: &Task, command: &Cc1) -> Job {
    let again = sparing_integration_header(task, command)
        .without(&[REMOVES_ARGUMENTS])
        .keeping(|flag| flag.role != Role::Depfile);
    // A precompiled header records that flag and would be refused, although only the passes heed it.
    Job { args: again.with(["-w", "-fno-validate-pch"].map(Arg::text)).args(), ..task.job.clone() }
}

/// The job that makes a host compile's header ahead of it, if it may have one.
pub fn preparation(build: &Build, job: &Job) -> Option<Job> {
    let cc1 = Cc1::of(job).filter(|cc1| !cc1.is_device() && may_have_header(build, job, cc1))?;
    // It must not wait for the integration header.
    let args = cc1.keeping(|flag| flag.value.as_ref().is_none_or(|value| value.file().is_none())).args();
    Some(Job { phase: Phase::Precompile, args, ..job.clone() })
}

/// For a dry run, after the job itself has been shown.
pub fn show_further_steps(build: &Build, job: &Job) -> Result<()> {
    let Some(cc1) = Cc1::of(job).filter(Cc1::makes_code) else { return Ok(()) };
    let is_shared = jobs::share::inputs(job).is_some();
    if is_shared {
        to_stderr(format!(" # where it can, the {job} will start from its vendor's front end\n"));
    }
    let mut possible =
        Vec::from_iter((!is_shared && may_have_header(build, job, &cc1)).then_some("precompile its headers"));
    if let Some(code) = device_bitcode(&cc1) {
        let check = bitcode::step(build, job, Action::Check, [Arg::input(code)])?;
        to_stderr(exec::show(&check, build.workspace.path(), true));
        possible.push("run again");
        if job.phase != Phase::SharedFrontEnd {
            possible.push("normalise its bitcode");
        }
    }
    if !possible.is_empty() {
        to_stderr(format!(" # where needed, the {job} will also {}\n", possible.join(", ")));
    }
    Ok(())
}
