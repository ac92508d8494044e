//! The entries and plain files in the cache, by name.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use anyhow::{Context, Result};
use bytesize::ByteSize;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::upkeep::Upkeep;
use super::{Digest, Key, Pinned, Statistics, entry, key};
use crate::support::environment::variable;
use crate::support::sys;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
pub struct Config {
    /// An absolute path.
    pub folder: OsString,
    /// In bytes.
    pub limit: u64,
    /// Say why each step missed.
    pub explain: bool,
    pub pinned: Pinned,
}

impl Config {
    /// In `folder`, with the limit of `$SYCL_OFFLOAD_CACHE_SIZE`.
    pub fn new(folder: &Path) -> Result<Self> {
        const NAME: &str = "SYCL_OFFLOAD_CACHE_SIZE";
        let size = variable(NAME).unwrap_or("5 GB".into());
        let limit: Option<ByteSize> = size.to_str().and_then(|size| size.parse().ok());
        let limit = limit.with_context(|| {
            format!("invalid value '{}' in {NAME}; give a size such as 500M or 10G", size.display())
        })?;
        let folder = std::path::absolute(folder)?.into();
        Ok(Self { folder, limit: limit.as_u64(), explain: false, pinned: Pinned::default() })
    }
}

pub struct Cache {
    pub config: Config,
    /// What this process adds to the statistics when it is done.
    tally: Mutex<Statistics>,
    digests: Mutex<HashMap<PathBuf, Digest>>,
}

impl Cache {
    pub fn new(config: Config) -> Self {
        Self { config, tally: Mutex::default(), digests: Mutex::default() }
    }

    pub fn upkeep(&self) -> Upkeep {
        Upkeep { entries: self.entries(), limit: self.config.limit }
    }

    /// The only folder that eviction and `clear` touch, since the user chooses the one above.
    fn entries(&self) -> PathBuf {
        Path::new(&self.config.folder).join("sycl-offload-entries")
    }

    /// Where the entry or plain file of this name is kept. A name starts with a digest.
    pub fn path(&self, name: &str) -> PathBuf {
        self.entries().join(&name[..1]).join(name)
    }

    /// The same, with its folder made.
    pub fn path_to_write(&self, name: &str) -> PathBuf {
        let _ = fs::create_dir_all(self.entries().join(&name[..1]));
        self.path(name)
    }

    /// Reads an entry's value. If `accept` gives paths, the entry's files are written there.
    pub fn get<T: DeserializeOwned>(
        &self,
        name: &str,
        accept: impl FnOnce(&T) -> Option<Vec<PathBuf>>,
    ) -> Option<T> {
        let value = entry::read(&self.path(name), name, accept).ok()??;
        self.touch(name);
        Some(value)
    }

    pub fn value<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.get(name, |_| Some(Vec::new()))
    }

    pub fn put(&self, name: &str, value: &impl Serialize, files: &[PathBuf]) {
        if entry::write(&self.path_to_write(name), name, value, files).is_ok() {
            self.count_file(name);
        }
    }

    /// Counts a newly written file against the size limit.
    pub fn count_file(&self, name: &str) {
        self.tally().bytes += fs::metadata(self.path(name)).map_or(0, |file| file.len());
    }

    /// Marks a file as used, which puts off its eviction.
    pub fn touch(&self, name: &str) {
        let _ = sys::touch(&self.path(name));
    }

    /// Whether a large plain file has this digest. This also marks it as used.
    pub fn is_intact(&self, name: &str, digest: Digest) -> bool {
        // Marking it changes its stamp, after which it must be read again. So that happens at most once a minute.
        if self.last_used(name).is_some_and(|time| time.elapsed().is_ok_and(|age| age.as_secs() > 60)) {
            self.touch(name);
        }
        let Ok(file) = fs::metadata(self.path(name)) else { return false };
        let (note, stamp) =
            (format!("{name}.checked"), (file.ino(), file.len(), file.ctime(), file.ctime_nsec()));
        if self.value(&note) != Some(stamp) {
            if key::digest_of_file(&self.path(name)) != Some(digest) {
                return false;
            }
            self.put(&note, &stamp, &[]);
        }
        true
    }

    pub fn last_used(&self, name: &str) -> Option<SystemTime> {
        fs::metadata(self.path(name)).and_then(|file| file.modified()).ok()
    }

    pub fn count_plain_compile(&self, reason: &str) {
        *self.tally().plain_compiles.entry(reason.into()).or_default() += 1;
    }

    pub fn count_hit(&self) {
        self.tally().hits += 1;
    }

    /// Gives how the key differs from the one that the work of this title had when it last missed.
    pub fn count_miss(&self, title: &str, key: &Key) -> String {
        self.tally().misses += 1;
        let name = format!("{}.last", blake3::hash(title.as_bytes()));
        let last: Option<Key> = self.config.explain.then(|| self.value(&name)).flatten();
        self.put(&name, key, &[]);
        let difference = last.map_or(Some("it has not run before".into()), |last| key.difference_from(&last));
        difference.unwrap_or("its last result was not kept, or has been evicted or damaged".into())
    }

    /// A regular file's digest. Each is read once, although several compiles include it.
    pub fn digest(&self, path: &Path) -> Option<Digest> {
        let digests = || self.digests.lock().expect("no holder panics");
        if let Some(known) = digests().get(path) {
            return Some(*known);
        }
        let digest = key::digest_of_file(path)?;
        digests().insert(path.to_owned(), digest);
        Some(digest)
    }

    fn tally(&self) -> std::sync::MutexGuard<'_, Statistics> {
        self.tally.lock().expect("no holder panics")
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        let tally = self.tally().clone();
        if tally != Statistics::default() {
            let _ = self.upkeep().settle(tally);
        }
    }
}
