use std::num::NonZero;
use std::path::{self, Path, PathBuf};
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::support::diag::{Exit, some_of, to_stderr, to_stdout};
use crate::support::files;
use crate::tools::matrix::{self, Axes, Cell, Project, Status, axes, render, sites};

/// Build and test a project once for each cell of targets, toolchains and flags
#[derive(clap::Args)]
pub struct Matrix {
    /// A CMake project's folder, one source, or a .json file that describes the matrix
    path: PathBuf,
    /// A cell's targets, such as spir64,nvidia_gpu_sm_80; repeat it for each cell
    #[arg(long, value_name = "LIST")]
    targets: Vec<String>,
    /// A DPC++ to build every cell with, or `default`; repeat it for each
    #[arg(long = "toolchain", value_name = "DIR")]
    toolchains: Vec<PathBuf>,
    /// Compiler flags to build every cell with; repeat it for each set
    #[arg(long, allow_hyphen_values = true)]
    flags: Vec<String>,
    /// Run only the cell with this name or number
    #[arg(long)]
    cell: Option<String>,
    /// Print the cells as a GitHub Actions matrix, and build nothing
    #[arg(long, conflicts_with_all = ["junit", "json"])]
    github: bool,
    /// Write a JUnit report, with one test case for each cell
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a JSON report
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Where the cells' folders go
    #[arg(long, value_name = "DIR", default_value = "sycl-matrix")]
    build_dir: PathBuf,
    /// The most jobs at once, in all cells together [default: make's limit, or the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<u16>>,
    /// Fail a test that runs longer
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    timeout: u32,
    /// Arguments for CMake, or for the compiler if PATH is a source
    #[arg(last = true)]
    arguments: Vec<String>,
}

impl Matrix {
    pub fn run(self) -> Result<()> {
        let axes = self.axes()?;
        let cells = self.choose(axes.cells()?)?;
        if self.github {
            return to_stdout(format!("{}\n", json!({ "include": cells })));
        }
        let project = self.project(&axes)?;
        let sites = sites::prepare(&cells, &project.folder, &project.ourselves)?;
        // Where toolchains differ, a target that some do not know fails only their cells.
        if let (Some(Ok(site)), []) = (sites.get(&None), &axes.toolchains[..]) {
            axes.check_targets(|name| site.toolchain.knows_target(name))?;
        }

        let started = Instant::now();
        let outcomes = matrix::run(&project, &cells, &sites, to_stderr)?;
        let failed: Vec<_> = outcomes.iter().filter(|outcome| outcome.status == Status::Failed).collect();
        for outcome in &failed {
            to_stderr(format!(
                "\n--- {}, from {}\n{}",
                outcome.cell.name,
                outcome.log.display(),
                outcome.excerpt()
            ));
        }
        write(self.junit.as_deref(), &render::junit(&outcomes, started.elapsed())?)?;
        write(self.json.as_deref(), &format!("{:#}\n", json!({ "cells": outcomes })))?;
        to_stderr("\n");
        to_stdout(render::table(&outcomes))?;
        if failed.is_empty() { Ok(()) } else { Err(Exit::Status(1).into()) }
    }

    /// An axis on the command line replaces the file's.
    fn axes(&self) -> Result<Axes> {
        let mut axes = Axes { source: self.path.clone(), ..Axes::default() };
        if self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            let bytes =
                fs::read(&self.path).with_context(|| format!("cannot read '{}'", self.path.display()))?;
            axes = Axes::parse(&self.path, &bytes)?;
        }
        if !self.targets.is_empty() {
            axes.targets = self.targets.iter().map(|list| axes::normalise(list)).collect();
            ensure!(!axes.targets.contains(&String::new()), "--targets was given an empty list");
            axes.places.clear();
        }
        if !self.toolchains.is_empty() {
            axes.toolchains.clone_from(&self.toolchains);
        }
        if !self.flags.is_empty() {
            axes.flags.clone_from(&self.flags);
        }
        axes.arguments.extend(self.arguments.iter().cloned());
        Ok(axes)
    }

    fn choose(&self, cells: Vec<Cell>) -> Result<Vec<Cell>> {
        let Some(wanted) = &self.cell else { return Ok(cells) };
        let mut numbered = cells.iter().zip(1..);
        let found = numbered.find(|(cell, number)| cell.name == *wanted || wanted.parse() == Ok(*number));
        let names = || some_of(cells.iter().map(|cell| &cell.name));
        Ok(vec![
            found.with_context(|| format!("there is no cell '{wanted}'; there are {}", names()))?.0.clone(),
        ])
    }

    /// Refuses now what would otherwise fail every cell, or lose the reports at the end.
    fn project(&self, axes: &Axes) -> Result<Project> {
        let name = axes.source.display();
        let source = fs::canonicalize(&axes.source).with_context(|| format!("cannot read '{name}'"))?;
        if source.is_dir() {
            ensure!(source.join("CMakeLists.txt").is_file(), "'{name}' has no CMakeLists.txt");
            which::which("cmake").ok().context("cannot find 'cmake' on PATH; install CMake 3.25 or newer")?;
        }
        for report in self.junit.iter().chain(&self.json) {
            ensure!(!report.is_dir(), "cannot write '{}': it is a folder", report.display());
            let folder = report.parent().unwrap_or(Path::new(""));
            fs::create_dir_all(folder).with_context(|| format!("cannot write '{}'", report.display()))?;
        }
        fs::create_dir_all(&self.build_dir)
            .with_context(|| format!("cannot make '{}'", self.build_dir.display()))?;
        Ok(Project {
            source,
            arguments: axes.arguments.clone(),
            folder: path::absolute(&self.build_dir)?,
            ourselves: env::current_exe()?,
            jobs: self.jobs.map(|jobs| jobs.get().into()),
            timeout: self.timeout,
        })
    }
}

fn write(path: Option<&Path>, text: &str) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    let written =
        if files::is_special(path) { fs::write(path, text) } else { files::replace(path, text.as_bytes()) };
    written.with_context(|| format!("cannot write '{}'", path.display()))
}
