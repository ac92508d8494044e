//! Changes to the file system, made so that a reader never sees half of one.

use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use walkdir::WalkDir;

/// Files' times come from a clock that may be this far behind ours.
pub const CLOCK_TICK: Duration = Duration::from_millis(10);

/// Writes a file beside `path`, then renames it.
pub fn replace(path: &Path, content: impl Read) -> io::Result<()> {
    replace_with_mode(path, content, 0o666)
}

pub fn replace_with_mode(path: &Path, mut content: impl Read, mode: u32) -> io::Result<()> {
    replace_by(path, mode, |file| io::copy(&mut content, file).map(drop))
}

pub fn replace_by(path: &Path, mode: u32, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new(""));
    // Without this check the error would name the temporary file.
    fs::metadata(folder.join("."))?;
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
    write(file.as_file_mut())?;
    file.persist(path)?;
    Ok(())
}

/// Removes an output that a failed step may have left. A device such as `/dev/null` stays.
pub fn discard(path: &Path) {
    if fs::symlink_metadata(path).is_ok_and(|found| found.is_file()) {
        let _ = fs::remove_file(path);
    }
}

/// Makes or replaces a symbolic link. Gives whether it pointed elsewhere.
pub fn point(link: &Path, to: &Path) -> io::Result<bool> {
    if fs::read_link(link).is_ok_and(|current| current == to) {
        return Ok(false);
    }
    make_parent(link)?;
    tempfile::Builder::new().make_in(link.with_file_name(""), |fresh| symlink(to, fresh))?.persist(link)?;
    Ok(true)
}

/// Puts a finished folder in its place, unless another process has been quicker.
pub fn install_folder(staging: &Path, place: &Path) -> io::Result<()> {
    match fs::rename(staging, place) {
        Err(_) if place.is_dir() => Ok(()),
        renamed => renamed,
    }
}

pub fn make_parent(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path.with_file_name(""))
}

/// The bytes in a folder's files. Links are not followed.
pub fn size_of(folder: &Path) -> u64 {
    let entries = WalkDir::new(folder).follow_root_links(false).into_iter().flatten();
    entries
        .filter_map(|entry| entry.metadata().ok())
        .filter(|found| found.is_file())
        .map(|found| found.len())
        .sum()
}

/// Equal for two names of one file.
pub fn identity(path: &Path) -> Option<(u64, u64)> {
    fs::metadata(path).ok().map(|found| (found.dev(), found.ino()))
}

/// Whether it is a device, a pipe or a link, which must be written and not replaced.
pub fn is_special(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|found| !found.is_file())
}

/// None if the folder cannot be read.
pub fn files_in(folder: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The value in one of the system's small files, or nothing.
pub fn text_of(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default().trim().to_owned()
}
