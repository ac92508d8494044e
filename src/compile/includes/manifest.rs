//! What a compile saw of the file system: the files that it read, and the places where a new file
//! would have been read instead.
//!
//! Clang reports the first. The second is worked out from the names that directives spell out. Where
//! a macro computes a name, only the preprocessor's own output can tell that nothing has changed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::assembly::Assembly;
use super::directives::{self, Directive};
use super::search::{Search, folder_of};
use super::{Roots, is_generated};
use crate::cache::{Cache, Digest};
use crate::context::Build;
use crate::plan::cc1::Cc1;
use crate::support::files::identity;

/// The toolchain's headers that turn `-D__SYCL_ALL_DEVICES_HAVE_*` into traits.
const ASPECT_TRAITS: [&str; 2] = ["sycl/device_aspect_macros.hpp", "sycl/device_aspect_traits.hpp"];

/// Paths are bytes here, since they need not be UTF-8.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    files: BTreeMap<OsString, Digest>,
    /// Each of the names may have been looked for in each of the folders.
    folders: BTreeSet<OsString>,
    names: BTreeSet<OsString>,
    /// Further places, beside a file that quotes a name.
    places: BTreeSet<OsString>,
    /// The places of either kind that have a file.
    found: BTreeSet<OsString>,
    /// The code depends on what all the targets together can do.
    pub asks_about_aspects: bool,
    /// A macro gives the name in an `#include`.
    computes_includes: bool,
    /// A macro gives the name in a `__has_include`, so we cannot know where a file was looked for.
    pub computes_probes: bool,
    /// The user's own text has inline assembly that may read files, unless the preprocessor shows otherwise.
    pub has_assembly: bool,
    /// A digest of the preprocessor's output, if [`Self::needs_preprocessing`].
    pub preprocessed: Option<Digest>,
}

/// What a recording needs to know of the command.
#[derive(Clone, Copy)]
pub struct Recorder<'a> {
    pub cache: &'a Cache,
    /// A file that has changed since then may not be what the compile read.
    pub since: SystemTime,
}

impl Manifest {
    /// Before anything else is recorded.
    pub fn of_preprocessed(digest: Option<Digest>) -> Self {
        Self { preprocessed: digest, ..Self::default() }
    }

    pub fn without_preprocessed(self) -> Self {
        Self { preprocessed: None, ..self }
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.keys().map(Path::new)
    }

    /// Of its files' names and contents.
    pub fn digest(&self) -> Digest {
        blake3::hash(&postcard::to_stdvec(&self.files).expect("it is plain data")).into()
    }

    pub fn has(&self, file: &Path) -> bool {
        self.files.contains_key(file.as_os_str())
    }

    pub fn needs_preprocessing(&self) -> bool {
        self.computes_includes || self.computes_probes
    }

    /// Fails with the first thing that is not as it was.
    pub fn check(&self, cache: &Cache) -> Result<()> {
        for (file, digest) in &self.files {
            ensure!(cache.digest(Path::new(file)) == Some(*digest), "'{}' has changed", file.display());
        }
        match self.look().symmetric_difference(&self.found).next() {
            Some(file) if self.found.contains(file) => bail!("'{}' is gone", file.display()),
            Some(file) => bail!("'{}' is new", file.display()),
            None => Ok(()),
        }
    }

    /// What the same compile would have seen under other roots.
    pub fn moved(&self, old: &Roots, new: &Roots) -> Option<Self> {
        let moved =
            |paths: &BTreeSet<OsString>| paths.iter().map(|path| old.moved(new, path)).collect::<Option<_>>();
        let files = self.files.iter().map(|(file, digest)| Some((old.moved(new, file)?, *digest)));
        Some(Self {
            files: files.collect::<Option<_>>()?,
            folders: moved(&self.folders)?,
            // The names come from directives, which are the same under any roots.
            names: moved(&self.names).filter(|names| *names == self.names)?,
            places: moved(&self.places)?,
            found: moved(&self.found)?,
            ..*self
        })
    }

    /// The files that another search would have been able to find.
    pub fn found_by(&self, search: &Search) -> BTreeSet<OsString> {
        self.look_in(search.folders()).into_iter().collect()
    }

    fn look(&self) -> BTreeSet<OsString> {
        let places = self.places.iter().filter(|place| Path::new(place).is_file()).cloned();
        places.chain(self.look_in(self.folders.iter().map(Path::new))).collect()
    }

