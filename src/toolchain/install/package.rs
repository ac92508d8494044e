//! Unpacks one conda package, which is a zip file of two compressed tar files, or one wheel.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use serde::Deserialize;

use crate::support::files;
use crate::toolchain::contents::{Installed, LICENCES};
use crate::toolchain::pins::Package;

/// The part of `info/paths.json` that we use.
#[derive(Deserialize)]
struct Listing {
    paths: Vec<ListedFile>,
}

#[derive(Deserialize)]
struct ListedFile {
    #[serde(rename = "_path")]
    path: PathBuf,
    prefix_placeholder: Option<String>,
    #[serde(default)]
    file_mode: FileMode,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileMode {
    #[default]
    Text,
    Binary,
}

/// Unpacks into `staging`, which will later be renamed to `prefix`.
pub fn unpack_conda(package: &Package, file: File, staging: &Path, prefix: &Path) -> Result<Installed> {
    let (root, mut installed) = (staging.join(&package.into), Installed::of(package));
    fs::create_dir_all(&root)?;
    let mut zip = zip::ZipArchive::new(file)?;
    let stem = package.file_name().replace(".conda", ".tar.zst");
    let mut listed = Vec::new();
    for half in ["pkg", "info"] {
        for entry in
            tar::Archive::new(zstd::Decoder::new(zip.by_name(&format!("{half}-{stem}"))?)?).entries()?
        {
            let mut entry = entry?;
            let path = entry.path()?.into_owned();
            // Packages differ on which half has the licence, and where.
            let is_licence = path.starts_with("info/licenses") || path.starts_with("share/licenses");
            if is_licence && entry.header().entry_type().is_file() {
                keep_licence(package, &path, entry, staging)?;
            } else if path == Path::new("info/paths.json") {
                listed = serde_json::from_reader::<_, Listing>(io::BufReader::new(entry))?.paths;
            } else if !path.starts_with("info") && package.takes(&path) {
                entry.unpack_in(&root)?;
                installed.files.push(Path::new(&package.into).join(path));
            }
        }
    }

    let prefix: PathBuf = prefix.join(&package.into).components().collect();
    for file in listed.iter().filter(|file| package.takes(&file.path)) {
        let Some(placeholder) = &file.prefix_placeholder else { continue };
        let path = root.join(&file.path);
        let content = relocate(&fs::read(&path)?, placeholder.as_bytes(), file.file_mode, &prefix)?;
        files::replace_with_mode(&path, &content[..], fs::metadata(&path)?.permissions().mode())?;
        installed.relocated.push(Path::new(&package.into).join(&file.path));
    }
    Ok(installed)
}

/// Intel's wheels hold no Python, only a tree for the prefix under `<name>.data/data`.
pub fn unpack_wheel(package: &Package, file: File, staging: &Path) -> Result<Installed> {
    let (mut zip, mut installed) = (zip::ZipArchive::new(io::BufReader::new(file))?, Installed::of(package));
    for position in 0..zip.len() {
        let entry = zip.by_index(position)?;
        let Some(path) = entry.enclosed_name().filter(|_| entry.is_file()) else { continue };
        let inner: PathBuf = path.components().skip(1).collect();
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if name.starts_with("license") || name.starts_with("third-party") {
            keep_licence(package, &path, entry, staging)?;
        } else if let Some(path) = inner.strip_prefix("data").ok().filter(|path| package.takes(path)) {
            create(&staging.join(path), entry)?;
            installed.files.push(path.to_owned());
        }
    }
    Ok(installed)
}

pub fn create(path: &Path, mut content: impl Read) -> io::Result<()> {
    files::make_parent(path)?;
    io::copy(&mut content, &mut File::create(path)?).map(drop)
}

fn keep_licence(package: &Package, path: &Path, text: impl Read, staging: &Path) -> io::Result<()> {
    create(&staging.join(LICENCES).join(&package.name).join(path.file_name().unwrap_or_default()), text)
}

/// Puts the real prefix where the package was built with a placeholder. In a binary file each
/// C string keeps its length, by gaining zeros at its end.
pub fn relocate(content: &[u8], placeholder: &[u8], mode: FileMode, prefix: &Path) -> Result<Vec<u8>> {
    let new = prefix.as_os_str().as_bytes();
    if mode == FileMode::Text {
        return Ok(content.replace(placeholder, new));
    }
    ensure!(
        new.len() <= placeholder.len(),
        "'{}' is longer than {} bytes; set SYCL_OFFLOAD_HOME to a shorter path",
        prefix.display(),
        placeholder.len()
    );
    let (mut relocated, mut rest) = (Vec::with_capacity(content.len()), content);
    while let Some(start) = rest.find(placeholder) {
        let end = rest[start..].find_byte(0).map_or(rest.len(), |length| start + length);
        let length = relocated.len() + end;
        relocated.extend(rest[..end].replace(placeholder, new));
        relocated.resize(length, 0);
        rest = &rest[end..];
    }
    relocated.extend(rest);
    Ok(relocated)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_binary_keeps_its_layout() {
        let relocate =
            |mode, prefix| relocate(b"x\0/holder/a:/holder/b\0y", b"/holder", mode, Path::new(prefix));
        assert_eq!(relocate(FileMode::Binary, "/home").unwrap(), b"x\0/home/a:/home/b\0\0\0\0\0y");
        assert_eq!(relocate(FileMode::Text, "/home").unwrap(), b"x\0/home/a:/home/b\0y");
        assert!(relocate(FileMode::Binary, "/far/too/long").is_err());
    }
}
