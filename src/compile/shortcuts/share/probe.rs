//! Asks the front end what an architecture changes by itself, whatever the source says.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::cache::Digest;
use crate::compile::includes::{Recorder, Roots};
use crate::compile::job_cache;
use crate::context::Build;
use crate::exec::Task;
use crate::formats::bitcode_tables::Tables;
use crate::plan::cc1::{Cc1, Role};
use crate::plan::graph::{Arg, Job, Phase};
use crate::plan::vendor::Vendor;
use crate::support::words::listed;

pub const UNREADABLE: &str = "its bitcode has an unknown form";

/// The attributes by which each function names its architecture.
pub const ATTRIBUTES: [&str; 2] = ["target-cpu", "target-features"];

#[derive(Serialize, Deserialize)]
pub struct Probe {
    /// The value of each of [`ATTRIBUTES`].
    pub attributes: [String; 2],
    /// A small kernel's code and the predefined macros, without those attributes and the vendor's known macros.
    pub dialect: Digest,
    /// Those macros, with their definitions.
    pub macros: BTreeSet<(String, Vec<u8>)>,
    /// What it says to a kernel that asks for one size.
    pub sub_group_size: Digest,
}

pub fn run(build: &Build, task: &Task, cc1: &Cc1, vendor: Vendor) -> Result<Probe> {
    let command = cc1
        .keeping(|flag| flag.role == Role::Option || flag.names_architecture())
        .without(&[
            "-disable-llvm-passes", "-debug-info-kind=", "-fdebug-prefix-map=", "-fmacro-prefix-map=",
            "-fcoverage-prefix-map=", "-fcolor-diagnostics", "-P", "-dD", "-dM",
        ])
        .with([Arg::text("-disable-llvm-passes")])
        .on(Arg::text("-"));
    let job =
        Job { phase: Phase::Preprocess, args: command.args(), also_reads: Vec::new(), ..task.job.clone() };
    let Some(recorder) = Recorder::of(build) else { return ask(task, &command, vendor) };
    let name =
        job_cache::key_of(&job, task.workspace.path(), recorder, &Roots::default(), |_| false)?.0.name()
            + ".probe";
    if let Some(known) = recorder.cache.value(&name) {
        return Ok(known);
    }
    let probe = ask(task, &command, vendor)?;
    recorder.cache.put(&name, &probe, &[]);
    Ok(probe)
}

fn ask(task: &Task, command: &Cc1, vendor: Vendor) -> Result<Probe> {
    let ask = |flags: [&str; 3]| {
        let args = command.with(flags.map(Arg::text)).args();
        let output = task.step_on(Phase::Preprocess, args, include_str!("probe.cpp"))?;
        ensure!(output.status.success(), "the front end cannot be asked about the architecture");
        Ok(output)
    };
    let mut code = Tables::read(ask(["-emit-llvm-bc", "-o", "-"])?.stdout).context(UNREADABLE)?;
    let attributes = ATTRIBUTES.map(|name| code.replace_attribute(name, "").pop_first().unwrap_or_default());
    let (mut dialect, mut macros) = (blake3::Hasher::new(), BTreeSet::new());
    dialect.update(&code.write().context(UNREADABLE)?);
    for line in ask(["-E", "-dM", "-w"])?.stdout.lines_with_terminator() {
        let name = line.fields().nth(1).context("a macro has no name")?;
        if listed(vendor.traits().differences.macros, &name.to_str_lossy()) {
            macros.insert((name.to_str_lossy().into(), line.to_vec()));
        } else {
            dialect.update(line);
        }
    }
    let said = match vendor.traits().differences.sub_group_attributes {
        [] => Vec::new(),
        _ => ask(["-fsyntax-only", "-D", "SUB_GROUP"])?.stderr,
    };
    Ok(Probe {
        attributes,
        macros,
        dialect: dialect.finalize().into(),
        sub_group_size: blake3::hash(&said).into(),
    })
}
