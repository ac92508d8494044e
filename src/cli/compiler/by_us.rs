//! Carries out a SYCL command with our own jobs.

use std::path::Path;
use std::time::SystemTime;
use std::{fs, thread};

use anyhow::Result;
use bstr::ByteSlice;

use super::job_list::{self, JobList};
use super::settings;
use crate::compile::{self, Compilation, user_pch};
use crate::context::{Build, Driver};
use crate::exec::{Executor, Task, trace};
use crate::plan::graph::{Graph, Phase};
use crate::plan::vendor::Vendor;
use crate::support::diag::HandOver;

pub fn run(driver: &Driver) -> Result<()> {
    let invocation = &driver.invocation;
    if let Some(flag) = invocation.stock_only_flag() {
        return Err(HandOver(format!("'{flag}'")).into());
    }
    let (started, settings) = (SystemTime::now(), settings::read(invocation, &driver.toolchain)?);
    let workspace = driver.workspace()?;
    let JobList { question, mut commands, said, link } = job_list::ask(driver, &workspace)?;
    let user_headers = user_pch::rewrite(&mut commands);
    for command in &commands {
        command.source_kind()?;
    }
    // Nothing has been read from standard input or written so far. From here on the command is ours.
    job_list::relay(driver, &said);

    let build = Build::new(driver, &workspace, settings)?;
    let perform = |task: &Task| compile::task::perform(&build, task);
    thread::scope(|scope| {
        let options = build.settings.executor.clone();
        let executor = &mut Executor::new(scope, &workspace, &driver.reporter, options, &perform)?;
        let mut compilation =
            Compilation::start(&build, executor, commands, question.stand_in(), user_headers)?;
        let linked = match link {
            Some(link) => link.run(&build, executor, &mut compilation),
            None => Ok(()),
        };
        // If the link stopped for a failed job, this is where that job's messages are shown.
        let outcome =
            compilation.finish(&build, executor).and_then(|()| executor.finish(|_| true)).and(linked);
        workspace.check()?;
        advise(driver, &executor.transcript.failures);
        if let Some(wanted) = &build.settings.trace
            && outcome.is_ok()
            && !invocation.is_dry_run()
        {
            let whole = (driver.reporter.program, started);
            trace::write(
                &executor.graph, &executor.spans, whole, wanted.granularity, &workspace, &wanted.path,
            )?;
        }
        // They are wanted most when the command has failed.
        let kept = keep_temporaries(&build, &executor.graph);
        outcome.and(kept)
    })
}

/// Adds the cure to what failed jobs have said, where we know one.
fn advise(driver: &Driver, failures: &[u8]) {
    for (words, advice) in Vendor::ALL.iter().flat_map(|vendor| vendor.traits().advice) {
        if failures.contains_str(words) {
            driver.reporter.note(advice);
        }
    }
    if let Some(advice) = driver.toolchain.home.advice_on_libraries(&driver.invocation, failures) {
        driver.reporter.note(&advice);
    }
}

/// Under `-save-temps`, copies out the files of every job that ran, as `<source>-<side>.*` or `<output>-<side>-*`.
fn keep_temporaries(build: &Build, graph: &Graph) -> Result<()> {
    let Some(folder) = build.driver.invocation.temps_folder() else { return Ok(()) };
    let output = build.driver.invocation.output().and_then(Path::file_name).unwrap_or("a".as_ref()).display();
    for job in graph.jobs().iter().filter(|job| job.phase != Phase::SharedFrontEnd) {
        for file in job.writes().chain(job.seeded()) {
            let side = file.side.folder();
            let name = match file.name.split_once('.').unwrap_or_default() {
                _ if job.phase.is_link() => {
                    format!("{output}-{side}-{}", file.name.replace("~.", ".").replace('~', "-"))
                }
                // The command's own result.
                (_, "out") => continue,
                (source, kind) => format!("{source}-{side}.{kind}"),
            };
            if let Ok(content) = fs::File::open(build.workspace.path_of(file)) {
                build.workspace.publish(content, &folder.join(name))?;
            }
        }
    }
    Ok(())
}
