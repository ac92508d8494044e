//! Checks the output of a SYCL link that was handed to the stock driver.

use std::collections::HashSet;

use anyhow::Result;
use bstr::ByteSlice;

use super::{check_consistency, check_output};
use crate::diag::{Diagnostic, Warning};
use crate::driver::Driver;
use crate::formats::images::{self, Image};
use crate::formats::properties::{Value, set};
use crate::formats::{device_code, fat_object};
use crate::passes::scratch::PLACEHOLDER;
use crate::post_link::protocol::{self, Kernel, Report};
use crate::target::Target;

pub fn check_output(driver: &Driver, reason: &str) -> Result<()> {
    check_output::check(driver, driver.invocation.linked_output(), |output| {
        // Such as a SYCLBIN file or an archive, which is no program yet.
        if !fat_object::is_elf(output) {
            return Ok(Vec::new());
        }
        let mut reports: Vec<(Target, Report)> = Vec::new();
        for image in images::read(output)? {
            let Some(target) = Target::from_name(&image.target) else { continue };
            reports.push((target, report_of(image, driver)));
        }
        let mut found =
            check_consistency::check(&Vec::from_iter(reports.iter().map(|(target, it)| (target, it))));
        let is_linked = |target: &Target| reports.iter().any(|(linked, _)| linked.triple == target.triple);
        if let Some(names) = check_output::kernels_without_images(output, is_linked, &HashSet::new())? {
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
    let uses_scratch = match device_code::format(&code) {
        "fatbin" => device_code::ptx(&code).is_none_or(|ptx| ptx.contains_str(PLACEHOLDER)),
        "hipfb" => code.contains_str("hidden_dynamic_lds_size"),
        _ => false,
    };
    for kernel in entry_points.iter().filter(|_| uses_scratch) {
        properties.add(set::SCRATCH_ARGUMENT, kernel, Value::Number(check_consistency::AT_START));
    }
    let object = driver.invocation.linked_output().display().to_string();
    let kernel = |name: &String| Kernel { name: name.clone(), object: object.clone(), ..Kernel::default() };
    Report {
        kernels: entry_points.iter().map(kernel).collect(),
        images: vec![protocol::Image { entry_points, properties, ..Default::default() }],
        ..Report::default()
    }
}
