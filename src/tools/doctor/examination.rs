//! Checks the tools and the devices, and builds a probe for each target.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::drivers;
use crate::plan::args::Invocation;
use crate::plan::target::Target;
use crate::plan::vendor::{USUAL_TARGETS, Vendor};
use crate::support::diag::to_stdout;
use crate::support::words;
use crate::toolchain::{Home, Part, Toolchain, check_glibc};
use crate::tools::matrix::{self, Axes, Outcome, Project, Site, Sites, Status};

/// Programs that only some commands need, and those commands.
const OPTIONAL_TOOLS: [(&str, &str); 4] = [
    ("pip3", "oneDPL, oneMKL and oneDNN"),
    ("cmake", "sycl.cmake and 'matrix'"),
    ("make", "'matrix'"),
    ("distcc", "SYCL_OFFLOAD_DISTCC"),
];

/// Prints findings as they come.
#[derive(Default)]
struct Findings {
    problems: usize,
}

impl Findings {
    fn say(&self, verdict: &str, subject: &str, text: &str) -> Result<()> {
        to_stdout(format!(
            "{verdict:8} {subject:17} {}\n",
            text.trim_end().replace('\n', &format!("\n{:27}", ""))
        ))
    }

    fn require(&mut self, subject: &str, finding: Result<String>) -> Result<()> {
        self.problems += usize::from(finding.is_err());
        match finding {
            Ok(text) => self.say("ok", subject, &text),
            Err(error) => self.say("PROBLEM", subject, &format!("{error:#}")),
        }
    }

    fn mention(&self, subject: &str, finding: Result<String>) -> Result<()> {
        match finding {
            Ok(text) => self.say("ok", subject, &text),
            Err(error) => self.say("note", subject, &format!("{error:#}")),
        }
    }
}

/// Prints what it finds, and gives whether all is well. With no `targets` it tries the usual ones.
pub fn examine(targets: &[String]) -> Result<bool> {
    let mut findings = Findings::default();
    match Toolchain::of(Home::locate()?) {
        Ok(toolchain) => examine_toolchain(targets, toolchain, &mut findings)?,
        Err(error) => findings.require("toolchain", Err(error))?,
    }
    Ok(findings.problems == 0)
}

fn examine_toolchain(wanted: &[String], toolchain: Toolchain, findings: &mut Findings) -> Result<()> {
    let ourselves = env::current_exe()?;
    if let Err(error) = check_glibc(&Part::Dpcpp.pin())
        && !toolchain.home.has_adopted_toolchain()
    {
        return findings.require("toolchain", Err(error));
    }
    findings.require(
        "toolchain",
        toolchain.version().map(|version| format!("{version}\n{}", toolchain.root.display())),
    )?;
    findings.require(
        "libLLVM",
        toolchain.libllvm().and_then(|own| own.load().map(|()| own.path.display().to_string())),
    )?;
    findings.require(
        "host compiler",
        version_of("c++").context("install g++, for the C++ library and the linker"),
    )?;
    let can_build = findings.problems == 0;
    findings.require("sycl-clang++", installed_driver(&toolchain.home, &ourselves))?;
    findings.mention("PATH", on_path(&toolchain.home))?;
    if let Some(warning) = other_runtime(&toolchain) {
        findings.say("note", "LD_LIBRARY_PATH", &warning)?;
    }
    for (tool, users) in OPTIONAL_TOOLS {
        findings.mention(
            tool,
            version_of(tool).and_then(new_enough).with_context(|| format!("install it for {users}")),
        )?;
    }

    let devices = toolchain.devices().and_then(|devices| {
        ensure!(
            !devices.is_empty(),
            "none; unset ONEAPI_DEVICE_SELECTOR, OCL_ICD_VENDORS and OCL_ICD_FILENAMES, or install a driver"
        );
        Ok(devices)
    });
    let names =
        devices.iter().flatten().map(|device| format!("{}  {}\n", device.kind, device.name)).collect();
    let site = Site { toolchain, devices: devices.as_ref().cloned().unwrap_or_default() };
    findings.mention("devices", devices.map(|_| names))?;
    let Site { toolchain, devices } = &site;
    for traits in Vendor::ALL.map(Vendor::traits) {
        findings.mention(&format!("{} GPU", traits.title), drivers::gpus(toolchain, traits, devices))?;
    }
    if let Some(drivers) = drivers::system_opencl(toolchain, devices) {
        findings.mention("OpenCL drivers", Ok(drivers))?;
    }
    if can_build { probe(wanted, site, &ourselves, findings) } else { Ok(()) }
}

