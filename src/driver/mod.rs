//! The compiler command: reads the command line and the inputs, and wires the phases together.

mod agreement;
mod compile;
mod coverage;
mod host_line;
mod inputs;
mod link;
mod plain;
mod precompiled;
mod survey;
mod trial;
mod unique_prefix;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use crate::args::{Invocation, response_file};
use crate::diag::{Diagnostic, Exit, HandOver, Reporter, to_stderr};
use crate::exec::{self, Executor, Workspace};
use crate::formats::words;
use crate::graph::File;
use crate::stock::{Answer, LinkRecipe, Question};
use crate::toolchain::{self, Home, Toolchain};
use crate::{files, plan};

use inputs::Inputs;

#[derive(Clone, Copy, Debug)]
pub enum Language {
    C,
    Cxx,
}

impl Language {
    /// `None` if the program was called as `sycl-offload`, and not as a compiler.
    pub fn of_program(program: &Path) -> Option<Self> {
        let name = program.file_name()?.to_string_lossy();
        if name.contains("++") { Some(Self::Cxx) } else { name.contains("clang").then_some(Self::C) }
    }

    fn program(self) -> &'static str {
        match self {
            Self::C => "sycl-clang",
            Self::Cxx => "sycl-clang++",
        }
    }

    fn stock_program(self) -> &'static str {
        self.program().trim_start_matches("sycl-")
    }
}

/// What every phase may read.
struct Driver {
    invocation: Invocation,
    toolchain: Toolchain,
    /// The stock driver.
    compiler: PathBuf,
    /// This program, for the jobs that it does itself.
    ourselves: PathBuf,
    reporter: Reporter,
}

/// A SYCL command in progress.
struct Build<'a> {
    driver: &'a Driver,
    workspace: &'a Workspace,
    executor: Executor<'a>,
}

pub fn main(language: Language, words: Vec<OsString>) -> Result<(), Exit> {
    let mut reporter = Reporter::new(language.program());
    let outcome = Driver::new(language, words, &mut reporter).and_then(|driver| driver.run());
    outcome.map_err(|error| reporter.fail(&error))
}

impl Driver {
    fn new(language: Language, words: Vec<OsString>, reporter: &mut Reporter) -> Result<Self> {
        let invocation = Invocation::parse(response_file::expand(words)?)?;
        reporter.flags = invocation.warnings.clone();
        reporter.colour = invocation.colour().unwrap_or(reporter.colour);
        let toolchain = Toolchain::of(Home::locate()?)?;
        let compiler = toolchain.tool(language.stock_program());
        Ok(Self {
            invocation,
            toolchain,
            compiler,
            ourselves: env::current_exe()?,
            reporter: reporter.clone(),
        })
    }

    fn run(&self) -> Result<()> {
        let invocation = &self.invocation;
        if !invocation.is_sycl() || invocation.is_query() {
            if invocation.links() && !invocation.is_query() {
                plain::check_link(self)?;
            }
            return self.become_stock(invocation.for_clang());
        }
        match self.build().map_err(anyhow::Error::downcast::<HandOver>) {
            Ok(()) => Ok(()),
            Err(Err(error)) => Err(error),
            Err(Ok(reason)) if env::var_os("SYCL_OFFLOAD_NO_STOCK").is_some_and(|value| value == "1") => {
                bail!("only the stock driver implements {reason}, and SYCL_OFFLOAD_NO_STOCK is set")
            }
            Err(Ok(reason)) => {
                if self.is_verbose() || self.is_dry_run() {
                    self.reporter.note(&format!("the stock driver takes this command, because of {reason}"));
                }
                let mut args = self.toolchain.vendor_flags(invocation);
                if let Some(folder) = self.run_path().filter(|_| invocation.links()) {
                    args.extend(["-Xlinker".into(), words::joined("-rpath=", folder)]);
                }
                args.extend(invocation.for_clang());
                self.become_stock(args)
            }
        }
    }

    fn become_stock(&self, args: Vec<OsString>) -> Result<()> {
        let mut command = std::process::Command::new(&self.compiler);
        // Clang reads this file through its descriptor, so nothing is left to remove.
        let _response_file = if words::too_long_for_a_command(&args) {
            let (file, path) = crate::sys::inheritable_file(&words::join(&args, b"\n"))?;
            command.arg(words::joined("@", path));
            Some(file)
        } else {
            command.args(args);
            None
        };
        Err(command.exec()).with_context(|| format!("cannot run '{}'", self.compiler.display()))
    }

    fn build(&self) -> Result<()> {
        if let Some(flag) = self.invocation.stock_only_flag() {
            return Err(HandOver(format!("'{flag}'")).into());
        }
        let workspace = self.workspace()?;
        let options = exec::Options {
            max_jobs: self.invocation.max_jobs,
            max_link_jobs: self.invocation.max_link_jobs,
            verbose: self.is_verbose(),
            dry_run: self.is_dry_run(),
            crash_folder: toolchain::cache_folder().map(|cache| cache.join("crashes")),
        };
        let executor = Executor::new(&workspace, &self.reporter, options);
        let mut build = Build { driver: self, workspace: &workspace, executor };
        let outcome = build.run();
        workspace.check()?;
        let kept = self.invocation.temps_folder().map_or(Ok(()), |folder| build.keep_temporaries(&folder));
        outcome.and(kept)
    }

