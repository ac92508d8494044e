//! Preprocesses a recipe to learn which files and words it has, and whether it may be precompiled.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::overloads::for_each_call;
use super::recipe::{Choices, Recipe};
use super::vocabulary::{Builder, Use, Vocabulary};
use crate::exec::Task;
use crate::frontend::Role;
use crate::graph::{Arg, Job, Step};
use crate::includes::lexer::Spliced;
use crate::includes::preprocessed::{self, Line};
use crate::includes::{self, IncludeGraph, Manifest, Recorder, Search, directives};
use crate::words;

const FOLLOWERS: &[u8] = b"__sycl_offload_followers";
const AGAIN: &[u8] = b"__sycl_offload_again";

/// A library's header with one of these may hold device code, or something that the host must register.
const DEVICE_WORDS: [&[u8]; 4] =
    [b"sycl_device", b"specialization_id", b"device_global", b"add_ir_attributes_function"];
/// These end with their statement, or a precompiled header carries their state.
const HARMLESS_PRAGMAS: &str =
    "diagnostic system_header unroll nounroll loop ivdep vector forceinline simd omp pack visibility";

#[derive(Clone, Serialize, Deserialize)]
pub struct Survey {
    pub choices: Choices,
    pub vocabulary: Vocabulary,
    pub manifest: Manifest,
    /// Why it must not be precompiled.
    pub fault: Option<String>,
}

fn is_sycls(file: &[u8]) -> bool {
    file.contains_str("/include/sycl/") && !file.contains_str("/stl_wrappers/")
}

/// Whether a file is another library's than SYCL or the standard one. All that SYCL includes is one of those.
fn is_library(file: &[u8], is_after_anchor: bool) -> bool {
    let is_standard = ["/c++/", "/lib/clang/", "/bits/"].iter().any(|folder| file.contains_str(folder));
    file.contains_str("/include/oneapi/")
        || is_after_anchor && !is_standard && !file.contains_str("/include/sycl/")
}

