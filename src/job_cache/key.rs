//! All that a job is given, as a key.

use std::ffi::OsStr;
use std::mem::take;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;

use crate::cache::Key;
use crate::frontend::Frontend;
use crate::graph::{Arg, Job, Piece};
use crate::includes::{Recorder, Roots};
use crate::words;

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

/// A word with a hidden path, for a message.
fn shown(word: &OsStr) -> String {
    word.to_string_lossy().replace('\0', "")
}

/// The key of all that a job is given, and the user's files among that.
pub fn key_of(
    job: &Job,
    work: &Path,
    recorder: Recorder,
    roots: &Roots,
    skip: fn(&OsStr) -> bool,
) -> Result<(Key, Vec<PathBuf>)> {
    let (mut key, mut named, mut job) = (Key::new(), Vec::new(), job.clone());
    // That flag follows from the program's name, and the driver has already placed every side file by it.
    let frontend = Frontend::parse(&job.args).map(|frontend| frontend.without("-dumpdir"));
    if let Some(frontend) = &frontend {
        if let Some(flag) = frontend.first_unknown() {
            bail!("it has the flag '{flag}'");
        }
        ensure!(frontend.values("-remap-file").next().is_none(), "it has the flag '-remap-file'");
        job.args = frontend.args();
    }
    if job.step.is_front_end() {
        // A vendor's front end has read no more than this compile's own would.
        job.also_reads.clear();
    }
    key.add("the repair of its output", format!("{:?}", job.repair));
    let program = which::which(&job.program)?;
    if program != env::current_exe()? {
        key.add_tool(&program, recorder.cache);
    }
    if program.ends_with("opencl-aot") || program.ends_with("ocloc") {
        // These load the device's own compiler, and the first builds for this very processor.
        key.add_tool(Path::new("/etc/ld.so.cache"), recorder.cache);
        key.add_tool(Path::new("/etc/OpenCL/vendors"), recorder.cache);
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
                key.add_tool(path, recorder.cache);
            } else if let Some(digest) = recorder.cache.digest(path) {
                key.add(format!("'{}'", shown(&roots.hide(path.as_os_str()))), digest);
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
    let hidden = frontend.map_or(job.args.clone(), |frontend| roots.hide_in(&frontend).args());
    for piece in hidden.iter().flat_map(|arg| &arg.0) {
        match piece {
            Piece::Text(word) if skip(word) || word == "-Wno-unknown-cuda-version" => {}
            Piece::Text(word)
                if word.as_encoded_bytes().contains_str("-compilation-dir=") && !records_folder => {}
            // It follows from the source and the flags, which explain a miss better.
            Piece::Text(word) if words::starts(word, "-fsycl-unique-prefix=") => derived = Some(word),
            // A message should name a macro as the user wrote it, in one word.
            Piece::Text(word) if word == "-D" => flag = "-D",
            Piece::Text(word) => {
                key.add(format!("the argument '{}{}'", take(&mut flag), shown(word)), word.as_encoded_bytes())
            }
            Piece::Input(file) | Piece::Output(file) => key.add(format!("its file '{}'", file.name), ""),
            Piece::WorkFolder => key.add("its folder", ""),
        }
    }
    derived.inspect(|word| key.add("the source's place", word.as_encoded_bytes()));
    Ok((key, named))
}
