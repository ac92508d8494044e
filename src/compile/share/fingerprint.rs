//! All that one source can see of an architecture. Two with the same fingerprint give the same code.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Architecture;
use super::clues::Clues;
use super::probe::{self, Probe};
use crate::build::Build;
use crate::cache::Digest;
use crate::exec::Task;
use crate::frontend::{Frontend, Role};
use crate::graph::Step;
use crate::includes::SyclHeaders;
use crate::includes::lexer::is_word_byte;
use crate::includes::preprocessed;
use crate::vendor::Vendor;
use crate::words::listed;

/// Each part is named by what to say if it differs.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Fingerprint(BTreeMap<String, Digest>);

/// What the preprocessor makes of the source for one architecture.
#[derive(Default)]
struct Text {
    /// Each file's lines, with their numbers.
    files: BTreeMap<PathBuf, blake3::Hasher>,
    messages: Vec<u8>,
    /// One of the vendor's builtins, outside SYCL's headers.
    builtin: Option<String>,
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
        let (probe, mut parts) = (self.probe(architecture)?, BTreeMap::new());
        parts.insert("the front end treats every kernel differently for them".into(), probe.dialect);
        if clues.fixes_sub_group_size {
            parts.insert(
                "the source may fix a sub-group size, and theirs differ".into(),
                probe.sub_group_size,
            );
        }
        if clues.may_ask || !clues.headers.is_empty() {
            let text = once(&self.texts, architecture, || self.preprocess(architecture))?;
            if let Some(builtin) = &text.builtin {
                return specific(format!("the source uses '{builtin}'"));
            }
            parts.insert("the preprocessor's messages differ".into(), blake3::hash(&text.messages).into());
            let branching = self.build.driver.toolchain.release.branching_headers.unwrap_or_default();
            let mut sycl = SyclHeaders::new(&self.build.driver.toolchain.root);
            for (file, lines) in &text.files {
                let name = sycl.name_of(file);
                let header = branching.iter().find(|header| name.as_deref() == Some(header.path.as_ref()));
                if header.is_none_or(|header| clues.headers.contains(header.path)) {
                    let shown = name.map_or(file.clone(), |name| PathBuf::from("sycl").join(name));
                    parts.insert(
                        format!("'{}' asks about the architecture", shown.display()),
                        lines.finalize().into(),
                    );
                }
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
        let (task, builtins) = (self.task, self.vendor.traits().differences.builtins);
        let file = task.scratch_file("ii");
        let command = architecture.apply(self.frontend).keeping(|flag| flag.role != Role::Depfile);
        let output = task.step(Step::Preprocess, command.without("-P -dM -dD").doing("-E", &file).args())?;
        ensure!(output.status.success(), "preprocessing fails for {}", architecture.name());
        let mut text = Text { messages: output.stderr, ..Text::default() };
        let mut sycl = SyclHeaders::new(&self.build.driver.toolchain.root);
        let (mut current, mut is_sycls) = (PathBuf::new(), false);
        preprocessed::find(&task.path_of(&file), &self.build.driver.toolchain.root, |line| {
            if line.text.is_empty() {
                current = line.path();
                is_sycls = sycl.name_of(&current).is_some();
                text.files.entry(current.clone()).or_default();
                return None::<()>;
            }
            let lines = text.files.get_mut(&current)?;
            lines.update(&line.number.to_le_bytes()).update(line.text).update(b"\n");
            if !is_sycls && text.builtin.is_none() {
                let words =
                    line.text.split(|&byte| !is_word_byte(byte)).filter_map(|word| str::from_utf8(word).ok());
                text.builtin = words
                    .filter(|word| word.contains('_'))
                    .find(|word| listed(builtins, word))
                    .map(Into::into);
            }
            None
        })?;
        std::fs::remove_file(task.path_of(&file))?;
        Ok(text)
    }
}
