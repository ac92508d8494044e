//! A link without `-fsycl` is clang's alone. We only warn if it drops kernels.

use std::rc::Rc;

use anyhow::Result;

use super::scan_inputs::Scan;
use super::trace_linker;
use crate::diag::{Diagnostic, Warning, some_of};
use crate::driver::Driver;
use crate::formats::link_trace;
use crate::inputs::{Input, Inputs, Object};
use crate::plan::host_link::TRIAL_FLAGS;

pub fn check_link(driver: &Driver) -> Result<()> {
    let mut inputs = Inputs::default();
    // Damaged inputs are for the linker to report, and a partial link keeps its device code.
    let Ok(scan) = Scan::of_invocation(&driver.invocation, &mut inputs) else { return Ok(()) };
    let device_link_was_done = scan.objects().any(|object| object.has_images);
    if device_link_was_done
        || driver.invocation.has("-r")
        || !scan.objects().any(|object| object.has_kernels())
    {
        return Ok(());
    }

    let is_loose = |input: &&Rc<Input>| matches!(***input, Input::Object(_));
    let mut taken: Vec<Rc<Object>> =
        scan.candidates.iter().filter(is_loose).flat_map(|input| input.objects().to_vec()).collect();
    if !taken.iter().any(|object| object.has_kernels())
        && !driver.invocation.reads_stdin()
        && !driver.invocation.is_dry_run()
    {
        taken = ask_linker(driver, &mut inputs)?;
    }
    taken.retain(|object| object.has_kernels());
    if taken.is_empty() {
        return Ok(());
    }
    let names = some_of(taken.iter().map(|object| &object.name));
    let message = format!("the SYCL kernels in {names} are left out of a link without -fsycl");
    let note = "link with -fsycl, or add the object that -fsycl-link makes";
    Ok(driver.reporter.report(&[Diagnostic::warning(Warning::MissingFsycl, message).note(note)])?)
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
