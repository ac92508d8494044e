//! Makes the bundle's files in a folder of our own, then moves them to the user's.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

use super::Plan;
use super::elf::Binary;
use super::plan::{Item, Layout, in_lib};
use super::runtime::{CPU_FOLDER, OPENCL_LOADER};
use crate::exec::Workspace;
use crate::support::environment::path_starting_with;
use crate::support::files;
use crate::toolchain::{FileMode, Toolchain, relocate};

/// The digest of each file that we have written, by its place. Only those may be replaced.
const RECORD: &str = "share/sycl-offload-bundle.json";
const VENDORS_LIBRARY: &str = "libsycl_offload_opencl.so";

struct Staging<'a> {
    workspace: &'a Workspace,
    toolchain: &'a Toolchain,
    folder: PathBuf,
    places: Vec<PathBuf>,
}

/// Gives the number of bytes in the plan's files.
pub fn write(plan: &Plan, folder: &Path, toolchain: &Toolchain, ourselves: &Path) -> Result<u64> {
    let absolute = path::absolute(folder)?;
    let existing = absolute.ancestors().find(|above| above.exists()).unwrap_or(&absolute);
    ensure!(existing.is_dir(), "'{}' is not a folder", existing.display());
    let workspace = Workspace::new_in(existing, ourselves)?;
    let mut staging = Staging {
        workspace: &workspace,
        toolchain,
        folder: workspace.path().join("bundle"),
        places: Vec::new(),
    };
    for (place, item) in &plan.items {
        let made = staging.make(place, item, plan.layout);
        workspace.check()?;
        made.with_context(|| format!("cannot make '{}'", folder.join(place).display()))?;
    }

    let record = fs::read(folder.join(RECORD)).unwrap_or_default();
    let mut record: BTreeMap<String, String> = serde_json::from_slice(&record).unwrap_or_default();
    let (mut changed, mut size) = (Vec::new(), 0);
    for place in &staging.places {
        let (from, to, key) =
            (staging.folder.join(place), folder.join(place), place.to_string_lossy().into_owned());
        size += fs::symlink_metadata(&from)?.len();
        let (new, old) = (digest(&from)?, digest(&to));
        if old.as_ref().is_ok_and(|old| *old == new) {
            continue;
        }
        if !old.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
            check_is_no_input(plan, &to)?;
            ensure!(
                old.is_ok_and(|old| record.get(&key) == Some(&old)),
                "'{}' is in the way, and 'bundle' did not write it; remove it, or choose another folder",
                to.display()
            );
            check_no_other_user(plan, folder, place, &record)?;
        }
        record.insert(key, new);
        changed.push((from, to));
    }
    workspace.check()?;

    let record_path = folder.join(RECORD);
    changed.iter().map(|(_, to)| to).chain([&record_path]).try_for_each(|path| make_parent(path))?;
    for (from, to) in changed {
        fs::rename(from, &to).with_context(|| format!("cannot write '{}'", to.display()))?;
    }
    files::replace(&record_path, &serde_json::to_vec_pretty(&record)?[..])?;
    Ok(size)
}

fn make_parent(path: &Path) -> Result<()> {
    files::make_parent(path)
        .with_context(|| format!("cannot make '{}'", path.parent().unwrap_or(path).display()))
}

fn digest(path: &Path) -> io::Result<String> {
    let mut digest = blake3::Hasher::new();
    match fs::symlink_metadata(path)?.file_type() {
        kind if kind.is_file() => digest.update_reader(File::open(path)?)?,
        _ => digest.update(fs::read_link(path)?.as_os_str().as_bytes()),
    };
    Ok(digest.finalize().to_string())
}

fn check_is_no_input(plan: &Plan, path: &Path) -> Result<()> {
    let is_input = !path.is_symlink()
        && fs::canonicalize(path)
            .is_ok_and(|real| plan.items.values().any(|item| item.source() == Some(&real)));
    ensure!(!is_input, "'{}' would be replaced by its own copy; choose another folder", path.display());
    Ok(())
}

/// A library of the user's that comes along with one program must not change what another computes.
fn check_no_other_user(
    plan: &Plan,
    folder: &Path,
    place: &Path,
    record: &BTreeMap<String, String>,
) -> Result<()> {
    if !matches!(plan.items.get(place), Some(Item::Users(_))) || plan.named.contains(place) {
        return Ok(());
    }
    for other in record.keys().map(Path::new).filter(|other| !plan.items.contains_key(*other)) {
        let (mut pending, mut seen) = (vec![other.to_owned()], BTreeSet::new());
        while let Some(file) = pending.pop() {
            let needed = Binary::read(&folder.join(file)).map(|binary| binary.needed).unwrap_or_default();
            pending.extend(needed.iter().map(in_lib).filter(|library| seen.insert(library.clone())));
        }
        ensure!(
            !seen.contains(place),
            "'{}' would be replaced by another library, and '{}' uses it; choose another folder, or name that \
             library among the files to replace it for both",
            folder.join(place).display(),
            folder.join(other).display()
        );
    }
    Ok(())
}

