//! The flags and variables that choose how fast a build goes. A flag wins over its variable.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::ValueEnum;

use crate::context::{Settings, Trace};
use crate::plan::args::{Class, Invocation};
use crate::plan::graph::Arg;
use crate::plan::shortcuts::Shortcut;
use crate::support::environment::variable;
use crate::toolchain::{self, Toolchain};
use crate::{cache, exec};

/// Which sources get a precompiled header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Pch {
    Off,
    Exact,
    Eager,
    Verify,
}

pub fn read(invocation: &Invocation, toolchain: &Toolchain) -> Result<Settings> {
    const GRANULARITY: &str = "-ftime-trace-granularity=";
    let cache = cache(invocation, toolchain)?;
    let says_more = invocation.is_verbose() || cache.as_ref().is_some_and(|cache| cache.explain);
    let flags = invocation.arguments.iter().filter(|flag| flag.class == Class::Flag);
    let tracing = flags
        .filter(|flag| flag.text().starts_with("-ftime-trace-") && flag.value_for(GRANULARITY).is_none())
        .map(|flag| Arg::text(&flag.word));
    let granularity = invocation.last(GRANULARITY).map_or("500".into(), |value| value.to_string_lossy());
    let granularity = granularity
        .parse()
        .ok()
        .with_context(|| format!("invalid value '{granularity}' in {GRANULARITY}"))?;
    let pch = pch(invocation)?.unwrap_or(Pch::Exact);
    let uses_distcc = switch("SYCL_OFFLOAD_DISTCC")? == Some(true);
    let keeps_snapshots = invocation.ours("--no-offload-snapshots").is_none()
        && switch("SYCL_OFFLOAD_SNAPSHOTS")? != Some(false);
    let is_wanted = |shortcut: &Shortcut| match shortcut {
        Shortcut::PrecompiledHeader => pch != Pch::Off && cache.is_some() && !uses_distcc,
        Shortcut::EagerHeader => pch == Pch::Eager,
        Shortcut::Snapshot => keeps_snapshots && pch != Pch::Off && cache.is_some() && !uses_distcc,
        Shortcut::SharedFrontEnd | Shortcut::SkippedDeviceCompile => {
            invocation.ours("--offload-all-passes").is_none()
        }
    };
    let shortcuts = toolchain.release.shortcuts.iter().copied().filter(is_wanted).collect();
    Ok(Settings {
        cache,
        executor: exec::Options {
            max_jobs: invocation.max_jobs,
            max_link_jobs: invocation.max_link_jobs,
            // Under make several drivers share the terminal.
            shows_progress: io::stderr().is_terminal() && variable("MAKELEVEL").is_none() && !says_more,
            verbose: invocation.is_verbose(),
            dry_run: invocation.is_dry_run(),
            crash_folder: toolchain::cache_folder().map(|cache| cache.join("crashes")),
        },
        shortcuts,
        verifies: pch == Pch::Verify,
        uses_distcc,
        is_under_build_system: variable("MAKELEVEL").is_some()
            || invocation.has("-MD")
            || invocation.has("-MMD"),
        trace: trace_destination(invocation).map(|path| Trace {
            path,
            granularity,
            flags: tracing.collect(),
        }),
    })
}

fn switch(name: &str) -> Result<Option<bool>> {
    let Some(value) = variable(name) else { return Ok(None) };
    match value.to_str() {
        Some("1" | "on") => Ok(Some(true)),
        Some("0" | "off") => Ok(Some(false)),
        _ => bail!("invalid value '{}' in {name}; use on or off", value.display()),
    }
}

fn cache(invocation: &Invocation, toolchain: &Toolchain) -> Result<Option<cache::Config>> {
    let is_on =
        invocation.ours("--no-offload-cache").is_none() && switch("SYCL_OFFLOAD_CACHE")? != Some(false);
    if !is_on {
        return Ok(None);
    }
    let Some(folder) = toolchain::cache_folder() else { return Ok(None) };
    let explain = invocation.ours("--offload-cache-explain").is_some();
    Ok(Some(cache::Config { explain, pinned: toolchain.pinned.clone(), ..cache::Config::new(&folder)? }))
}

fn pch(invocation: &Invocation) -> Result<Option<Pch>> {
    const FLAG: &str = "--offload-pch=";
    const VARIABLE: &str = "SYCL_OFFLOAD_PCH";
    let flag = invocation.ours(FLAG).map(|value| (value.to_owned(), FLAG));
    let Some((value, place)) = flag.or(variable(VARIABLE).map(|value| (value, VARIABLE))) else {
        return Ok(None);
    };
    let chosen = Pch::from_str(&value.to_string_lossy(), false).ok();
    chosen.map(Some).with_context(|| {
        format!("invalid value '{}' in {place}; use exact, eager, verify or off", value.display())
    })
}

/// As with clang, `-c` puts it beside the object. A link's has a name that no user's file has.
fn trace_destination(invocation: &Invocation) -> Option<PathBuf> {
    let named = invocation.last("-ftime-trace=").map(Path::new);
    let output = invocation.output().filter(|path| !path.starts_with("/dev") && *path != Path::new("-"));
    let default = match invocation.links() {
        true => [output.unwrap_or(Path::new("a.out")).as_os_str(), ".time-trace.json".as_ref()]
            .join("".as_ref())
            .into(),
        false => output.or(invocation.sources().next()?.file_name().map(Path::new))?.with_extension("json"),
    };
    match named {
        Some(folder) if folder.is_dir() => Some(folder.join(default.file_name()?)),
        Some(file) => Some(file.to_owned()),
        None => invocation.has("-ftime-trace").then_some(default),
    }
}
