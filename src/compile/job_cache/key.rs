//! All that a job is given, as a key.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use itertools::Itertools;

use crate::cache::{Cache, Key};
use crate::compile::includes::{Recorder, Roots};
use crate::plan::cc1::{Cc1, Flag, Role, UNIQUE_PREFIX};
use crate::plan::graph::{Arg, Job, Piece};
use crate::support::words;

/// The starts of the variables that LLVM's, Intel's and NVIDIA's tools read. The stock driver has
/// already turned others, such as `CPATH`, into flags.
const ENVIRONMENT: [&str; 15] = [
    "LD_LIBRARY_PATH", "LD_PRELOAD", "SOURCE_DATE_EPOCH", "CLANG_", "LLVM_", "INTEL_", "IGC_", "NEO", "OCL_",
    "CL_CONFIG_", "VOLCANO_", "PTXAS_", "NVVM_", "OFFLOAD_BUNDLER_", "SYCL_DEVICELIB",
];

/// A word with a hidden path, for a message.
fn shown(word: &OsStr) -> String {
    word.to_string_lossy().replace('\0', "")
}

/// The key of all that a job is given, and the user's files among that. `skip` picks the flags to leave out.
pub fn key_of(
    job: &Job,
    work: &Path,
    recorder: Recorder,
    roots: &Roots,
    skip: fn(&Flag) -> bool,
) -> Result<(Key, Vec<PathBuf>)> {
    let (mut key, cache) = (Key::new(), recorder.cache);
    key.add("the repair of its output", format!("{:?}", job.repair));
    add_program(&mut key, &job.program, cache)?;
    let cc1 = match Cc1::parse(&job.args) {
        Some(cc1) => Some(bearing_on_result(&cc1, skip)?),
        None => None,
    };

    // Files come before arguments, as the likelier cause of a miss.
    let mut named = Vec::new();
    for library in
        cc1.iter().flat_map(|cc1| &cc1.flags).filter(|flag| flag.role == Role::Library).filter_map(Flag::text)
    {
        key.add_tool(Path::new(library), &cache.config.pinned);
        named.push(library.into());
    }
    let others =
        cc1.as_ref().map_or(job.args.clone(), |cc1| cc1.keeping(|flag| flag.role != Role::Library).args());
    for word in others.iter().filter_map(Arg::as_text) {
        ensure!(!words::starts(word, "@"), "it reads the response file '{}'", word.display());
        let joined = word.as_encoded_bytes().split_once_str("=").and_then(|(_, value)| value.to_path().ok());
        for path in joined.into_iter().chain([Path::new(word)]) {
            if let Some(digest) = cache.digest(path) {
                key.add(format!("'{}'", shown(&roots.hide(path.as_os_str()))), digest);
            }
            named.push(path.to_owned());
        }
    }
    // A compile also reads its vendor's results, which follow from what it would read by itself.
    for file in job.reads().filter(|file| !(job.phase.is_front_end() && job.also_reads.contains(file))) {
        key.add(
            format!("its input '{}'", file.name),
            cache.digest(&file.path_in(work)).context("an input is missing")?,
        );
    }
    match cc1 {
        Some(cc1) => add_flags(&mut key, &roots.hide_in(&cc1)),
        None => add_words(&mut key, &job.args),
    }
    Ok((key, named))
}

fn add_program(key: &mut Key, program: &Path, cache: &Cache) -> Result<()> {
    let (program, pinned) = (which::which(program)?, &cache.config.pinned);
    if program != env::current_exe()? {
        key.add_tool(&program, pinned);
    }
    if program.ends_with("opencl-aot") || program.ends_with("ocloc") {
        // These load the device's own compiler, and the first builds for this very processor.
        key.add_tool(Path::new("/etc/ld.so.cache"), pinned);
        key.add_tool(Path::new("/etc/OpenCL/vendors"), pinned);
        let processors = fs::read_to_string("/proc/cpuinfo")?;
        key.add(
            "the processor",
            processors.lines().find(|line| line.starts_with("flags")).unwrap_or_default(),
        );
    }
    let variables =
        env::vars_os().filter(|(name, _)| ENVIRONMENT.iter().any(|start| words::starts(name, start)));
    for (name, value) in variables.sorted() {
        key.add(format!("${}", name.display()), value.as_encoded_bytes());
    }
    Ok(())
}

/// Fails if a flag may make the result depend on more than a key can hold.
fn bearing_on_result(cc1: &Cc1, skip: fn(&Flag) -> bool) -> Result<Cc1> {
    if let Some(flag) = cc1.first_unknown() {
        bail!("it has the flag '{flag}'");
    }
    ensure!(cc1.values("-remap-file").next().is_none(), "it has the flag '-remap-file'");
    // `-dumpdir` follows from the program's name, and the driver has already placed every side file by it.
    let cc1 = cc1.keeping(|flag| !skip(flag)).without(&["-dumpdir", "-Wno-unknown-cuda-version"]);
    let records_folder = cc1
        .flags
        .iter()
        .any(|flag| words::listed(&["-debug-info-kind=", "-fcoverage-mapping", "-coverage-*"], &flag.name));
    Ok(if records_folder {
        cc1
    } else {
        cc1.without(&["-fdebug-compilation-dir=", "-fcoverage-compilation-dir="])
    })
}

fn add_flags(key: &mut Key, cc1: &Cc1) {
    for flag in cc1.flags.iter().filter(|flag| flag.name != UNIQUE_PREFIX) {
        match flag.text() {
            // A message should name a macro as the user wrote it, in one word.
            Some(text) if flag.name == "-D" => add_words(key, &[Arg::text(words::joined("-D", text))]),
            _ => add_words(key, &flag.args()),
        }
    }
    add_words(key, std::slice::from_ref(&cc1.source));
    // It comes last, since it follows from the source and the flags, which explain a miss better.
    if let Some(prefix) = cc1.value(UNIQUE_PREFIX) {
        key.add("the source's place", prefix.as_encoded_bytes());
    }
}

fn add_words(key: &mut Key, args: &[Arg]) {
    for piece in args.iter().flat_map(|arg| &arg.0) {
        match piece {
            Piece::Text(word) => key.add(format!("the argument '{}'", shown(word)), word.as_encoded_bytes()),
            Piece::Input(file) | Piece::Output(file) => key.add(format!("its file '{}'", file.name), ""),
            Piece::WorkFolder => key.add("its folder", ""),
        }
    }
}
