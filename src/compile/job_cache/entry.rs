//! A job's place in the cache.

use std::fs;
use std::mem::take;
use std::path::PathBuf;
use std::process::Output;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Preprocessed, key_of};
use crate::cache::{Digest, Key};
use crate::compile::includes::assembly::assembly_may_read_files;
use crate::compile::includes::{Manifest, Recorder, Roots};
use crate::context::Build;
use crate::exec::Task;
use crate::formats::depfile::Depfile;
use crate::plan::cc1::{Cc1, Flag};
use crate::plan::graph::{Job, Phase};
use crate::plan::jobs::share;
use crate::support::sys;

/// How many results one key keeps, for headers that change back and forth between branches.
const VARIANTS: usize = 4;

/// The same for a vendor's front end, whose architectures may need a result each.
const VENDOR_VARIANTS: usize = 12;

const TIED: &str = "its result names the folder in which it was made";

/// These say what all the targets together can do, so a new target changes them for the others.
fn is_aspect_macro(flag: &Flag) -> bool {
    let name = flag.macro_name().filter(|_| !flag.is_separate()).unwrap_or_default();
    name.starts_with(b"__SYCL_ALL_DEVICES_HAVE_") || name.starts_with(b"__SYCL_ANY_DEVICE_HAS_")
}

#[derive(Serialize, Deserialize)]
pub struct Stored<T> {
    pub manifest: Manifest,
    /// Where its paths were.
    roots: Roots,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// What else the job's task wants to remember.
    pub note: T,
}

pub struct Entry<'a> {
    build: &'a Build<'a>,
    job: &'a Job,
    recorder: Recorder<'a>,
    key: Key,
    /// The key without the aspect macros, for code that never asks about them.
    wider_key: Option<Key>,
    roots: Roots,
    /// The user's files that its arguments name.
    named: Vec<PathBuf>,
}

impl<'a> Entry<'a> {
    /// `None` if the job's result cannot be kept. The post-link uses the cache by itself.
    pub fn open(build: &'a Build, job: &'a Job) -> Option<Self> {
        if matches!(job.phase, Phase::Archive | Phase::TrialLink | Phase::PostLink | Phase::HostLink) {
            return None;
        }
        let entry = Self::new(build, job, Recorder::of(build)?);
        entry.inspect_err(|reason| build.explain(job, "cannot be cached", reason)).ok()
    }

    fn new(build: &'a Build, job: &'a Job, recorder: Recorder<'a>) -> Result<Self> {
        let cc1 = Cc1::of(job);
        ensure!(job.phase != Phase::HostCompile || cc1.is_some(), "it is not clang's front end that runs");
        ensure!(job.stdin.is_none(), "it reads standard input");
        // A vendor's results have one key, whichever architecture they were made for.
        let common = cc1.as_ref().filter(|_| job.phase == Phase::SharedFrontEnd).map(share::common);
        let keyed_job = Job { args: common.map_or(job.args.clone(), |common| common.args()), ..job.clone() };
        let (pinned, maps_source) = (&build.driver.toolchain.pinned, build.mapped_path(job).is_some());
        let roots = Cc1::parse(&job.args).map(|command| Roots::of(&command, pinned, maps_source));
        let roots = roots.unwrap_or_default();
        let keyed = |skip| {
            let (mut key, named) = key_of(&keyed_job, build.workspace.path(), recorder, &roots, skip)?;
            if cc1.is_some() {
                key.add_value("the shortcuts that it may take", &build.settings.shortcuts);
                key.add(
                    "the source's mapped path",
                    build.mapped_path(job).unwrap_or_default().as_os_str().as_encoded_bytes(),
                );
            }
            anyhow::Ok((key, named))
        };
        let (key, named) = keyed(|_| false)?;
        let hides_unused_code =
            |cc1: &&Cc1| !cc1.has("-debug-info-macro") && !cc1.flags.iter().any(Flag::describes_unused_types);
        let is_wider = cc1.as_ref().filter(hides_unused_code).is_some_and(Cc1::makes_code);
        let wider_key = if is_wider { Some(keyed(is_aspect_macro)?.0) } else { None };
        Ok(Self { build, job, recorder, key, wider_key, roots, named })
    }

    fn outputs(&self) -> Vec<PathBuf> {
        self.job.writes().map(|file| self.build.workspace.path_of(file)).collect()
    }

    /// The names of a key's entries, each with its last use if it exists, latest first.
    fn variants(&self, key: &Key) -> Vec<(Option<SystemTime>, String)> {
        let count = match self.job.phase {
            Phase::SharedFrontEnd => VENDOR_VARIANTS,
            phase if phase.is_compile() => VARIANTS,
            _ => 1,
        };
        let name = key.name();
        let names = (0..count).map(|variant| format!("{name}.{variant}"));
        let mut variants: Vec<_> = names.map(|name| (self.recorder.cache.last_used(&name), name)).collect();
        variants.sort_by(|a, b| b.cmp(a));
        variants
    }

    /// Equal for any two jobs that might use each other's results.
    pub fn name(&self) -> String {
        self.wider_key.as_ref().unwrap_or(&self.key).name()
    }

