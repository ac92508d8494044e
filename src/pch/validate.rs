//! Decides whether a prefix may be precompiled, by preprocessing it twice over.
//!
//! It may if it reaches SYCL both times, has no device code, and the second time adds no token and
//! changes no macro.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use super::prefix::Prefix;
use crate::build::Build;
use crate::exec::Task;
use crate::frontend::Frontend;
use crate::graph::{Arg, Step};
use crate::includes::{Manifest, Recorder, directives, preprocessed};

const REACHED: &[u8] = b"__prefix_reached\n";
const AGAIN: &[u8] = b"__prefix_again\n";

pub struct Examination {
    pub reads: Manifest,
    /// Every identifier in the prefix, each between spaces.
    pub words: Vec<u8>,
    pub fault: Option<String>,
}

pub fn validate(
    build: &Build,
    task: &Task,
    prefix: &Prefix,
    shared: &Frontend,
    recorder: Recorder,
) -> Result<Examination> {
    let once = prefix.text_with(REACHED);
    let source = task.write_scratch("h", [&once, AGAIN, &once].concat())?;
    let (text, graph) = (task.scratch_file("ii"), task.scratch_file("dot"));
    let listing =
        shared.doing("-E", &text).with([Arg::text("-dD"), Arg::text("-dependency-dot"), Arg::output(&graph)]);
    let step = crate::graph::Job {
        step: Step::Preprocess,
        args: listing.args(),
        stdin: Some(source.clone()),
        ..task.job.clone()
    };
    ensure!(task.run(step)?.status.success(), "its prefix does not preprocess");
    let reads = recorder.record(
        Manifest::default(),
        shared,
        &task.workspace.read(&graph)?,
        &[task.workspace.read(&source)?],
    )?;

    let mut words: BTreeSet<Vec<u8>> = BTreeSet::new();
    let mut add_words = |text: &[u8]| {
        directives::words(text).for_each(|word| _ = words.contains(word) || words.insert(word.to_vec()));
    };
    let (mut macros, mut first_macros, mut reached) = (BTreeMap::new(), None, 0);
    let faulty_line = preprocessed::find(&task.path_of(&text), &build.driver.toolchain.root, |line| {
        add_words(line.text);
        let name = || directives::words(line.text).nth(1).unwrap_or_default().to_vec();
        // These are meant to be read again, and then only repeat their declarations.
        let is_assert = line.file.ends_with(b"/assert.h") || line.file.ends_with(b"/cassert");
        match line.text {
            text if text == REACHED.trim_ascii() => reached += 1,
            text if text == AGAIN.trim_ascii() => first_macros = Some(macros.clone()),
            text if text.starts_with(b"#define ") => _ = macros.insert(name(), blake3::hash(text)),
            text if text.starts_with(b"#undef ") => _ = macros.remove(&name()),
            _ if first_macros.is_some() && !is_assert => {
                return Some(format!("'{}' has no include guard", line.file.as_bstr()));
            }
            _ if line.may_start_device_code() => {
                return Some(format!("'{}' may have device code", line.file.as_bstr()));
            }
            _ => {}
        }
        None
    })?;
    for file in reads.files() {
        let text = fs::read(file)?;
        directives::all(&text).filter(|found| found.is_condition()).for_each(|found| add_words(&found.rest));
    }

    // A precompiled header makes its paths absolute, which would show in `__FILE__` and messages.
    let relative = reads
        .files()
        .find(|file| file.is_relative() || file.as_os_str().as_encoded_bytes().contains_str("/./"));
    let fault = faulty_line
        .or(relative.map(|file| format!("'{}' is found by a relative path", file.display())))
        .or((reached != 2).then(|| "its first include of sycl.hpp is under a false condition".into()))
        .or((first_macros != Some(macros)).then(|| "its prefix changes macros when it is read again".into()))
        .or(words.contains(&b"__BASE_FILE__"[..]).then(|| "its prefix uses __BASE_FILE__".into()));
    let words = words.iter().flat_map(|word| [b" ", &word[..]].concat()).chain([b' ']).collect();
    Ok(Examination { reads, words, fault })
}