    fn workspace(&self) -> Result<Workspace> {
        Workspace::new_in(&env::temp_dir(), &self.ourselves)
    }

    fn is_verbose(&self) -> bool {
        self.invocation.has("-v") || self.invocation.has("--verbose")
    }

    fn is_dry_run(&self) -> bool {
        self.invocation.has("-###")
    }

    /// The folder in which a program looks for the SYCL runtime.
    fn run_path(&self) -> Option<PathBuf> {
        let wanted = self.invocation.switch("-frtlib-add-rpath", "-fno-rtlib-add-rpath") != Some(false);
        let dynamic = !["-r", "-static", "-static-pie"].iter().any(|flag| self.invocation.has(flag));
        (wanted && dynamic).then(|| self.toolchain.libraries())
    }

    /// Turns the stock driver's refusal into one error that names the cure, where we know one.
    fn refusal(&self, answer: &Answer) -> anyhow::Error {
        let said = &answer.output.stderr;
        let invalid_target = self
            .invocation
            .target_names()
            .unwrap_or_default()
            .into_iter()
            .find(|name| said.contains_str(format!("SYCL target is invalid: '{name}'")));
        if let Some(name) = invalid_target {
            return Diagnostic::error(format!(
                "unknown SYCL target '{name}'; use spir64, spir64_x86_64, spir64_gen, nvptx64-nvidia-cuda, \
                 amdgcn-amd-amdhsa, or a GPU such as intel_gpu_pvc, nvidia_gpu_sm_80 or amd_gpu_gfx90a"
            ))
            .into();
        }
        if let Some(cure) = self.toolchain.cure(&self.invocation, &said.to_str_lossy()) {
            return cure.into();
        }
        self.pass_on(said);
        Exit::Status(1).into()
    }

    /// Shows what the stock driver said, under our name and without its repeats.
    fn pass_on(&self, said: &[u8]) {
        let stock = format!("{}: ", self.reporter.program.trim_start_matches("sycl-"));
        let mut lines: Vec<&[u8]> = said.lines_with_terminator().collect();
        // Under `-v` it also shows its own jobs, which will not run.
        lines.retain(|line| !line.starts_with(b" \"") && !line.starts_with(b" (in-process)"));
        lines.dedup_by_key(|line| line.split_str("; specify it with").next());
        for line in lines {
            to_stderr([if line.starts_with_str(&stock) { &b"sycl-"[..] } else { b"" }, line].concat());
        }
    }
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

        let mut answer = question.ask(compiler, self.workspace)?;
        if !answer.output.status.success() {
            return Err(self.driver.refusal(&answer));
        }
        let commands = &mut answer.commands;
        let recipe = invocation.links().then(|| LinkRecipe::extract(commands, &question.linker_inputs, work));
        let recipe = recipe.transpose()?;
        let headers = precompiled::rewrite(commands);
        // Planning may hand the command over, which must come before standard input is read.
        plan::compile::plan(commands, work)?;
        let link = recipe.map(|recipe| link::Link::prepare(self.driver, recipe, inputs, implied_spir64));
        let link = link.transpose()?;

        self.driver.pass_on(&answer.output.stderr);
        let built =
            self.compile(answer.commands, question.stand_in(), &headers).and_then(|sources| match link {
                Some(link) => link.run(self, &sources),
                None => Ok(()),
            });
        if built.is_err() && invocation.links() && !self.driver.is_dry_run() {
            // An older program must not pass for the result of this command.
            files::discard(link::output(invocation));
        }
        built
    }

    fn path_of(&self, file: &File) -> PathBuf {
        file.path_in(self.workspace.path())
    }

    fn read(&self, file: &File) -> Result<Vec<u8>> {
        let path = self.path_of(file);
        fs::read(&path).with_context(|| format!("cannot read '{}'", path.display()))
    }

    /// Copies out the files of every job that ran, as `<source or output>-<side>.<kind>`.
    fn keep_temporaries(&self, folder: &Path) -> Result<()> {
        let output = self.driver.invocation.output().and_then(Path::file_name).unwrap_or("a".as_ref());
        for job in self.executor.graph.jobs() {
            for file in job
                .writes()
                .chain(job.seeded())
                .filter(|file| !file.name.ends_with(".out") || job.step.is_link())
            {
                let Ok(content) = fs::File::open(self.path_of(file)) else { continue };
                let (stem, kind) = file.name.split_once('.').unwrap_or_default();
                let name = match job.step.is_link() {
                    true => format!(
                        "{}-{}-{}",
                        output.display(),
                        file.side.folder(),
                        file.name.replace("~.", ".").replace('~', "-")
                    ),
                    false => format!("{stem}-{}.{kind}", file.side.folder()),
                };
                self.workspace.publish(content, &folder.join(name))?;
            }
        }
        Ok(())
    }
}