fn probe(wanted: &[String], site: Site, ourselves: &Path, findings: &mut Findings) -> Result<()> {
    let mut targets = wanted.to_vec();
    if targets.is_empty() {
        for target in USUAL_TARGETS {
            match has_tools_for(target, &site.toolchain) {
                Ok(()) => targets.push(target.into()),
                Err(error) => findings.mention(target, Err(error))?,
            }
        }
    }
    let folder = tempfile::tempdir()?;
    let source = folder.path().join("probe.cpp");
    fs::write(&source, include_str!("probe.cpp"))?;
    let project = Project {
        source,
        arguments: Vec::new(),
        folder: folder.path().to_owned(),
        ourselves: ourselves.to_owned(),
        jobs: None,
        timeout: 120,
    };
    let cells = Axes { targets, ..Axes::default() }.cells()?;
    let outcomes = matrix::run(&project, &cells, &Sites::from([(None, Ok(site))]), |_| ())?;
    outcomes.iter().try_for_each(|outcome| findings.require(&outcome.cell.name, verdict(outcome)))
}

/// The compiler's own messages name the cure.
fn verdict(outcome: &Outcome) -> Result<String> {
    ensure!(outcome.status != Status::Failed, "{}:\n{}", outcome.detail, outcome.excerpt());
    Ok(outcome.summary())
}

fn version_of(tool: &str) -> Result<String> {
    let program = which::which(tool).ok().context("it is not on PATH")?;
    let said = duct::cmd!(program, "--version").stdin_null().stderr_to_stdout().read()?;
    Ok(said.lines().next().unwrap_or_default().to_owned())
}

fn new_enough(version: String) -> Result<String> {
    let is_too_old =
        version.strip_prefix("cmake version ").is_some_and(|own| words::version_numbers(own) < vec![3, 25]);
    ensure!(!is_too_old, "{version} is older than 3.25");
    Ok(version)
}

fn installed_driver(home: &Home, ourselves: &Path) -> Result<String> {
    let compiler = home.bin().join("sycl-clang++");
    let is_current = fs::read(&compiler).ok() == Some(fs::read(ourselves)?) && home.cmake_file().is_file();
    ensure!(
        is_current,
        "'{}' is missing, or from another build of this program; run 'sycl-offload setup'",
        compiler.display()
    );
    Ok(compiler.display().to_string())
}

fn on_path(home: &Home) -> Result<String> {
    let found = which::which("sycl-clang++").ok();
    let found = found.with_context(|| format!("it lacks sycl-clang++; add '{}'", home.bin().display()))?;
    Ok(format!("finds {}", found.display()))
}

/// `sycl-ls` keeps to its own runtime, so the list of devices would not show this.
fn other_runtime(toolchain: &Toolchain) -> Option<String> {
    let has_runtime = |folder: &PathBuf| {
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .any(|file| words::starts(&file.file_name(), "libsycl.so."))
    };
    let first = env::split_paths(&env::var_os("LD_LIBRARY_PATH")?).find(has_runtime)?;
    (fs::canonicalize(&first).ok() != fs::canonicalize(toolchain.libraries()).ok()).then(|| {
        format!(
            "'{}' has another SYCL runtime, which may offer other devices than those below\n\
             a program uses it unless it is linked with code for NVIDIA; to use ours always, take that folder out",
            first.display()
        )
    })
}

fn has_tools_for(target: &str, toolchain: &Toolchain) -> Result<()> {
    let invocation = Invocation::parse(vec![format!("-fsycl-targets={target}").into()])?;
    if let Some(part) = toolchain.missing_toolkits(&invocation).first() {
        anyhow::bail!("not tried; run 'sycl-offload setup --with {}'", part.name());
    }
    // The tools that no part of a home brings.
    let needs_own_tools = Target::from_name(target).is_some_and(|target| target.arch.is_some());
    let traits =
        Vendor::of(target).map(Vendor::traits).filter(|traits| needs_own_tools && traits.toolkit.is_none());
    for (tool, cure) in traits.iter().flat_map(|traits| traits.back_end.tool_cures) {
        ensure!(which::which(tool).is_ok(), "not tried, since there is no {tool}; {cure}");
    }
    Ok(())
}