    /// One listing of a folder rules out most names, which saves a system call for each.
    fn look_in<'a>(&self, folders: impl Iterator<Item = &'a Path>) -> Vec<OsString> {
        let mut by_start: HashMap<Option<OsString>, Vec<&OsString>> = HashMap::new();
        for name in self.names.iter().filter(|name| Path::new(name).is_relative()) {
            let start = match Path::new(name).components().next() {
                // Some file systems ignore case.
                Some(Component::Normal(start)) => Some(start.to_ascii_lowercase()),
                _ => None,
            };
            by_start.entry(start).or_default().push(name);
        }
        let mut places = Vec::new();
        for folder in folders.filter(|folder| folder.is_dir()) {
            let starts: Vec<Option<OsString>> = match fs::read_dir(folder) {
                Ok(listing) => listing
                    .flatten()
                    .map(|file| Some(file.file_name().to_ascii_lowercase()))
                    .chain([None])
                    .collect(),
                Err(_) => by_start.keys().cloned().collect(),
            };
            places.extend(
                starts.iter().filter_map(|start| by_start.get(start)).flatten().map(|name| folder.join(name)),
            );
        }
        places.into_iter().filter(|place| place.is_file()).map(Into::into).collect()
    }

    /// Adds what [`Self::scan`] has put into another, but for `computes_includes`.
    fn take_in(&mut self, scanned: &Self) {
        self.names.extend(scanned.names.iter().cloned());
        self.places.extend(scanned.places.iter().cloned());
        self.asks_about_aspects |= scanned.asks_about_aspects;
        self.computes_probes |= scanned.computes_probes;
        self.has_assembly |= scanned.has_assembly;
    }

    /// Takes in what one text may depend on. Fails if that is more than files.
    fn scan(&mut self, file: &Path, text: &[u8], is_system: bool, has_fixed_time: bool) -> Result<()> {
        let mentions_aspects = ["devices_have", "DEVICES_HAVE", "any_device_has", "ANY_DEVICE_HAS"];
        self.asks_about_aspects |= mentions_aspects.iter().any(|word| text.contains_str(word))
            && !ASPECT_TRAITS.iter().any(|header| file.ends_with(header));
        let mut assembly = Assembly::default();
        let found = directives::all_with(text, |token| {
            assembly.follow(token);
            match token {
                b"__TIME__" | b"__DATE__" | b"__TIMESTAMP__" if has_fixed_time => {}
                b"__TIME__" | b"__DATE__" | b"__TIMESTAMP__" => return Err(token.as_bstr().to_string()),
                b"incbin" | b"INCBIN" => return Err(".incbin".into()),
                [b'"', ..] if token.contains_str(".incbin") || token.contains_str(".include ") => {
                    return Err(".incbin or .include".into());
                }
                _ => {}
            }
            Ok(())
        });
        let found = found.map_err(|word| anyhow!("'{}' uses {word}", file.display()))?;
        self.has_assembly |= !is_system && assembly.may_read_files();
        found.iter().try_for_each(|directive| self.note(directive, file))
    }

    fn note(&mut self, directive: &Directive, file: &Path) -> Result<()> {
        let reads_data = directive.name == "embed"
            || directive.rest.contains_str("__has_embed")
                && directive.rest.contains_str("(")
                && !directive.rest.starts_with(b"defined")
            || directive.name == "pragma" && directives::words(&directive.rest).nth(1) == Some(b"dependency");
        ensure!(!reads_data, "'{}' uses #embed or #pragma GCC dependency", file.display());
        self.computes_includes |= directive.is_include() && directive.header().is_none();
        let (probes, is_computed) = directive.probes();
        self.computes_probes |= is_computed;
        for name in directive.header().into_iter().chain(probes) {
            // In a macro a quoted name is looked for beside whichever file uses that.
            self.computes_probes |= name.is_quoted && directive.name == "define";
            if name.is_quoted || name.path.is_absolute() {
                self.places.insert(folder_of(file).join(&name.path).into());
            }
            self.names.insert(name.path.into());
        }
        Ok(())
    }
}

