//! Checks the output of a SYCL link that was handed to the stock driver.

use std::collections::HashSet;

use anyhow::Result;

use super::{consistency, output};
use crate::context::Driver;
use crate::formats::images::{self, Image};
use crate::formats::properties::{Value, set};
use crate::formats::{device_code, fat_object};
use crate::ir::passes::scratch::PLACEHOLDER;
use crate::link::post_link::protocol::{self, Kernel, Report};
use crate::plan::target::Target;
use crate::support::diag::Diagnostic;
use crate::support::warnings::Warning;

pub fn check_output(driver: &Driver, reason: &str) -> Result<()> {
    output::check(driver, driver.invocation.linked_output(), |bytes| {
        // Such as a SYCLBIN file or an archive, which is no program yet.
        if !fat_object::is_elf(bytes) {
            return Ok(Vec::new());
        }
        let mut reports: Vec<(Target, Report)> = Vec::new();
        for image in images::read(bytes)? {
            let Some(target) = Target::from_name(&image.target) else { continue };
            reports.push((target, report_of(image, driver)));
        }
        let mut found = consistency::check(&Vec::from_iter(reports.iter().map(|(target, it)| (target, it))));
        let is_linked = |target: &Target| reports.iter().any(|(linked, _)| linked.triple == target.triple);
        if let Some(names) = output::kernels_without_images(bytes, is_linked, &HashSet::new())? {
            found.push(Diagnostic::warning(Warning::MissingKernel, format!("kernel {names} is in no image")));
        }
        let note = format!("the stock driver made this link, because of {reason}; without that we would");
        Ok(found.into_iter().map(|found| Diagnostic { notes: vec![note.clone()], ..found }).collect())
    })
}

fn report_of(image: Image, driver: &Driver) -> Report {
    let Image { code, entry_points, mut properties, .. } = image;
    // Stock's GPU kernels find scratch memory without a parameter, and say nothing of it. If no target
    // has a parameter, that works.
    let code = device_code::decompress(&code).unwrap_or_default();
    if device_code::may_read_dynamic_local_memory(&code, PLACEHOLDER) {
        for kernel in &entry_points {
            properties.add(set::SCRATCH_ARGUMENT, kernel, Value::Number(consistency::AT_START));
        }
    }
    let object = driver.invocation.linked_output().display().to_string();
    let kernel = |name: &String| Kernel { name: name.clone(), object: object.clone(), ..Kernel::default() };
    Report {
        kernels: entry_points.iter().map(kernel).collect(),
        images: vec![protocol::PendingImage { entry_points, properties, ..Default::default() }],
        ..Report::default()
    }
}
