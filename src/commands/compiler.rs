//! The compiler command: decides whether we or the stock driver do it, asks for the job list, compiles and links.

use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::time::SystemTime;
use std::{env, fs, process, thread};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use crate::args::{Invocation, Name, config_file, response_file};
use crate::build::Build;
use crate::compile::{self, Compilation, user_pch};
use crate::diag::{Diagnostic, Exit, HandOver, Reporter, to_stderr};
use crate::driver::Driver;
use crate::exec::{Executor, Task, Workspace, trace};
use crate::frontend::Frontend;
use crate::graph::{Graph, Step};
use crate::inputs::Inputs;
use crate::job_cache;
use crate::link::{self, Link};
use crate::settings::Settings;
use crate::stock::{self, Command, LinkRecipe, Question};
use crate::toolchain::{Home, Toolchain, toolkit_cure, toolkit_flags};
use crate::vendor::Vendor;
use crate::words;

/// What the toolchain says of `printf` for AMD, whatever the format is.
const NO_PRINTF: &str = "printf format string must be a trivially resolved constant string";

pub fn main(name: Name, words: Vec<OsString>) -> Result<(), Exit> {
    let mut reporter = Reporter::new(name.program());
    let outcome = read_command(name, words, &mut reporter).and_then(|driver| run(&driver));
    outcome.map_err(|error| reporter.fail(&error))
}

fn read_command(name: Name, words: Vec<OsString>, reporter: &mut Reporter) -> Result<Driver> {
    let words = response_file::expand(words)?;
    let mut invocation = name.invocation(words.clone())?;
    let toolchain = Toolchain::of(Home::locate()?)?;
    let compiler = toolchain.tool(name.stock_program());
    if !invocation.is_query()
        && let Some(words) = config_file::expand(&Invocation::parse(name.with_defaults(words))?, &compiler)?
    {
        invocation = Some(Name::CXX.invocation(words)?).filter(Invocation::is_sycl).unwrap_or(invocation);
    }
    reporter.flags = invocation.warnings.clone();
    reporter.colour = invocation.colour().unwrap_or(reporter.colour);
    toolchain.add_libraries(&mut invocation)?;
    Ok(Driver { invocation, toolchain, compiler, ourselves: env::current_exe()?, reporter: reporter.clone() })
}

fn run(driver: &Driver) -> Result<()> {
    let invocation = &driver.invocation;
    if let Some(text) = own_text(invocation) {
        // One write, so that `--version | head -1` breaks no pipe.
        let stocks =
            duct::cmd(&driver.compiler, invocation.for_clang()).stdout_capture().unchecked().run()?;
        super::print([stocks.stdout, text.into()].concat())?;
        return if stocks.status.success() { Ok(()) } else { Err(Exit::Status(1).into()) };
    }
    if !invocation.is_sycl() || invocation.is_query() {
        if invocation.links() && !invocation.is_query() && link::without_sycl::check_inputs(driver)? {
            run_stock(driver, invocation.for_clang())?;
            return link::without_sycl::check_output(driver);
        }
        return become_stock(driver, invocation.for_clang());
    }
    refuse_cuda_source(driver)?;
    match build(driver).map_err(anyhow::Error::downcast::<HandOver>) {
        Ok(()) => Ok(()),
        Err(Ok(reason)) => hand_over(driver, &reason),
        Err(Err(error)) => Err(error),
    }
}

/// DPC++ can compile CUDA and SYCL in one file, but Intel's releases lack clang's headers for CUDA.
fn refuse_cuda_source(Driver { invocation, toolchain, .. }: &Driver) -> Result<()> {
    let is_cuda = |source: &&Path| match invocation.last("-x") {
        Some(language) => language == "cuda",
        None => source.extension().is_some_and(|extension| extension == "cu"),
    };
    let Some(source) = invocation.sources().find(is_cuda) else { return Ok(()) };
    let wrapper = format!("lib/clang/{}/include/__clang_cuda_runtime_wrapper.h", toolchain.llvm_major()?);
    if toolchain.root.join(wrapper).exists() || invocation.has("-nocudainc") || invocation.has("-nogpuinc") {
        return Ok(());
    }
    Err(Diagnostic::error(format!(
        "cannot compile '{}': this toolchain has no headers for CUDA",
        source.display()
    ))
    .note("move the CUDA code to a file without SYCL, compile that with nvcc, and link the object")
    .note("if the file has only SYCL, put '-x c++' before it")
    .into())
}

