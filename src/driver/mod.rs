//! The compiler command: reads the command line, and decides whether we or the stock driver do it.

mod agreement;
mod architectures;
mod build;
mod compile;
mod coverage;
mod host_line;
mod link;
mod plain;
mod precompiled;
mod ptx;
mod settings;
mod survey;
mod trace;
mod trial;
mod unique_prefix;

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use crate::args::{Invocation, Name, response_file};
use crate::diag::{Exit, HandOver, Reporter};
use crate::exec::Workspace;
use crate::formats::words;
use crate::toolchain::{Home, Toolchain};

use build::Build;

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

pub fn main(name: Name, words: Vec<OsString>) -> Result<(), Exit> {
    let mut reporter = Reporter::new(name.program());
    let outcome = Driver::new(name, words, &mut reporter).and_then(|driver| driver.run());
    outcome.map_err(|error| reporter.fail(&error))
}

impl Driver {
    fn new(name: Name, words: Vec<OsString>, reporter: &mut Reporter) -> Result<Self> {
        let invocation = name.invocation(response_file::expand(words)?)?;
        reporter.flags = invocation.warnings.clone();
        reporter.colour = invocation.colour().unwrap_or(reporter.colour);
        let toolchain = Toolchain::of(Home::locate()?)?;
        let compiler = toolchain.tool(name.stock_program());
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
        match build::run(self).map_err(anyhow::Error::downcast::<HandOver>) {
            Ok(()) => Ok(()),
            Err(Ok(reason)) => self.hand_over(&reason),
            Err(Err(error)) => Err(error),
        }
    }

    fn hand_over(&self, reason: &HandOver) -> Result<()> {
        if env::var_os("SYCL_OFFLOAD_NO_STOCK").is_some_and(|value| value == "1") {
            bail!("only the stock driver implements {reason}, and SYCL_OFFLOAD_NO_STOCK is set");
        }
        if self.is_verbose() || self.is_dry_run() {
            self.reporter.note(&format!("the stock driver takes this command, because of {reason}"));
        }
        let mut args = self.toolchain.vendor_flags(&self.invocation);
        if let Some(folder) = self.run_path().filter(|_| self.invocation.links()) {
            args.extend(["-Xlinker".into(), words::joined("-rpath=", folder)]);
        }
        args.extend(self.invocation.for_clang());
        self.become_stock(args)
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
}