    /// Takes the first result whose note passes a test, trying the tests in order.
    pub fn restore<T: DeserializeOwned>(
        &self,
        task: &Task,
        tests: &[&dyn Fn(&T) -> bool],
    ) -> Option<Stored<T>> {
        let (cache, mut stale, mut preprocessed) = (self.recorder.cache, None, None);
        let variants =
            Vec::from_iter(self.wider_key.iter().chain([&self.key]).flat_map(|key| self.variants(key)));
        let mut unchecked =
            Vec::from_iter(variants.iter().filter(|(used, _)| used.is_some()).map(|(_, name)| name));
        for test in tests {
            for name in take(&mut unchecked) {
                let stored = cache.get(name, |stored: &Stored<T>| {
                    if let Err(reason) = self.check_is_fresh(task, stored, &mut preprocessed) {
                        stale.get_or_insert(reason);
                        return None;
                    }
                    // The next test may pass it.
                    unchecked.push(name);
                    test(&stored.note).then(|| self.outputs())
                });
                match stored.map(|stored| self.adopt(stored)) {
                    None => {}
                    Some(Err(reason)) => stale = Some(reason),
                    Some(Ok(stored)) => {
                        cache.count_hit();
                        if self.build.driver.invocation.is_verbose() {
                            self.build
                                .driver
                                .reporter
                                .note(&format!("the {} comes from the cache", self.job.title()));
                        }
                        return Some(stored);
                    }
                }
            }
        }
        let mut reason = cache.count_miss(&self.job.title(), &self.key);
        if self.job.phase == Phase::SharedFrontEnd && !unchecked.is_empty() {
            reason = "it has run only for architectures that the source tells from this one".into();
        } else if let Some(stale) = stale {
            reason = stale.to_string();
        }
        self.build.explain(self.job, "missed the cache", reason);
        None
    }

    /// `preprocessed` keeps the digest of the source's text as it is now, once that has been needed.
    fn check_is_fresh<T>(
        &self,
        task: &Task,
        stored: &Stored<T>,
        preprocessed: &mut Option<Option<Digest>>,
    ) -> Result<()> {
        if stored.roots == self.roots {
            stored.manifest.check(self.recorder.cache)?;
        } else {
            stored.manifest.moved(&stored.roots, &self.roots).context(TIED)?.check(self.recorder.cache)?;
        }
        if stored.manifest.preprocessed.is_some() {
            let now =
                preprocessed.get_or_insert_with(|| Preprocessed::aside(task).ok().map(|now| now.digest));
            ensure!(*now == stored.manifest.preprocessed, "its preprocessed text has changed");
        }
        Ok(())
    }

    /// Changes the paths in a restored result from another checkout or another home.
    fn adopt<T>(&self, stored: Stored<T>) -> Result<Stored<T>> {
        let (old, new) = (&stored.roots, &self.roots);
        if old == new {
            return Ok(stored);
        }
        let cc1 = Cc1::of(self.job);
        let depfile = cc1.as_ref().and_then(|cc1| cc1.file("-dependency-file"));
        for file in self.job.writes() {
            let content = self.build.workspace.read(file)?;
            if Some(file) == depfile {
                let mut listed = Depfile::parse(&content)?;
                let moved = listed.files.iter().map(|path| Some(old.moved(new, path.as_os_str())?.into()));
                listed.files = moved.collect::<Option<_>>().context(TIED)?;
                fs::write(self.build.workspace.path_of(file), listed.write(false))?;
            } else {
                ensure!(!old.shows_in(new, &content), TIED);
            }
        }
        let manifest = stored.manifest.moved(old, new).context(TIED)?;
        Ok(Stored { manifest, stderr: old.moved_in(new, &stored.stderr), roots: new.clone(), ..stored })
    }

    /// Completes the manifest. Fails with the reason why the result cannot be kept.
    pub fn store(
        &self,
        task: &Task,
        output: &Output,
        manifest: &mut Manifest,
        note: &impl Serialize,
    ) -> Result<()> {
        // Bitcode holds the assembly as text.
        let assembles =
            manifest.has_assembly && Cc1::of(self.job).is_none_or(|cc1| cc1.action() != "-emit-llvm-bc");
        if manifest.needs_preprocessing() && manifest.preprocessed.is_none() || assembles {
            let Preprocessed { text, digest, .. } = Preprocessed::aside(task)?;
            ensure!(
                !(assembles && assembly_may_read_files(&sys::map(&text)?)),
                "its inline assembly may read a file"
            );
            manifest.preprocessed = Some(digest);
        }
        if !manifest.needs_preprocessing() {
            manifest.preprocessed = None;
        }
        // A side output such as `-gsplit-dwarf`'s fails this check too, as it must: a hit would not write it.
        let mut named = self.named.iter().filter(|path| path.is_file());
        named.try_for_each(|file| self.recorder.ensure_settled(file))?;
        let (outputs, work) = (self.outputs(), self.build.workspace.path().as_os_str().as_encoded_bytes());
        let names_work = |file: &PathBuf| sys::map(file).is_ok_and(|content| content.contains_str(work));
        ensure!(
            !output.stderr.contains_str(work) && !outputs.iter().any(names_work),
            "its result names a temporary file"
        );
        let is_wider = !manifest.asks_about_aspects && manifest.preprocessed.is_none();
        let key = self.wider_key.as_ref().filter(|_| is_wider).unwrap_or(&self.key);
        let (_, oldest) = self.variants(key).pop().context("a key has no entry")?;
        let stored = Stored {
            manifest: manifest.clone(),
            roots: self.roots.clone(),
            stdout: output.stdout.clone(),
            stderr: output.stderr.clone(),
            note,
        };
        self.recorder.cache.put(&oldest, &stored, &outputs);
        Ok(())
    }
}
