//! Starts each source's jobs, and delivers its object and its depfile.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{Cursor, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::Result;
use bstr::ByteSlice;

use super::includes::roots;
use super::{corrections, task, unique_prefix, user_pch};
use crate::context::{Build, Driver};
use crate::exec::Executor;
use crate::formats::depfile::Depfile;
use crate::formats::integration_header;
use crate::plan::cc1::{INTEGRATION_NAMES, UNIQUE_PREFIX};
use crate::plan::graph::{Arg, JobId};
use crate::plan::jobs;
use crate::plan::jobs::compile::Source;
use crate::plan::shortcuts::Shortcut;
use crate::plan::stock::Command;
use crate::support::diag::Diagnostic;
use crate::support::symbols::briefly;
use crate::support::warnings::Warning;
use crate::support::words;

/// The sources of one command, whose jobs have been handed to the executor.
pub struct Compilation {
    pub sources: Vec<Source>,
    /// Each undelivered source's position and jobs.
    undelivered: Vec<(usize, Vec<JobId>)>,
    /// The headers that the user precompiles, each with its PCH's path.
    user_headers: Vec<(PathBuf, PathBuf)>,
}

impl Compilation {
    /// `stand_in` is a source among the commands that is not to be compiled.
    pub fn start(
        build: &Build,
        executor: &mut Executor,
        mut commands: Vec<Command>,
        stand_in: Option<&Path>,
        user_headers: Vec<(PathBuf, PathBuf)>,
    ) -> Result<Self> {
        let (invocation, stdin) = (&build.driver.invocation, read_stdin(build)?);
        if let Some(headers) = &build.corrections {
            commands.iter_mut().for_each(|command| corrections::apply(command, headers, invocation));
        }
        make_reproducible(build.driver, &mut commands, &stdin)?;
        let mut sources = jobs::compile::plan(&commands, build.workspace.path())?;
        let mut undelivered = Vec::new();
        for (position, source) in sources.iter_mut().enumerate() {
            if Some(&*source.path) == stand_in {
                *source = Source::default();
            }
            source.feed(&stdin);
            source.merge_headers(&build.driver.ourselves);
            if build.may_take(Shortcut::SharedFrontEnd) {
                for (job, reason) in jobs::share::add_front_ends(source) {
                    build.explain(&job, "shares no front end", reason);
                }
            }
            if !source.device_code.is_empty() {
                build.driver.toolchain.libllvm()?;
            }
            let mut added = Vec::new();
            for job in &source.jobs {
                added.push(executor.add(job.clone())?);
                if invocation.is_dry_run() {
                    task::show_further_steps(build, job)?;
                } else {
                    executor.add_all(task::preparation(build, job))?;
                }
                if invocation.temps_folder().is_some() {
                    executor.add_all(jobs::compile::temporaries(job))?;
                }
            }
            if !invocation.is_dry_run() {
                undelivered.push((position, added));
            }
        }
        Ok(Self { sources, undelivered, user_headers })
    }

    /// Waits for the sources, shows their messages and delivers them. A second call does nothing.
    pub fn finish(&mut self, build: &Build, executor: &mut Executor) -> Result<()> {
        let mut outcome = executor.finish(|job| !job.phase.is_link());
        build.workspace.check()?;
        // As with clang, one source's errors do not hold back the others' objects.
        for (position, jobs) in std::mem::take(&mut self.undelivered) {
            let source = &self.sources[position];
            let pch =
                self.user_headers.iter().find(|(header, _)| *header == source.path).map(|(_, pch)| &**pch);
            if jobs.iter().all(|&job| executor.has_succeeded(job)) {
                outcome =
                    outcome.and(compare_headers(build, source).and_then(|()| deliver(build, source, pch)));
            }
        }
        outcome
    }
}

fn read_stdin(build: &Build) -> Result<Vec<u8>> {
    if !build.driver.invocation.reads_stdin() || build.driver.invocation.is_dry_run() {
        return Ok(Vec::new());
    }
    build.workspace.wait_for(|| {
        let mut text = Vec::new();
        io::stdin().read_to_end(&mut text)?;
        Ok(text)
    })
}

