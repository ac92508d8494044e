//! All that one source can see of an architecture. Two with the same fingerprint give the same code.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::architecture::Architecture;
use super::inquiry::{self, Inquiry};
use super::probe::{self, Probe};
use super::text::{Clues, Text};
use crate::cache::Digest;
use crate::context::Build;
use crate::exec::Task;
use crate::plan::cc1::Cc1;
use crate::plan::graph::Phase;
use crate::plan::vendor::Vendor;

/// Each part has for its name the reason that a message gives if it differs.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Fingerprint(BTreeMap<String, Digest>);

/// Asks each question about an architecture once.
pub struct Fingerprinter<'a> {
    build: &'a Build<'a>,
    task: &'a Task<'a>,
    cc1: &'a Cc1,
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
    pub fn new(build: &'a Build, task: &'a Task, cc1: &'a Cc1, vendor: Vendor) -> Self {
        Self { build, task, cc1, vendor, probes: Answers::default(), texts: Answers::default() }
    }

    /// The macros that one of the others has with another value, or alone.
    pub fn differing_macros(
        &self,
        architecture: &Architecture,
        others: &[Architecture],
    ) -> Result<BTreeSet<String>> {
        let (own, mut names) = (self.probe(architecture)?, BTreeSet::new());
        for other in others {
            names.extend(
                own.macros.symmetric_difference(&self.probe(other)?.macros).map(|(name, _)| name.clone()),
            );
        }
        Ok(names)
    }

    pub fn inquire(
        &self,
        architecture: &Architecture,
        clues: &Clues,
        macros: BTreeSet<String>,
    ) -> Result<Inquiry> {
        inquiry::inquire(self.build, self.task, &architecture.apply(self.cc1), self.vendor, clues, macros)
    }

    /// The part that does not come from the source's text. No more is needed for a source that is indifferent.
    pub fn without_text(
        &self,
        architecture: &Architecture,
        fixes_sub_group_size: bool,
    ) -> Result<Fingerprint> {
        let (probe, mut parts) = (self.probe(architecture)?, BTreeMap::new());
        parts.insert("the front end treats every kernel differently for them".into(), probe.dialect);
        if fixes_sub_group_size {
            parts.insert(
                "the source may fix a sub-group size, and theirs differ".into(),
                probe.sub_group_size,
            );
        }
        Ok(Fingerprint(parts))
    }

    pub fn of(&self, architecture: &Architecture, clues: &Clues) -> Result<Fingerprint> {
        let identity = blake3::hash(&postcard::to_stdvec(architecture)?).into();
        let specific = |reason: String| Ok(Fingerprint([(reason, identity)].into()));
        if let Some(reason) = &clues.is_specific {
            return specific(reason.clone());
        }
        let text = once(&self.texts, architecture, || self.preprocess(architecture))?;
        if let Some(builtin) = &text.builtin {
            return specific(format!("the source uses '{builtin}'"));
        }
        if let Some(name) = &text.pragma_macro {
            return specific(format!(
                "the source may ask about the architecture, and has '{name}' in a pragma"
            ));
        }
        let Fingerprint(mut parts) = self.without_text(architecture, text.fixes_sub_group_size)?;
        parts.insert("the preprocessor's messages differ".into(), blake3::hash(&text.messages).into());
        parts.insert("they read the source's headers in another order".into(), text.whole.finalize().into());
        for file in text.files_that_count(self.build, clues) {
            parts.insert(
                format!("'{}' asks about the architecture", file.name.display()),
                file.lines.finalize().into(),
            );
        }
        Ok(Fingerprint(parts))
    }

    pub fn probe(&self, architecture: &Architecture) -> Result<Rc<Probe>> {
        once(&self.probes, architecture, || {
            probe::run(self.build, self.task, &architecture.apply(self.cc1), self.vendor)
        })
    }

    fn preprocess(&self, architecture: &Architecture) -> Result<Text> {
        let command = architecture.apply(self.cc1).listing();
        let output = self.task.step(Phase::Preprocess, command.args())?;
        ensure!(output.status.success(), "preprocessing fails for {}", architecture.name());
        Text::read(self.build, &command, self.vendor, &output)
    }
}
