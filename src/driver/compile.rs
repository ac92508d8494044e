//! Runs each source's passes, and delivers its object and its depfile.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{Cursor, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::Result;
use bstr::ByteSlice;

use super::unique_prefix::{self, PrefixMaps};
use super::{Build, precompiled};
use crate::diag::{Diagnostic, Warning, demangle};
use crate::formats::depfile::Depfile;
use crate::formats::{integration_header, words};
use crate::graph::{Job, JobId, Side, SourceId};
use crate::plan::compile::Source;
use crate::plan::{self, pass};
use crate::post_link::protocol::{Findings, Library};
use crate::stock::Command;

impl Build<'_> {
    /// `headers` are those being precompiled, each with its PCH's path.
    pub(super) fn compile(
        &mut self,
        mut commands: Vec<Command>,
        stand_in: Option<&Path>,
        headers: &[(PathBuf, PathBuf)],
    ) -> Result<Vec<Source>> {
        let stdin = self.read_stdin()?;
        self.make_reproducible(&mut commands, &stdin)?;
        let mut sources = plan::compile::plan(&commands, self.workspace.path())?;
        for source in &mut sources {
            source.feed(&stdin);
            if Some(&*source.path) == stand_in {
                *source = Source::default();
            }
        }

        let passes = self.run_passes(&mut sources);
        self.workspace.check()?;
        if self.driver.is_dry_run() {
            self.executor.graph.add_all(sources.iter().filter_map(|source| source.bundler.clone()))?;
            return self.executor.run(|_, _, _| Ok(())).map(|()| sources);
        }
        // As with clang, one source's errors do not hold back the others' objects.
        let mut outcome = passes;
        let mut compiled = Vec::new();
        for (position, source) in sources.iter().enumerate() {
            let checked = self.executor.succeeded(position).then(|| self.compare_headers(source));
            let passed = matches!(checked, Some(Ok(())));
            outcome = outcome.and(checked.unwrap_or(Ok(())));
            self.executor.graph.add_all(source.bundler.clone().filter(|_| passed))?;
            compiled.push(passed);
        }
        outcome = outcome.and(self.executor.run(|_, _, _| Ok(())));
        self.workspace.check()?;
        for (position, source) in sources.iter().enumerate() {
            let pch = headers.iter().find(|(header, _)| *header == source.path).map(|(_, pch)| &**pch);
            if compiled[position] && self.executor.succeeded(position) {
                outcome = outcome.and(self.deliver(source, pch));
            }
        }
        outcome.map(|()| sources)
    }

    fn read_stdin(&self) -> Result<Vec<u8>> {
        if !self.driver.invocation.reads_stdin() || self.driver.is_dry_run() {
            return Ok(Vec::new());
        }
        self.workspace.wait_for(|| {
            let mut text = Vec::new();
            io::stdin().read_to_end(&mut text).map(|_| text)
        })
    }

    /// Removes what differs between two runs of one command.
    fn make_reproducible(&self, commands: &mut [Command], stdin: &[u8]) -> Result<()> {
        let invocation = &self.driver.invocation;
        let recording =
            ["-grecord-command-line", "-grecord-gcc-switches"].iter().any(|flag| invocation.has(flag));
        let (folder, mut prefixes) = (env::current_dir()?, HashMap::new());
        let inherited = unique_prefix::of_preprocessed_parts(commands);
        // The command that stock would record is our question, and not the user's command.
        let own_line = OsString::from_vec(words::for_shell(&invocation.for_clang())?);
        // The host's pass goes first, since its flags do not depend on the targets.
        let mut commands = Vec::from_iter(commands);
        commands.sort_by_key(|command| !command.has("-fsycl-is-host"));
        for command in commands {
            if let Some(random) = command.joined_value(unique_prefix::FLAG).map(ToOwned::to_owned) {
                let ours = prefixes.entry(random).or_insert_with(|| {
                    // A pipe is left for the pass to read, and a missing file for it to report.
                    let file = command.source().filter(|path| path.is_file());
                    let text = file.map_or_else(|| stdin.to_vec(), |path| fs::read(path).unwrap_or_default());
                    let derive =
                        || unique_prefix::derive(command, &text, &folder, &PrefixMaps::of(invocation));
                    let inherited = command.source().and_then(|part| inherited.get(part)).cloned();
                    words::joined(unique_prefix::FLAG, inherited.unwrap_or_else(derive))
                });
                let flags = command.args.iter_mut().filter(|arg| words::starts(arg, unique_prefix::FLAG));
                flags.for_each(|flag| flag.clone_from(ours));
            }
            for at in 1..command.args.len() {
                if command.args[at - 1] == "-dwarf-debug-flags"
                    || command.args[at - 1] == "-record-command-line"
                {
                    command.args[at].clone_from(&own_line);
                }
            }
            if !recording {
                command.remove_pair(|arg| arg == "-dwarf-debug-flags");
            }
        }
        Ok(())
    }

    /// Runs every pass. A device pass in which a scratch kernel lost an argument runs again.
    fn run_passes(&mut self, sources: &mut [Source]) -> Result<()> {
        let driver = self.driver;
        let libllvm =
            sources.iter().any(|source| !source.device_code.is_empty()).then(|| driver.toolchain.libllvm());
        let libllvm = libllvm.transpose()?.unwrap_or_default();
        let mut checks: HashMap<JobId, Job> = HashMap::new();
        for job in sources.iter().flat_map(|source| &source.passes) {
            let graph = &mut self.executor.graph;
            graph.add(job.clone())?;
            if let Some(check) = pass::examining(job, &driver.ourselves, &libllvm) {
                checks.insert(graph.add(check)?, job.clone());
            }
            if driver.invocation.temps_folder().is_some() {
                graph.add_all(pass::temporaries(job))?;
            }
        }
        let (work, mut located) = (self.workspace.path(), Vec::new());
        let passes = self.executor.run(|graph, id, output| {
            for header in graph.jobs()[id].writes().filter(|file| file.name.ends_with(".header.h")) {
                let text = fs::read(header.path_in(work)).unwrap_or_default();
                integration_header::with_escaped_file_names(&text)
                    .map_or(Ok(()), |text| fs::write(header.path_in(work), text))?;
            }
            let Some(first) = checks.get(&id) else { return Ok(()) };
            let findings: Findings = serde_json::from_slice(&std::mem::take(&mut output.stdout))?;
            if findings.has_locations {
                located.push((first.source.clone(), first.side.clone()));
            }
            if findings.scratch_kernel_lost_argument {
                let second = pass::keeping_arguments(first);
                if let (Some(source), Some(old), Some(new)) =
                    (&first.source, pass::output(first), pass::output(&second))
                {
                    sources[source.position].replace_device_code(old, new);
                }
                graph.add(second)?;
            }
            Ok(())
        });
        passes.and(self.normalise(sources, &located, &libllvm))
    }

    /// The front end writes the source's path into the device code, and does not apply
    /// `-ffile-prefix-map` to it. `located` is the code that also has offsets into the source.
    fn normalise(
        &mut self,
        sources: &mut [Source],
        located: &[(Option<SourceId>, Side)],
        libllvm: &Library,
    ) -> Result<()> {
        let maps = PrefixMaps::of(&self.driver.invocation);
        for (position, source) in sources.iter_mut().enumerate() {
            if !source.bundles_bitcode() || !self.executor.succeeded(position) {
                continue;
            }
            let (id, mapped) =
                (Some(SourceId { position, path: source.path.clone() }), maps.apply(&source.path));
            for (_, code) in source.device_code.clone() {
                if mapped.is_some() || located.contains(&(id.clone(), code.side.clone())) {
                    let (job, copy) =
                        pass::normalising(&code, mapped.as_deref(), &self.driver.ourselves, libllvm);
                    self.executor.graph.add(Job { source: id.clone(), ..job })?;
                    source.replace_device_code(&code, &copy);
                }
            }
        }
        self.executor.run(|_, _, _| Ok(()))
    }

    /// The host passes arguments by one target's header, so the others must describe the same.
    fn compare_headers(&self, source: &Source) -> Result<()> {
        let mut texts = Vec::new();
        for (target, file) in source.headers.iter().filter(|_| source.headers.len() > 1) {
            texts.push((target, String::from_utf8_lossy(&self.read(file)?).into_owned()));
        }
        let mut seen = HashMap::new();
        let mut differences = Vec::new();
        for (target, text) in &texts {
            for (kernel, parameters) in integration_header::parameters(text) {
                let (first, expected) = seen.entry(kernel).or_insert((target, parameters.clone()));
                if *expected != parameters {
                    let message = format!(
                        "kernel '{}' in '{}' has different parameters for {first} and for {target}",
                        demangle(kernel),
                        source.path.display()
                    );
                    differences.push(Diagnostic::warning(Warning::KernelParameters, message).note(
                        "a kernel must capture the same variables on every target; name them in its capture list",
                    ));
                }
            }
        }
        Ok(self.driver.reporter.report(&differences)?)
    }

    /// The depfile goes first: make must never see a new object beside an old depfile.
    fn deliver(&self, source: &Source, pch: Option<&Path>) -> Result<()> {
        let work = self.workspace.path();
        if let Some(destination) = &source.dependencies.destination {
            let mut merged =
                Depfile { targets: source.dependencies.targets.as_bytes().into(), files: Vec::new() };
            for part in &source.dependencies.parts {
                let part = Depfile::parse(&self.read(part)?)?;
                merged.extend(part.files.into_iter().filter(|file| !file.starts_with(work)));
            }
            // A pass with a precompiled header lists them in another order.
            let first = source.path.strip_prefix(".").unwrap_or(&source.path);
            merged.files.sort_by_cached_key(|file| (file != first, file.as_os_str().to_owned()));
            self.workspace
                .publish(Cursor::new(merged.write(source.dependencies.empty_rules)), destination)?;
        }
        if let Some(pch) = pch {
            self.workspace.publish(Cursor::new(precompiled::note(&source.path)?), pch)?;
        }
        let Some((file, destination)) = &source.product else { return Ok(()) };
        if !self.driver.invocation.has("-E") {
            return self.workspace.publish(fs::File::open(self.path_of(file))?, destination);
        }
        // Compiler caches hash this text and look for each file that it names, unless in brackets.
        let mut text = self.read(file)?;
        for name in plan::compile::GENERATED_NAMES {
            text = text.replace(format!("\"{name}\""), format!("\"<{}>\"", &name[1..]));
        }
        self.workspace.publish(Cursor::new(text), destination)
    }
}