/// Removes what differs between two runs of one command.
fn make_reproducible(driver: &Driver, commands: &mut [Command], stdin: &[u8]) -> Result<()> {
    let (invocation, pinned) = (&driver.invocation, &driver.toolchain.pinned);
    let recording =
        ["-grecord-command-line", "-grecord-gcc-switches"].iter().any(|flag| invocation.has(flag));
    let (folder, mut prefixes) = (env::current_dir()?, HashMap::new());
    let inherited = unique_prefix::of_preprocessed_parts(commands);
    // Stock would record the command that we asked it about, which has our temporary names.
    let own_line = OsString::from_vec(words::for_shell(&invocation.for_clang())?);
    // The host's compile goes first, since its flags do not depend on the targets.
    let mut commands = Vec::from_iter(commands);
    commands.sort_by_key(|command| !command.cc1().is_some_and(|cc1| cc1.has("-fsycl-is-host")));
    for command in commands {
        command.edit_cc1(|cc1| {
            let cc1 = roots::with_stores_mapped(&cc1, pinned);
            let Some(random) = cc1.value(UNIQUE_PREFIX) else { return cc1 };
            let ours = prefixes.entry(random.to_owned()).or_insert_with(|| {
                let source = cc1.source_path();
                // A pipe is left for the front end to read, and a missing file for it to report.
                let text =
                    if source.is_file() { fs::read(source).unwrap_or_default() } else { stdin.to_vec() };
                let derive = || unique_prefix::derive(&cc1, &text, &folder, invocation, pinned);
                inherited.get(source).cloned().unwrap_or_else(derive)
            });
            cc1.setting(UNIQUE_PREFIX, &Arg::text(ours))
        });
        for flag in ["-dwarf-debug-flags", "-record-command-line"] {
            command.set_value(flag, &own_line);
        }
        if !recording {
            words::remove_pairs(&mut command.args, "-dwarf-debug-flags");
        }
    }
    Ok(())
}

/// The host lays out a kernel's arguments by one target's header, so the others must describe the same.
fn compare_headers(build: &Build, source: &Source) -> Result<()> {
    let mut texts = Vec::new();
    if source.headers.len() > 1 {
        for (target, file) in source.headers.iter() {
            texts.push((target, String::from_utf8_lossy(&build.workspace.read(file)?).into_owned()));
        }
    }
    let mut seen = HashMap::new();
    let mut differences = Vec::new();
    for (target, text) in &texts {
        for (kernel, parameters) in integration_header::parameters(text) {
            let (first, expected) = seen.entry(kernel).or_insert((target, parameters.clone()));
            if *expected != parameters {
                let message = format!(
                    "kernel '{}' in '{}' has different parameters for {first} and for {target}",
                    briefly(kernel),
                    source.path.display()
                );
                differences.push(Diagnostic::warning(Warning::KernelParameters, message).note(
                    "a kernel must capture the same variables on every target; name them in its capture list",
                ));
            }
        }
    }
    Ok(build.driver.reporter.report(&differences)?)
}

/// The depfile goes first: make must never see a new object beside an old depfile.
fn deliver(build: &Build, source: &Source, pch: Option<&Path>) -> Result<()> {
    let work = build.workspace.path();
    if let Some(destination) = &source.dependencies.destination {
        let mut merged =
            Depfile { targets: source.dependencies.targets.as_bytes().into(), files: Vec::new() };
        for part in &source.dependencies.parts {
            let part = Depfile::parse(&build.workspace.read(part)?)?;
            merged.extend(part.files.into_iter().filter(|file| !file.starts_with(work)));
        }
        // A compile with a precompiled header lists them in another order.
        let first = source.path.strip_prefix(".").unwrap_or(&source.path);
        merged.files.sort_by_cached_key(|file| (file != first, file.as_os_str().to_owned()));
        build.workspace.publish(Cursor::new(merged.write(source.dependencies.empty_rules)), destination)?;
    }
    if let Some(pch) = pch {
        build.workspace.publish(Cursor::new(user_pch::note(&source.path)?), pch)?;
    }
    let Some((file, destination)) = &source.product else { return Ok(()) };
    if !build.driver.invocation.has("-E") {
        return build.workspace.publish(fs::File::open(build.workspace.path_of(file))?, destination);
    }
    // Compiler caches hash this text and look for each file that it names, unless in brackets.
    let mut text = build.workspace.read(file)?;
    for name in INTEGRATION_NAMES {
        text = text.replace(format!("\"{name}\""), format!("\"<{}>\"", &name[1..]));
    }
    build.workspace.publish(Cursor::new(text), destination)
}