/// The compiles of one command include mostly the same files. One that changes meanwhile is not settled.
fn scanned_once(file: &Path, is_system: bool, has_fixed_time: bool) -> Result<Arc<Manifest>> {
    type Scans = HashMap<(OsString, bool, bool), Arc<Manifest>>;
    static SCANS: LazyLock<Mutex<Scans>> = LazyLock::new(Mutex::default);
    let (scans, key) = (|| SCANS.lock().expect("no holder panics"), (file.into(), is_system, has_fixed_time));
    if let Some(known) = scans().get(&key) {
        return Ok(known.clone());
    }
    let mut scanned = Manifest::default();
    scanned.scan(file, &fs::read(file)?, is_system, has_fixed_time)?;
    Ok(scans().entry(key).or_insert(Arc::new(scanned)).clone())
}

impl<'a> Recorder<'a> {
    /// `None` if the cache is off.
    pub fn of(build: &'a Build) -> Option<Self> {
        Some(Self { cache: build.cache.as_ref()?, since: build.started })
    }

    pub fn ensure_settled(self, file: &Path) -> Result<()> {
        let found = fs::metadata(file).with_context(|| format!("'{}' is gone", file.display()))?;
        let time = |seconds: i64, nanoseconds: i64| {
            // A file system without fractions may round down by two seconds.
            let slack = if nanoseconds == 0 { 2 } else { 0 };
            SystemTime::UNIX_EPOCH + Duration::new(seconds.max(0) as u64 + slack, nanoseconds as u32)
        };
        let changed = time(found.mtime(), found.mtime_nsec()).max(time(found.ctime(), found.ctime_nsec()));
        ensure!(
            changed < self.since,
            "'{}' was written during the build, or has a later date",
            file.display()
        );
        Ok(())
    }

    /// Adds what a compile saw to the manifest. `generated` are the headers that it got from other jobs.
    /// Fails if the same files may give another result.
    pub fn record(
        self,
        mut manifest: Manifest,
        cc1: &Cc1,
        included: &[PathBuf],
        generated: &[Vec<u8>],
    ) -> Result<Manifest> {
        let (search, has_fixed_time) = (Search::of(cc1), cc1.has("-source-date-epoch"));
        manifest.folders.extend(search.folders().map(OsString::from));
        manifest.names.extend(search.forced.iter().filter(|name| name.is_relative()).map(OsString::from));
        manifest.places.extend(search.forced.iter().map(|name| Path::new(".").join(name).into()));

        let is_system = |file: &Path| {
            is_generated(file) || search.system_folders().any(|folder| file.starts_with(folder))
        };
        let scan = |manifest: &mut Manifest, file: &Path, text: &[u8]| {
            manifest.scan(file, text, is_system(file), has_fixed_time)
        };
        if let Some(map) = search.folders().find(|folder| folder.is_file()) {
            bail!("'{}' is a header map", map.display());
        }
        let macros = cc1.values("-D").map(OsStr::as_bytes).filter(|text| !text.starts_with(b"__SYCL_A"));
        let macros: Vec<u8> = macros.flat_map(|text| [b"#define ", text, b"\n"].concat()).collect();
        scan(&mut manifest, Path::new("the command line"), &macros)?;
        generated.iter().try_for_each(|text| scan(&mut manifest, Path::new("/sycl-generated"), text))?;

        let mut files: Vec<PathBuf> = search.roots().collect();
        files.extend(included.iter().cloned());
        let mut identities = HashSet::new();
        for file in files {
            identities.insert(identity(&file));
            if !manifest.has(&file) {
                self.add_file(&mut manifest, &file)?;
                let scanned = scanned_once(&file, is_system(&file), has_fixed_time)?;
                manifest.take_in(&scanned);
                // Beside a pinned header no file can appear, and a name in any other folder is added below.
                manifest.computes_includes |=
                    scanned.computes_includes && self.cache.config.pinned.within_store(&file).is_none();
                // A name that a macro put together shows only in what was found.
                let names = search.folders().filter_map(|folder| file.strip_prefix(folder).ok());
                manifest.names.extend(names.map(OsString::from));
            }
        }
        manifest.found = manifest.look();
        for file in manifest.found.clone().iter().map(Path::new) {
            self.ensure_settled(file)?;
            // Clang lists a file under only one of its names.
            if !manifest.has(file) && identities.contains(&identity(file)) {
                self.add_file(&mut manifest, file)?;
            }
        }
        Ok(manifest)
    }

    fn add_file(self, manifest: &mut Manifest, file: &Path) -> Result<()> {
        let digest =
            self.cache.digest(file).with_context(|| format!("'{}' is not a file", file.display()))?;
        manifest.files.insert(file.into(), digest);
        self.ensure_settled(file)
    }
}