/// A SYCL command on our own pipeline.
fn build(driver: &Driver) -> Result<()> {
    let invocation = &driver.invocation;
    if let Some(flag) = invocation.stock_only_flag() {
        return Err(HandOver(format!("'{flag}'")).into());
    }
    let (started, settings) = (SystemTime::now(), Settings::new(invocation, &driver.toolchain)?);
    let workspace = driver.workspace()?;
    let Answer { question, mut commands, said, link } = ask_stock(driver, &workspace)?;
    let user_headers = user_pch::rewrite(&mut commands);
    commands.iter().try_for_each(|command| command.source_kind().map(drop))?;

    // Nothing has been read from standard input or written so far. From here on the command is ours.
    relay(driver, &said);
    let build = Build::new(driver, &workspace, settings)?;
    let perform = |task: &Task| match Frontend::of(&task.job) {
        Some(frontend) if task.job.step == Step::Precompile => {
            Ok(compile::task::prepare(&build, task, &frontend))
        }
        Some(frontend) if task.job.step == Step::FrontEnd => {
            compile::share::run_for_vendor(&build, task, &frontend)
        }
        Some(frontend) => compile::task::run(&build, task, &frontend),
        None => job_cache::run(&build, task),
    };
    thread::scope(|scope| {
        let options = build.settings.executor.clone();
        let executor = &mut Executor::new(scope, &workspace, &driver.reporter, options, &perform)?;
        let mut compilation =
            Compilation::start(&build, executor, commands, question.stand_in(), user_headers)?;
        let linked = link.map_or(Ok(()), |link| link.run(&build, executor, &mut compilation));
        // If the link stopped for a failed job, this is where that job's messages are shown.
        let outcome =
            compilation.finish(&build, executor).and_then(|()| executor.finish(|_| true)).and(linked);
        workspace.check()?;
        if executor.report.failures.contains_str(NO_PRINTF) {
            let cure = "use sycl::stream, or put the call under '#ifndef __AMDGCN__'";
            driver.reporter.note(&format!("the toolchain has no printf for AMD GPUs; {cure}"));
        }
        if let Some(advice) = driver.toolchain.home.advice_on_libraries(&executor.report.failures) {
            driver.reporter.note(&advice);
        }
        if let Some(wanted) =
            build.settings.trace.as_ref().filter(|_| outcome.is_ok() && !invocation.is_dry_run())
        {
            let whole = (driver.reporter.program, started);
            trace::write(
                &executor.graph,
                &executor.spans,
                whole,
                wanted.granularity,
                &workspace,
                &wanted.path,
            )?;
        }
        outcome.and(
            invocation
                .temps_folder()
                .map_or(Ok(()), |folder| keep_temporaries(&build, &executor.graph, &folder)),
        )
    })
}

struct Answer {
    question: Question,
    /// Without those of the link.
    commands: Vec<Command>,
    /// The stock driver's own warnings.
    said: Vec<u8>,
    link: Option<Link>,
}

fn ask_stock(driver: &Driver, workspace: &Workspace) -> Result<Answer> {
    let Driver { invocation, toolchain, compiler, reporter, .. } = driver;
    let (work, targets) = (workspace.path(), invocation.target_names().unwrap_or_default());
    let mut leading = toolkit_flags(&toolchain.home, invocation);
    // The compiles write to pipes, and cannot see our terminal.
    leading.extend(reporter.colour.then(|| "-fcolor-diagnostics".into()));
    let mut question = Question::new(invocation, leading, work);
    let mut inputs = Inputs::default();
    let implied_spir64 = invocation.links() && link::implies_spir64(invocation, &mut inputs)?;
    if implied_spir64 {
        question.add_spir64(&targets);
    }

    let stock::Answer { mut commands, output } = question.ask(compiler, workspace)?;
    if !output.status.success() {
        return Err(refusal(driver, &output.stderr));
    }
    stock::check_architectures(&targets, &commands)?;
    let recipe =
        invocation.links().then(|| LinkRecipe::extract(&mut commands, &question.linker_inputs, work));
    let link = recipe.map(|recipe| Link::prepare(driver, recipe?, inputs, implied_spir64)).transpose()?;
    Ok(Answer { question, commands, said: output.stderr, link })
}

/// Turns the stock driver's refusal into one error that names the cure, where we know one.
fn refusal(driver: &Driver, said: &[u8]) -> anyhow::Error {
    let invocation = &driver.invocation;
    let is_invalid = |name: &String| said.contains_str(format!("SYCL target is invalid: '{name}'"));
    let invalid = invocation.target_names().unwrap_or_default().into_iter().find(is_invalid).map(|name| {
        Diagnostic::error(format!(
            "unknown SYCL target '{name}'; use spir64, spir64_x86_64, spir64_gen, nvptx64-nvidia-cuda, \
                 amdgcn-amd-amdhsa, or a GPU such as intel_gpu_pvc, nvidia_gpu_sm_80 or amd_gpu_gfx90a"
        ))
    });
    if let Some(diagnostic) = invalid.or_else(|| toolkit_cure(invocation, &said.to_str_lossy())) {
        return diagnostic.into();
    }
    relay(driver, said);
    Exit::Status(1).into()
}

