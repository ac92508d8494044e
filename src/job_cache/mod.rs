//! A job's key, and its results in the cache.

mod key;

use std::ffi::OsStr;
use std::fs;
use std::mem::take;
use std::path::PathBuf;
use std::process::Output;
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, ensure};
use bstr::ByteSlice;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::build::Build;
use crate::cache::{Digest, Key};
use crate::exec::{Done, Task};
use crate::formats::depfile::Depfile;
use crate::frontend::Frontend;
use crate::graph::{Arg, Job, Step};
use crate::includes::preprocessed::assembly_may_read_files;
use crate::includes::{Manifest, Recorder, Roots};
use crate::plan::share;
use crate::sys;
use crate::words;

pub use key::key_of;

/// How many results one key keeps, for headers that change back and forth between branches.
const VARIANTS: usize = 4;
/// The same for a vendor's front end, whose architectures may need a result each.
const VENDOR_VARIANTS: usize = 12;

/// These say what all the targets together can do, so a new target changes them for the others.
fn is_aspect_macro(word: &OsStr) -> bool {
    words::starts(word, "-D__SYCL_ALL_DEVICES_HAVE_") || words::starts(word, "-D__SYCL_ANY_DEVICE_HAS_")
}

#[derive(Serialize, Deserialize)]
pub struct Stored<T> {
    pub manifest: Manifest,
    /// Where its paths were.
    roots: Roots,
    stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// What else the job's task wants to remember.
    pub note: T,
}

/// A job's place in the cache.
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

/// Does a job that is one process, and that reads only the files that its arguments name.
pub fn run(build: &Build, task: &Task) -> Result<Done> {
    // Our own jobs take less time than their keys would.
    let entry = (task.job.program != build.driver.ourselves).then(|| Entry::open(build, &task.job)).flatten();
    if let Some(done) = entry.as_ref().and_then(|entry| entry.restore(task)) {
        return Ok(done);
    }
    let output = task.run(task.job.clone())?;
    if output.status.success() {
        for (repair, file) in
            task.job.repair.iter().flat_map(|repair| task.job.writes().map(move |file| (repair, file)))
        {
            let repaired = repair.apply(&task.workspace.read(file)?);
            repaired.map_or(Ok(()), |text| fs::write(task.path_of(file), text))?;
        }
        entry.inspect(|entry| entry.store(task, &output, Ok(Manifest::default()), &()));
    }
    Ok(Done { output, how: "run" })
}

/// What the preprocessor alone makes of a source.
pub struct Preprocessed {
    pub text: PathBuf,
    pub is_quiet: bool,
    /// Of its text, its messages and its depfile.
    pub digest: Digest,
}

impl Preprocessed {
    /// Also writes the command's depfile.
    pub fn by(task: &Task, frontend: &Frontend) -> Result<Self> {
        let text = task.scratch_file("ii");
        let output =
            task.step(Step::Preprocess, frontend.doing("-E", &text).with([Arg::text("-dD")]).args())?;
        ensure!(output.status.success(), "it could not be preprocessed");
        let (text, depfile) = (task.path_of(&text), frontend.file("-dependency-file"));
        let digest = blake3::Hasher::new()
            .update(&sys::map(&text)?)
            .update(&output.stderr)
            .update(&depfile.map_or(Ok(Vec::new()), |file| task.workspace.read(file))?)
            .finalize();
        Ok(Self { text, is_quiet: output.stderr.is_empty(), digest: digest.into() })
    }

    /// Leaves the job's own outputs as they are.
    fn aside(task: &Task) -> Result<Self> {
        let frontend = Frontend::of(&task.job).context("it is not a compile")?;
        Self::by(task, &frontend.writing(|_| Arg::output(&task.scratch_file("d"))))
    }
}

impl<'a> Entry<'a> {
    /// `None` if the job's result cannot be kept. The post-link uses the cache by itself.
    pub fn open(build: &'a Build, job: &'a Job) -> Option<Self> {
        let is_kept = !matches!(job.step, Step::Archive | Step::TrialLink | Step::PostLink | Step::HostLink);
        let entry = Self::new(build, job, build.recorder().filter(|_| is_kept)?);
        entry.inspect_err(|reason| build.explain(job, "cannot be cached", reason)).ok()
    }

    fn new(build: &'a Build, job: &'a Job, recorder: Recorder<'a>) -> Result<Self> {
        let frontend = Frontend::of(job);
        ensure!(job.step != Step::HostCompile || frontend.is_some(), "it is not clang's front end that runs");
        ensure!(job.stdin.is_none(), "it reads standard input");
        // A vendor's results have one key, whichever architecture they were made for.
        let common = frontend.as_ref().filter(|_| job.step == Step::FrontEnd).map(share::common);
        let keyed_job = Job { args: common.map_or(job.args.clone(), |common| common.args()), ..job.clone() };
        let (pinned, maps_source) = (&build.driver.toolchain.pinned, build.mapped_path(job).is_some());
        let roots = Frontend::parse(&job.args).map(|command| Roots::of(&command, pinned, maps_source));
        let roots = roots.unwrap_or_default();
        let keyed = |skip| {
            let (mut key, named) = key_of(&keyed_job, build.workspace.path(), recorder, &roots, skip)?;
            if frontend.is_some() {
                key.add_value("the shortcuts that it may take", &build.settings.shortcuts);
                key.add(
                    "the source's mapped path",
                    build.mapped_path(job).unwrap_or_default().as_os_str().as_encoded_bytes(),
                );
            }
            anyhow::Ok((key, named))
        };
        let (key, named) = keyed(|_| false)?;
        let hides_unused_code = |frontend: &&Frontend| {
            !frontend.has("-debug-info-macro")
                && frontend.value("-debug-info-kind=") != Some("unused-types".as_ref())
        };
        let is_wider = frontend.as_ref().filter(hides_unused_code).is_some_and(Frontend::makes_code);
        let wider_key = is_wider.then(|| keyed(is_aspect_macro)).transpose()?.map(|(key, _)| key);
        Ok(Self { build, job, recorder, key, wider_key, roots, named })
    }

