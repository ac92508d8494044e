//! The statistics, the size limit, and emptying.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

const STATISTICS: &str = "statistics.json";
const MOST_REASONS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statistics {
    pub hits: u64,
    pub misses: u64,
    pub bytes: u64,
    /// Why front ends had to read all their headers, and how many did.
    #[serde(default)]
    pub plain_compiles: BTreeMap<String, u64>,
}

impl Statistics {
    /// The commonest first.
    pub fn reasons(&self) -> impl Iterator<Item = (String, u64)> {
        self.plain_compiles.clone().into_iter().sorted_by_key(|(_, count)| Reverse(*count))
    }
}

pub struct Upkeep {
    pub(super) entries: PathBuf,
    pub(super) limit: u64,
}

impl Upkeep {
    /// Each file with its last use and its size, oldest first.
    fn files(&self) -> Vec<(SystemTime, u64, PathBuf)> {
        let files =
            WalkDir::new(&self.entries).min_depth(2).max_depth(2).into_iter().flatten().filter_map(|entry| {
                let file = entry.metadata().ok()?;
                Some((file.modified().ok()?, file.len(), entry.into_path()))
            });
        files.sorted().collect()
    }

    fn size(&self) -> u64 {
        self.files().iter().map(|(_, size, _)| size).sum()
    }

    fn recorded(&self) -> Option<Statistics> {
        serde_json::from_slice(&fs::read(self.entries.join(STATISTICS)).ok()?).ok()
    }

    pub fn statistics(&self) -> Statistics {
        Statistics { bytes: self.size(), ..self.recorded().unwrap_or_default() }
    }

    /// Adds one process's counts. The recorded size is an estimate, which says when to measure.
    pub(super) fn settle(&self, tally: Statistics) -> io::Result<()> {
        let mut file = File::options().create(true).append(true).open(self.entries.join(STATISTICS))?;
        file.lock()?;
        let old = self.recorded();
        let estimate = old.as_ref().map(|old| old.bytes.saturating_add(tally.bytes));
        let old = old.unwrap_or_default();
        let mut plain_compiles = tally.plain_compiles;
        for (reason, count) in old.reasons().take(MOST_REASONS) {
            let total = plain_compiles.entry(reason).or_default();
            *total = total.saturating_add(count);
        }
        let new = Statistics {
            hits: old.hits.saturating_add(tally.hits),
            misses: old.misses.saturating_add(tally.misses),
            bytes: estimate.filter(|&bytes| bytes <= self.limit).unwrap_or_else(|| self.evict()),
            plain_compiles,
        };
        file.set_len(0)?;
        file.write_all(&serde_json::to_vec(&new)?)
    }

    /// Leaves a tenth free, so that the next build need not do this again. Gives the size.
    fn evict(&self) -> u64 {
        let files = self.files();
        let mut size = files.iter().map(|(_, size, _)| size).sum();
        for (_, length, path) in files {
            if size > self.limit / 10 * 9 && fs::remove_file(path).is_ok() {
                size -= length;
            }
        }
        size
    }

    /// Leaves the folders, in which a build may be writing.
    pub fn clear(&self) -> io::Result<()> {
        let paths = self.files().into_iter().map(|(.., path)| path).chain([self.entries.join(STATISTICS)]);
        for path in paths {
            match fs::remove_file(path) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }
}
