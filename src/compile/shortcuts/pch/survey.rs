//! Asks the preprocessor about a recipe: what it needs of the user's, and which files and macros it has.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Output;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::prelude::Macro;
use super::recipe::{self, Needs, Recipe};
use super::spelling::Vocabulary;
use crate::cache::Digest;
use crate::compile::includes::{
    self, ClosedSet, Manifest, Owner, Recorder, Search, directives, preprocessed,
};
use crate::context::Build;
use crate::exec::Task;
use crate::formats::depfile::Depfile;
use crate::plan::cc1::Cc1;
use crate::plan::graph::{Arg, File, Phase};

/// What messages call the place of a definition that clang is asked about. Its line is its number.
const ASKED: &str = "/sycl-asked";
const END_OF_HEADERS: &str = "__sycl_offload_end_of_headers";

#[derive(Serialize, Deserialize)]
pub struct Survey {
    pub manifest: Manifest,
    /// Of its files and its preprocessed text.
    pub digest: Digest,
    /// Its files, as a depfile names them.
    pub dependencies: BTreeSet<OsString>,
    /// The macros that the headers define or undefine, and the words of their pragmas.
    pub touched: BTreeSet<Vec<u8>>,
    /// Directives that give a preprocessor the macros which a compile has after the precompiled header.
    pub macros: Vec<u8>,
    pub vocabulary: Vocabulary,
    /// Why it must not be precompiled.
    pub fault: Option<String>,
}

/// Runs the preprocessor on a text, and also gives the files that it read or found.
fn preprocess(task: &Task, command: &Cc1, text: &[u8]) -> Result<(Output, BTreeSet<OsString>)> {
    let depfile = task.scratch_file("d");
    let listing = ["-sys-header-deps", "-MT", "_", "-dependency-file"].map(Arg::text);
    let args = command.with(listing.into_iter().chain([Arg::output(&depfile)])).args();
    let output = task.step_on(Phase::Preprocess, args, text)?;
    ensure!(output.status.success(), "its headers could not be preprocessed");
    let files = Depfile::parse(&task.workspace.read(&depfile)?)?.files;
    Ok((output, files.into_iter().map(Into::into).collect()))
}

/// How clang is asked about one of the recipe's macros.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Asked {
    AsItIs,
    /// It changes between two includes, so the headers must never look its name up.
    ByName,
    /// An earlier directive for its name stands for it.
    Already,
    /// It changes before the headers, and counts as needed.
    Never,
}

fn how_asked(recipe: &Recipe) -> Vec<Asked> {
    let (unsettled, mut seen) = (recipe.unsettled_macros(), HashSet::new());
    let how = |known: &Macro| match unsettled.get(&known.name[..]) {
        None => Asked::AsItIs,
        Some(false) => Asked::Never,
        Some(true) if seen.insert(known.name.clone()) => Asked::ByName,
        Some(true) => Asked::Already,
    };
    recipe.macros().map(how).collect()
}

/// The question for [`needs`]: the headers under all of the user's macros and folders.
pub fn question(recipe: &Recipe) -> (Cc1, Vec<u8>) {
    let asked = how_asked(recipe);
    let mut text = recipe.text_with(|number, Macro { name, directive, is_from_flag, .. }| {
        let directive = match asked[number - 1] {
            Asked::Already => return Vec::new(),
            Asked::Never if *is_from_flag => return Vec::new(),
            Asked::AsItIs | Asked::Never => directive.to_vec(),
            Asked::ByName => [b"#define ", &name[..]].concat(),
        };
        [b"#undef ", &name[..], format!("\n#line {number} \"{ASKED}\"\n").as_bytes(), &directive, b"\n"]
            .concat()
    });
    let kept = recipe.macros().zip(asked).filter(|(_, asked)| *asked == Asked::Never);
    let macros = kept.map(|(known, _)| known.name.to_vec()).collect();
    text.extend(format!("#warning {END_OF_HEADERS}\n").bytes());
    let folders = Search::of(recipe.cc1).folders().map(Into::into).collect();
    let flags = ["-Eonly", "-Wunused-macros", "-fno-caret-diagnostics"].map(Arg::text);
    (recipe::command(recipe.cc1, &Needs { macros, folders }).with(flags), text)
}

