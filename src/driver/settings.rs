//! The flags and variables that choose how fast a build goes. A flag wins over its variable.

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal};

use anyhow::{Context, Result, bail};
use clap::ValueEnum;

use super::Driver;
use crate::args::{Invocation, Role};
use crate::graph::Arg;
use crate::shortcuts::{self, Pch};
use crate::{cache, toolchain};

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn switch(name: &str) -> Result<Option<bool>> {
    let Some(value) = variable(name) else { return Ok(None) };
    match value.to_str() {
        Some("1" | "on") => Ok(Some(true)),
        Some("0" | "off") => Ok(Some(false)),
        _ => bail!("invalid value '{}' in {name}; use on or off", value.display()),
    }
}

pub fn cache(invocation: &Invocation) -> Result<Option<cache::Settings>> {
    let is_on =
        invocation.ours("--no-offload-cache").is_none() && switch("SYCL_OFFLOAD_CACHE")? != Some(false);
    let Some(folder) = toolchain::cache_folder().filter(|_| is_on) else { return Ok(None) };
    let explain = invocation.ours("--offload-cache-explain").is_some();
    Ok(Some(cache::Settings { explain, ..cache::Settings::new(&folder)? }))
}

fn pch(driver: &Driver) -> Result<Pch> {
    const FLAG: &str = "--offload-pch=";
    const VARIABLE: &str = "SYCL_OFFLOAD_PCH";
    let flag = driver.invocation.ours(FLAG).map(|value| (value.to_owned(), FLAG));
    if let Some((value, place)) = flag.or(variable(VARIABLE).map(|value| (value, VARIABLE))) {
        let chosen = Pch::from_str(&value.to_string_lossy(), false).ok();
        return chosen.with_context(|| {
            format!("invalid value '{}' in {place}; use exact, eager or off", value.display())
        });
    }
    Ok(if driver.toolchain.is_proven() { Pch::Exact } else { Pch::Off })
}

pub fn shortcuts(driver: &Driver) -> Result<shortcuts::Options> {
    let invocation = &driver.invocation;
    let tracing = invocation
        .arguments
        .iter()
        .filter(|flag| flag.role == Role::Flag && flag.text().starts_with("-ftime-trace-"));
    Ok(shortcuts::Options {
        pch: pch(driver)?,
        is_whole_program: invocation.links() && invocation.sources().count() == 1,
        skips_device_passes: invocation.ours("--offload-all-passes").is_none(),
        remote: (switch("SYCL_OFFLOAD_DISTCC")? == Some(true)).then(|| driver.ourselves.clone()),
        trace_flags: super::trace::destination(invocation)
            .map(|_| tracing.map(|flag| Arg::text(&flag.word)).collect()),
        verbose: driver.is_verbose(),
    })
}

/// Under make several drivers share the terminal.
pub fn shows_progress(driver: &Driver, cache: Option<&cache::Settings>) -> bool {
    let says_more = driver.is_verbose() || cache.is_some_and(|cache| cache.explain);
    io::stderr().is_terminal() && variable("MAKELEVEL").is_none() && !says_more
}
