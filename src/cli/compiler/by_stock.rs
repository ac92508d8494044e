//! Gives a command to the stock driver.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::{env, fs, process};

use anyhow::{Context, Result, bail};

use crate::context::Driver;
use crate::link::checks;
use crate::plan::vendor::Vendor;
use crate::support::diag::{Exit, HandOver};
use crate::support::{sys, words};
use crate::toolchain::toolkit_flags;

pub fn hand_over(driver: &Driver, reason: &HandOver) -> Result<()> {
    if env::var_os("SYCL_OFFLOAD_NO_STOCK").is_some_and(|value| value == "1") {
        bail!("only the stock driver implements {reason}, and SYCL_OFFLOAD_NO_STOCK is set");
    }
    if driver.invocation.is_verbose() || driver.invocation.is_dry_run() {
        driver.reporter.note(&format!("the stock driver takes this command, because of {reason}"));
    }
    let Driver { invocation, toolchain, .. } = driver;
    let mut args = toolkit_flags(&toolchain.home, invocation);
    let needs_our_adapter =
        Vendor::all_of(invocation).iter().any(|vendor| vendor.traits().runtime.our_adapter.is_some());
    if invocation.links() && invocation.has_run_path() && needs_our_adapter {
        args.push("-Wl,--disable-new-dtags".into());
    }
    args.extend(invocation.for_clang());
    if let Some(headers) = toolchain.corrections()?
        && invocation.sources().next().is_some()
    {
        for folder in ["standard", "host"] {
            args.extend(["-isystem".into(), headers.join(folder).into()]);
        }
        // Another host compiler gets only the last of these options, after SYCL's own `-isystem`.
        if invocation.last("-fsycl-host-compiler=").is_some() {
            const OPTIONS: &str = "-fsycl-host-compiler-options=";
            let ours = words::join(&[words::joined("-I", headers.join("host"))], b" ");
            let users = invocation.last(OPTIONS).unwrap_or_default().as_bytes();
            args.push(OsString::from_vec([OPTIONS.as_bytes(), users, b" ", &ours].concat()));
        }
    }
    if !invocation.links() || invocation.is_dry_run() {
        return become_stock(driver, args);
    }
    run_stock(driver, args)?;
    checks::by_stock::check_output(driver, &reason.0)
}

/// The stock driver's command, and the response file that must stay open for it.
fn stock_command(driver: &Driver, args: Vec<OsString>) -> Result<(process::Command, Option<fs::File>)> {
    let mut command = process::Command::new(&driver.compiler);
    if !words::too_long_for_a_command(&args) {
        command.args(args);
        return Ok((command, None));
    }
    // Clang reads this file through its descriptor, so nothing is left to remove.
    let (file, path) = sys::inheritable_file(&words::join(&args, b"\n"))?;
    command.arg(words::joined("@", path));
    Ok((command, Some(file)))
}

pub fn become_stock(driver: &Driver, args: Vec<OsString>) -> Result<()> {
    let (mut command, _response_file) = stock_command(driver, args)?;
    Err(command.exec()).with_context(|| format!("cannot run '{}'", driver.compiler.display()))
}

pub fn run_stock(driver: &Driver, args: Vec<OsString>) -> Result<()> {
    let (mut command, _response_file) = stock_command(driver, args)?;
    let status = command.status().with_context(|| format!("cannot run '{}'", driver.compiler.display()))?;
    Ok(Exit::unless_success(status)?)
}
