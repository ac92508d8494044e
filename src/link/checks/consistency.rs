//! The cross-target check. The runtime keeps some facts by name alone, for all images at once, so
//! a program whose images disagree about one of them is wrong on some device.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;

use crate::formats::properties::{Value, set};
use crate::ir::passes::device_globals;
use crate::link::post_link::protocol::Report;
use crate::plan::target::Target;
use crate::support::diag::Diagnostic;
use crate::support::symbols::briefly;

/// Stock states this position for a SPIR kernel that has local memory, but no parameter for scratch memory.
pub const NO_PARAMETER: u32 = u32::MAX;
/// For a GPU kernel of stock's that may read scratch memory without a parameter. It gets that memory only
/// if no target states a position.
pub const AT_START: u32 = u32::MAX - 1;

/// Whether one position, or none, serves all of a kernel's images.
fn agree(positions: &[Option<u32>]) -> bool {
    let are_all_among =
        |allowed: [Option<u32>; 2]| positions.iter().all(|position| allowed.contains(position));
    are_all_among([positions[0]; 2])
        || are_all_among([None, Some(NO_PARAMETER)])
        || are_all_among([None, Some(AT_START)])
}

pub fn check(reports: &[(&Target, &Report)]) -> Vec<Diagnostic> {
    let mut diagnostics = scratch_arguments(reports);
    for (set, what) in [(set::DEVICE_GLOBALS, "device global"), (set::HOST_PIPES, "host pipe")] {
        let mut first: HashMap<&str, (String, &Value)> = HashMap::new();
        for (target, report) in reports {
            for image in &report.images {
                for (id, value) in image.properties.entries(set) {
                    let describe = || {
                        let user =
                            report.kernels.iter().find(|kernel| image.entry_points.contains(&kernel.name));
                        let place = user.map_or(String::new(), |kernel| format!(" in '{}'", kernel.object));
                        format!("{} bytes for {target}{place}", value.as_numbers().first().unwrap_or(&0))
                    };
                    let (other, expected) =
                        first.entry(device_globals::common_id(id)).or_insert_with(|| (describe(), value));
                    if *expected != value {
                        let name = briefly(device_globals::symbol_of(id));
                        let message =
                            format!("{what} '{name}' differs between targets: {other}, {}", describe());
                        diagnostics.push(
                            Diagnostic::error(message)
                                .note("its type and properties must be the same on every target"),
                        );
                    }
                }
            }
        }
    }
    diagnostics
}

fn scratch_arguments(reports: &[(&Target, &Report)]) -> Vec<Diagnostic> {
    let stated = |(_, report): &(&Target, &Report)| -> HashMap<String, u32> {
        let entries = report.images.iter().flat_map(|image| image.properties.entries(set::SCRATCH_ARGUMENT));
        entries.filter_map(|(kernel, index)| Some((kernel.clone(), *index.as_numbers().first()?))).collect()
    };
    let indices: Vec<HashMap<String, u32>> = reports.iter().map(stated).collect();

    let mut kernels: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for ((target, report), own) in reports.iter().zip(&indices) {
        let in_images: HashSet<&String> =
            report.images.iter().flat_map(|image| &image.entry_points).collect();
        for kernel in report.kernels.iter().filter(|kernel| in_images.contains(&kernel.name)) {
            kernels.entry(&kernel.name).or_default().push((
                target,
                &kernel.object,
                own.get(&kernel.name).copied(),
            ));
        }
    }
    let disagreeing =
        kernels.into_iter().filter(|(_, places)| !agree(&Vec::from_iter(places.iter().map(|place| place.2))));
    let diagnostics = disagreeing.map(|(kernel, places)| {
        let places = places.iter().map(|(target, object, index)| match index {
            None | Some(NO_PARAMETER | AT_START) => format!("none for {target} in '{object}'"),
            Some(index) => format!("argument {index} for {target} in '{object}'"),
        });
        Diagnostic::error(format!(
            "the targets disagree about the scratch memory of kernel '{}': {}",
            briefly(kernel),
            places.format(", ")
        ))
        .note("the runtime keeps one position for all targets, so a launch would corrupt memory")
        .note("compile with sycl-clang++ or -fno-sycl-dead-args-optimization, and use scratch memory on every target")
    });
    diagnostics.collect()
}
