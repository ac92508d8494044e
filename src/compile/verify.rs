//! `--offload-pch=verify`: compiles plainly too, and fails on any difference that matters.

use std::collections::BTreeSet;
use std::fs;
use std::process::Output;

use anyhow::{Result, bail, ensure};

use super::ir;
use crate::build::Build;
use crate::exec::Task;
use crate::formats::depfile::Depfile;
use crate::frontend::{Frontend, INTEGRATION_OUTPUTS, Role};
use crate::graph::{Arg, File};
use crate::includes;

/// `fast` is the command that has run and given `output`, and `plain` the same without the header.
pub fn verify(build: &Build, task: &Task, plain: &Frontend, fast: &Frontend, output: &Output) -> Result<()> {
    compare(build, task, plain, fast, output).map_err(|difference| {
        let title = task.job.title();
        anyhow::anyhow!(
            "the {title} differs with a precompiled header: {difference}; build with --offload-pch=off"
        )
    })
}

fn compare(build: &Build, task: &Task, plain: &Frontend, fast: &Frontend, output: &Output) -> Result<()> {
    let mut again = plain.keeping(|flag| flag.role != Role::SideOutput);
    for flag in
        again.flags.iter_mut().filter(|flag| flag.role == Role::Output || flag.name == "-dependency-file")
    {
        flag.value = Some(Arg::output(&task.scratch_file("plain")));
    }
    let expected = task.step(task.job.step, again.args())?;
    ensure!(expected.status.success() == output.status.success(), "only one of the two compiles succeeds");
    if !output.status.success() {
        return Ok(());
    }
    ensure!(expected.stderr == output.stderr, "the messages are not the same");

    let pair = |flag| plain.file(flag).zip(again.file(flag));
    let is_same = |(first, second): (&File, &File)| {
        anyhow::Ok(task.workspace.read(first)? == task.workspace.read(second)?)
    };
    for files in INTEGRATION_OUTPUTS.into_iter().filter_map(pair) {
        ensure!(is_same(files)?, "the integration header or footer is not the same");
    }
    if let Some((first, second)) = pair("-dependency-file") {
        let names = |file| -> Result<BTreeSet<_>> {
            let files = Depfile::parse(&fs::read(task.path_of(file))?)?.files;
            Ok(files.into_iter().filter(|file| !includes::is_generated(file)).collect())
        };
        if let Some(file) = names(first)?.symmetric_difference(&names(second)?).next() {
            bail!("only one depfile names '{}'", file.display());
        }
    }

    let Some(code) = pair("-o").filter(|&files| !is_same(files).unwrap_or(false)) else { return Ok(()) };
    // A host object's functions may come in another order, so it is their IR that is compared.
    let unoptimised = |frontend: &Frontend| {
        let file = task.scratch_file("bc");
        ensure!(
            task.step(task.job.step, frontend.unoptimised(&file).args())?.status.success(),
            "it has no IR"
        );
        Ok(file)
    };
    let (first, second) = match plain.is_device() {
        true => (code.0.clone(), code.1.clone()),
        false => (unoptimised(fast)?, unoptimised(plain)?),
    };
    let mut args = vec![Arg::input(&first), Arg::input(&second)];
    args.extend((!plain.is_device()).then(|| Arg::text("any-order")));
    args.extend(
        (plain.is_device() && plain.describes_declarations()).then(|| Arg::text("without-debug-information")),
    );
    let compared = task.run(ir::step(build, &task.job, ir::Action::Compare, args)?)?;
    ensure!(compared.status.success(), "its IR cannot be read");
    ensure!(compared.stdout.is_empty(), "{}", String::from_utf8_lossy(&compared.stdout));
    Ok(())
}
