//! The steps of a post-link, in order.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result};

use super::index::{Index, Membership};
use super::process::PostLink;
use super::protocol::{self, Report, Request};
use super::{conflicts, devices, groups, libraries, own_library, stock_tool, summary, undefined, units};
use crate::cache::Cache;
use crate::support::diag::Diagnostic;
use crate::support::sys;

pub fn main(request_file: &Path) -> Result<()> {
    sys::watch_for_crashes();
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
            index.add(
                summary::summarise(self, &object.name, &self.folder.join(&object.file))?,
                Membership::Taken,
            );
        }
        report.kernels = index.kernels();
        report.diagnostics = conflicts::find(&index);
        if report.has_failed() {
            return Ok(());
        }
        report.diagnostics.extend(devices::trapping_kernels(&index, &self.request.target, self.vendor));
        if index.objects().iter().any(|object| object.is_sanitized) {
            report.images = stock_tool::for_whole_target(self)?;
            return Ok(());
        }

        libraries::add_spare_objects(self, &mut index)?;
        own_library::add(self, &mut index)?;
        libraries::add_device_libraries(self, &mut index)?;
        report.diagnostics.extend(undefined::settle_undefined_symbols(self, &index)?);
        let planned = groups::plan(&index, &self.request, report);
        if report.has_failed() {
            return Ok(());
        }
        for unit in &planned {
            units::images_of(self, &index, unit)?.into_iter().for_each(|image| report.add(image));
        }
        libraries::add_bfloat16_images(self, &mut report.images)
    }
}
