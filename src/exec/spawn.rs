//! Turns one job into one process.

use std::ffi::OsString;
use std::io::{Read, Seek, SeekFrom, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Output;
use std::{env, fs};

use anyhow::{Context, Result};

use super::Workspace;
use crate::formats::words;
use crate::graph::{Job, Seed};

const TUNABLES: &str = "GLIBC_TUNABLES";
/// A pass grows by 300 MB and frees next to nothing. In huge pages that takes far fewer faults.
const LARGE_HEAP: &str =
    "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864:glibc.malloc.mmap_threshold=33554432";

fn write_seeds(job: &Job, work: &Path) -> Result<()> {
    for side in job.writes().chain(job.seeded()).map(|file| &file.side).chain([&job.side]) {
        fs::create_dir_all(work.join(side.folder()))?;
    }
    for (file, seed) in &job.seeds {
        let path = file.path_in(work);
        let mut out = fs::File::create(&path)?;
        match seed {
            Seed::Bytes(bytes) => out.write_all(bytes),
            Seed::Slice(source, range) => {
                let mut source = fs::File::open(source)?;
                source.seek(SeekFrom::Start(range.start as u64))?;
                std::io::copy(&mut source.take(range.len() as u64), &mut out).map(drop)
            }
        }
        .with_context(|| format!("cannot write '{}'", path.display()))?;
    }
    Ok(())
}

impl Workspace {
    /// Makes the job's folders and writes its seeds.
    pub fn prepare(&self, job: &Job) -> Result<()> {
        write_seeds(job, self.path()).with_context(|| format!("cannot prepare the {job}"))
    }

    pub fn spawn(&self, job: &Job) -> Result<Output> {
        let work = self.path();
        self.prepare(job)?;
        let mut command = self.command(&job.program, job.resolve(work))?;
        command = match &job.stdin {
            Some(file) => command.stdin_path(file.path_in(work)),
            None => command.stdin_null(),
        };
        if job.in_own_folder {
            command = command.dir(work.join(job.side.folder()));
        }
        if job.is_pass() && env::var_os(TUNABLES).is_none() {
            command = command.env(TUNABLES, LARGE_HEAP);
        }
        self.run(&command).with_context(|| format!("cannot run '{}' for the {job}", job.program.display()))
    }

    /// A command whose arguments go through a response file if the system would refuse them.
    pub fn command(&self, program: &Path, mut args: Vec<OsString>) -> Result<duct::Expression> {
        if words::too_long_for_a_command(&args) {
            // Clang picks its mode from the first word before it reads response files.
            let kept = usize::from(args[0] == "-cc1");
            let mut file = tempfile::NamedTempFile::new_in(self.path())?;
            file.write_all(&words::join(&args.split_off(kept), b"\n"))?;
            let mut word = OsString::from("@");
            word.push(file.keep()?.1);
            args.push(word);
        }
        // As a path, duct would look for a bare name in the current folder and not on `PATH`.
        Ok(duct::cmd(program.as_os_str(), args))
    }
}

/// The job as clang shows one: under `-###` with every word quoted, under `-v` only where needed.
pub fn show(job: &Job, work: &Path, quote_all: bool) -> Vec<u8> {
    let mut line = [b" ", &words::quote(job.program.as_os_str())[..]].concat();
    for arg in job.resolve(work) {
        let plain = !quote_all && !arg.is_empty() && !words::needs_quotes(&arg);
        line.push(b' ');
        line.extend(if plain { arg.as_bytes().to_vec() } else { words::quote(&arg) });
    }
    line.push(b'\n');
    line
}
