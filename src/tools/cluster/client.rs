//! Sends a compile to a host, and runs it here if that fails in any way.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};
use bstr::ByteSlice;

use super::message::{self, COMPILE_FAILED, Reply, Request, identity};
use super::{WORKER, command};
use crate::formats::depfile::Depfile;
use crate::plan::args::response_file;
use crate::plan::cc1::{Cc1, Role};
use crate::plan::graph::Arg;
use crate::support::diag::{Exit, to_stderr};
use crate::support::environment::path_starting_with;

pub fn compile(program: &Path, args: Vec<OsString>) -> Result<()> {
    let Err(error) = send(program, &args) else { return Ok(()) };
    let mut local = Command::new(program);
    local.args(args);
    let warn =
        || to_stderr(format!("sycl-clang++: warning: compiling locally, and not with distcc: {error:#}\n"));
    if error.to_string() == COMPILE_FAILED {
        let status = local.status().with_context(|| format!("cannot run '{}'", program.display()))?;
        Exit::unless_success(status)?;
        warn();
        return Ok(());
    }
    warn();
    Err(local.exec()).with_context(|| format!("cannot run '{}'", program.display()))
}

fn send(program: &Path, args: &[OsString]) -> Result<()> {
    let cc1 = Cc1::from_words(&response_file::expand(args.to_vec())?)
        .context("it is not the front end's command")?;
    let (args, paths) = (command::for_worker(&cc1)?, command::outputs(&cc1)?);
    let distcc = which::which("distcc").ok().context("it is not on PATH")?;
    let scratch = tempfile::tempdir()?;
    let (names, files) = load(files_read(program, &cc1, scratch.path())?)?;
    let request = Request {
        identity: identity(program)?,
        args,
        wants_integration_files: paths.len() > 1,
        folder: env::current_dir()?,
        names,
    };
    let reply = carry(&distcc, &message::write(&request, &files)?, scratch.path())?;
    let (reply, files): (Reply, _) = message::read(&reply).context("the host's answer is damaged")?;
    reply.map_err(|reason| anyhow!(reason))?;

    let (said, outputs) = files
        .split_first()
        .filter(|(_, outputs)| outputs.len() == paths.len())
        .context("the host's answer is incomplete")?;
    for (path, content) in paths.iter().zip(outputs) {
        fs::write(path, content).with_context(|| format!("cannot write '{}'", path.display()))?;
    }
    to_stderr(said);
    Ok(())
}

/// Runs the preprocessor, which also writes the compile's own depfile.
fn files_read(program: &Path, cc1: &Cc1, scratch: &Path) -> Result<Vec<PathBuf>> {
    let own =
        cc1.keeping(|flag| !matches!(flag.role, Role::Action | Role::Output)).with([Arg::text("-Eonly")]);
    // Its own depfile may leave out the system's headers and the generated ones.
    let listing = scratch.join("files.d");
    let flags = ["-sys-header-deps", "-MT", "files", "-dependency-file"].map(Arg::text);
    let everything =
        own.keeping(|flag| flag.role != Role::Depfile).with(flags.into_iter().chain([Arg::text(&listing)]));
    for command in [Some(everything), own.has("-dependency-file").then_some(own)].into_iter().flatten() {
        let command = duct::cmd(program, command.words()).stdin_null().stdout_null().stderr_null();
        command.start()?.wait().ok().context(COMPILE_FAILED)?;
    }

    let values = |flag| cc1.values(flag).filter_map(|value| value.to_str());
    let remapped: HashMap<&str, &str> =
        values("-remap-file").filter_map(|pair| pair.split_once(';')).collect();
    let mut paths = Depfile::parse(&fs::read(listing)?)?.files;
    paths.retain(|path| !remapped.keys().any(|name| path == Path::new(name)));
    paths.extend(remapped.into_values().chain(values("-mlink-builtin-bitcode")).map(PathBuf::from));
    Ok(paths)
}

type Names = Vec<(PathBuf, usize)>;

/// A file with two names must stay one file, for `#pragma once`.
fn load(paths: Vec<PathBuf>) -> Result<(Names, Vec<Vec<u8>>)> {
    let (mut names, mut files, mut positions) = (Vec::new(), Vec::new(), HashMap::new());
    for path in paths {
        let real = fs::canonicalize(&path).ok().filter(|real| real.is_file());
        let real = real.with_context(|| format!("'{}' is not a plain file", path.display()))?;
        let position = *positions.entry(real).or_insert(files.len());
        if position == files.len() {
            let content = fs::read(&path)?;
            // These would take a file, or its date, from the host.
            for word in [".incbin", "__TIMESTAMP__"] {
                ensure!(!content.contains_str(word), "'{}' uses {word}", path.display());
            }
            files.push(content);
        }
        names.push((path, position));
    }
    Ok((names, files))
}

fn carry(distcc: &Path, request: &[u8], scratch: &Path) -> Result<Vec<u8>> {
    // The extension tells distcc that there is nothing to preprocess.
    fs::write(scratch.join("compile.ii"), request)?;
    // For `localhost` among the hosts, distcc runs the worker from `PATH`.
    symlink(env::current_exe()?, scratch.join(WORKER))?;
    let path = path_starting_with(scratch.to_owned())?;
    // It runs in the user's folder, since its settings, such as `DISTCC_LOG`, may be relative paths.
    duct::cmd!(distcc, WORKER, "-c", scratch.join("compile.ii"), "-o", scratch.join("compile.o"))
        .env("PATH", path)
        .env("DISTCC_FALLBACK", "0")
        .env("DISTCC_SKIP_LOCAL_RETRY", "1")
        // With a period of 0 distcc retries a dead host without end.
        .env_remove("DISTCC_BACKOFF_PERIOD")
        .stdin_null()
        .stdout_null()
        .stderr_null()
        .run()
        .ok()
        .with_context(|| {
            format!("no host ran {WORKER}; check DISTCC_HOSTS, or set DISTCC_LOG to a file for the details")
        })?;
    Ok(fs::read(scratch.join("compile.o"))?)
}