/// The source includes its headers again after the precompiled one, so they are read twice here too.
pub fn survey(task: &Task, recipe: &Recipe, recorder: Recorder, toolchain: &Path) -> Result<Survey> {
    let [anchor, followers] = recipe.includes();
    let text =
        [&recipe.text_to_anchor(|_| true), FOLLOWERS, b"\n", &followers, AGAIN, b"\n", &anchor, &followers]
            .concat();
    let (listing, graph) = (task.scratch_file("ii"), task.scratch_file("dot"));
    let command = recipe.command(|_| true).doing("-E", &listing).with([
        Arg::text("-dD"),
        Arg::text("-dependency-dot"),
        Arg::output(&graph),
    ]);
    let stdin = Some(task.write_scratch("h", &text)?);
    let output = task.run(Job { step: Step::Preprocess, args: command.args(), stdin, ..task.job.clone() })?;
    ensure!(output.status.success(), "its headers could not be preprocessed");

    let graph = IncludeGraph::parse(&task.workspace.read(&graph)?, &command)?;
    let without_macros = command.keeping(|flag| flag.role != Role::Macro);
    let mut manifest = recorder.record(
        Manifest::default(),
        &without_macros,
        &graph,
        &[recipe.text_to_anchor(|_| false), followers],
    )?;

    let mut words = Builder::default();
    let (mut library_files, mut is_again, mut has_sycl, mut open_pushes) = (HashSet::new(), false, false, 0);
    let mut is_after_anchor = false;
    let mut fault = preprocessed::find(&task.path_of(&listing), toolchain, |line| {
        let file = line.file.as_bstr();
        is_after_anchor |= line.text == FOLLOWERS;
        is_again |= line.text == AGAIN;
        has_sycl |= line.file.ends_with(b"/sycl/handler.hpp");
        if line.file.starts_with(b"<") || line.file.to_path().is_ok_and(includes::is_generated) {
            return None;
        }
        if line.text.starts_with(b"#define ") || line.text.starts_with(b"#undef ") {
            words.add(directives::words(line.text).nth(1).unwrap_or_default(), &[Use::Changed]);
        }
        let is_library = is_library(line.file, is_after_anchor);
        if is_library && !library_files.contains(line.file) {
            library_files.insert(line.file.to_vec());
        }
        // These are meant to be read again, and then only repeat their declarations.
        let is_assert = line.file.ends_with(b"/assert.h") || line.file.ends_with(b"/cassert");
        if line.text.is_empty() {
            None
        } else if !line.is_system {
            Some(format!("'{file}' is not a system header"))
        } else if is_again && !is_assert {
            Some(format!("'{file}' has no include guard"))
        } else {
            is_library.then(|| library_fault(&line, &mut open_pushes))?
        }
    })?;

    let system = Vec::from_iter(Search::of(&command).system_folders().flat_map(fs::canonicalize));
    for file in manifest.files() {
        // Clang takes whatever a system header includes for one.
        let folder = fs::canonicalize(file.parent().unwrap_or(file))?;
        if !system.iter().any(|above| folder.starts_with(above)) {
            fault.get_or_insert(format!("'{}' is not a system header", file.display()));
        }
        let (name, text) = (file.as_os_str().as_encoded_bytes(), fs::read(file)?);
        let uses: &[Use] = match (library_files.contains(name), is_sycls(name)) {
            (true, _) => &[Use::OutsideSycl, Use::InLibrary],
            (_, false) => &[Use::OutsideSycl],
            _ => &[],
        };
        Spliced::new(&text)
            .tokens()
            .filter(|token| token.is_identifier())
            .for_each(|token| words.add(token.text, uses));
        for_each_call(&text, |name| words.add(name, &[Use::Called]));
        // The preprocessor keeps these to itself, and a precompiled header loses their stack.
        let [pushes, pops] = ["push_macro", "pop_macro"].map(|word| text.find_iter(word).count());
        if library_files.contains(name) && pushes != pops {
            fault.get_or_insert(format!("'{}' saves a macro for later", file.display()));
        }
        // A precompiled header makes its paths absolute, which would show in `__FILE__` and messages.
        if file.is_relative() || name.contains_str("/./") {
            fault.get_or_insert(format!("'{}' is found by a relative path", file.display()));
        }
    }
    let vocabulary = words.finish();
    let fault = fault
        .or((!has_sycl).then(|| "its first library header does not include SYCL".into()))
        .or(manifest.computes_probes.then(|| "its headers compute the name in a __has_include".into()))
        .or((open_pushes != 0).then(|| "its headers leave a #pragma in force".into()))
        .or(vocabulary.has(b"__BASE_FILE__", Use::Any).then(|| "its headers use __BASE_FILE__".into()));

    let (choices, consulted) =
        (recipe.choices(&vocabulary, &manifest), recipe.command(recipe.consults(&vocabulary, &manifest)));
    manifest.narrow(&command, &consulted);
    Ok(Survey { choices, vocabulary, manifest, fault })
}

/// `open_pushes` counts the pragmas' pushes that have not been popped.
fn library_fault(line: &Line, open_pushes: &mut i32) -> Option<String> {
    let (file, words) = (line.file.as_bstr(), || directives::words(line.text));
    if line.text.trim_ascii_start().starts_with(b"#pragma") {
        let kind = words().skip(1).find(|word| !matches!(*word, b"GCC" | b"clang"))?;
        *open_pushes +=
            i32::from(words().any(|word| word == b"push")) - i32::from(words().any(|word| word == b"pop"));
        let is_harmless = words::listed(HARMLESS_PRAGMAS, &kind.to_str_lossy());
        return (!is_harmless).then(|| format!("'{file}' has '#pragma {}'", kind.as_bstr()));
    }
    let has_device_code = !line.text.starts_with(b"#") && words().any(|word| DEVICE_WORDS.contains(&word));
    has_device_code.then(|| format!("'{file}' may have device code"))
}
