//! All that one source can see of an architecture. Two with the same fingerprint give the same code.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::Architecture;
use super::probe::{self, Probe};
use crate::build::Build;
use crate::cache::Digest;
use crate::exec::Task;
use crate::formats::bitcode;
use crate::frontend::Frontend;
use crate::graph::Step;
use crate::includes::preprocessed::{self, Line};
use crate::includes::{Place, directives};
use crate::vendor::Vendor;
use crate::words::listed;

/// Each part is named by what to say if it differs.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Fingerprint(BTreeMap<String, Digest>);

/// Where a front end's code shows its architecture.
#[derive(Default, Serialize, Deserialize)]
pub struct Clues {
    /// Why the code is that of one architecture alone.
    is_specific: Option<String>,
    /// The toolchain's branching headers that it has code from.
    headers: BTreeSet<String>,
}

/// What the preprocessor makes of the source for one architecture.
#[derive(Default)]
struct Text {
    /// Each file's lines with their numbers, under the name that a message gives the file.
    files: BTreeMap<PathBuf, blake3::Hasher>,
    /// The lines outside SYCL's headers, in their order.
    whole: blake3::Hasher,
    messages: Vec<u8>,
    /// Why it is the text of one architecture alone.
    is_specific: Option<String>,
    fixes_sub_group_size: bool,
    /// The toolchain's branching headers that other text names something of.
    headers: BTreeSet<&'static str>,
    /// Every macro that has been defined so far.
    macros: HashSet<Vec<u8>>,
    /// Those that have been looked at.
    words: HashSet<String>,
}

impl Clues {
    /// `code` is empty after an error, which may be one of any branch.
    pub fn in_code(build: &Build, vendor: Vendor, code: &[u8]) -> Self {
        let symbols = bitcode::symbol_names(code);
        let headers = build.driver.toolchain.release.branching_headers.iter();
        let used = headers
            .filter(|header| code.is_empty() || header.symbols.iter().any(|part| symbols.contains_str(part)));
        let intrinsic = vendor.traits().differences.intrinsics.filter(|start| symbols.contains_str(start));
        Self {
            is_specific: intrinsic.map(|start| format!("its code uses one of the '{start}' intrinsics")),
            headers: used.map(|header| header.path.into()).collect(),
        }
    }
}

/// Asks each question about an architecture once.
pub struct Fingerprinter<'a> {
    build: &'a Build<'a>,
    task: &'a Task<'a>,
    frontend: &'a Frontend,
    vendor: Vendor,
    probes: Answers<Probe>,
    texts: Answers<Text>,
}

type Answers<T> = RefCell<Vec<(Architecture, Rc<T>)>>;

fn once<T>(
    answers: &Answers<T>,
    architecture: &Architecture,
    ask: impl FnOnce() -> Result<T>,
) -> Result<Rc<T>> {
    if let Some((_, known)) = answers.borrow().iter().find(|(asked, _)| asked == architecture) {
        return Ok(Rc::clone(known));
    }
    let answer = Rc::new(ask()?);
    answers.borrow_mut().push((architecture.clone(), Rc::clone(&answer)));
    Ok(answer)
}

impl Fingerprint {
    pub fn difference(&self, other: &Self) -> Option<String> {
        self.0.keys().chain(other.0.keys()).find(|part| self.0.get(*part) != other.0.get(*part)).cloned()
    }
}

impl<'a> Fingerprinter<'a> {
    pub fn new(build: &'a Build, task: &'a Task, frontend: &'a Frontend, vendor: Vendor) -> Self {
        Self { build, task, frontend, vendor, probes: Answers::default(), texts: Answers::default() }
    }

