//! Every path that clang has asked about, with what was there.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// A file's time comes from a clock that may be this far behind, so a second change could leave it as it is.
const CLOCK_TICK: Duration = Duration::from_millis(10);
/// The same on a file system without fractions of seconds.
const COARSE_TICK: Duration = Duration::from_secs(2);

#[derive(PartialEq)]
enum Found {
    Nothing,
    /// The files in it are asked about one by one.
    Folder {
        identity: (u64, u64),
    },
    File {
        identity: (u64, u64),
        size: u64,
        changed: Duration,
    },
}

#[derive(Default)]
pub struct Seen(HashMap<OsString, Found>);

fn find(path: &Path) -> Found {
    let Ok(found) = fs::metadata(path) else { return Found::Nothing };
    let identity = (found.dev(), found.ino());
    // A precompiled header in the cache is named by its content, and is touched when it is used.
    let is_cached = path.extension().is_some_and(|it| it == "pch");
    let changed = if is_cached {
        Duration::ZERO
    } else {
        Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32)
    };
    if found.is_dir() {
        Found::Folder { identity }
    } else {
        Found::File { identity, size: found.len(), changed }
    }
}

impl Seen {
    /// Call it before clang looks. Gives whether any later change is sure to show.
    pub fn add(&mut self, path: &Path) -> bool {
        // Clang asks there for its own program, and for the name of a file that it has opened.
        if path.starts_with("/proc") {
            return true;
        }
        match *self.0.entry(path.into()).or_insert_with(|| find(path)) {
            Found::File { changed, .. } => {
                let tick = if changed.subsec_nanos() == 0 { COARSE_TICK } else { CLOCK_TICK };
                path.is_file() && SystemTime::UNIX_EPOCH + changed + tick < SystemTime::now()
            }
            _ => true,
        }
    }

    pub fn is_unchanged(&self) -> bool {
        self.0.iter().all(|(path, found)| find(Path::new(path)) == *found)
    }
}
