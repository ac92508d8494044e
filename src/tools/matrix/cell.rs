//! Builds and tests one cell in its folder.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use indicatif::ProgressBar;
use serde::Serialize;
use walkdir::WalkDir;

use super::jobs::Jobs;
use super::project::folder_name;
use super::{Cell, Project, Site};
use crate::exec::Workspace;
use crate::formats::images::{self, Image};
use crate::plan::target::Target;
use crate::support::sys;
use crate::support::words::joined;
use crate::toolchain::Device;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Status {
    #[serde(rename = "passed")]
    Passed,
    #[serde(rename = "built, not run")]
    NotRun,
    #[serde(rename = "failed")]
    Failed,
}

#[derive(Debug, Serialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub cell: Cell,
    pub status: Status,
    /// Why it failed, or what was not run.
    pub detail: String,
    /// Where its tests ran.
    pub devices: Vec<String>,
    pub build_seconds: f64,
    pub test_seconds: f64,
    /// By target, over all of its programs and shared libraries.
    pub image_bytes: BTreeMap<String, u64>,
    pub folder: PathBuf,
    pub log: PathBuf,
}

/// What all cells share.
pub struct Bench<'a> {
    pub project: &'a Project,
    pub workspace: &'a Workspace,
    pub jobs: &'a Jobs,
}

struct Run<'a> {
    bench: &'a Bench<'a>,
    site: &'a Site,
    progress: &'a ProgressBar,
    outcome: &'a mut Outcome,
    log: File,
}

impl Bench<'_> {
    pub fn run(&self, cell: &Cell, site: &Result<Site>, progress: &ProgressBar) -> Outcome {
        let Project { source, arguments, folder, .. } = self.project;
        // CMake remembers its arguments and its compiler, so others get another folder.
        let home = site.as_ref().map(|site| site.toolchain.home.path()).unwrap_or(Path::new(""));
        let paths = [source, home].map(Path::to_string_lossy);
        let folder = folder.join(folder_name(&cell.name, &[&paths[0], &paths[1], &arguments.join("\0")]));
        let mut outcome = Outcome {
            cell: cell.clone(),
            status: Status::Failed,
            detail: String::new(),
            devices: Vec::new(),
            build_seconds: 0.0,
            test_seconds: 0.0,
            image_bytes: BTreeMap::new(),
            log: folder.join("matrix.log"),
            folder,
        };
        let log = fs::create_dir_all(&outcome.folder).and_then(|()| File::create(&outcome.log));
        let log = log.with_context(|| format!("cannot write '{}'", outcome.log.display()));
        let ended = log.and_then(|log| {
            let site = site.as_ref().map_err(|error| anyhow!("{error:#}"))?;
            Run { bench: self, site, progress, outcome: &mut outcome, log }.build_and_test()
        });
        (outcome.status, outcome.detail) =
            ended.unwrap_or_else(|error| (Status::Failed, format!("{error:#}")));
        outcome
    }
}

