//! The ways in which a compile may do less than stock's. `docs/front-end.md` says why each is right.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Shortcut {
    PrecompiledHeader,
    /// A precompiled header is also read ahead of the user's own code. Only the user may choose this.
    EagerHeader,
    /// The compile goes on from a copy of clang's process, which has read the leading text of a source like it.
    Snapshot,
    /// The front end runs apart from the optimiser, and once for the architectures that are alike.
    SharedFrontEnd,
    SkippedDeviceCompile,
}

/// Those that a command may take, or those that a result owes something to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shortcuts(BTreeSet<Shortcut>);

impl Shortcut {
    /// The flag that turns it off.
    pub fn way_out(self) -> &'static str {
        match self {
            Self::PrecompiledHeader | Self::EagerHeader => "--offload-pch=off",
            Self::Snapshot => "--no-offload-snapshots",
            Self::SharedFrontEnd | Self::SkippedDeviceCompile => "--offload-all-passes",
        }
    }
}

impl fmt::Display for Shortcut {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::PrecompiledHeader => "a precompiled header",
            Self::EagerHeader => "an eager header",
            Self::Snapshot => "a snapshot",
            Self::SharedFrontEnd => "a shared front end",
            Self::SkippedDeviceCompile => "a skipped device compile",
        })
    }
}

impl Shortcuts {
    pub fn has(&self, shortcut: Shortcut) -> bool {
        self.0.contains(&shortcut)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[must_use]
    pub fn with(mut self, shortcut: Shortcut) -> Self {
        self.0.insert(shortcut);
        self
    }

    pub fn iter(&self) -> impl Iterator<Item = Shortcut> {
        self.0.iter().copied()
    }
}

impl FromIterator<Shortcut> for Shortcuts {
    fn from_iter<I: IntoIterator<Item = Shortcut>>(shortcuts: I) -> Self {
        Self(BTreeSet::from_iter(shortcuts))
    }
}