    pub fn of(&self, architecture: &Architecture, clues: &Clues) -> Result<Fingerprint> {
        let identity = blake3::hash(&postcard::to_stdvec(architecture)?).into();
        let specific = |reason: String| Ok(Fingerprint([(reason, identity)].into()));
        if let Some(reason) = &clues.is_specific {
            return specific(reason.clone());
        }
        let text = once(&self.texts, architecture, || self.preprocess(architecture))?;
        if let Some(reason) = &text.is_specific {
            return specific(reason.clone());
        }
        let (probe, mut parts) = (self.probe(architecture)?, BTreeMap::new());
        parts.insert("the front end treats every kernel differently for them".into(), probe.dialect);
        if text.fixes_sub_group_size {
            parts.insert(
                "the source may fix a sub-group size, and theirs differ".into(),
                probe.sub_group_size,
            );
        }
        parts.insert("the preprocessor's messages differ".into(), blake3::hash(&text.messages).into());
        parts.insert("they read the source's headers in another order".into(), text.whole.finalize().into());
        let branching = self.build.driver.toolchain.release.branching_headers;
        for (file, lines) in &text.files {
            let header = branching.iter().find(|header| *file == Path::new("sycl").join(header.path));
            if header.is_none_or(|header| {
                clues.headers.contains(header.path) || text.headers.contains(header.path)
            }) {
                parts.insert(
                    format!("'{}' asks about the architecture", file.display()),
                    lines.finalize().into(),
                );
            }
        }
        Ok(Fingerprint(parts))
    }

    pub fn probe(&self, architecture: &Architecture) -> Result<Rc<Probe>> {
        once(&self.probes, architecture, || {
            probe::run(self.build, self.task, &architecture.apply(self.frontend), self.vendor)
        })
    }

    fn preprocess(&self, architecture: &Architecture) -> Result<Text> {
        let command = architecture.apply(self.frontend).listing();
        let output = self.task.step(Step::Preprocess, command.args())?;
        let failure = || format!("preprocessing fails for {}", architecture.name());
        let mut text = Text {
            messages: output.status.success().then_some(output.stderr).with_context(failure)?,
            ..Text::default()
        };
        let (mut closed_set, mut places) = (self.build.closed_set(&command), self.build.closed_set(&command));
        let (mut current, mut shown, mut is_sycls) = (PathBuf::new(), PathBuf::new(), false);
        preprocessed::find(&output.stdout[..], &mut closed_set, |line| {
            if line.file.as_os_str() != current.as_os_str() {
                current = line.file.to_owned();
                (shown, is_sycls) = match places.place(line.file) {
                    Place::Sycl(name) => (Path::new("sycl").join(name), true),
                    _ => (current.clone(), false),
                };
            }
            if let Some(name) = line.macro_name() {
                text.macros.insert(name.to_vec());
            } else if !line.text.is_empty() {
                if !text.files.contains_key(&shown) {
                    text.files.insert(shown.clone(), blake3::Hasher::new());
                }
                text.files
                    .get_mut(&shown)?
                    .update(&line.number.to_le_bytes())
                    .update(line.text)
                    .update(b"\n");
                if !is_sycls {
                    text.whole.update(line.text).update(b"\n");
                    self.note_words(&mut text, &line);
                }
            }
            None::<()>
        })?;
        Ok(text)
    }

    fn note_words(&self, text: &mut Text, line: &Line) {
        let differences = &self.vendor.traits().differences;
        if let Some(name) =
            line.pragma().into_iter().flat_map(directives::words).find(|word| text.macros.contains(*word))
        {
            text.is_specific.get_or_insert(format!("a pragma has the macro '{}'", name.as_bstr()));
        }
        let words = directives::words(line.text).filter(|word| word.contains(&b'_'));
        for word in words.filter_map(|word| str::from_utf8(word).ok()) {
            if text.words.contains(word) {
                continue;
            }
            text.words.insert(word.into());
            if listed(differences.builtins, word) {
                text.is_specific.get_or_insert(format!("the source uses '{word}'"));
            }
            text.fixes_sub_group_size |= listed(differences.sub_group_attributes, word.trim_matches('_'));
            let headers = self.build.driver.toolchain.release.branching_headers.iter();
            text.headers
                .extend(headers.filter(|header| listed(header.words, word)).map(|header| header.path));
        }
    }
}