/// Shows what the stock driver said, under our name and without its repeats.
fn relay(driver: &Driver, said: &[u8]) {
    let stock = format!("{}: ", driver.compiler.file_name().unwrap_or_default().display());
    let mut lines: Vec<&[u8]> = said.lines_with_terminator().collect();
    // Under `-v` it also shows its own jobs, which will not run.
    lines.retain(|line| !line.starts_with(b" \"") && !line.starts_with(b" (in-process)"));
    lines.dedup_by_key(|line| line.split_str("; specify it with").next());
    for line in lines {
        to_stderr([if line.starts_with_str(&stock) { &b"sycl-"[..] } else { b"" }, line].concat());
    }
}

/// Copies out the files of every job that ran, as `<source>-<side>.*` or `<output>-<side>-*`.
fn keep_temporaries(build: &Build, graph: &Graph, folder: &Path) -> Result<()> {
    let output = build.driver.invocation.output().and_then(Path::file_name).unwrap_or("a".as_ref()).display();
    for job in graph.jobs().iter().filter(|job| job.step != Step::FrontEnd) {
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
            if let Ok(content) = fs::File::open(build.workspace.path_of(file)) {
                build.workspace.publish(content, &folder.join(name))?;
            }
        }
    }
    Ok(())
}

fn hand_over(driver: &Driver, reason: &HandOver) -> Result<()> {
    if env::var_os("SYCL_OFFLOAD_NO_STOCK").is_some_and(|value| value == "1") {
        bail!("only the stock driver implements {reason}, and SYCL_OFFLOAD_NO_STOCK is set");
    }
    if driver.invocation.is_verbose() || driver.invocation.is_dry_run() {
        driver.reporter.note(&format!("the stock driver takes this command, because of {reason}"));
    }
    let Driver { invocation, toolchain, .. } = driver;
    let mut args = toolkit_flags(&toolchain.home, invocation);
    if let Some(folder) = driver.run_path().filter(|_| invocation.links()) {
        args.extend(["-Xlinker".into(), words::joined("-rpath=", folder)]);
        args.extend(invocation.vendors().contains(&Vendor::Nvidia).then(|| "-Wl,--disable-new-dtags".into()));
    }
    args.extend(invocation.for_clang());
    if let Some(headers) = toolchain.corrections()?.filter(|_| invocation.sources().next().is_some()) {
        args.extend(["-isystem".into(), headers.join("standard").into()]);
    }
    if !invocation.links() || invocation.is_dry_run() {
        return become_stock(driver, args);
    }
    run_stock(driver, args)?;
    link::by_stock::check_output(driver, &reason.0)
}

/// What we add after the toolchain's own answer, whose first lines build systems read.
fn own_text(invocation: &Invocation) -> Option<String> {
    if ["--help", "-help", "--help-hidden"].iter().any(|flag| invocation.has(flag)) {
        return Some(include_str!("compiler_help.txt").into());
    }
    invocation.has("--version").then(|| format!("Driver: sycl-offload {}\n", env!("CARGO_PKG_VERSION")))
}

/// The stock driver's command, and the response file that must stay open for it.
fn stock_command(driver: &Driver, args: Vec<OsString>) -> Result<(process::Command, Option<fs::File>)> {
    let mut command = process::Command::new(&driver.compiler);
    if !words::too_long_for_a_command(&args) {
        command.args(args);
        return Ok((command, None));
    }
    // Clang reads this file through its descriptor, so nothing is left to remove.
    let (file, path) = crate::sys::inheritable_file(&words::join(&args, b"\n"))?;
    command.arg(words::joined("@", path));
    Ok((command, Some(file)))
}

fn become_stock(driver: &Driver, args: Vec<OsString>) -> Result<()> {
    let (mut command, _response_file) = stock_command(driver, args)?;
    Err(command.exec()).with_context(|| format!("cannot run '{}'", driver.compiler.display()))
}

fn run_stock(driver: &Driver, args: Vec<OsString>) -> Result<()> {
    let (mut command, _response_file) = stock_command(driver, args)?;
    let status = command.status().with_context(|| format!("cannot run '{}'", driver.compiler.display()))?;
    match (status.code(), status.signal()) {
        (Some(0), _) => Ok(()),
        (code, signal) => Err(signal.map_or(Exit::Status(code.unwrap_or(1) as u8), Exit::Signal).into()),
    }
}
