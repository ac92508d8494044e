//! A part's record of which package brought each of its files.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::pins::Package;

/// The folder of a part that has a folder of licence texts for each package.
pub const LICENCES: &str = "licences";
const FILE_NAME: &str = "contents.json";

#[derive(Debug, Serialize, Deserialize)]
pub struct Contents {
    /// The part's path, as it was written into the relocated files.
    pub prefix: Vec<u8>,
    pub packages: Vec<Installed>,
}

/// Its paths are relative to the part.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Installed {
    pub name: String,
    pub licence: String,
    pub redistributable: bool,
    pub files: Vec<PathBuf>,
    pub relocated: Vec<PathBuf>,
}

impl Installed {
    pub fn of(package: &Package) -> Self {
        Self {
            name: package.name.clone(),
            licence: package.licence.clone(),
            redistributable: package.redistributable != Some(false),
            files: Vec::new(),
            relocated: Vec::new(),
        }
    }
}

impl Contents {
    /// The part that a file is in, in this home or another. The path must hold no link.
    pub fn around(file: &Path) -> Option<&Path> {
        let is_in_store = |folder: &&Path| folder.parent().is_some_and(|above| above.ends_with("store"));
        file.ancestors().filter(is_in_store).find(|folder| folder.join(FILE_NAME).is_file())
    }

    pub fn read(part: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(part.join(FILE_NAME)).ok()?).ok()
    }

    pub(super) fn write(&self, part: &Path) -> Result<()> {
        Ok(fs::write(part.join(FILE_NAME), serde_json::to_vec(self)?)?)
    }
}
