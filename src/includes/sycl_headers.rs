//! Tells SYCL's own headers from all others, however their folder is spelt.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

pub struct SyclHeaders {
    root: PathBuf,
    folders: HashMap<PathBuf, Option<PathBuf>>,
}

impl SyclHeaders {
    pub fn new(toolchain: &Path) -> Self {
        let root = toolchain.join("include/sycl");
        Self { root: fs::canonicalize(&root).unwrap_or(root), folders: HashMap::new() }
    }

    /// Its path under `include/sycl`.
    pub fn name_of(&mut self, file: &Path) -> Option<PathBuf> {
        let folder = self.folders.entry(file.parent()?.into()).or_insert_with_key(|folder| {
            Some(fs::canonicalize(folder).ok()?.strip_prefix(&self.root).ok()?.into())
        });
        Some(folder.as_ref()?.join(file.file_name()?))
    }
}
