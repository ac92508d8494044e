//! A job's key, and its results in the cache.

use std::env;
use std::ffi::OsStr;
use std::fs;
use std::mem::take;
use std::path::{Path, PathBuf};
use std::process::Output;

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::reads::{Reads, Recorder};
use crate::cache::Key;
use crate::formats::words;
use crate::graph::{Job, Piece, Step};
use crate::sys;

/// How many results one key keeps, for headers that change back and forth between branches.
const VARIANTS: usize = 4;

/// With these a tool reads files that we would not learn of, or says something new each time.
const UNCACHEABLE: [&str; 19] = [
    "-analyze",
    "-fmodule-",
    "-fmodules",
    "-fprebuilt-",
    "-include-pch",
    "-ivfsoverlay",
    "-vfsoverlay",
    "-load",
    "-fplugin",
    "-fpass-plugin",
    "-ftime-report",
    "-print-stats",
    "-iprefix",
    "-iwith",
    "-iframework",
    "-F",
    "-I=",
    "-dependency-dot",
    "-header-include-file",
];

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
struct Stored {
    reads: Reads,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

pub struct Cached<'a> {
    job: &'a Job,
    work: &'a Path,
    recorder: Recorder<'a>,
    key: Key,
    /// The key without the aspect macros, for code that never asks about them.
    wider_key: Option<Key>,
    /// The user's files that its arguments name.
    named: Vec<PathBuf>,
}

/// Whether the job is of a kind that the cache is for. The post-link uses the cache by itself.
pub fn applies_to(job: &Job) -> bool {
    !matches!(job.step, Step::Archive | Step::TrialLink | Step::PostLink | Step::HostLink)
}

/// The key of all that a job is given, and the user's files among that.
pub fn key_of(
    job: &Job,
    work: &Path,
    recorder: Recorder,
    skip: fn(&OsStr) -> bool,
) -> Result<(Key, Vec<PathBuf>)> {
    let (mut key, mut named, mut job) = (Key::new(), Vec::new(), job.clone());
    // It follows from the program's name, and the driver has already placed every side file by it.
    job.remove_pair("-dumpdir");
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
    let texts: Vec<&OsStr> = job.texts().filter(|word| !skip(word)).collect();
    for (at, word) in texts.iter().enumerate() {
        if let Some(flag) = UNCACHEABLE.iter().find(|flag| words::starts(word, flag)) {
            bail!("it has the flag {flag}");
        }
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

impl<'a> Cached<'a> {
    /// Fails with the reason why this job cannot be cached.
    pub fn new(job: &'a Job, work: &'a Path, recorder: Recorder<'a>, is_eager: bool) -> Result<Self> {
        ensure!(job.step != Step::HostPass || job.is_pass(), "it is not one of clang's passes");
        ensure!(job.stdin.is_none(), "it reads standard input");
        let keyed = |skip| {
            let (mut key, named) = key_of(job, work, recorder, skip)?;
            if is_eager && job.is_pass() {
                key.add("--offload-pch=eager", "");
            }
            anyhow::Ok((key, named))
        };
        let (key, named) = keyed(|_| false)?;
        let shows_unused_code = job.has("-debug-info-macro") || job.has("-debug-info-kind=unused-types");
        let wider = (job.makes_code() && !shows_unused_code).then(|| keyed(is_aspect_macro)).transpose()?;
        Ok(Self { job, work, recorder, key, wider_key: wider.map(|(key, _)| key), named })
    }

    fn outputs(&self) -> Vec<PathBuf> {
        self.job.writes().map(|file| file.path_in(self.work)).collect()
    }

    /// The names of a key's entries, each with its last use if it exists, latest first.
    fn variants(&self, key: &Key) -> Vec<(Option<std::time::SystemTime>, String)> {
        let (name, count) = (key.name(), if self.job.is_pass() { VARIANTS } else { 1 });
        let names = (0..count).map(|variant| format!("{name}.{variant}"));
        let mut variants: Vec<_> = names.map(|name| (self.recorder.cache.last_used(&name), name)).collect();
        variants.sort_by(|a, b| b.cmp(a));
        variants
    }

    /// Writes the job's files and gives what it printed, or fails with the reason for the miss.
    pub fn restore(&self) -> Result<Output> {
        let (cache, mut stale) = (self.recorder.cache, None);
        for (_, name) in self.wider_key.iter().chain([&self.key]).flat_map(|key| self.variants(key)) {
            let stored = cache.get(&name, |stored: &Stored| {
                stored.reads.check(cache).map_err(|reason| _ = stale.get_or_insert(reason)).ok()?;
                Some(self.outputs())
            });
            if let Some(Stored { stdout, stderr, .. }) = stored {
                cache.count_hit();
                return Ok(Output { status: Default::default(), stdout, stderr });
            }
        }
        let difference = cache.count_miss(&self.job.title(), &self.key);
        bail!(stale.map_or(difference, |reason| reason.to_string()))
    }

    /// Fails with the reason why the result cannot be kept.
    pub fn store(&self, output: &Output, reads: Reads) -> Result<()> {
        // That also catches a second output such as `-gsplit-dwarf`'s, which a hit would not write.
        let mut named = self.named.iter().filter(|path| path.is_file());
        named.try_for_each(|file| self.recorder.ensure_settled(file))?;
        let (outputs, work) = (self.outputs(), self.work.as_os_str().as_encoded_bytes());
        let names_work = |file: &PathBuf| sys::map(file).is_ok_and(|content| content.contains_str(work));
        ensure!(
            !output.stderr.contains_str(work) && !outputs.iter().any(names_work),
            "its result names a temporary file"
        );
        let key = self.wider_key.as_ref().filter(|_| !reads.asks_about_aspects).unwrap_or(&self.key);
        let (_, oldest) = self.variants(key).pop().context("a key has no entry")?;
        let stored = Stored { reads, stdout: output.stdout.clone(), stderr: output.stderr.clone() };
        self.recorder.cache.put(&oldest, &stored, &outputs);
        Ok(())
    }
}
