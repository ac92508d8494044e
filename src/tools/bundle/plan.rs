//! Which files a bundle gets: the user's, and the libraries that they are linked to.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::elf::{self, Binary};
use crate::support::diag::Diagnostic;
use crate::support::{sys, words};
use crate::toolchain::{Contents, Toolchain};

/// How the names of glibc's libraries begin. They belong with the machine's own loader.
const GLIBC: &[&str] = &[
    "ld-linux", "libc.so", "libm.so", "libmvec.so", "libdl.so", "libpthread.so", "librt.so", "libutil.so",
    "libresolv.so",
];
/// NVIDIA's driver must match the machine's kernel, and its licence does not let users pass it on.
const DRIVERS: &[&str] = &["libcuda.so", "libnvidia-"];
/// A later GCC's serve whatever was built with an earlier one.
const GCC: &[&str] = &["libstdc++.so", "libgcc_s.so"];
const SYSTEM_FOLDERS: [&str; 4] = ["/lib", "/lib64", "/usr/lib", "/usr/lib64"];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Layout {
    #[default]
    Prefix,
    /// Python looks for a module in the package's own folder, and a wheel cannot hold a link.
    PythonPackage,
}

#[derive(Default)]
pub struct Plan {
    pub(super) layout: Layout,
    /// By their places in the bundle.
    pub(super) items: BTreeMap<PathBuf, Item>,
    /// The places of the files that the user named.
    pub(super) named: BTreeSet<PathBuf>,
    pub warnings: Vec<String>,
    /// Each library that is left to the other machine.
    left_out: BTreeSet<OsString>,
    /// Each library that was not found, and a file that needs it.
    missing: BTreeMap<OsString, PathBuf>,
    /// The home's, for a library that a file's own run path does not lead to.
    folders: Vec<PathBuf>,
}

pub(super) fn in_lib(name: impl AsRef<Path>) -> PathBuf {
    Path::new("lib").join(name)
}

fn is_among(list: &[&str], name: &OsStr) -> bool {
    list.iter().any(|start| words::starts(name, start))
}

impl Plan {
    pub(super) fn of(files: &[PathBuf], toolchain: &Toolchain, layout: Layout) -> Result<Self> {
        let folders = [toolchain.libraries()].into_iter().chain(toolchain.home.library_folders()).collect();
        let mut plan = Self { layout, folders, ..Self::default() };
        // All of them first, since one may be a library that another needs.
        let named = files
            .iter()
            .map(|file| plan.add_named(file).with_context(|| format!("cannot bundle '{}'", file.display())));
        for file in named.collect::<Result<Vec<_>>>()? {
            plan.add_dependencies(&file)?;
        }
        Ok(plan)
    }

    fn add_named(&mut self, file: &Path) -> Result<PathBuf> {
        let (binary, real) = (Binary::read(file)?, fs::canonicalize(file)?);
        let name = file.file_name().context("it is not a file")?;
        // The loader asks for a library by its soname, and Python by the name that it was given.
        let own_name =
            binary.soname.as_ref().and_then(|soname| Path::new(soname).file_name()).unwrap_or(name);
        let is_module = binary.soname.is_none()
            || [".cpython-", ".abi3."].iter().any(|tag| name.to_string_lossy().contains(tag));
        let place = match self.layout {
            _ if binary.is_program => Path::new("bin").join(name),
            Layout::PythonPackage if is_module => name.into(),
            _ => in_lib(own_name),
        };
        self.add(place.clone(), self.item_for(real.clone()))?;
        if own_name != name && place.starts_with("lib") {
            self.add(in_lib(name), Item::Link(own_name.into()))?;
        }
        self.named.insert(place);
        Ok(real)
    }

    fn item_for(&self, real: PathBuf) -> Item {
        let is_toolchains =
            self.folders.iter().any(|folder| real.starts_with(folder)) || Contents::around(&real).is_some();
        if is_toolchains { Item::Verbatim(real) } else { Item::Users(real) }
    }

    pub(super) fn add(&mut self, place: PathBuf, item: Item) -> Result<()> {
        let first = self.items.entry(place.clone()).or_insert_with(|| item.clone());
        if let Some((first, second)) =
            first.source().zip(item.source()).filter(|(first, second)| first != second)
        {
            ensure!(
                *sys::map(first)? == *sys::map(second)?,
                "'{}' and '{}' differ, and both would be '{}'",
                first.display(),
                second.display(),
                place.display()
            );
        }
        Ok(())
    }

