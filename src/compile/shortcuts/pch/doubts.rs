//! A compile whose header ends in doubt is done twice. Most doubts come from a project's own headers, and so come again.

use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::cache::Cache;
use crate::compile::includes::folder_of;

/// The cause may have been put right since, so after this long the header is tried again.
const LASTS: Duration = Duration::from_secs(60 * 60);

#[derive(Serialize, Deserialize)]
struct Doubt {
    reason: String,
    since: SystemTime,
    /// How many compiles in a row have had one.
    count: u32,
}

/// What became of the latest device compiles of a source, and of the sources in its folder.
pub struct Doubts<'a> {
    cache: &'a Cache,
    /// Each entry's name, and the count at which it speaks against the header.
    entries: [(String, u32); 2],
}

impl<'a> Doubts<'a> {
    pub fn new(cache: &'a Cache, source: &Path) -> Self {
        let source = std::path::absolute(source).unwrap_or_default();
        let name = |path: &Path| format!("{}.doubt", blake3::hash(path.as_os_str().as_encoded_bytes()));
        Self { cache, entries: [(name(&source), 1), (name(folder_of(&source)), 2)] }
    }

    fn recent(&self, name: &str) -> Option<Doubt> {
        self.cache
            .value::<Option<Doubt>>(name)?
            .filter(|doubt| doubt.since.elapsed().is_ok_and(|age| age < LASTS))
    }

    /// The reason why the next compile is likely to end in doubt too.
    pub fn likely(&self) -> Option<String> {
        let mut doubts = self
            .entries
            .iter()
            .filter_map(|(name, enough)| self.recent(name).filter(|it| it.count >= *enough));
        doubts.next().map(|doubt| doubt.reason)
    }

    pub fn record(&self, reason: Option<String>) {
        for (name, _) in &self.entries {
            let count = self.recent(name).map_or(1, |last| last.count + 1);
            if count > 1 || reason.is_some() {
                self.cache.put(
                    name,
                    &reason.clone().map(|reason| Doubt { reason, since: SystemTime::now(), count }),
                    &[],
                );
            }
        }
    }
}
