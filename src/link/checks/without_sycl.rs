//! A link without `-fsycl` is clang's alone. We only warn if it drops kernels.

use std::collections::HashSet;
use std::rc::Rc;

use anyhow::Result;

use super::output;
use crate::context::Driver;
use crate::formats::{fat_object, link_trace};
use crate::link::inputs::files::{Input, Inputs, Object};
use crate::link::inputs::scan::Scan;
use crate::link::inputs::trace_linker;
use crate::plan::jobs::host_link::TRIAL_FLAGS;
use crate::support::diag::{Diagnostic, some_of};
use crate::support::warnings::Warning;

const NOTE: &str = "link with -fsycl, or add the object that -fsycl-link makes";

/// Gives whether the output must be checked too, because only some kernels may have their images.
pub fn check_inputs(driver: &Driver) -> Result<bool> {
    let (invocation, mut inputs) = (&driver.invocation, Inputs::default());
    // Damaged inputs are for the linker to report, and a partial link keeps its device code.
    let Ok(scan) = Scan::of_invocation(invocation, &mut inputs) else { return Ok(false) };
    if invocation.has("-r") || invocation.is_dry_run() {
        return Ok(false);
    }
    let is_opaque = scan.must_ask || scan.is_incomplete;
    if !scan.objects().any(|object| object.has_kernels()) {
        return Ok(is_opaque);
    }

    let is_loose = |input: &&Rc<Input>| matches!(***input, Input::Object(_));
    let mut taken: Vec<Rc<Object>> =
        scan.candidates.iter().filter(is_loose).flat_map(|input| input.objects().to_vec()).collect();
    let is_settled = taken.iter().any(|object| object.has_kernels())
        && !scan.objects().any(|object| object.has_images && object.member.is_some());
    if !is_settled && !invocation.reads_stdin() && !taken.iter().any(|object| object.has_images) {
        taken = ask_linker(driver, &mut inputs)?;
    }
    if taken.iter().any(|object| object.has_images) || !taken.iter().any(|object| object.has_kernels()) {
        return Ok(true);
    }
    let names = some_of(taken.iter().filter(|object| object.has_kernels()).map(|object| &object.name));
    let message = format!("the SYCL kernels in {names} are left out of a link without -fsycl");
    driver.reporter.report(&[Diagnostic::warning(Warning::MissingFsycl, message).note(NOTE)])?;
    Ok(false)
}

pub fn check_output(driver: &Driver) -> Result<()> {
    output::check(driver, driver.invocation.linked_output(), |bytes| {
        // Only an ELF file can have taken an object with kernels.
        if !fat_object::is_elf(bytes) {
            return Ok(Vec::new());
        }
        let explain = |names| {
            let message = format!("the SYCL kernel {names} is left out of a link without -fsycl");
            Diagnostic::warning(Warning::MissingFsycl, message).note(NOTE)
        };
        Ok(Vec::from_iter(output::kernels_without_images(bytes, |_| true, &HashSet::new())?.map(explain)))
    })
}

fn ask_linker(driver: &Driver, inputs: &mut Inputs) -> Result<Vec<Rc<Object>>> {
    let workspace = driver.workspace()?;
    let mut args = driver.invocation.for_clang();
    args.extend([
        format!("-Wl,{}", TRIAL_FLAGS.join(",")).into(),
        "-o".into(),
        workspace.path().join("trial").into(),
    ]);
    let output = workspace.run(&workspace.command(&driver.compiler, args)?.stdin_null())?;
    workspace.check()?;
    let trace = link_trace::parse(&output.stdout, |path| path.is_file());
    let members = trace
        .iter()
        .filter_map(|entry| trace_linker::traced(entry, &trace, &*inputs.read(&entry.file).ok()?).ok());
    Ok(members.flatten().collect())
}
