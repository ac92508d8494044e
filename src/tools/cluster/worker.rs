//! What `distccd` runs. The compile sees the client's files and no others, and writes where we say.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::message::{self, COMPILE_FAILED, Reply, Request, identity};
use super::{WORKER, command};
use crate::plan::cc1::INTEGRATION_OUTPUTS;
use crate::support::words::{self, joined};
use crate::toolchain::{Home, Toolchain};

pub fn serve(args: Vec<OsString>) -> Result<()> {
    // The server puts files of its own in these two places, and passes any other word on.
    let is_name = |word: &OsString| !words::starts(word, "-");
    let (input, output) = match &args[..] {
        [c, input, o, output] if c == "-c" && o == "-o" && is_name(input) && is_name(output) => {
            (input, output)
        }
        _ => bail!("{WORKER} is for distccd to run, as '{WORKER} -c REQUEST -o REPLY'"),
    };
    // A refusal goes in the reply, since distcc brings nothing back from a failure.
    let (reply, files): (Reply, _) = match compile(Path::new(input)) {
        Ok(files) => (Ok(()), files),
        Err(error) => (Err(format!("{error:#}")), Vec::new()),
    };
    fs::write(output, message::write(&reply, &files)?)
        .with_context(|| format!("cannot write '{}'", output.display()))
}

fn compile(request: &Path) -> Result<Vec<Vec<u8>>> {
    let (request, files): (Request, _) =
        message::read(&fs::read(request)?).context("the host cannot read the request")?;
    command::check(&request.args)?;
    let front_end = Toolchain::of(Home::locate()?).context("the host is not set up")?.tool("clang");
    let own = identity(&front_end)?;
    ensure!(own == request.identity, "the host has {own}, and this machine has {}", request.identity);

    let scratch = tempfile::tempdir()?;
    let scratch = &fs::canonicalize(scratch.path())?;
    // As deep as the client's, so that `../` stays inside.
    let folder = request.folder.components().fold(scratch.join("in"), |folder, _| folder.join("in"));
    fs::create_dir_all(&folder)?;
    let overlay = scratch.join("overlay.json");
    fs::write(&overlay, serde_json::to_vec(&store(&request, &files, scratch, &folder)?)?)?;

    let mut outputs = vec![scratch.join("code")];
    let mut args: Vec<OsString> = request.args.iter().map(OsString::from).collect();
    args.extend(["-ivfsoverlay".into(), overlay.into(), "-o".into(), outputs[0].clone().into()]);
    if request.wants_integration_files {
        for (flag, name) in INTEGRATION_OUTPUTS.iter().zip(["header", "footer"]) {
            args.push(joined(flag, scratch.join(name)));
            outputs.push(scratch.join(name));
        }
    }
    let ended = duct::cmd(front_end, args)
        .dir(&folder)
        .stdin_null()
        .stdout_null()
        .stderr_capture()
        .unchecked()
        .run()?;
    ensure!(ended.status.success(), COMPILE_FAILED);
    [Ok(ended.stderr)].into_iter().chain(outputs.iter().map(|path| Ok(fs::read(path)?))).collect()
}

/// Writes the files under names of our own, and gives the map by which clang finds them by the client's.
fn store(request: &Request, files: &[Vec<u8>], scratch: &Path, folder: &Path) -> Result<serde_json::Value> {
    let stored = |position: usize| scratch.join(position.to_string());
    files.iter().enumerate().try_for_each(|(position, content)| fs::write(stored(position), content))?;
    let mut places = BTreeMap::new();
    for &(ref name, position) in &request.names {
        let known = *places.entry(without_dots(&folder.join(name))).or_insert(position);
        ensure!(known == position, "'{}' goes back out of a linked folder", name.display());
    }
    let roots = places
        .into_iter()
        .map(|(name, at)| json!({ "type": "file", "name": name, "external-contents": stored(at) }));
    Ok(
        json!({ "version": 0, "use-external-names": false, "fallthrough": false, "roots": Vec::from_iter(roots) }),
    )
}

/// As clang looks a name up in the map.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    path.components()
        .for_each(|part| if part == Component::ParentDir { _ = plain.pop() } else { plain.push(part) });
    plain
}
