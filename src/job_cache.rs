//! A job's key, and its results in the cache.

use std::env;
use std::ffi::OsStr;
use std::fs;
use std::mem::take;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bstr::ByteSlice;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::build::Build;
use crate::cache::{Digest, Key};
use crate::exec::{Done, Task};
use crate::frontend::{Frontend, Role};
use crate::graph::{Arg, Job, Piece, Step};
use crate::includes::preprocessed::assembly_may_read_files;
use crate::includes::{Manifest, Recorder};
use crate::plan::share;
use crate::settings::Pch;
use crate::sys;
use crate::words;

/// How many results one key keeps, for headers that change back and forth between branches.
const VARIANTS: usize = 4;
/// The same for a vendor's front end, whose architectures may need a result each.
const VENDOR_VARIANTS: usize = 12;

/// The starts of the variables that LLVM's, Intel's and NVIDIA's tools read. The stock driver has
/// already turned others, such as `CPATH`, into flags.
const ENVIRONMENT: [&str; 15] = [
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "SOURCE_DATE_EPOCH",
    "CLANG_",
    "LLVM_",
    "INTEL_",
    "IGC_",
    "NEO",
    "OCL_",
    "CL_CONFIG_",
    "VOLCANO_",
    "PTXAS_",
    "NVVM_",
    "OFFLOAD_BUNDLER_",
    "SYCL_DEVICELIB",
];

/// These say what all the targets together can do, so a new target changes them for the others.
fn is_aspect_macro(word: &OsStr) -> bool {
    words::starts(word, "-D__SYCL_ALL_DEVICES_HAVE_") || words::starts(word, "-D__SYCL_ANY_DEVICE_HAS_")
}

#[derive(Serialize, Deserialize)]
pub struct Stored<T> {
    pub manifest: Manifest,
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
    /// The user's files that its arguments name.
    named: Vec<PathBuf>,
}

