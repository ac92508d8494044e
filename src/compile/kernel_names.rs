//! Makes a device compile's code and its integration header agree on names that no other source has.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Result, ensure};

use super::ir::{self, Findings};
use super::unique_prefix;
use crate::build::Build;
use crate::exec::Task;
use crate::formats::integration_header;
use crate::frontend::{Frontend, INTEGRATION_OUTPUTS};
use crate::graph::Step;
use crate::passes::kernel_names;

/// What a private kernel's name gets. A device sanitizer has by now written the names into a table of its own.
pub fn prefix(build: &Build, frontend: &Frontend) -> Option<String> {
    let is_sanitizer = |value: &std::ffi::OsStr| value.to_string_lossy().contains("-fsanitize=");
    let invocation = &build.driver.invocation;
    let is_sanitized = invocation.arguments.iter().any(|argument| {
        argument.word != "-Xarch_host" && argument.spelling().any(|word| is_sanitizer(&word))
    });
    Some(frontend.value(unique_prefix::FLAG).filter(|_| !is_sanitized)?.to_string_lossy().into_owned())
}

/// Runs the front end again if the compile has not shown its unoptimised code.
pub fn function_objects(
    build: &Build,
    task: &Task,
    command: &Frontend,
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
    let output = task.step(Step::DeviceCompile, again.args())?;
    ensure!(output.status.success(), "cannot compile '{}' a second time", command.source_path().display());
    // Some of what the front end writes for AMD is valid only once it is optimised. The link then treats these
    // kernels as it does stock's.
    Ok(ir::findings(build, task, &code, None)?.map(|findings| findings.function_objects).unwrap_or_default())
}

pub fn repair_integration_header(build: &Build, task: &Task, frontend: &Frontend) -> Result<()> {
    let [Some(header), Some(footer)] = INTEGRATION_OUTPUTS.map(|flag| frontend.file(flag)) else {
        return Ok(());
    };
    let Ok(mut text) = task.workspace.read(header).map(|text| integration_header::repaired(&text)) else {
        return Ok(());
    };
    if let Some(tag) = frontend.value(unique_prefix::FLAG).map(|tag| tag.to_string_lossy()) {
        let checks;
        (text, checks) = integration_header::with_local_classes_tagged(&text, &tag);
        if !checks.is_empty() {
            fs::write(task.path_of(footer), [task.workspace.read(footer)?, checks.into()].concat())?;
        }
    }
    if let Some(prefix) = prefix(build, frontend) {
        text = integration_header::with_kernels_renamed(&text, &prefix, |name| {
            kernel_names::unique(name, &prefix)
        });
    }
    Ok(fs::write(task.path_of(header), text)?)
}
