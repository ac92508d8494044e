//! `--offload-pch=verify`: compiles plainly too, and fails on any difference that matters.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Output;

use anyhow::{Result, anyhow, bail, ensure};
use bstr::ByteSlice;
use clap::ValueEnum;
use object::{Object, ObjectSection, ObjectSymbol};

use super::front_end::Compiled;
use super::host_only;
use crate::compile::bitcode::{self, Scope};
use crate::compile::includes;
use crate::context::Build;
use crate::exec::Task;
use crate::formats::clang_messages;
use crate::formats::depfile::Depfile;
use crate::plan::cc1::{Cc1, INTEGRATION_OUTPUTS, Role};
use crate::plan::graph::{Arg, File};
use crate::plan::shortcuts::Shortcut;

struct Comparison<'a> {
    build: &'a Build<'a>,
    task: &'a Task<'a>,
    plain: &'a Cc1,
    compiled: &'a Compiled,
    /// Another architecture's run may have read other headers of the toolchain's, and used nothing in them.
    ignores_branching_headers: bool,
    /// The messages about the source are left to the host compile.
    is_skipped: bool,
    /// The host's object must have the plain one's sections and symbols, byte for byte.
    is_exact: bool,
}

/// `plain` is the command whose outputs `compiled` has written.
pub fn verify(build: &Build, task: &Task, plain: &Cc1, compiled: &Compiled) -> Result<()> {
    let mut comparison = Comparison {
        build,
        task,
        plain,
        compiled,
        ignores_branching_headers: false,
        is_skipped: false,
        is_exact: false,
    };
    for shortcut in compiled.shortcuts.iter() {
        match shortcut {
            Shortcut::PrecompiledHeader => {}
            Shortcut::Snapshot => comparison.is_exact = !compiled.shortcuts.has(Shortcut::PrecompiledHeader),
            Shortcut::SkippedDeviceCompile => comparison.is_skipped = true,
            Shortcut::SharedFrontEnd => comparison.ignores_branching_headers = true,
            Shortcut::EagerHeader => bail!("{shortcut} may change a program, and cannot be verified"),
        }
    }
    if compiled.shortcuts.is_empty() {
        return Ok(());
    }
    comparison.run().map_err(|difference| {
        let taken = Vec::from_iter(compiled.shortcuts.iter().map(|shortcut| shortcut.to_string()));
        let cure = Vec::from_iter(BTreeSet::from_iter(compiled.shortcuts.iter().map(Shortcut::way_out)));
        let (title, taken, cure) = (task.job.title(), taken.join(" and "), cure.join(" "));
        anyhow!("the {title} differs with {taken}: {difference}; build with {cure}")
    })
}

/// Gives `__TIME__` one value in both compiles. The user's own flag comes later, and wins.
fn at_fixed_time(cc1: &Cc1) -> Cc1 {
    cc1.with(["-source-date-epoch", "0"].map(Arg::text))
}

/// An object's sections and symbols, each by name.
fn contents(object: &[u8]) -> Result<BTreeSet<(Vec<u8>, Vec<u8>)>> {
    let (object, mut contents) = (object::File::parse(object)?, BTreeSet::new());
    for section in object.sections().filter(|section| !matches!(section.name(), Ok(".strtab" | ".symtab"))) {
        contents.insert((section.name_bytes()?.into(), section.data()?.into()));
    }
    for symbol in object.symbols() {
        let place = (symbol.index(), symbol.section(), symbol.address(), symbol.size(), symbol.flags());
        contents.insert((symbol.name_bytes()?.into(), format!("{place:?}").into()));
    }
    Ok(contents)
}

