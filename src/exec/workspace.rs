//! A command's temporary folder and child processes, and their end however the command ends.
//!
//! Every child joins one process group, so that one signal reaches grandchildren too. The group's
//! leader is a *reaper*: a copy of this program that waits for its standard input to close. That
//! happens only if the driver dies by SIGKILL, and the reaper then cleans up in its place.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering};
use std::sync::{Once, mpsc};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result};
use libc::{SIGCONT, SIGHUP, SIGINT, SIGKILL, SIGPIPE, SIGQUIT, SIGSTOP, SIGTERM, SIGTSTP};
use signal_hook::iterator::Signals;
use tempfile::TempDir;

use crate::plan::graph::File;
use crate::support::diag::Exit;
use crate::support::{files, sys, words};

/// The process group of the live workspace, or 0.
static GROUP: AtomicU32 = AtomicU32::new(0);
/// The signal that told us to stop, or 0.
static SIGNAL: AtomicI32 = AtomicI32::new(0);

/// A process has one at a time.
pub struct Workspace {
    folder: TempDir,
    reaper: Child,
}

impl Workspace {
    pub const PREFIX: &str = "sycl-offload-";

    /// `ourselves` is a program that calls [`reap`] when given the `reap` subcommand.
    pub fn new_in(parent: &Path, ourselves: &Path) -> Result<Self> {
        static WATCHING: Once = Once::new();
        WATCHING.call_once(watch_signals);
        let parent = std::path::absolute(parent)?;
        let folder = TempDir::with_prefix_in(Self::PREFIX, &parent)
            .with_context(|| format!("cannot make a folder in '{}'", parent.display()))?;
        let reaper = Command::new(ourselves)
            .arg0("sycl-offload")
            .args([OsStr::new("reap"), folder.path().as_os_str()])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .with_context(|| format!("cannot start '{}'", ourselves.display()))?;
        GROUP.store(reaper.id(), Ordering::SeqCst);
        Ok(Self { folder, reaper })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn path_of(&self, file: &File) -> PathBuf {
        file.path_in(self.path())
    }

    pub fn read(&self, file: &File) -> Result<Vec<u8>> {
        let path = self.path_of(file);
        fs::read(&path).with_context(|| format!("cannot read '{}'", path.display()))
    }

    /// Dies of a signal without waiting for our threads. The children have been killed already.
    pub fn abandon(&self, signal: i32) {
        let _ = fs::remove_dir_all(self.path());
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }

    /// Fails once a signal has told us to stop.
    pub fn check(&self) -> Result<(), Exit> {
        match SIGNAL.load(Ordering::SeqCst) {
            0 => Ok(()),
            signal => Err(Exit::Signal(signal)),
        }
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

    /// Runs a child to its end and captures what it prints. Its temporary files stay inside ours.
    pub fn run(&self, command: &duct::Expression) -> io::Result<Output> {
        self.start(&command.stdout_capture())?.into_output()
    }

    /// Runs a child until `read` has had enough of its standard output. Also gives what it said so far.
    pub fn read_from<T>(
        &self,
        command: &duct::Expression,
        read: impl FnOnce(&mut io::PipeReader) -> T,
    ) -> io::Result<(T, Vec<u8>)> {
        let (mut reader, writer) = io::pipe()?;
        let child = self.start(&command.stdout_file(writer))?;
        let result = read(&mut reader);
        child.kill()?;
        Ok((result, child.into_output()?.stderr))
    }

    fn start(&self, command: &duct::Expression) -> io::Result<duct::Handle> {
        let group = self.reaper.id();
        let child = command
            .env("TMPDIR", self.path())
            .stderr_capture()
            .unchecked()
            .before_spawn(move |command| {
                command.process_group(group as i32);
                Ok(())
            })
            .start()?;
        if self.check().is_err() {
            // The signal may have come just before the child existed.
            sys::signal_group(group, SIGKILL);
        }
        Ok(child)
    }

    /// Waits for I/O that may block for ever, or for a signal.
    pub fn wait_for<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (done, result) = mpsc::channel();
        thread::spawn(move || done.send(work()));
        loop {
            match result.recv_timeout(Duration::from_millis(20)) {
                Err(mpsc::RecvTimeoutError::Timeout) => self.check()?,
                result => return result?,
            }
        }
    }

    /// Delivers a finished output whole or not at all. `-` is standard output.
    pub fn publish(&self, mut content: impl Read + Send + 'static, to: &Path) -> Result<()> {
        self.check()?;
        let path = to.to_owned();
        let published = if to == Path::new("-") {
            self.wait_for(move || pour(&mut content, io::stdout()))
        } else if files::is_special(to) {
            self.wait_for(move || pour(&mut content, fs::File::create(path)?))
        } else {
            files::replace(to, content).map_err(Into::into)
        };
        published.with_context(|| format!("cannot write '{}'", to.display()))
    }
}

/// Ends the command quietly if the reader has gone.
fn pour(content: &mut impl Read, mut to: impl Write) -> Result<()> {
    match io::copy(content, &mut to).and_then(|_| to.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(Exit::Signal(SIGPIPE).into()),
        written => Ok(written?),
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        sys::signal_group(self.reaper.id(), SIGKILL);
        let _ = self.reaper.wait();
        let _ = fs::remove_dir_all(self.path());
        GROUP.store(0, Ordering::SeqCst);
    }
}

/// While there is a workspace a signal ends its children, and the driver unwinds. At other times
/// there is nothing to clean up, and a signal does what it usually does.
fn watch_signals() {
    let wanted = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP];
    // If this fails the signals kill us at once, and the reaper cleans up.
    let Ok(mut signals) = Signals::new(wanted.into_iter().filter(|&s| !sys::is_ignored(s))) else { return };
    thread::spawn(move || {
        for signal in &mut signals {
            match (GROUP.load(Ordering::SeqCst), signal) {
                (0, _) => _ = signal_hook::low_level::emulate_default_handler(signal),
                // The terminal stops only its foreground group, which our children have left.
                (group, SIGTSTP) => {
                    sys::signal_group(group, SIGSTOP);
                    let _ = signal_hook::low_level::raise(SIGSTOP);
                    sys::signal_group(group, SIGCONT);
                }
                (group, _) => {
                    SIGNAL.store(signal, Ordering::SeqCst);
                    sys::signal_group(group, SIGKILL);
                }
            }
        }
    });
}

/// The reaper's whole life.
pub fn reap(folder: PathBuf) {
    [SIGTERM, SIGHUP].into_iter().for_each(sys::ignore);
    let _ = io::stdin().read_to_end(&mut Vec::new());
    let group = std::process::id();
    // SIGKILL would end the reaper too, so it comes last, for a child that outlives SIGTERM.
    sys::signal_group(group, SIGTERM);
    thread::sleep(Duration::from_millis(50));
    let _ = fs::remove_dir_all(folder);
    sys::signal_group(group, SIGKILL);
}