    /// Adds a library that is opened at run time, if there is such a file. Gives whether there is.
    pub(super) fn add_library(&mut self, place: PathBuf, file: &Path) -> Result<bool> {
        let Ok(real) = fs::canonicalize(file) else { return Ok(false) };
        if self.items.contains_key(&place) {
            return Ok(true);
        }
        // One library under two names must be loaded once.
        let twin = self
            .items
            .iter()
            .find(|(at, item)| at.parent() == place.parent() && item.source() == Some(&real));
        if let Some(name) = twin.and_then(|(at, _)| at.file_name()) {
            self.add(place, Item::Link(name.into()))?;
        } else {
            self.add(place, Item::Verbatim(real.clone()))?;
            self.add_dependencies(&real)?;
        }
        Ok(true)
    }

    fn add_dependencies(&mut self, file: &Path) -> Result<()> {
        for (name, found) in elf::dependencies(file)? {
            let place = in_lib(&name);
            if is_among(GLIBC, &name) || self.named.contains(&place) {
                continue;
            }
            let found = found.and_then(|path| fs::canonicalize(path).ok());
            let is_systems = |path: &PathBuf| SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder));
            let ours = self.folders.iter().map(|folder| folder.join(&name)).find(|path| path.exists());
            match (found, ours) {
                _ if is_among(DRIVERS, &name) => _ = self.left_out.insert(name),
                (Some(path), _) if !is_systems(&path) => {
                    // The CPU device's libraries stay in their own folder.
                    if !self
                        .items
                        .iter()
                        .any(|(at, item)| at.ends_with(&name) && item.source() == Some(&path))
                    {
                        self.add_needed(place, path, file)?;
                    }
                }
                (_, Some(path)) => _ = self.add_library(place, &path)?,
                (Some(_), None) => _ = self.left_out.insert(name),
                (None, None) => _ = self.missing.entry(name).or_insert(file.to_owned()),
            }
        }
        Ok(())
    }

    /// A process loads one library of each name, and the user's files may have found another than the toolchain's do.
    fn add_needed(&mut self, place: PathBuf, library: PathBuf, user: &Path) -> Result<()> {
        let item = self.item_for(library.clone());
        match self.items.get(&place).and_then(Item::source) {
            Some(first) if is_among(GCC, place.file_name().unwrap_or_default()) => {
                if Binary::read(&library)?.versions > Binary::read(first)?.versions {
                    self.items.insert(place, item);
                }
                Ok(())
            }
            Some(_) if matches!(self.item_for(user.into()), Item::Verbatim(_)) => Ok(()),
            _ => self.add(place, item),
        }
    }

    /// Where the library whose name begins so comes from.
    pub(super) fn folder_of(&self, start: &str) -> Option<PathBuf> {
        let mut libraries =
            self.items.iter().filter(|(place, _)| words::starts(place.as_os_str(), &format!("lib/{start}")));
        libraries.find_map(|(_, item)| Some(item.source()?.parent()?.to_owned()))
    }

    pub(super) fn check_nothing_is_missing(&self) -> Result<()> {
        let missing = self.missing.iter().filter(|(name, _)| !self.items.contains_key(&in_lib(name)));
        let missing: Vec<String> = missing
            .map(|(name, user)| format!("'{}', which '{}' needs", name.display(), user.display()))
            .collect();
        if missing.is_empty() {
            return Ok(());
        }
        let error = Diagnostic::error(format!("cannot find {}", missing.join(", nor ")));
        Err(error
            .note("name a library among the files to bundle, or put its folder in LD_LIBRARY_PATH")
            .into())
    }

    /// The libraries, besides glibc, that the other machine must have.
    pub fn left_out(&self) -> Vec<String> {
        let names = self.left_out.iter().filter(|name| !self.items.contains_key(&in_lib(name)));
        let reason = |name| {
            if is_among(DRIVERS, name) { " (NVIDIA's driver, which may not be passed on)" } else { "" }
        };
        names.map(|name| format!("{}{}", name.display(), reason(name))).collect()
    }
}

/// How the bundle gets one of its files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Item {
    /// A program or library of the user's, whose copy gets a relative run path.
    Users(PathBuf),
    /// Copied as it is. Intel's licences allow no change.
    Verbatim(PathBuf),
    /// Copied without this prefix, which `setup` wrote into it.
    Relocated(PathBuf, Vec<u8>),
    Text(String),
    Link(PathBuf),
}

impl Item {
    pub(super) fn source(&self) -> Option<&Path> {
        match self {
            Self::Users(path) | Self::Verbatim(path) | Self::Relocated(path, _) => Some(path),
            Self::Text(_) | Self::Link(_) => None,
        }
    }
}
