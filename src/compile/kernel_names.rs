//! Makes a device compile's code and its integration header agree on names that no other source has.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Result, ensure};

use super::bitcode::{self, Checked, Findings};
use crate::context::Build;
use crate::exec::Task;
use crate::formats::integration_header;
use crate::ir::passes::kernel_names;
use crate::plan::cc1::{Cc1, INTEGRATION_OUTPUTS, UNIQUE_PREFIX};
use crate::plan::graph::Phase;

/// What a private kernel's name gets. `None` under a device sanitizer, which has put the old names in a table.
pub fn prefix(build: &Build, cc1: &Cc1) -> Option<String> {
    let is_sanitizer = |value: &std::ffi::OsStr| value.to_string_lossy().contains("-fsanitize=");
    let invocation = &build.driver.invocation;
    let is_sanitized = invocation.arguments.iter().any(|argument| {
        argument.word != "-Xarch_host" && argument.spelling().any(|word| is_sanitizer(&word))
    });
    if is_sanitized {
        return None;
    }
    Some(cc1.value(UNIQUE_PREFIX)?.to_string_lossy().into_owned())
}

/// Runs the front end again if the compile has not shown its unoptimised code.
pub fn function_objects(
    build: &Build,
    task: &Task,
    command: &Cc1,
    optimised: &Findings,
    unoptimised: Option<Findings>,
) -> Result<BTreeMap<String, String>> {
    if optimised.function_objects.is_empty() {
        return Ok(BTreeMap::new());
    }
    if let Some(findings) = unoptimised {
        return Ok(findings.function_objects);
    }
    let code = task.scratch_file("bc");
    let again = command.unoptimised(&code);
    let output = task.step(Phase::DeviceCompile, again.args())?;
    ensure!(output.status.success(), "cannot compile '{}' a second time", command.source_path().display());
    // Some of what the front end writes for AMD is valid only once it is optimised. The link then treats these
    // kernels as it does stock's.
    Ok(match bitcode::check(build, task, &code, None)? {
        Checked::Read(findings) => findings.function_objects,
        Checked::Unreadable(_) => BTreeMap::new(),
    })
}

pub fn repair_integration_header(build: &Build, task: &Task, cc1: &Cc1) -> Result<()> {
    let [Some(header), Some(footer)] = INTEGRATION_OUTPUTS.map(|flag| cc1.file(flag)) else {
        return Ok(());
    };
    let Ok(text) = task.workspace.read(header) else { return Ok(()) };
    let source = cc1.source_path().display();
    ensure!(
        integration_header::has_known_form(&text),
        "this DPC++ describes the kernels of '{source}' in an unknown form; run 'sycl-offload setup --pinned'"
    );
    let mut text = integration_header::repaired(&text);
    if let Some(tag) = cc1.value(UNIQUE_PREFIX).map(|tag| tag.to_string_lossy()) {
        let checks;
        (text, checks) = integration_header::with_local_classes_tagged(&text, &tag);
        if !checks.is_empty() {
            fs::write(task.path_of(footer), [task.workspace.read(footer)?, checks.into()].concat())?;
        }
    }
    if let Some(prefix) = prefix(build, cc1) {
        text = integration_header::with_kernels_renamed(&text, &prefix, |name| {
            kernel_names::unique(name, &prefix)
        });
    }
    Ok(fs::write(task.path_of(header), text)?)
}