    fn outputs(&self) -> Vec<PathBuf> {
        self.job.writes().map(|file| self.build.workspace.path_of(file)).collect()
    }

    /// The names of a key's entries, each with its last use if it exists, latest first.
    fn variants(&self, key: &Key) -> Vec<(Option<SystemTime>, String)> {
        let count = match self.job.step {
            Step::FrontEnd => VENDOR_VARIANTS,
            step if step.is_compile() => VARIANTS,
            _ => 1,
        };
        let name = key.name();
        let names = (0..count).map(|variant| format!("{name}.{variant}"));
        let mut variants: Vec<_> = names.map(|name| (self.recorder.cache.last_used(&name), name)).collect();
        variants.sort_by(|a, b| b.cmp(a));
        variants
    }

    /// A name that all the jobs have that might use each other's results.
    pub fn name(&self) -> String {
        self.wider_key.as_ref().unwrap_or(&self.key).name()
    }

    /// Writes the job's files and gives what it printed.
    pub fn restore(&self, task: &Task) -> Option<Done> {
        let Stored { stdout, stderr, .. } = self.restore_best(task, &[&|(): &()| true])?;
        Some(Done { output: Output { status: Default::default(), stdout, stderr }, how: "from the cache" })
    }

    /// Takes the first result whose note passes a test, trying the tests in order.
    pub fn restore_best<T: DeserializeOwned>(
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
                    let moved = (stored.roots != self.roots)
                        .then(|| stored.manifest.moved(&stored.roots, &self.roots));
                    let manifest = moved.as_ref().map_or(Some(&stored.manifest), Option::as_ref)?;
                    manifest.check(cache).map_err(|reason| _ = stale.get_or_insert(reason)).ok()?;
                    if let Some(digest) = stored.manifest.preprocessed
                        && *preprocessed
                            .get_or_insert_with(|| Preprocessed::aside(task).ok().map(|now| now.digest))
                            != Some(digest)
                    {
                        stale.get_or_insert(anyhow!("its preprocessed text has changed"));
                        return None;
                    }
                    unchecked.push(name);
                    test(&stored.note).then(|| self.outputs())
                });
                let stored =
                    stored.and_then(|stored| self.adopt(stored).map_err(|reason| stale = Some(reason)).ok());
                if stored.is_some() {
                    cache.count_hit();
                    if self.build.driver.invocation.is_verbose() {
                        self.build
                            .driver
                            .reporter
                            .note(&format!("the {} comes from the cache", self.job.title()));
                    }
                    return stored;
                }
            }
        }
        let mut reason = cache.count_miss(&self.job.title(), &self.key);
        if self.job.step == Step::FrontEnd && !unchecked.is_empty() {
            reason = "it has run only for architectures that the source tells from this one".into();
        } else if let Some(stale) = stale {
            reason = stale.to_string();
        }
        self.build.explain(self.job, "missed the cache", reason);
        None
    }

    /// Changes the paths in a restored result from another checkout or another home.
    fn adopt<T>(&self, stored: Stored<T>) -> Result<Stored<T>> {
        const TIED: &str = "its result names the folder in which it was made";
        let (old, new) = (&stored.roots, &self.roots);
        if old == new {
            return Ok(stored);
        }
        let frontend = Frontend::of(self.job);
        let depfile = frontend.as_ref().and_then(|frontend| frontend.file("-dependency-file"));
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

    /// `manifest` is what the job read, or why that does not settle its result.
    pub fn store(&self, task: &Task, output: &Output, manifest: Result<Manifest>, note: &impl Serialize) {
        if let Err(reason) = manifest.and_then(|manifest| self.try_store(task, output, manifest, note)) {
            self.build.explain(self.job, "cannot be cached", reason);
        }
    }

    fn try_store(
        &self,
        task: &Task,
        output: &Output,
        mut manifest: Manifest,
        note: &impl Serialize,
    ) -> Result<()> {
        if manifest.needs_preprocessing() && manifest.preprocessed.is_none() || manifest.has_assembly {
            let Preprocessed { text, digest, .. } = Preprocessed::aside(task)?;
            ensure!(
                !(manifest.has_assembly && assembly_may_read_files(&sys::map(&text)?)),
                "its inline assembly may read a file"
            );
            manifest.preprocessed = Some(digest);
        }
        manifest.preprocessed = manifest.preprocessed.filter(|_| manifest.needs_preprocessing());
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
            manifest,
            roots: self.roots.clone(),
            stdout: output.stdout.clone(),
            stderr: output.stderr.clone(),
            note,
        };
        self.recorder.cache.put(&oldest, &stored, &outputs);
        Ok(())
    }
}
