//! Keeps what is needed to run a crashed job again.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::{env, fs};

use anyhow::Result;
use bstr::ByteSlice;
use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};

use crate::plan::graph::Job;
use crate::support::words;

/// Whether the job broke, as opposed to reporting an error or being killed from outside.
pub fn crashed(output: &Output) -> bool {
    const RUST_PANIC: i32 = 101;
    matches!(output.status.signal(), Some(SIGABRT | SIGBUS | SIGFPE | SIGILL | SIGSEGV | SIGTRAP))
        || output.status.code() == Some(RUST_PANIC)
        || output.stderr.contains_str("\nStack dump:\n")
}

/// Copies the job's inputs to a new folder in `parent`, and returns a script there that runs it.
pub fn save(job: &Job, work: &Path, parent: &Path) -> Result<PathBuf> {
    fs::create_dir_all(parent)?;
    let kept = tempfile::TempDir::with_prefix_in("crash-", std::path::absolute(parent)?)?;
    let folder = kept.path();
    for file in job.files() {
        fs::create_dir_all(folder.join(file.side.folder()))?;
    }
    // A vendor's front end that has crashed too has written nothing.
    for file in job.reads().chain(job.seeded()).filter(|file| file.path_in(work).exists()) {
        fs::copy(file.path_in(work), file.path_in(folder))?;
    }

    let start = if job.in_own_folder { folder.join(job.side.folder()) } else { env::current_dir()? };
    let mut command = job.resolve(folder);
    command.insert(0, job.program.clone().into());
    let mut script = b"#!/bin/sh\ncd ".to_vec();
    script.extend(words::for_shell(&[start])?);
    script.extend(b" && exec ");
    script.extend(words::for_shell(&command)?);
    if let Some(stdin) = &job.stdin {
        script.extend(b" < ");
        script.extend(words::for_shell(&[stdin.path_in(folder)])?);
    }
    script.push(b'\n');
    let path = folder.join("replay.sh");
    crate::support::files::replace_with_mode(&path, &script[..], 0o777)?;
    let _ = kept.keep();
    Ok(path)
}
