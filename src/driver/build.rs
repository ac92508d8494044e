//! A SYCL command on our own pipeline: ask for the job list, compile, link.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::link::{self, Link};
use super::{Driver, precompiled, settings};
use crate::cache::{self, Cache};
use crate::diag::{Diagnostic, Exit, HandOver, to_stderr};
use crate::exec::{self, Executor, Workspace};
use crate::graph::{File, Job};
use crate::inputs::Inputs;
use crate::shortcuts::Shortcuts;
use crate::stock::{self, LinkRecipe, Question};
use crate::toolchain;

pub struct Build<'a> {
    pub driver: &'a Driver,
    pub workspace: &'a Workspace,
    pub executor: Executor<'a>,
    pub cache: Option<cache::Settings>,
}

pub fn run(driver: &Driver) -> Result<()> {
    let invocation = &driver.invocation;
    if let Some(flag) = invocation.stock_only_flag() {
        return Err(HandOver(format!("'{flag}'")).into());
    }
    let (started, cache) = (SystemTime::now(), settings::cache(invocation)?);
    let workspace = driver.workspace()?;
    let shortcuts = Shortcuts::new(
        settings::shortcuts(driver)?,
        &workspace,
        &driver.reporter,
        &driver.toolchain.root,
        cache.clone().map(Cache::new),
    );
    let perform = |job: &Job| shortcuts.run(job);
    let options = exec::Options {
        max_jobs: invocation.max_jobs,
        max_link_jobs: invocation.max_link_jobs,
        shows_progress: settings::shows_progress(driver, cache.as_ref()),
        dry_run: driver.is_dry_run(),
        crash_folder: toolchain::cache_folder().map(|cache| cache.join("crashes")),
    };
    let executor = Executor::new(&workspace, &driver.reporter, options, &perform);
    let mut build = Build { driver, workspace: &workspace, executor, cache };
    let outcome = build.run();
    workspace.check()?;
    let outcome = outcome.and_then(|()| build.write_trace(started));
    outcome.and(invocation.temps_folder().map_or(Ok(()), |folder| build.keep_temporaries(&folder)))
}

impl Build<'_> {
    fn run(&mut self) -> Result<()> {
        let Driver { invocation, toolchain, compiler, reporter, .. } = self.driver;
        let work = self.workspace.path();
        let mut leading = toolchain.vendor_flags(invocation);
        // The passes write to pipes, and cannot see our terminal.
        leading.extend(reporter.colour.then(|| "-fcolor-diagnostics".into()));
        let mut question = Question::new(invocation, leading, work);
        let mut inputs = Inputs::default();
        let implied_spir64 = invocation.links() && link::implies_spir64(invocation, &mut inputs)?;
        if implied_spir64 {
            question.add_spir64(&invocation.target_names().unwrap_or_default());
        }

        let (mut commands, said) = match question.ask(compiler, self.workspace)? {
            answer if answer.output.status.success() => (answer.commands, answer.output.stderr),
            answer => return Err(self.refusal(&answer.output.stderr)),
        };
        stock::check_architectures(&invocation.target_names().unwrap_or_default(), &commands)?;
        let recipe =
            invocation.links().then(|| LinkRecipe::extract(&mut commands, &question.linker_inputs, work));
        let link =
            recipe.map(|recipe| Link::prepare(self.driver, recipe?, inputs, implied_spir64)).transpose()?;
        let headers = precompiled::rewrite(&mut commands);
        commands.iter().try_for_each(|command| command.source_kind().map(drop))?;

        // Nothing has been read from standard input or written so far. From here on the command is ours.
        self.pass_on(&said);
        let sources = self.compile(commands, question.stand_in(), &headers)?;
        link.map_or(Ok(()), |link| link.run(self, &sources))
    }

    /// Turns the stock driver's refusal into one error that names the cure, where we know one.
    fn refusal(&self, said: &[u8]) -> anyhow::Error {
        let Driver { invocation, toolchain, .. } = self.driver;
        let is_invalid = |name: &String| said.contains_str(format!("SYCL target is invalid: '{name}'"));
        let invalid = invocation.target_names().unwrap_or_default().into_iter().find(is_invalid).map(|name| {
            Diagnostic::error(format!(
                "unknown SYCL target '{name}'; use spir64, spir64_x86_64, spir64_gen, nvptx64-nvidia-cuda, \
                 amdgcn-amd-amdhsa, or a GPU such as intel_gpu_pvc, nvidia_gpu_sm_80 or amd_gpu_gfx90a"
            ))
        });
        if let Some(diagnostic) = invalid.or_else(|| toolchain.cure(invocation, &said.to_str_lossy())) {
            return diagnostic.into();
        }
        self.pass_on(said);
        Exit::Status(1).into()
    }

    /// Shows what the stock driver said, under our name and without its repeats.
    fn pass_on(&self, said: &[u8]) {
        let stock = format!("{}: ", self.driver.compiler.file_name().unwrap_or_default().display());
        let mut lines: Vec<&[u8]> = said.lines_with_terminator().collect();
        // Under `-v` it also shows its own jobs, which will not run.
        lines.retain(|line| !line.starts_with(b" \"") && !line.starts_with(b" (in-process)"));
        lines.dedup_by_key(|line| line.split_str("; specify it with").next());
        for line in lines {
            to_stderr([if line.starts_with_str(&stock) { &b"sycl-"[..] } else { b"" }, line].concat());
        }
    }

    pub fn path_of(&self, file: &File) -> PathBuf {
        file.path_in(self.workspace.path())
    }

    pub fn read(&self, file: &File) -> Result<Vec<u8>> {
        let path = self.path_of(file);
        fs::read(&path).with_context(|| format!("cannot read '{}'", path.display()))
    }

    /// Copies out the files of every job that ran, as `<source>-<side>.*` or `<output>-<side>-*`.
    fn keep_temporaries(&self, folder: &Path) -> Result<()> {
        let output =
            self.driver.invocation.output().and_then(Path::file_name).unwrap_or("a".as_ref()).display();
        for job in self.executor.graph.jobs() {
            for file in job.writes().chain(job.seeded()) {
                let side = file.side.folder();
                let name = match file.name.split_once('.').unwrap_or_default() {
                    _ if job.step.is_link() => {
                        format!("{output}-{side}-{}", file.name.replace("~.", ".").replace('~', "-"))
                    }
                    // The command's own result.
                    (_, "out") => continue,
                    (source, kind) => format!("{source}-{side}.{kind}"),
                };
                if let Ok(content) = fs::File::open(self.path_of(file)) {
                    self.workspace.publish(content, &folder.join(name))?;
                }
            }
        }
        Ok(())
    }
}