/// A macro is needed unless clang reports, after the headers, that it was neither expanded nor tested. A
/// folder is needed if clang found a file in it. Also gives those files.
pub fn needs(task: &Task, recipe: &Recipe) -> Result<(Needs, BTreeSet<OsString>)> {
    let (command, text) = question(recipe);
    let (output, files) = preprocess(task, &command, &text)?;
    // Clang also reports a macro at the moment when a header undefines it.
    let (_, afterwards) =
        output.stderr.split_once_str(END_OF_HEADERS).context("its macros' uses are not known")?;
    let unused = BTreeSet::<usize>::from_iter(afterwards.lines().filter_map(|line| {
        let (number, message) =
            line.strip_prefix(ASKED.as_bytes())?.strip_prefix(b":")?.split_once_str(":")?;
        number.to_str().ok()?.parse().ok().filter(|_| message.ends_with(b"[-Wunused-macros]"))
    }));
    let is_needed = |number, asked| match asked {
        Asked::AsItIs | Asked::ByName => !unused.contains(&number),
        Asked::Already => false,
        Asked::Never => true,
    };
    let needed = recipe
        .macros()
        .zip((1..).zip(how_asked(recipe)))
        .filter(|&(_, (number, asked))| is_needed(number, asked));
    let macros = needed.map(|(known, _)| known.name.to_vec()).collect();
    let has_file = |folder: &&Path| files.iter().any(|file| Path::new(file).starts_with(folder));
    let folders = Search::of(recipe.cc1).folders().filter(has_file).map(Into::into).collect();
    Ok((Needs { macros, folders }, files))
}

pub fn survey(build: &Build, task: &Task, recorder: Recorder, command: &Cc1, text: &[u8]) -> Result<Survey> {
    let (listing, graph) = (task.scratch_file("ii"), task.scratch_file("dot"));
    let flags = [Arg::text("-dD"), Arg::text("-dependency-dot"), Arg::output(&graph)];
    let (_, dependencies) =
        preprocess(task, &command.doing("-E", &listing).with(flags), &[text, b"__COUNTER__\n"].concat())?;
    let included = includes::included_files(&task.workspace.read(&graph)?, command)?;
    let manifest = recorder.record(Manifest::default(), command, &included, &[text.to_vec()])?;

    let listing = take(task, &listing)?;
    let (mut touched, mut vocabulary, mut has_sycl) = (BTreeSet::new(), Vocabulary::default(), false);
    let outsider = preprocessed::find(&listing[..], &mut ClosedSet::of(build, command), |line| {
        if line.owner == Owner::User {
            let is_ours = line.is_predefined() || includes::is_generated(line.file);
            return (!is_ours)
                .then(|| format!("'{}' is not a pinned or a standard header", line.file.display()));
        }
        has_sycl |= line.includer.is_some() && line.file.ends_with("sycl/handler.hpp");
        match (line.macro_name(), line.pragma()) {
            (Some(name), _) => _ = touched.insert(name.to_vec()),
            (_, Some(pragma)) => touched.extend(directives::words(pragma).map(<[u8]>::to_vec)),
            _ => vocabulary.add(line.text),
        }
        None
    })?;

    // A precompiled header makes its paths absolute, which would show in `__FILE__` and messages.
    let is_relative =
        |file: &&Path| file.is_relative() || file.as_os_str().as_encoded_bytes().contains_str("/./");
    let relative = manifest.files().find(is_relative);
    let fault = if outsider.is_some() {
        outsider
    } else if let Some(file) = relative {
        Some(format!("'{}' is found by a relative path", file.display()))
    } else if !has_sycl {
        Some("its first library header does not include SYCL".into())
    } else if manifest.computes_probes {
        Some("its headers compute the name in a __has_include".into())
    } else if !listing.trim_ascii_end().ends_with(b"\n0") {
        Some("its headers use __COUNTER__".into())
    } else {
        None
    };
    let (defined, _) = preprocess(task, &command.with(["-E", "-dM"].map(Arg::text)), text)?;
    let undefined = touched.iter().flat_map(|name| [b"#undef ", &name[..], b"\n"].concat());
    let macros =
        b"#pragma clang system_header\n".iter().copied().chain(undefined).chain(defined.stdout).collect();
    let digest = blake3::Hasher::new().update(&manifest.digest()).update(&listing).finalize().into();
    Ok(Survey { manifest, digest, dependencies, touched, macros, vocabulary, fault })
}

/// Reads a large file, and removes it.
pub fn take(task: &Task, file: &File) -> Result<Vec<u8>> {
    let content = task.workspace.read(file)?;
    fs::remove_file(task.path_of(file))?;
    Ok(content)
}
