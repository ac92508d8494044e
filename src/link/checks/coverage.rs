//! Checks that the program has every kernel for every target that the link asks for.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use itertools::Itertools;

use crate::link::post_link::devices::lacked_by;
use crate::link::post_link::protocol::Report;
use crate::plan::target::Target;
use crate::support::diag::{Diagnostic, some_of};
use crate::support::symbols::briefly;
use crate::support::warnings::Warning;

/// What an object on the link line was compiled for.
pub struct Compiled {
    pub name: String,
    pub targets: BTreeSet<Target>,
    pub has_kernels: bool,
}

impl Compiled {
    fn serves(&self, target: &Target) -> bool {
        self.targets.iter().any(|own| own.serves(target))
    }
}

fn list<'a>(targets: impl IntoIterator<Item = &'a Target>) -> String {
    targets.into_iter().join(",")
}

/// Compares the objects that have device code with the requested targets. `chosen` is whether
/// the link has `-fsycl-targets`.
pub fn of_objects(objects: &[Compiled], requested: &[Target], chosen: bool) -> Vec<Diagnostic> {
    let present: BTreeSet<&Target> = objects.iter().flat_map(|object| &object.targets).collect();
    let mut diagnostics = Vec::new();
    if objects.is_empty() {
        return diagnostics;
    }
    for target in requested {
        let lacking: Vec<&Compiled> =
            objects.iter().filter(|object| object.has_kernels && !object.serves(target)).collect();
        if !objects.iter().any(|object| object.serves(target)) {
            let warning = if lacking.is_empty() { Warning::EmptyTarget } else { Warning::MissingKernel };
            let names = some_of(objects.iter().map(|object| &object.name));
            let found = list(present.iter().copied());
            diagnostics.push(
                Diagnostic::warning(
                    warning,
                    format!("no object has device code for {target}: {names} compiled for {found}"),
                )
                .note(format!(
                    "link with -fsycl-targets={found}, or compile with -fsycl-targets={}",
                    list(requested)
                )),
            );
            continue;
        }
        diagnostics.extend(lacking.iter().map(|object| {
            let Compiled { name, targets, .. } = object;
            let message =
                format!("'{name}' has no device code for {target}, so its kernels would be missing there");
            Diagnostic::warning(Warning::MissingKernel, message).note(format!(
                "it was compiled for {}; compile it with -fsycl-targets={}",
                list(targets),
                list(requested)
            ))
        }));
    }

    let is_dropped =
        |object: &&Compiled| object.has_kernels && object.targets.iter().any(|t| !requested.contains(t));
    if !chosen
        && diagnostics.is_empty()
        && let Some(object) = objects.iter().find(is_dropped)
    {
        let (name, all) = (&object.name, list(&object.targets));
        let message = format!("'{name}' was compiled for {all}, but only {} is linked", list(requested));
        diagnostics.push(
            Diagnostic::warning(Warning::UnlinkedTarget, message)
                .note(format!("link with -fsycl-targets={all}")),
        );
    }
    diagnostics
}

/// Finds kernels that an object has for one target and not for another that it was compiled for, and that
/// could run there.
pub fn of_kernels(objects: &[Compiled], reports: &[(&Target, &Report)]) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for (target, report) in reports {
        let own: HashSet<&str> = report.kernels.iter().map(|kernel| &*kernel.name).collect();
        let compiled: HashSet<&str> =
            objects.iter().filter(|object| object.serves(target)).map(|object| &*object.name).collect();
        let mut missing: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for kernel in reports.iter().flat_map(|(_, other)| &other.kernels) {
            if !own.contains(&*kernel.name)
                && compiled.contains(&*kernel.object)
                && lacked_by(&target.to_string(), &kernel.features).is_none()
            {
                missing.entry(&kernel.object).or_default().insert(&kernel.name);
            }
        }
        diagnostics.extend(missing.into_iter().map(|(object, kernels)| {
            let names = some_of(kernels.into_iter().map(briefly));
            Diagnostic::warning(
                Warning::MissingKernel,
                format!("kernel {names} in '{object}' is missing for {target}"),
            )
            .note("a kernel must be submitted for every target and for the host, with the same name; move #if inside its body")
        }));
    }
    diagnostics
}

/// Announces the kernels that a target has, and that are in none of its images.
pub fn of_images(reports: &[(&Target, &Report)]) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for (target, report) in reports {
        let built: HashSet<&String> = report.images.iter().flat_map(|image| &image.entry_points).collect();
        let mut left_out: BTreeMap<Option<String>, Vec<String>> = BTreeMap::new();
        for kernel in report.kernels.iter().filter(|kernel| !built.contains(&kernel.name)) {
            left_out
                .entry(lacked_by(&target.to_string(), &kernel.features))
                .or_default()
                .push(briefly(&kernel.name));
        }
        diagnostics.extend(left_out.into_iter().map(|(lacked, kernels)| {
            let start = format!("kernel {} is left out for {target}", some_of(kernels));
            match lacked {
                Some(lacked) => {
                    Diagnostic::warning(Warning::OmittedKernel, format!("{start}, which lacks {lacked}"))
                }
                None => Diagnostic::warning(Warning::MissingKernel, format!("{start} by stock's post-link")),
            }
        }));
    }
    diagnostics
}
