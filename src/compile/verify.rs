//! `--offload-pch=verify`: compiles plainly too, and fails on any difference that matters.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Output;

use anyhow::{Result, anyhow, bail, ensure};
use bstr::ByteSlice;

use super::front_end::{Compiled, Shortcut};
use super::ir;
use crate::build::Build;
use crate::exec::Task;
use crate::formats::depfile::Depfile;
use crate::frontend::{Frontend, INTEGRATION_OUTPUTS, Role};
use crate::graph::{Arg, File, Step};
use crate::includes;
use crate::passes::WORK_GROUP_COPY;

struct Comparison<'a> {
    build: &'a Build<'a>,
    task: &'a Task<'a>,
    plain: &'a Frontend,
    compiled: &'a Compiled,
}

/// `plain` is the command whose outputs `compiled` has written.
pub fn verify(build: &Build, task: &Task, plain: &Frontend, compiled: &Compiled) -> Result<()> {
    let (shortcut, cure) = match compiled.shortcut {
        Some(Shortcut::PrecompiledHeader) => ("a precompiled header", "--offload-pch=off"),
        Some(Shortcut::SharedFrontEnd) => ("a shared front end", "--offload-pch=off --offload-all-passes"),
        None => return Ok(()),
    };
    Comparison { build, task, plain, compiled }.run().map_err(|difference| {
        anyhow!("the {} differs with {shortcut}: {difference}; build with {cure}", task.job.title())
    })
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
        // The host's code is compared before the optimiser, which therefore runs only if it may have spoken.
        let early =
            (!plain.is_device()).then(|| task.step(task.job.step, again.before_passes(&host_ir).args()));
        let expected = match early.transpose()?.filter(ends_alike) {
            Some(expected) => expected,
            None => task.step(task.job.step, again.args())?,
        };
        ensure!(
            expected.status.success() == output.status.success(),
            "only one of the two compiles succeeds"
        );
        if !output.status.success() {
            return Ok(());
        }
        ensure!(expected.stderr == output.stderr, "the messages are not the same");

        let pair = |flag| plain.file(flag).zip(again.file(flag));
        let is_same = |(first, second): (&File, &File)| {
            anyhow::Ok(task.workspace.read(first)? == task.workspace.read(second)?)
        };
        for files in INTEGRATION_OUTPUTS.into_iter().filter_map(pair) {
            ensure!(is_same(files)?, "the integration header or footer is not the same");
        }
        if let Some((first, second)) = pair("-dependency-file")
            && let Some(file) =
                self.dependencies(first)?.symmetric_difference(&self.dependencies(second)?).next()
        {
            bail!("only one depfile names '{}'", file.display());
        }

        if !plain.is_device() {
            // A host object's functions may come in another order, so it is their IR that is compared.
            return self.compare_ir([&self.unoptimised(&compiled.command)?, &host_ir], Some("any-order"));
        }
        let Some((fast, slow)) = pair("-o").filter(|&files| !is_same(files).unwrap_or(false)) else {
            return Ok(());
        };
        self.compare_device_code(fast, slow)
    }

    /// Clang's passes order some things by address, so even two plain compiles may differ. Where they can
    /// be the cause, it is the code that they start from that decides.
    fn compare_device_code(&self, fast: &File, slow: &File) -> Result<()> {
        let Self { task, plain, compiled, .. } = *self;
        let shared = compiled.command.file("-mlink-bitcode-file");
        let compare_unoptimised = |tolerance| {
            let early = shared.cloned().map_or_else(|| self.unoptimised(&compiled.command), Ok)?;
            self.compare_ir([&early, &self.unoptimised(plain)?], tolerance)
        };
        let tolerance = plain.describes_declarations().then_some("without-debug-information");
        if task.workspace.read(slow)?.contains_str(WORK_GROUP_COPY) {
            // A hierarchical kernel varies even before the optimiser.
            compare_unoptimised(Some("any-order"))
        } else if compiled.shortcut == Some(Shortcut::PrecompiledHeader) {
            self.compare_ir([fast, slow], tolerance).or_else(|_| compare_unoptimised(tolerance))
        } else if shared.is_some() {
            // Linking renames types, which only the assembly is free of.
            let (fast, slow) = (self.assembly(fast)?, self.assembly(slow)?);
            let differing =
                fast.lines().zip(slow.lines()).find(|(fast, slow)| fast != slow).unwrap_or_default();
            let [first, second] = <[_; 2]>::from(differing).map(|line| line.trim().to_str_lossy());
            ensure!(fast == slow, "its assembly has '{first:.200}' where the plain one has '{second:.200}'");
            Ok(())
        } else {
            self.compare_ir([fast, slow], tolerance)
        }
    }

    /// Another architecture's run may have read other headers of the toolchain's, and used nothing in them.
    fn dependencies(&self, depfile: &File) -> Result<BTreeSet<PathBuf>> {
        let branching = self.build.driver.toolchain.release.branching_headers.unwrap_or_default();
        let counts = |file: &PathBuf| {
            !includes::is_generated(file) && !branching.iter().any(|header| file.ends_with(header.path))
        };
        Ok(Depfile::parse(&self.task.workspace.read(depfile)?)?.files.into_iter().filter(counts).collect())
    }

    fn unoptimised(&self, frontend: &Frontend) -> Result<File> {
        let file = self.task.scratch_file("bc");
        ensure!(
            self.task.step(self.task.job.step, frontend.unoptimised(&file).args())?.status.success(),
            "it has no IR"
        );
        Ok(file)
    }

    fn compare_ir(&self, files: [&File; 2], tolerance: Option<&str>) -> Result<()> {
        let args = files.map(Arg::input).into_iter().chain(tolerance.map(Arg::text));
        let compared = self.task.run(ir::step(self.build, &self.task.job, ir::Action::Compare, args)?)?;
        ensure!(compared.status.success(), "its IR cannot be read");
        ensure!(compared.stdout.is_empty(), "{}", String::from_utf8_lossy(&compared.stdout));
        Ok(())
    }

    fn assembly(&self, bitcode: &File) -> Result<Vec<u8>> {
        let Self { build, task, plain, .. } = *self;
        let (stripped, assembly) = (task.scratch_file("bc"), task.scratch_file("s"));
        let files = [Arg::input(bitcode), Arg::output(&stripped)];
        ensure!(
            task.run(ir::step(build, &task.job, ir::Action::Strip, files)?)?.status.success(),
            "its IR cannot be read"
        );
        let command = plain
            .keeping(|flag| {
                flag.name == "-triple" || flag.name.starts_with("-O") || flag.names_architecture()
            })
            .with(["-x", "ir", "-w", "-disable-llvm-passes"].map(Arg::text))
            .doing("-S", &assembly)
            .on(Arg::input(&stripped));
        let output = task.step(Step::BackEnd, command.args())?;
        // Some code needs the post-link first. It must then be refused in the same words.
        if output.status.success() {
            task.workspace.read(&assembly)
        } else {
            Ok(output.stderr.lines().next().unwrap_or_default().into())
        }
    }
}
