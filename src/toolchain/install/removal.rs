//! Takes things out of a home. Only what `setup` wrote is ever deleted, since the folder is the user's choice.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use strum::IntoEnumIterator;

use super::{Installer, adapter, layout};
use crate::exec::Workspace;
use crate::support::files::files_in;
use crate::toolchain::{Home, Part, corrections};

impl Home {
    /// The links into the store.
    fn links(&self) -> impl Iterator<Item = PathBuf> {
        Part::iter().map(|part| self.link(part)).chain([self.adapter_folder()])
    }

    /// The store's entry that a link points at, or `None` for a toolchain of the user's own.
    fn entry_behind(&self, link: &Path) -> Option<PathBuf> {
        Some(self.store().join(fs::read_link(link).ok()?.strip_prefix("store").ok()?))
    }

    pub fn entry_of(&self, part: Part) -> Option<PathBuf> {
        self.entry_behind(&self.link(part))
    }

    /// What no link points at: older versions, and unfinished downloads. A borrowed store is its owner's to tidy.
    pub fn unused_entries(&self) -> Vec<PathBuf> {
        if self.store().is_symlink() {
            return Vec::new();
        }
        let used = Vec::from_iter(self.links().filter_map(|link| self.entry_behind(&link)));
        let headers = corrections::folder_in(&self.store());
        let mut entries = self.entries();
        // The user may have adopted a toolchain that is in the store.
        let is_adopted = |entry: &Path| {
            self.part(Part::Dpcpp)
                .is_some_and(|root| fs::canonicalize(entry).is_ok_and(|real| root.starts_with(real)))
        };
        entries.retain(|entry| {
            !used.contains(entry) && !is_adopted(entry) && entry.file_name() != headers.file_name()
        });
        entries
    }

    fn entries(&self) -> Vec<PathBuf> {
        let is_ours = |entry: &PathBuf| {
            let name = entry.file_name().unwrap_or_default().to_string_lossy();
            let (start, digest) = name.rsplit_once('-').unwrap_or_default();
            let is_part = Part::iter().any(|part| start.starts_with(&format!("{}-", part.name())));
            let has_digest = hex::decode(digest).is_ok_and(|bytes| bytes.len() == 4);
            *entry == self.downloads()
                || has_digest && (is_part || [adapter::PART_NAME, corrections::NAME].contains(&start))
        };
        files_in(self.store()).filter(is_ours).collect()
    }
}

impl Installer {
    /// Gives whether the part was installed.
    pub fn remove(&mut self, part: Part) -> Result<bool> {
        let Some(entry) = self.home.entry_of(part) else { return Ok(false) };
        remove_file(&self.home.link(part))?;
        adapter::withdraw(&self.home)?;
        self.renew_compiler();
        if !self.home.store().is_symlink() {
            self.delete(&entry)?;
        }
        Ok(true)
    }

    /// A part is complete or absent, so it leaves its place in one rename.
    pub fn delete(&self, entry: &Path) -> Result<()> {
        let bin = Workspace::new_in(&self.home.store(), &self.ourselves)?;
        let renamed = fs::rename(entry, bin.path().join("removed"));
        unless_absent(renamed).with_context(|| format!("cannot remove '{}'", entry.display()))
    }

    /// Gives whether the home's own folder has gone too.
    pub fn uninstall(self) -> Result<bool> {
        let home = &self.home;
        if home.store().is_symlink() {
            remove_file(&home.store())?;
        } else {
            home.entries().iter().try_for_each(|entry| self.delete(entry))?;
            remove_file(&home.store().join(layout::LOCK))?;
        }
        let at = |name: &str| home.path().join(name);
        let links = layout::LINKS
            .iter()
            .map(|(link, _)| at(link))
            .chain(home.links())
            .filter(|link| link.is_symlink());
        let files = layout::FILES.iter().map(|(name, _)| at(name)).chain([at(layout::PROGRAM)]);
        let written = Vec::from_iter(links.chain(files));
        written.iter().try_for_each(|path| remove_file(path))?;
        for path in written.iter().chain([&home.store().join(layout::LOCK)]) {
            for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(home.path())) {
                // It fails for one that holds a file of the user's.
                let _ = fs::remove_dir(folder);
            }
        }
        Ok(!home.path().exists())
    }
}

fn remove_file(path: &Path) -> Result<()> {
    unless_absent(fs::remove_file(path)).with_context(|| format!("cannot remove '{}'", path.display()))
}

fn unless_absent(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
