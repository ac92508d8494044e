//! The folder that `setup` fills.
//!
//! ```text
//! bin/                     this program and its compiler names
//! store/<name>-<digest>/   one pinned part, complete or absent
//! dpcpp, llvm, cuda, ...   links to the parts in use
//! adapter                  the same for our adapters for NVIDIA and AMD
//! sycl.cmake, compat/, ... what build systems look for
//! ```

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

use super::Part;
use crate::support::environment::variable;

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

pub fn cache_folder() -> Option<PathBuf> {
    variable("SYCL_OFFLOAD_CACHE_DIR")
        .map(PathBuf::from)
        .or_else(|| Some(dirs::cache_dir()?.join("sycl-offload")))
}

impl Home {
    pub fn new(path: &Path) -> Result<Self> {
        Ok(Self(std::path::absolute(path)?))
    }

    /// The home that this program was installed in.
    pub fn around_us() -> Option<Self> {
        let home = Self(env::current_exe().ok()?.parent()?.parent()?.to_owned());
        (home.store().is_dir() && home.link(Part::Dpcpp).is_symlink()).then_some(home)
    }

    /// `$SYCL_OFFLOAD_HOME`, else the home that this program was installed in, else the default.
    pub fn locate() -> Result<Self> {
        let path = variable("SYCL_OFFLOAD_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(Self::around_us()?.0))
            .or_else(|| Some(dirs::data_dir()?.join("sycl-offload")))
            .context("cannot find a data folder; set SYCL_OFFLOAD_HOME")?;
        Self::new(&path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn bin(&self) -> PathBuf {
        self.0.join("bin")
    }

    pub fn cmake_file(&self) -> PathBuf {
        self.0.join("sycl.cmake")
    }

    pub fn store(&self) -> PathBuf {
        self.0.join("store")
    }

    /// Has a folder of packages for each part whose installation has not ended.
    pub(super) fn downloads(&self) -> PathBuf {
        self.store().join(".downloads")
    }

    /// The folder of `omp.h` alone.
    pub(super) fn openmp(&self) -> PathBuf {
        self.0.join("openmp")
    }

    pub(super) fn link(&self, part: Part) -> PathBuf {
        self.0.join(part.name())
    }

    /// Where a part is, if it is installed.
    pub fn part(&self, part: Part) -> Option<PathBuf> {
        fs::canonicalize(self.link(part)).ok()
    }

    /// Whether the DPC++ in use is the user's own. Links into the store are relative.
    pub fn has_adopted_toolchain(&self) -> bool {
        fs::read_link(self.link(Part::Dpcpp)).is_ok_and(|to| to.is_absolute() && to.exists())
    }
}
