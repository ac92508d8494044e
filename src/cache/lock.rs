//! Lets one process make an entry while the others that want it wait.
//!
//! A lock only saves work, since entries are written by rename. So no one waits for a holder that has
//! stopped, or for longer than any making should take.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

/// How often a holder shows that it is running, by changing the file's date.
const HEARTBEAT: Duration = Duration::from_millis(500);
const LONGEST_SILENCE: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const POLL: Duration = Duration::from_millis(20);

pub struct Lock(File);

/// Dropping it ends the thread that holds the file.
pub struct Held {
    _release: mpsc::Sender<()>,
}

impl Lock {
    pub fn open(path: &Path) -> io::Result<Self> {
        File::options().create(true).append(true).open(path).map(Self)
    }

    /// `None` if another holds it.
    pub fn try_take(&self) -> io::Result<Option<Held>> {
        match self.0.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            result => result?,
        }
        let (file, (release, released)) = (self.0.try_clone()?, mpsc::channel());
        thread::spawn(move || {
            while released.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                let _ = file.set_modified(SystemTime::now());
            }
        });
        Ok(Some(Held { _release: release }))
    }

    /// `None` if the holder has stopped or takes too long.
    pub fn wait(self) -> io::Result<Option<Held>> {
        let started = Instant::now();
        let (mut last_beat, mut heard) = (None, started);
        while started.elapsed() < LONGEST_WAIT && heard.elapsed() < LONGEST_SILENCE {
            if let Some(held) = self.try_take()? {
                return Ok(Some(held));
            }
            let beat = Some(self.0.metadata()?.modified()?);
            if beat != last_beat {
                (last_beat, heard) = (beat, Instant::now());
            }
            thread::sleep(POLL);
        }
        Ok(None)
    }
}
