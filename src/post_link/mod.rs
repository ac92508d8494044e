//! One target's post-link: this program, run as a job with that target's objects.
//!
//! The objects are never merged. Each is summarised as plain data, and the summaries settle what
//! every symbol means and what every image holds. Only then is code loaded, one object's kernels
//! at a time, with just the functions that they reach.

mod conflicts;
pub mod devices;
mod gather;
mod groups;
mod image;
mod index;
mod libraries;
mod memo;
mod own_library;
mod pipeline;
pub mod protocol;
mod stock_tool;
mod summary;
mod undefined;

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use crate::cache::Cache;
use crate::diag::{Diagnostic, to_stderr};
use crate::vendor::Vendor;
use crate::words;

use index::{Index, Role};
use protocol::{Report, Request};
pub use summary::Binding;

/// A request, and the folder that its files are in.
struct PostLink {
    request: Request,
    vendor: Vendor,
    folder: PathBuf,
    cache: Option<Cache>,
    /// The functions that the runtime is to find in other images.
    imports: HashSet<String>,
}

pub fn main(request_file: &Path) -> Result<()> {
    crate::sys::watch_for_crashes();
    let request: Request = serde_json::from_slice(&fs::read(request_file)?)?;
    let folder = request_file.parent().unwrap_or(Path::new("")).to_owned();
    let [_, report_file] = protocol::file_names(request.round);
    let report = run(request, &folder);
    Ok(fs::write(folder.join(report_file), serde_json::to_vec(&report)?)?)
}

/// Writes the images' bitcode into `folder`. Whatever goes wrong is in the report.
pub fn run(request: Request, folder: &Path) -> Report {
    let mut report = Report::default();
    let cache = request.cache.clone().map(Cache::new);
    let vendor = request.target.vendor().with_context(|| format!("cannot link for {}", request.target));
    let outcome = vendor.and_then(|vendor| {
        PostLink { request, vendor, cache, folder: folder.to_owned(), imports: HashSet::new() }
            .run(&mut report)
    });
    if let Err(error) = outcome {
        report.images.clear();
        report.diagnostics.push(Diagnostic::from(&error));
    }
    report
}

impl PostLink {
    fn run(&mut self, report: &mut Report) -> Result<()> {
        let Request { libllvm, objects, .. } = &self.request;
        libllvm.load()?;
        let mut index = Index::default();
        for object in objects.iter().filter(|object| !object.spare) {
            index.add(summary::summarise(self, &object.name, &self.folder.join(&object.file))?, Role::Taken);
        }
        report.kernels = index.kernels();
        report.diagnostics = conflicts::find(&index);
        if report.has_failed() {
            return Ok(());
        }
        report.diagnostics.extend(devices::trapping_kernels(&index, &self.request.target));
        if index.objects().iter().any(|object| object.is_sanitized) {
            report.images = stock_tool::stock_for_whole_target(self)?;
            return Ok(());
        }

        libraries::add_spare_objects(self, &mut index)?;
        own_library::add(self, &mut index)?;
        libraries::add_device_libraries(self, &mut index)?;
        report.diagnostics.extend(undefined::settle_undefined_symbols(self, &index)?);
        let units = groups::plan(&index, &self.request, report);
        if report.has_failed() {
            return Ok(());
        }
        for unit in &units {
            memo::images_of(self, &index, unit)?.into_iter().for_each(|image| report.add(image));
        }
        libraries::add_bfloat16_images(self, &mut report.images)
    }

    /// Runs one of the toolchain's programs.
    fn run_tool(&self, command: &[OsString]) -> Result<()> {
        let (program, args) = command.split_first().context("the request names no tool")?;
        if self.request.verbose {
            to_stderr([b" ", &words::join(command, b" ")[..], b"\n"].concat());
        }
        let name = Path::new(program).file_name().unwrap_or_default().display();
        let output = duct::cmd(program, args).stderr_to_stdout().stdout_capture().unchecked().run();
        let output = output.with_context(|| format!("cannot run '{name}'"))?;
        let said = String::from_utf8_lossy(&output.stdout);
        ensure!(
            output.status.success(),
            "'{name}' failed for {} ({}): {}",
            self.request.target,
            output.status,
            said.trim_end()
        );
        to_stderr(&*said);
        Ok(())
    }
}
