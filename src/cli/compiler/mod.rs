//! The compiler command: reads it, and decides whether we or the stock driver do it.

mod by_stock;
mod by_us;
mod config_file;
mod job_list;
mod settings;

use std::env;
use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use crate::context::Driver;
use crate::link::checks;
use crate::plan::args::{Invocation, Name, response_file};
use crate::support::diag::{Diagnostic, Exit, HandOver, Reporter, to_stdout};
use crate::toolchain::{Home, Toolchain};

use by_stock::{become_stock, hand_over, run_stock};

/// `called` is the program's name as the user wrote it.
pub fn main(name: Name, called: &Path, words: Vec<OsString>) -> Result<(), Exit> {
    let mut reporter = Reporter::new(name.program());
    let outcome = read_command(name, called, words, &mut reporter).and_then(|driver| run(&driver));
    outcome.map_err(|error| reporter.fail(&error))
}

fn read_command(name: Name, called: &Path, words: Vec<OsString>, reporter: &mut Reporter) -> Result<Driver> {
    let words = response_file::expand(words)?;
    let mut invocation = name.invocation(words.clone())?;
    // A build folder names its compiler by a path, and must keep its toolchain whatever the shell has set.
    let own_home = Home::around_us().filter(|_| called.components().count() > 1);
    let toolchain = Toolchain::of(own_home.map_or_else(Home::locate, Ok)?)?;
    let compiler = toolchain.tool(name.stock_program());
    if !invocation.is_query()
        && let Some(words) = config_file::expand(&Invocation::parse(name.with_defaults(words))?, &compiler)?
    {
        let configured = Name::CXX.invocation(words)?;
        if configured.is_sycl() {
            invocation = configured;
        }
    }
    reporter.flags = invocation.warnings.clone();
    reporter.colour = invocation.colour().unwrap_or(reporter.colour);
    if invocation.is_sycl() && !invocation.is_query() {
        toolchain.spell_out_targets(&mut invocation)?;
    }
    toolchain.add_libraries(&mut invocation)?;
    Ok(Driver { invocation, toolchain, compiler, ourselves: env::current_exe()?, reporter: reporter.clone() })
}

fn run(driver: &Driver) -> Result<()> {
    let invocation = &driver.invocation;
    if let Some(text) = own_text(invocation) {
        // One write, so that `--version | head -1` breaks no pipe.
        let stocks =
            duct::cmd(&driver.compiler, invocation.for_clang()).stdout_capture().unchecked().run()?;
        to_stdout([stocks.stdout, text.into()].concat())?;
        return if stocks.status.success() { Ok(()) } else { Err(Exit::Status(1).into()) };
    }
    if !invocation.is_sycl() || invocation.is_query() {
        if invocation.links() && !invocation.is_query() && checks::without_sycl::check_inputs(driver)? {
            run_stock(driver, invocation.for_clang())?;
            return checks::without_sycl::check_output(driver);
        }
        return become_stock(driver, invocation.for_clang());
    }
    refuse_cuda_source(driver)?;
    let outcome = by_us::run(driver);
    match outcome.as_ref().err().and_then(anyhow::Error::downcast_ref::<HandOver>) {
        Some(reason) => hand_over(driver, reason),
        None => outcome,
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

/// What we add after the toolchain's own answer, whose first lines build systems read.
fn own_text(invocation: &Invocation) -> Option<String> {
    if ["--help", "-help", "--help-hidden"].iter().any(|flag| invocation.has(flag)) {
        return Some(include_str!("help.txt").into());
    }
    invocation.has("--version").then(|| format!("Driver: sycl-offload {}\n", env!("CARGO_PKG_VERSION")))
}
