//! The folders of a home's pinned packages. A file in one is the same on every machine.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pinned(Vec<OsString>);

impl Pinned {
    /// The packages in a home's store, without any link in their paths.
    pub fn in_store(store: &Path) -> Self {
        let entries = fs::read_dir(store).into_iter().flatten().flatten();
        Self(entries.flat_map(|entry| fs::canonicalize(entry.path())).map(Into::into).collect())
    }

    /// Adds a package that may not be there yet.
    #[must_use]
    pub fn with(mut self, package: PathBuf) -> Self {
        self.0.push(package.into());
        self
    }

    /// The folder above the package that holds the path.
    pub fn store_of(&self, path: &Path) -> Option<&Path> {
        self.0.iter().map(Path::new).find(|package| path.starts_with(package))?.parent()
    }

    /// A pinned file's path from its package on, which is the same in every home.
    pub fn within_store<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.strip_prefix(self.store_of(path)?).ok()
    }
}