/// Does a job that is one process, and that reads only the files that its arguments name.
pub fn run(build: &Build, task: &Task) -> Result<Done> {
    let entry = Entry::open(build, &task.job);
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

/// A digest of all that the preprocessor makes of a compile's source, and its text.
fn preprocess(task: &Task) -> Result<(Digest, memmap2::Mmap)> {
    let (text, depfile) = (task.scratch_file("ii"), task.scratch_file("d"));
    let frontend =
        Frontend::of(&task.job).context("it is not a compile")?.keeping(|flag| flag.role != Role::Depfile);
    let flags = ["-dD", "-sys-header-deps", "-MT", "_", "-dependency-file"]
        .map(Arg::text)
        .into_iter()
        .chain([Arg::output(&depfile)]);
    let output = task.step(Step::Preprocess, frontend.doing("-E", &text).with(flags).args())?;
    ensure!(output.status.success(), "it could not be preprocessed");
    let text = sys::map(&task.path_of(&text))?;
    let digest = blake3::Hasher::new()
        .update(&text)
        .update(&output.stderr)
        .update(&task.workspace.read(&depfile)?)
        .finalize();
    Ok((digest.into(), text))
}

/// The key of all that a job is given, and the user's files among that.
pub fn key_of(
    job: &Job,
    work: &Path,
    recorder: Recorder,
    skip: fn(&OsStr) -> bool,
) -> Result<(Key, Vec<PathBuf>)> {
    let (mut key, mut named, mut job) = (Key::new(), Vec::new(), job.clone());
    if let Some(frontend) = Frontend::parse(&job.args) {
        if let Some(flag) = frontend.first_unknown() {
            bail!("it has the flag '{flag}'");
        }
        ensure!(frontend.values("-remap-file").next().is_none(), "it has the flag '-remap-file'");
        // It follows from the program's name, and the driver has already placed every side file by it.
        job.args = frontend.without("-dumpdir").args();
    }
    if job.step.is_front_end() {
        // A vendor's front end has read no more than this compile's own would.
        job.also_reads.clear();
    }
    key.add("the repair of its output", format!("{:?}", job.repair));
    let program = which::which(&job.program)?;
    if program != env::current_exe()? {
        key.add_tool(&program);
    }
    if program.ends_with("opencl-aot") || program.ends_with("ocloc") {
        // These load the device's own compiler, and the first builds for this very processor.
        key.add_tool(Path::new("/etc/ld.so.cache"));
        key.add_tool(Path::new("/etc/OpenCL/vendors"));
        let processors = fs::read_to_string("/proc/cpuinfo")?;
        key.add(
            "the processor",
            processors.lines().find(|line| line.starts_with("flags")).unwrap_or_default(),
        );
    }
    let mut variables: Vec<_> = env::vars_os()
        .filter(|(name, _)| ENVIRONMENT.iter().any(|start| words::starts(name, start)))
        .collect();
    variables.sort();
    variables
        .iter()
        .for_each(|(name, value)| key.add(format!("${}", name.display()), value.as_encoded_bytes()));

    // Files come before arguments, as the likelier cause of a miss.
    let texts: Vec<&OsStr> = job.args.iter().filter_map(Arg::as_text).filter(|word| !skip(word)).collect();
    for (at, word) in texts.iter().enumerate() {
        ensure!(!words::starts(word, "@"), "it reads the response file '{}'", word.display());
        let joined = word.as_encoded_bytes().split_once_str("=").and_then(|(_, value)| value.to_path().ok());
        for path in joined.into_iter().chain([Path::new(word)]) {
            if at > 0 && texts[at - 1] == "-mlink-builtin-bitcode" {
                key.add_tool(path);
            } else if let Some(digest) = recorder.cache.digest(path) {
                key.add(format!("'{}'", path.display()), digest);
            }
            named.push(path.to_owned());
        }
    }
    for file in job.reads() {
        let digest = recorder.cache.digest(&file.path_in(work)).context("an input is missing")?;
        key.add(format!("its input '{}'", file.name), digest);
    }

    let records_folder = texts.iter().any(|word| {
        ["-debug-info-kind", "-fcoverage-mapping", "-coverage-"].iter().any(|flag| words::starts(word, flag))
    });
    let (mut derived, mut flag) = (None, "");
    for piece in job.args.iter().flat_map(|arg| &arg.0) {
        match piece {
            Piece::Text(word) if skip(word) || word == "-Wno-unknown-cuda-version" => {}
            Piece::Text(word)
                if word.as_encoded_bytes().contains_str("-compilation-dir=") && !records_folder => {}
            // It follows from the source and the flags, which explain a miss better.
            Piece::Text(word) if words::starts(word, "-fsycl-unique-prefix=") => derived = Some(word),
            // A message should name a macro as the user wrote it, in one word.
            Piece::Text(word) if word == "-D" => flag = "-D",
            Piece::Text(word) => key.add(
                format!("the argument '{}{}'", take(&mut flag), word.display()),
                word.as_encoded_bytes(),
            ),
            Piece::Input(file) | Piece::Output(file) => key.add(format!("its file '{}'", file.name), ""),
            Piece::WorkFolder => key.add("its folder", ""),
        }
    }
    derived.inspect(|word| key.add("the source's place", word.as_encoded_bytes()));
    Ok((key, named))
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
        let keyed = |skip| {
            let (mut key, named) = key_of(&keyed_job, build.workspace.path(), recorder, skip)?;
            if frontend.is_some() {
                key.add_value("--offload-pch=eager", &(build.settings.pch == Pch::Eager));
                key.add_value("--offload-all-passes", &share::inputs(job).is_some());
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
        Ok(Self { build, job, recorder, key, wider_key, named })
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
                    stored.manifest.check(cache).map_err(|reason| _ = stale.get_or_insert(reason)).ok()?;
                    if let Some(digest) = stored.manifest.preprocessed
                        && *preprocessed
                            .get_or_insert_with(|| preprocess(task).ok().map(|(digest, _)| digest))
                            != Some(digest)
                    {
                        stale.get_or_insert(anyhow!("its preprocessed text has changed"));
                        return None;
                    }
                    unchecked.push(name);
                    test(&stored.note).then(|| self.outputs())
                });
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
        if manifest.needs_preprocessing() || manifest.has_assembly {
            let (digest, text) = preprocess(task)?;
            ensure!(
                !(manifest.has_assembly && assembly_may_read_files(&text)),
                "its inline assembly may read a file"
            );
            manifest.preprocessed = manifest.needs_preprocessing().then_some(digest);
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
        let stored = Stored { manifest, stdout: output.stdout.clone(), stderr: output.stderr.clone(), note };
        self.recorder.cache.put(&oldest, &stored, &outputs);
        Ok(())
    }
}
