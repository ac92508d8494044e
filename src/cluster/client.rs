//! Sends a pass to a host, and runs it here if that fails in any way.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};
use bstr::ByteSlice;

use super::message::{self, Reply, Request};
use super::pass::{ACTIONS, Pass};
use super::{WORKER, identity};
use crate::args::response_file;
use crate::diag::{Exit, to_stderr};
use crate::formats::depfile::Depfile;

/// The pass itself failed, which is no fault of the cluster's if it fails here too.
pub(super) const PASS_FAILED: &str = "the pass failed on the host";

pub fn run_pass(program: &Path, args: Vec<OsString>) -> Result<()> {
    let Err(error) = send(program, &args) else { return Ok(()) };
    let mut local = Command::new(program);
    local.args(args);
    let warn =
        || to_stderr(format!("sycl-clang++: warning: compiling locally, and not with distcc: {error:#}\n"));
    if error.to_string() == PASS_FAILED {
        let status = local.status().with_context(|| format!("cannot run '{}'", program.display()))?;
        return match (status.code(), status.signal()) {
            (Some(0), _) => {
                warn();
                Ok(())
            }
            (code, signal) => Err(signal.map_or(Exit::Status(code.unwrap_or(1) as u8), Exit::Signal).into()),
        };
    }
    warn();
    Err(local.exec()).with_context(|| format!("cannot run '{}'", program.display()))
}

fn send(program: &Path, args: &[OsString]) -> Result<()> {
    let pass = Pass::parse(response_file::expand(args.to_vec())?)?;
    let distcc = which::which("distcc").ok().context("it is not on PATH")?;
    let scratch = tempfile::tempdir()?;
    let (names, files) = load(files_read(program, &pass, scratch.path())?)?;
    let request = Request {
        identity: identity(program)?,
        args: pass.args.clone(),
        wants_integration_files: pass.outputs.len() > 1,
        folder: env::current_dir()?,
        names,
    };
    let reply = carry(&distcc, &message::write(&request, &files)?, scratch.path())?;
    let (reply, files): (Reply, _) = message::read(&reply).context("the host's answer is damaged")?;
    reply.map_err(|reason| anyhow!(reason))?;

    let (said, outputs) = files
        .split_first()
        .filter(|(_, outputs)| outputs.len() == pass.outputs.len())
        .context("the host's answer is incomplete")?;
    for (path, content) in pass.outputs.iter().zip(outputs) {
        fs::write(path, content).with_context(|| format!("cannot write '{}'", path.display()))?;
    }
    to_stderr(said);
    Ok(())
}

/// Runs the preprocessor, which also writes the pass's own depfile.
fn files_read(program: &Path, pass: &Pass, scratch: &Path) -> Result<Vec<PathBuf>> {
    let preprocess = |depfile_args: &[String]| {
        let args = pass.args.iter().map(|arg| if ACTIONS.contains(&&**arg) { "-Eonly" } else { arg });
        let command = duct::cmd(program, args.chain(depfile_args.iter().map(String::as_str)));
        command.stdin_null().stdout_null().stderr_null().start()
    };
    let listing = scratch.join("files.d");
    let everything = ["-sys-header-deps", "-MT", "files", "-dependency-file", &listing.to_string_lossy()]
        .map(String::from);
    // The pass's depfile may leave out the system's headers and the generated ones.
    for depfile_args in [&everything[..], &pass.depfile_args].into_iter().filter(|args| !args.is_empty()) {
        preprocess(depfile_args)?.wait().ok().context(PASS_FAILED)?;
    }

    let remapped: HashMap<&str, &str> =
        pass.values("-remap-file").filter_map(|pair| pair.split_once(';')).collect();
    let mut paths = Depfile::parse(&fs::read(listing)?)?.files;
    paths.retain(|path| !remapped.keys().any(|name| path == Path::new(name)));
    paths.extend(remapped.into_values().chain(pass.values("-mlink-builtin-bitcode")).map(PathBuf::from));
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
    fs::write(scratch.join("pass.ii"), request)?;
    // For `localhost` among the hosts, distcc runs the worker from `PATH`.
    symlink(env::current_exe()?, scratch.join(WORKER))?;
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([scratch.to_owned()].into_iter().chain(env::split_paths(&path)))?;
    duct::cmd!(distcc, WORKER, "-c", "pass.ii", "-o", "pass.o")
        .dir(scratch)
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
    Ok(fs::read(scratch.join("pass.o"))?)
}
