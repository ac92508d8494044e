//! What the preprocessor's output, and the front end's code, show of an architecture.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::Output;

use anyhow::Result;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::compile::includes::preprocessed::{self, Line};
use crate::compile::includes::{ClosedSet, Owner, Place, directives, is_generated};
use crate::context::Build;
use crate::formats::bitcode;
use crate::plan::cc1::Cc1;
use crate::plan::vendor::Vendor;
use crate::support::words::listed;

/// A test compares the text of these, and of all that they include, between architectures.
const TESTED: [&str; 2] = ["sycl/sycl.hpp", "sycl/detail/core.hpp"];

/// Where a front end's code shows its architecture.
#[derive(Default, Serialize, Deserialize)]
pub struct Clues {
    /// Why the code is that of one architecture alone.
    pub is_specific: Option<String>,
    /// The toolchain's branching headers that it has code from.
    headers: BTreeSet<String>,
}

pub struct File {
    /// What a message calls it. SYCL's own start with `sycl/`.
    pub name: PathBuf,
    /// Its lines, with their numbers.
    pub lines: blake3::Hasher,
    is_sycls: bool,
    /// It is a standard header, or one of [`TESTED`] includes it.
    is_tested: bool,
}

#[derive(Default)]
pub struct Text {
    files: BTreeMap<PathBuf, File>,
    /// The lines outside SYCL's headers, in their order.
    pub whole: blake3::Hasher,
    pub messages: Vec<u8>,
    /// One of the vendor's builtins, outside SYCL's headers.
    pub builtin: Option<String>,
    /// A macro in a pragma there, whose value the output does not show.
    pub pragma_macro: Option<String>,
    /// Such a macro may paste a name together, which only the compiler would see.
    pub pastes_in_pragma: bool,
    pub fixes_sub_group_size: bool,
    /// The branching headers that other text names something of.
    headers: BTreeSet<&'static str>,
    /// The line that last defined or undefined each.
    macros: HashMap<Vec<u8>, Vec<u8>>,
    words: HashSet<String>,
}

impl Clues {
    /// `code` is empty after an error, which may be one of any branch.
    pub fn in_code(build: &Build, vendor: Vendor, code: &[u8]) -> Self {
        let symbols = bitcode::symbol_names(code);
        let headers = build.driver.toolchain.release.branching_headers.iter();
        let used = headers
            .filter(|header| code.is_empty() || header.symbols.iter().any(|part| symbols.contains_str(part)));
        let differences = &vendor.traits().differences;
        let is_common =
            |at: usize| differences.common_intrinsics.iter().any(|name| symbols[at..].starts_with_str(name));
        let intrinsic = differences.intrinsics.filter(|start| !symbols.find_iter(start).all(is_common));
        Self {
            is_specific: intrinsic.map(|start| format!("its code uses one of the '{start}' intrinsics")),
            headers: used.map(|header| header.path.into()).collect(),
        }
    }
}

impl Text {
    pub fn read(build: &Build, command: &Cc1, vendor: Vendor, output: &Output) -> Result<Self> {
        let mut text = Self { messages: output.stderr.clone(), ..Self::default() };
        let (mut places, mut is_tested, mut current) =
            (ClosedSet::of(build, command), false, None::<(PathBuf, File)>);
        preprocessed::find(&output.stdout[..], &mut ClosedSet::of(build, command), |line| {
            if line.includer == Some(Owner::User) {
                let name = places.include_name(line.file).unwrap_or_default();
                is_tested =
                    line.owner == Owner::Standard || TESTED.iter().any(|tested| name == Path::new(tested));
            }
            if current.as_ref().is_none_or(|(path, _)| path.as_os_str() != line.file.as_os_str()) {
                text.files.extend(current.take());
                let file = text.files.remove(line.file).unwrap_or_else(|| {
                    let (name, is_sycls) = match places.place(line.file) {
                        Place::Sycl(name) => (Path::new("sycl").join(name), true),
                        _ => (line.file.to_owned(), false),
                    };
                    let is_tested = is_tested && line.owner != Owner::User && !is_generated(line.file);
                    File { name, lines: blake3::Hasher::new(), is_sycls, is_tested }
                });
                current = Some((line.file.to_owned(), file));
            }
            let (_, file) = current.as_mut()?;
            if let Some(name) = line.macro_name() {
                text.macros.insert(name.to_vec(), line.text.to_vec());
            } else if !line.text.is_empty() {
                file.lines.update(&line.number.to_le_bytes()).update(line.text).update(b"\n");
                if !file.is_sycls {
                    text.add_outside_sycl(build, vendor, &line);
                }
            }
            None::<()>
        })?;
        text.files.extend(current);
        Ok(text)
    }

    fn add_outside_sycl(&mut self, build: &Build, vendor: Vendor, line: &Line) {
        self.whole.update(line.text).update(b"\n");
        if line.owner == Owner::Standard {
            return;
        }
        let mut pending = Vec::from_iter(line.pragma().into_iter().flat_map(directives::words));
        let mut seen = HashSet::new();
        while let Some(word) = pending.pop() {
            if let Some(definition) = self.macros.get(word)
                && seen.insert(word)
            {
                self.pragma_macro.get_or_insert(word.as_bstr().to_string());
                self.pastes_in_pragma |= definition.contains_str("##") || definition.contains_str("%:%:");
                pending.extend(directives::words(definition));
            }
        }
        let differences = &vendor.traits().differences;
        for word in directives::words(line.text).filter_map(|word| str::from_utf8(word).ok()) {
            if !word.contains('_') || self.words.contains(word) {
                continue;
            }
            self.words.insert(word.into());
            if listed(differences.builtins, word) && !listed(differences.common_builtins, word) {
                self.builtin.get_or_insert(word.into());
            }
            self.fixes_sub_group_size |= listed(differences.sub_group_attributes, word.trim_matches('_'));
            let headers = build.driver.toolchain.release.branching_headers.iter();
            self.headers
                .extend(headers.filter(|header| listed(header.words, word)).map(|header| header.path));
        }
    }

    /// Whether a branching header's branches matter to the source. `None` for any other file.
    fn uses_branches(&self, build: &Build, clues: &Clues, file: &File) -> Option<bool> {
        let mut headers = build.driver.toolchain.release.branching_headers.iter();
        let header =
            headers.find(|header| file.is_sycls && file.name == Path::new("sycl").join(header.path))?;
        Some(clues.headers.contains(header.path) || self.headers.contains(header.path))
    }

    /// All but the branching headers whose branches do not matter.
    pub fn files_that_count(&self, build: &Build, clues: &Clues) -> impl Iterator<Item = &File> {
        self.files.values().filter(move |file| self.uses_branches(build, clues, file) != Some(false))
    }

    /// The files that are known to give this source the same for every architecture.
    pub fn tested_files(&self, build: &Build, clues: &Clues) -> impl Iterator<Item = &PathBuf> {
        let is_same =
            move |file: &File| file.is_tested && self.uses_branches(build, clues, file) != Some(true);
        self.files.iter().filter(move |(_, file)| is_same(file)).map(|(path, _)| path)
    }
}
