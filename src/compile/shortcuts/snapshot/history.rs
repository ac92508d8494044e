//! Which leading texts the latest compiles had. A snapshot is worth its memory only where one comes again.

use std::time::{Duration, SystemTime};

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::cache::Digest;

const MOST_SOURCES: usize = 64;
/// A header may have been put right since, so after this long a refusal is tried again.
const REFUSAL_LASTS: Duration = Duration::from_secs(60 * 60);

#[derive(Clone, Serialize, Deserialize)]
pub struct Visit {
    pub path: Digest,
    pub text: Digest,
    /// For each part of its leading text, a digest of the flags and of all the text up to there.
    pub levels: Vec<Digest>,
}

/// For the sources that have the same flags and the same first part.
#[derive(Default, Serialize, Deserialize)]
pub struct History {
    /// The latest first, and one for each source.
    visits: Vec<Visit>,
    /// Each is of a level or of a source's path.
    refusals: Vec<(Digest, SystemTime)>,
}

impl History {
    fn refuses(&self, what: &Digest) -> bool {
        let holds = |since: &SystemTime| since.elapsed().is_ok_and(|age| age < REFUSAL_LASTS);
        self.refusals.iter().any(|(refused, since)| refused == what && holds(since))
    }

    /// How many parts to keep in a snapshot: all that an edited source has kept, or all that another source had too.
    pub fn depth_for(&self, visit: &Visit) -> Result<usize> {
        ensure!(!self.refuses(&visit.path), "its last compile from one ended in doubt");
        let in_common =
            |other: &Visit| other.levels.iter().zip(&visit.levels).take_while(|(a, b)| a == b).count();
        let others = self.visits.iter().filter(|other| other.path != visit.path || other.text != visit.text);
        let allowed = visit.levels.iter().take_while(|level| !self.refuses(level)).count();
        match others.map(in_common).max() {
            None => bail!(
                "no other source in its folder has begun with the same include, and it has not been edited"
            ),
            Some(_) if allowed == 0 => {
                bail!("its first include uses the time, or something that belongs to this source alone")
            }
            Some(depth) => Ok(depth.min(allowed)),
        }
    }

    pub fn add(&mut self, visit: &Visit) {
        self.visits.retain(|other| other.path != visit.path);
        self.visits.insert(0, visit.clone());
        self.visits.truncate(MOST_SOURCES);
    }

    pub fn refuse(&mut self, what: Digest) {
        self.refusals.insert(0, (what, SystemTime::now()));
        self.refusals.truncate(MOST_SOURCES);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn visit(path: u8, text: u8, levels: &[u8]) -> Visit {
        Visit {
            path: [path; 32],
            text: [text; 32],
            levels: levels.iter().map(|&level| [level; 32]).collect(),
        }
    }

    #[test]
    fn a_snapshot_goes_as_deep_as_another_source_or_the_last_edit() {
        let mut history = History::default();
        history.add(&visit(1, 1, &[11, 12, 13]));
        assert!(history.depth_for(&visit(1, 1, &[11, 12, 13])).is_err());
        assert_eq!(history.depth_for(&visit(1, 2, &[11, 12, 13])).unwrap(), 3);
        assert_eq!(history.depth_for(&visit(2, 2, &[11, 12, 14])).unwrap(), 2);
        history.refuse([12; 32]);
        assert_eq!(history.depth_for(&visit(1, 2, &[11, 12, 13])).unwrap(), 1);
        history.refuse([1; 32]);
        assert!(history.depth_for(&visit(1, 2, &[11, 12, 13])).is_err());
    }
}
