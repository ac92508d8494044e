use std::ffi::OsString;
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::plan::args::{Invocation, Name, response_file};
use crate::support::diag::Exit;
use crate::toolchain::{Home, Installer, Part, Toolchain};

/// Build a SYCL source and run it, after setting up whatever is missing
#[derive(clap::Args)]
#[command(override_usage = "sycl-offload run FILE [FLAGS]... [-- ARGS...]")]
pub struct Run {
    /// The source, then flags for the compiler, then `--` and the program's arguments
    #[arg(value_name = "FILE", required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<OsString>,
}

impl Run {
    pub fn run(self) -> Result<()> {
        let mut parts = self.words.splitn(2, |word| word == "--");
        let (compiler_words, arguments) =
            (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        let source = Path::new(compiler_words.first().context("no source file was given")?);
        fs::metadata(source).with_context(|| format!("cannot read '{}'", source.display()))?;
        let invocation = Name::CXX.invocation(response_file::expand(
            ["-fsycl".into()].into_iter().chain(compiler_words.to_vec()),
        )?)?;
        ensure!(invocation.links(), "these flags build no program to run");

        let ourselves = env::current_exe()?;
        let library_flags = set_up(&invocation, &ourselves)?;

        let folder = tempfile::tempdir()?;
        let program = invocation.output().map_or(folder.path().join("program"), Path::to_owned);
        let status = Command::new(ourselves)
            .arg0("sycl-clang++")
            .arg("-fsycl")
            .args(compiler_words)
            .args(library_flags)
            .arg("-o")
            .arg(&program)
            .status()?;
        if !status.success() {
            return Err(status.signal().map_or(Exit::Status(1), Exit::Signal).into());
        }

        // The program takes our place, so its file must go first. A descriptor keeps it runnable.
        let file = fs::File::open(&program).context("these flags built no program to run")?;
        drop(folder);
        let error = Command::new(format!("/proc/self/fd/{}", file.as_raw_fd()))
            .arg0(source.with_extension(""))
            .args(arguments)
            .exec();
        Err(error).context("cannot run the program")
    }
}

/// Writes nothing where nothing is missing, so that a home may be read-only. Gives the flags that
/// link the libraries whose headers the sources include.
fn set_up(invocation: &Invocation, ourselves: &Path) -> Result<Vec<&'static str>> {
    let home = Home::locate()?;
    let has_base = Toolchain::of(home.clone()).and_then(|toolchain| toolchain.libllvm()).is_ok();
    let install = |parts: Vec<Part>| {
        let mut installer = Installer::open(home.clone(), ourselves)?;
        installer.install_base()?;
        installer.install_driver()?;
        parts.into_iter().try_for_each(|part| installer.install(part))
    };
    if !has_base || !home.cmake_file().exists() {
        install(Vec::new())?;
    }
    let toolchain = Toolchain::of(home.clone())?;
    let included = toolchain.libraries_included_by(invocation);
    let missing = toolchain.missing_parts(invocation, &included);
    if !missing.is_empty() {
        install(missing)?;
    }
    Ok(included.iter().filter_map(|library| toolchain.missing_flag(library, invocation)).collect())
}
