//! One compile as a folder of files, which a snapshot or a new clang with our library carries out.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::symlink;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, process};

use anyhow::{Context, Result, ensure};

use super::protocol;
use crate::cache::{Cache, Digest, Key};
use crate::exec::{Task, total_memory};
use crate::plan::cc1::Cc1;
use crate::plan::graph::Job;
use crate::support::{files, sys};

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libsnapshot.so"));
/// All of a user's snapshots together keep within this part of the memory.
const SHARE: u64 = 4;
/// For a snapshot that another compile is still making.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// A failure that says nothing about the source's own text.
#[derive(Debug, thiserror::Error)]
pub enum Setback {
    #[error("its process was lost")]
    Lost,
    #[error("its leading include number {0} uses the time, or something that belongs to this source alone")]
    Spoilt(usize),
}

pub struct Request<'a> {
    task: &'a Task<'a>,
    folder: PathBuf,
}

fn socket(level: &Digest) -> String {
    format!("sycl-offload/snapshot/{}", hex::encode(level))
}

/// Gives a process that has just been forked from this level's snapshot, if there is one and it is up to date.
pub fn connect(task: &Task, level: &Digest) -> Option<UnixStream> {
    let mut stream = UnixStream::connect_addr(&SocketAddr::from_abstract_name(socket(level)).ok()?).ok()?;
    if !sys::is_own_users(&stream) {
        return None;
    }
    let greeted = move || {
        let mut greeting = [0];
        stream.set_read_timeout(Some(LONGEST_WAIT))?;
        stream.read_exact(&mut greeting)?;
        stream.set_read_timeout(None)?;
        Ok(stream)
    };
    task.without_permit(|| task.workspace.wait_for(greeted)).ok()
}

/// The library's file, which is written if the cache lacks it.
pub fn library(cache: &Cache) -> Result<PathBuf> {
    let name = format!("{}.so", Key::new().name());
    if !cache.is_intact(&name, blake3::hash(LIBRARY).into()) {
        files::replace(&cache.path_to_write(&name), LIBRARY).context("the cache cannot be written")?;
        cache.count_file(&name);
    }
    Ok(cache.path(&name))
}

impl<'a> Request<'a> {
    pub fn new(task: &'a Task) -> Result<Self> {
        let request = Self { task, folder: task.path_of(&task.scratch_file("request")) };
        fs::create_dir(&request.folder)?;
        request.link(protocol::CURRENT_FOLDER, &env::current_dir()?)?;
        Ok(request)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name.trim_start_matches('/'))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        Ok(fs::write(self.path(name), content)?)
    }

    pub fn link(&self, name: &str, to: &Path) -> Result<()> {
        Ok(symlink(to, self.path(name))?)
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        Ok(fs::read(self.path(name))?)
    }

    /// The text has its `last` milestone within its first `length` bytes.
    pub fn ask_for_snapshot(&self, level: &Digest, length: usize, last: usize, library: &Path) -> Result<()> {
        self.write(protocol::SOCKET, socket(level))?;
        self.write(protocol::LEADING_LENGTH, length.to_string())?;
        self.write(protocol::LAST_MILESTONE, last.to_string())?;
        self.write(protocol::MEMORY_SHARE, (total_memory().unwrap_or_default() / SHARE).to_string())?;
        self.link(protocol::ANCHOR, library)
    }

    /// The first milestone at which no snapshot could be taken.
    pub fn spoilt_milestone(&self) -> Option<usize> {
        files::text_of(&self.path(protocol::SPOILT)).parse().ok()
    }

    /// Gives whether the compile has succeeded. Fails if its process was lost.
    pub fn send_to(&self, mut worker: UnixStream, command: &Cc1) -> Result<bool> {
        let folder = [self.folder.as_os_str().as_encoded_bytes(), b"\0"].concat();
        let status = move || {
            let mut status = [0];
            worker.write_all(&folder)?;
            worker.read_exact(&mut status).or(Err(Setback::Lost))?;
            Ok(status == [0])
        };
        let step = Job { args: command.args(), ..self.task.job.clone() };
        self.task.run_elsewhere(step, || self.task.workspace.wait_for(status))
    }

    /// The same in a new process.
    pub fn start(&self, command: &Cc1, library: &Path) -> Result<bool> {
        // The loader would split the real path at a space or a colon.
        let library = File::open(library)?;
        let preloaded = format!("/proc/{}/fd/{}", process::id(), library.as_raw_fd());
        let variables =
            [("LD_PRELOAD", OsStr::new(&preloaded)), (protocol::VARIABLE, self.folder.as_os_str())];
        let output = self.task.run_with(Job { args: command.args(), ..self.task.job.clone() }, &variables)?;
        ensure!(self.path(protocol::STDERR).exists(), "clang cannot load our library from the cache");
        ensure!(output.status.code().is_some(), Setback::Lost);
        Ok(output.status.success())
    }
}