impl Run<'_> {
    fn build_and_test(&mut self) -> Result<(Status, String)> {
        let command = self.outcome.cell.invocation()?;
        let names =
            self.site.toolchain.expand_targets(&command.target_names().unwrap_or_default(), &command)?;
        let targets = Vec::from_iter(names.iter().filter_map(|name| Target::from_name(name)));

        let started = Instant::now();
        let built = if self.is_cmake() { self.build_project() } else { self.build_source() };
        self.outcome.build_seconds = started.elapsed().as_secs_f64();
        built?;
        self.measure_images(&targets)?;

        let (mut devices, mut not_run) = (Vec::new(), Vec::new());
        for target in &targets {
            match self.site.devices.iter().find(|device| device.runs(target)) {
                Some(device) if devices.contains(&device) => {}
                Some(device) => devices.push(device),
                None => not_run.push(target.to_string()),
            }
        }
        let detail =
            if not_run.is_empty() { String::new() } else { format!("no device for {}", not_run.join(", ")) };
        if devices.is_empty() {
            return Ok((Status::NotRun, detail));
        } else if !self.has_tests()? {
            return Ok((Status::NotRun, "the project has no tests".into()));
        }
        let started = Instant::now();
        let tested = devices.into_iter().map(|device| self.test(device)).fold(Ok(()), Result::and);
        self.outcome.test_seconds = started.elapsed().as_secs_f64();
        tested.map(|()| (Status::Passed, detail))
    }

    fn is_cmake(&self) -> bool {
        self.bench.project.source.is_dir()
    }

    fn step(&self, name: &str, command: &duct::Expression) -> Result<()> {
        self.progress.set_message(name.to_owned());
        let command = command
            .env("SYCL_OFFLOAD_HOME", self.site.toolchain.home.path())
            .stdin_null()
            .stderr_to_stdout()
            .stdout_file(self.log.try_clone()?);
        let ended = self.bench.workspace.run(&self.bench.jobs.share_with(&command));
        ensure!(
            ended.with_context(|| format!("cannot start the {name}"))?.status.success(),
            "the {name} failed"
        );
        Ok(())
    }

    fn build_project(&self) -> Result<()> {
        let (Outcome { cell, folder, .. }, project) = (&*self.outcome, self.bench.project);
        let mut args = vec![
            joined("-DCMAKE_TOOLCHAIN_FILE=", self.site.toolchain.home.cmake_file()),
            joined("-DSYCL_TARGETS=", &cell.targets),
            joined("-S", &project.source),
            joined("-B", folder),
        ];
        args.extend(project.arguments.iter().map(OsString::from));
        // Without the space, CMake would take the quotes off flags that start and end with one.
        args.extend((!cell.flags.is_empty()).then(|| joined("-DCMAKE_CXX_FLAGS= ", &cell.flags)));
        // Unlike Ninja before 1.13, make takes its jobs from ours.
        self.step("configuration", &duct::cmd("cmake", args).env("CMAKE_GENERATOR", "Unix Makefiles"))?;
        self.step("build", &duct::cmd!("cmake", "--build", folder).env_remove("CMAKE_BUILD_PARALLEL_LEVEL"))
    }

    fn program(&self) -> PathBuf {
        self.outcome.folder.join("program")
    }

    fn build_source(&self) -> Result<()> {
        let (cell, project) = (&self.outcome.cell, self.bench.project);
        let mut args =
            vec!["-fsycl".into(), joined("--sycl-targets=", &cell.targets), project.source.clone().into()];
        let flags = shlex::split(&cell.flags).unwrap_or_default();
        args.extend(project.arguments.iter().chain(&flags).map(OsString::from));
        args.extend(["-o".into(), self.program().into()]);
        let compiler = duct::cmd(&project.ourselves, args).before_spawn(|command| {
            command.arg0("sycl-clang++");
            Ok(())
        });
        self.step("build", &compiler)
    }

    /// A project may call the compiler in ways that the targets do not reach.
    fn measure_images(&mut self, targets: &[Target]) -> Result<()> {
        let images = images_in(&self.outcome.folder)?;
        if images.is_empty() {
            return Ok(());
        }
        for (target, _, size) in &images {
            *self.outcome.image_bytes.entry(target.clone()).or_default() += size;
        }
        for target in targets {
            ensure!(
                images.iter().any(|(_, name, _)| name == target.runtime_name()),
                "the build has no code for {target}"
            );
        }
        Ok(())
    }

    fn has_tests(&self) -> Result<bool> {
        if !self.is_cmake() {
            return Ok(true);
        }
        let listing = duct::cmd!("ctest", "--show-only=json-v1").dir(&self.outcome.folder).stdin_null();
        let listing = self.bench.workspace.run(&listing).context("cannot run ctest")?.stdout;
        let listing: serde_json::Value =
            serde_json::from_slice(&listing).context("ctest cannot list the tests")?;
        Ok(listing["tests"].get(0).is_some())
    }

    fn test(&mut self, device: &Device) -> Result<()> {
        let seconds = self.bench.project.timeout.to_string();
        let command = match self.is_cmake() {
            true => duct::cmd!("ctest", "--output-on-failure", "--timeout", seconds),
            false => {
                duct::cmd!("timeout", "--foreground", "--verbose", "--kill-after=5", seconds, self.program())
            }
        };
        self.outcome.devices.push(device.kind.clone());
        self.step(&format!("test on {}", device.kind), &device.select(&command.dir(&self.outcome.folder)))
    }
}

/// Each image's targets, the runtime's name for it, and its size.
fn images_in(folder: &Path) -> Result<Vec<(String, String, u64)>> {
    let mut found = Vec::new();
    // CMake's own folder holds its probes.
    for entry in WalkDir::new(folder).into_iter().filter_entry(|entry| entry.file_name() != "CMakeFiles") {
        let entry = entry?;
        if entry.file_type().is_file() && entry.path().metadata()?.permissions().mode() & 0o100 != 0 {
            let images = images::read(&sys::map(entry.path())?).unwrap_or_default();
            found.extend(
                images
                    .into_iter()
                    .map(|image: Image| (image.targets().join("+"), image.target, image.code.len() as u64)),
            );
        }
    }
    Ok(found)
}