impl Comparison<'_> {
    fn run(&self) -> Result<()> {
        let Self { task, plain, compiled, .. } = *self;
        let again = plain
            .keeping(|flag| flag.role != Role::SideOutput)
            .writing(|_| Arg::output(&task.scratch_file("plain")));
        let (output, host_ir) = (&compiled.done.output, task.scratch_file("bc"));
        let ends_alike = |other: &Output| {
            other.status.success() && output.status.success() && other.stderr == output.stderr
        };
        // The host's code is compared before the optimiser, so a run without that will do if it says the same.
        let early = match plain.is_device() || self.is_exact {
            true => None,
            false => Some(task.step(task.job.phase, at_fixed_time(&again).before_passes(&host_ir).args())?),
        };
        let expected = match early {
            Some(expected) if ends_alike(&expected) => expected,
            _ => task.step(task.job.phase, again.args())?,
        };
        if self.is_skipped && !ends_alike(&expected) {
            self.check_that_host_says(&expected)?;
        } else {
            ensure!(
                expected.status.success() == output.status.success(),
                "only one of the two compiles succeeds"
            );
            // Clang finds the errors in device code in the order of their functions' addresses.
            let errors = |output| BTreeSet::from_iter(clang_messages::first_lines(output));
            let has_same_errors =
                !output.status.success() && errors(&expected.stderr) == errors(&output.stderr);
            ensure!(expected.stderr == output.stderr || has_same_errors, "the messages are not the same");
        }
        if !expected.status.success() {
            return Ok(());
        }

        let pair = |flag| plain.file(flag).zip(again.file(flag));
        for (first, second) in INTEGRATION_OUTPUTS.into_iter().filter_map(pair) {
            let is_same = task.workspace.read(first)? == task.workspace.read(second)?;
            ensure!(is_same, "the integration header or footer is not the same");
        }
        if let Some((first, second)) = pair("-dependency-file")
            && let Some(file) =
                self.dependencies(first)?.symmetric_difference(&self.dependencies(second)?).next()
        {
            bail!("only one depfile names '{}'", file.display());
        }

        match pair("-o") {
            None => bail!("its output is not known"),
            Some(files) if self.is_exact && !plain.is_device() => self.compare_objects(files.into()),
            Some(_) if !plain.is_device() => self.compare(
                [&self.unoptimised(&at_fixed_time(&compiled.command))?, &host_ir],
                Scope::Unoptimised,
            ),
            Some(files) => self.compare_device_code(files.into()),
        }
    }

    fn check_that_host_says(&self, expected: &Output) -> Result<()> {
        let command = self.plain.keeping(|flag| !matches!(flag.role, Role::Depfile | Role::Library));
        let command = host_only::for_host(&command.doing("-fsyntax-only", &self.task.scratch_file("out")));
        let host = self.task.step(self.task.job.phase, command.args())?;
        ensure!(expected.status.success() || !host.status.success(), "only the plain compile fails");
        match clang_messages::first_lines(&expected.stderr).find(|message| !host.stderr.contains_str(message))
        {
            Some(message) => bail!("only the plain compile says \"{}\"", message.as_bstr()),
            None => Ok(()),
        }
    }

    /// Clang's passes order some things by address, so even two plain compiles may differ. Then the code
    /// that the passes start from must be the same, and so must all that they say about each kernel.
    fn compare_device_code(&self, optimised: [&File; 2]) -> Result<()> {
        if self.compare(optimised, Scope::Optimised).is_ok() {
            return Ok(());
        }
        let early = match self.compiled.command.file("-mlink-bitcode-file") {
            Some(shared) => shared.clone(),
            None => self.unoptimised(&self.compiled.command)?,
        };
        self.compare([&early, &self.unoptimised(self.plain)?], Scope::Unoptimised)?;
        self.compare(optimised, Scope::Kernels)
    }

    /// Only their tables of strings may be laid out differently.
    fn compare_objects(&self, objects: [&File; 2]) -> Result<()> {
        let [fast, plain] = objects.map(|file| self.task.workspace.read(file));
        let (fast, plain) = (contents(&fast?)?, contents(&plain?)?);
        match fast.symmetric_difference(&plain).next() {
            Some((name, _)) => bail!("its object has another '{}'", name.as_bstr()),
            None => Ok(()),
        }
    }

    fn dependencies(&self, depfile: &File) -> Result<BTreeSet<PathBuf>> {
        let branching = self.build.driver.toolchain.release.branching_headers;
        let is_ignored = |file: &PathBuf| {
            self.ignores_branching_headers && branching.iter().any(|header| file.ends_with(header.path))
        };
        let files = Depfile::parse(&self.task.workspace.read(depfile)?)?.files;
        Ok(files.into_iter().filter(|file| !includes::is_generated(file) && !is_ignored(file)).collect())
    }

    fn unoptimised(&self, cc1: &Cc1) -> Result<File> {
        let file = self.task.scratch_file("bc");
        let output = self.task.step(self.task.job.phase, cc1.unoptimised(&file).args())?;
        ensure!(output.status.success(), "it has no IR");
        Ok(file)
    }

    fn compare(&self, files: [&File; 2], scope: Scope) -> Result<()> {
        let scope = scope.to_possible_value().map(|value| Arg::text(value.get_name()));
        let args = files.map(Arg::input).into_iter().chain(scope);
        let compared =
            self.task.run(bitcode::step(self.build, &self.task.job, bitcode::Action::Compare, args)?)?;
        ensure!(compared.status.success(), "its IR cannot be read");
        ensure!(compared.stdout.is_empty(), "{}", String::from_utf8_lossy(&compared.stdout));
        Ok(())
    }
}
