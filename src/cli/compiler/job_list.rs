//! Asks the stock driver for its jobs, without letting it run one.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Output;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use crate::context::Driver;
use crate::exec::Workspace;
use crate::link::inputs::files::Inputs;
use crate::link::{self, Link};
use crate::plan::stock::{self, Command, LinkRecipe, Question};
use crate::support::diag::{Diagnostic, Exit, to_stderr};
use crate::toolchain::{toolkit_cure, toolkit_flags};

pub struct JobList {
    pub question: Question,
    /// Without those of the link.
    pub commands: Vec<Command>,
    /// The stock driver's own warnings.
    pub said: Vec<u8>,
    pub link: Option<Link>,
}

pub fn ask(driver: &Driver, workspace: &Workspace) -> Result<JobList> {
    let Driver { invocation, toolchain, compiler, reporter, .. } = driver;
    let (work, targets) = (workspace.path(), invocation.target_names().unwrap_or_default());
    let mut leading = toolkit_flags(&toolchain.home, invocation);
    // The compiles write to pipes, and cannot see our terminal.
    if reporter.colour {
        leading.push("-fcolor-diagnostics".into());
    }
    let mut question = Question::new(invocation, leading, work);
    let mut inputs = Inputs::default();
    let implied_spir64 = invocation.links() && link::implies_spir64(invocation, &mut inputs)?;
    if implied_spir64 {
        question.add_spir64(&targets);
    }

    let (mut commands, output) = run(&question, compiler, workspace)?;
    if !output.status.success() {
        return Err(refusal(driver, &output.stderr));
    }
    stock::check_architectures(&targets, &commands)?;
    let mut link = None;
    if invocation.links() {
        let recipe = LinkRecipe::extract(&mut commands, &question.linker_inputs, work, invocation)?;
        link = Some(Link::prepare(driver, recipe, inputs, implied_spir64)?);
    }
    Ok(JobList { question, commands, said: output.stderr, link })
}

fn run(question: &Question, compiler: &Path, workspace: &Workspace) -> Result<(Vec<Command>, Output)> {
    if let Some(stand_in) = question.stand_in() {
        fs::write(stand_in, "").with_context(|| format!("cannot write '{}'", stand_in.display()))?;
    }
    // Unlike `-###`, this log has true paths, and leaves standard error to diagnostics.
    let log = workspace.path().join("jobs.log");
    let args = [OsString::from("-fdriver-only")].into_iter().chain(question.args.iter().cloned());
    let command = workspace
        .command(compiler, args.collect())?
        .env("CC_PRINT_OPTIONS", "1")
        .env("CC_PRINT_OPTIONS_FILE", &log)
        .stdin_null();
    let output = workspace.run(&command).with_context(|| format!("cannot run '{}'", compiler.display()))?;
    workspace.check()?;
    Ok((Command::parse_log(&fs::read(log).unwrap_or_default()), output))
}

/// Turns the stock driver's refusal into one error that names the cure, where we know one.
fn refusal(driver: &Driver, said: &[u8]) -> anyhow::Error {
    let invocation = &driver.invocation;
    let is_invalid = |name: &String| said.contains_str(format!("SYCL target is invalid: '{name}'"));
    let invalid = invocation.target_names().unwrap_or_default().into_iter().find(is_invalid).map(|name| {
        Diagnostic::error(format!(
            "unknown SYCL target '{name}'; use spir64, spir64_x86_64, spir64_gen, nvptx64-nvidia-cuda, \
                 amdgcn-amd-amdhsa, or a GPU such as intel_gpu_pvc, nvidia_gpu_sm_80 or amd_gpu_gfx90a, \
             or native, nvidia_gpu_all or amd_gpu_all"
        ))
    });
    if let Some(diagnostic) = invalid.or_else(|| toolkit_cure(invocation, &said.to_str_lossy())) {
        return diagnostic.into();
    }
    relay(driver, said);
    Exit::Status(1).into()
}

/// Shows what the stock driver said, under our name and without its repeats.
pub fn relay(driver: &Driver, said: &[u8]) {
    let stock = format!("{}: ", driver.compiler.file_name().unwrap_or_default().display());
    let mut lines: Vec<&[u8]> = said.lines_with_terminator().collect();
    // Under `-v` it also shows its own jobs, which will not run.
    lines.retain(|line| !line.starts_with(b" \"") && !line.starts_with(b" (in-process)"));
    lines.dedup_by_key(|line| line.split_str("; specify it with").next());
    for line in lines {
        to_stderr([if line.starts_with_str(&stock) { &b"sycl-"[..] } else { b"" }, line].concat());
    }
}