impl Staging<'_> {
    fn make(&mut self, place: &Path, item: &Item, layout: Layout) -> Result<()> {
        let path = self.folder.join(place);
        make_parent(&path)?;
        self.places.push(place.to_owned());
        match item {
            Item::Users(source) | Item::Verbatim(source) => _ = fs::copy(source, &path)?,
            // With `/usr` for the home, a library looks for its plugins where the system's would.
            Item::Relocated(source, prefix) => {
                fs::write(&path, relocate(&fs::read(source)?, prefix, FileMode::Binary, Path::new("/usr"))?)?;
            }
            Item::Text(text) => fs::write(&path, text)?,
            Item::Link(to) if layout == Layout::PythonPackage => self.forward(&path, to)?,
            Item::Link(to) => return Ok(symlink(to, &path)?),
        }
        let is_executable = fs::metadata(&path)?.mode() & 0o100 != 0;
        fs::set_permissions(&path, Permissions::from_mode(if is_executable { 0o755 } else { 0o644 }))?;
        if place == Path::new(OPENCL_LOADER) {
            self.redirect_opencl_loader(&path)
        } else if matches!(item, Item::Users(_)) {
            let run_path = match place.parent().and_then(Path::to_str) {
                Some("bin") => "$ORIGIN/../lib",
                Some("lib") => "$ORIGIN",
                _ => "$ORIGIN/lib",
            };
            self.set_run_path(&path, run_path)
        } else {
            Ok(())
        }
    }

    /// Makes an empty library that loads its neighbour. A copy would be loaded beside it, with data of its own.
    fn forward(&self, path: &Path, to: &Path) -> Result<()> {
        self.run(duct::cmd!(self.toolchain.tool("clang"), "-shared", "-xc", "/dev/null", "-o", path))?;
        self.patch(path, &["--add-needed".as_ref(), to.as_ref()])?;
        self.set_run_path(path, "$ORIGIN")
    }

    /// Unlike DT_RUNPATH, DT_RPATH also serves the libraries that have no run path of their own.
    fn set_run_path(&self, file: &Path, run_path: &str) -> Result<()> {
        let needed = Binary::read(file)?.needed;
        // A library without a soname is needed by the path that it was linked by.
        for path in needed.iter().filter(|name| name.as_bytes().contains(&b'/')) {
            self.patch(
                file,
                &["--replace-needed".as_ref(), path, Path::new(path).file_name().unwrap_or_default()],
            )?;
        }
        if needed.is_empty() {
            Ok(())
        } else {
            self.patch(file, &["--force-rpath", "--set-rpath", run_path].map(OsStr::new))
        }
    }

    fn redirect_opencl_loader(&mut self, loader: &Path) -> Result<()> {
        let (source, renames) =
            (self.workspace.path().join("opencl_vendors.c"), self.workspace.path().join("renames"));
        fs::write(&source, include_str!("opencl_vendors.c"))?;
        fs::write(&renames, "getenv sycl_offload_getenv\n")?;
        let library = loader.with_file_name(VENDORS_LIBRARY);
        self.run(duct::cmd!(
            self.toolchain.tool("clang"),
            "-O1",
            "-s",
            "-fPIC",
            "-shared",
            source,
            "-ldl",
            "-o",
            &library
        ))?;
        self.places.push(Path::new(OPENCL_LOADER).with_file_name(VENDORS_LIBRARY));
        if !Binary::read(loader)?.needed.contains(&VENDORS_LIBRARY.into()) {
            self.patch(loader, &["--clear-symbol-version", "getenv"].map(OsStr::new))?;
            self.patch(loader, &["--rename-dynamic-symbols".as_ref(), renames.as_ref()])?;
            self.patch(loader, &["--add-needed", VENDORS_LIBRARY].map(OsStr::new))?;
        }
        self.set_run_path(loader, &format!("$ORIGIN:$ORIGIN/{CPU_FOLDER}"))
    }

    fn patch(&self, file: &Path, options: &[&OsStr]) -> Result<()> {
        let folders = path_starting_with(self.toolchain.root.join("bin"))?;
        let patchelf = which::which_in("patchelf", Some(folders), ".").ok();
        let patchelf = patchelf.context("cannot find patchelf; run 'sycl-offload setup', or with your own toolchain install patchelf 0.18 or newer")?;
        self.run(duct::cmd(patchelf, options.iter().copied().chain([file.as_os_str()])))
    }

    fn run(&self, command: duct::Expression) -> Result<()> {
        let output = self.workspace.run(&command.stdin_null())?;
        ensure!(output.status.success(), "{}", output.stderr.trim_end().as_bstr());
        Ok(())
    }
}
