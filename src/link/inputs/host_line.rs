//! The host linker's line with the build's own files in place.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::files::{Code, Input, Inputs, Module, Object};
use super::scan::{Scan, UserWord};
use super::trace_linker::{Copies, Selection, Trial};
use crate::context::Build;
use crate::exec::Executor;
use crate::formats::bitcode;
use crate::plan::graph::{File, Seed, Side};
use crate::plan::jobs::compile::Source;
use crate::plan::jobs::host_link::{self, Line, Word};
use crate::plan::stock::{HostWord, LinkRecipe};

pub struct HostLine {
    linker: PathBuf,
    words: Vec<HostWord>,
    inputs: Inputs,
    scan: Scan,
    /// What each of our files on the line stands for.
    copies: Copies,
}

impl HostLine {
    pub fn new(recipe: &LinkRecipe, mut inputs: Inputs) -> Result<Self> {
        let users = recipe.line.iter().filter_map(|word| match word {
            HostWord::User { word, is_file } => Some(UserWord { word: word.clone(), is_file: *is_file }),
            _ => None,
        });
        let scan = Scan::new(&users.collect::<Vec<_>>(), &recipe.texts(), &mut inputs)?;
        scan.objects().try_for_each(|object| object.check_format())?;
        Ok(Self {
            linker: recipe.linker.clone(),
            words: recipe.line.clone(),
            inputs,
            scan,
            copies: HashMap::new(),
        })
    }

    pub fn select(
        &mut self,
        build: &Build,
        executor: &mut Executor,
        sources: &[Source],
    ) -> Result<(Line, Selection)> {
        let (mut words, mut named) = (Vec::new(), Vec::new());
        let mut meanings = self.scan.meanings.clone().into_iter();
        for word in std::mem::take(&mut self.words) {
            words.push(match word {
                HostWord::Text(text) => Word::Text(with_existing_plugin(text)),
                HostWord::Wrappers => Word::Wrappers,
                HostWord::HugeCodeScript => Word::HugeCodeScript,
                HostWord::Compiled(name) => {
                    let found = sources.iter().find_map(|source| Some((source, source.files.get(&name)?)));
                    // The stand-in's object belongs to no source, and is left out.
                    let Some((source, file)) = found else { continue };
                    let object = Rc::new(compiled_object(build, executor, source)?);
                    self.stands_for(build, executor, file, &object);
                    named.push(object);
                    Word::Made(file.clone())
                }
                HostWord::User { word, .. } => match meanings.next().flatten().as_deref() {
                    Some(Input::Object(object)) => {
                        named.push(Rc::clone(object));
                        self.object_word(build, executor, word, object, words.len())
                    }
                    Some(Input::Archive(members)) => {
                        self.archive_word(build, executor, word, members, words.len())?
                    }
                    _ => Word::Text(word),
                },
            });
        }
        let line = Line { linker: self.linker.clone(), words };

        let mut selection = Selection { taken: named, ..Selection::default() };
        if self.scan.must_ask || self.scan.is_incomplete {
            let answer = Trial { inputs: &mut self.inputs, scan: &self.scan, copies: &self.copies }
                .run(executor, &line)?;
            if build.driver.invocation.is_dry_run() {
                selection.taken.extend(self.scan.objects().filter(|object| object.member.is_some()).cloned());
            } else {
                // Gold is silent about bitcode, and a source of this command is taken in any case.
                let is_unlisted = |object: &Rc<Object>| {
                    object.is_compiled_here() && !answer.taken.iter().any(|other| Rc::ptr_eq(object, other))
                };
                selection.taken.retain(is_unlisted);
                selection = Selection { taken: [selection.taken, answer.taken].concat(), ..answer };
            }
        }
        if build.driver.invocation.has("-fsycl-link") {
            // The host link comes later, and may take any of these.
            selection.taken.extend(selection.spare.extract_if(.., |object| object.has_kernels()));
        }
        selection.taken.retain(|object| object.has_device_code());
        Ok((line, selection))
    }

    fn stands_for(&mut self, build: &Build, executor: &mut Executor, file: &File, object: &Rc<Object>) {
        executor.transcript.alias(file, object.name.clone());
        self.copies.insert(build.workspace.path_of(file), Rc::clone(object));
    }

    fn object_word(
        &mut self,
        build: &Build,
        executor: &mut Executor,
        word: OsString,
        object: &Rc<Object>,
        position: usize,
    ) -> Word {
        if !object.is_bundle {
            return Word::Text(word);
        }
        let file = Side::Host.file(format!("object~{position}.o"));
        self.stands_for(build, executor, &file, object);
        Word::Extracted(file, object.host.clone())
    }

    /// An archive is copied if the linker could not read its members, or could not say which of
    /// two with one name it took. The copy is thin, and its members are named by position.
    fn archive_word(
        &mut self,
        build: &Build,
        executor: &mut Executor,
        word: OsString,
        members: &[Rc<Object>],
        position: usize,
    ) -> Result<Word> {
        let mut counts: HashMap<_, usize> = HashMap::new();
        members.iter().for_each(|member| *counts.entry(&member.member).or_default() += 1);
        let has_namesakes =
            members.iter().any(|member| member.has_device_code() && counts[&member.member] > 1);
        let has_bundles = members.iter().any(|member| member.is_bundle);
        if !has_namesakes && !has_bundles {
            return Ok(Word::Text(word));
        }

        let copy = Side::Host.file(format!("archive~{position}.a"));
        let mut seeds: Vec<(File, Seed)> = Vec::new();
        for (number, member) in members.iter().enumerate() {
            let file = Side::Host.file(format!("member~{position}~{number}.o"));
            self.stands_for(build, executor, &file, member);
            seeds.push((file, member.host.clone()));
        }

        executor.add(host_link::archive(&build.driver.toolchain.tool("llvm-ar"), &copy, seeds))?;
        Ok(if has_bundles { Word::Made(copy) } else { Word::ForTrial(copy, word) })
    }
}

/// Under `-flto`, Intel's `clang++` names a linker plugin that is shipped under another name.
fn with_existing_plugin(word: OsString) -> OsString {
    let named = Path::new(&word);
    let shipped = named.with_file_name("icx-lto.so");
    if named.ends_with("LLVMgold.so") && !named.exists() && shipped.exists() { shipped.into() } else { word }
}

/// A source of this command, as if it had been compiled beforehand.
fn compiled_object(build: &Build, executor: &mut Executor, source: &Source) -> Result<Object> {
    let mut modules = Vec::new();
    for (target, file) in &source.device_code {
        let has_kernels = if build.driver.invocation.is_dry_run() {
            Some(false)
        } else {
            executor.wait_for_file(file)?;
            // An assembly source has an empty file here.
            bitcode::modules(&build.workspace.read(file)?)?.first().map(|module| module.has_kernels)
        };
        modules.extend(has_kernels.map(|has_kernels| Module {
            target: target.clone(),
            code: Code::Compiled(file.clone()),
            has_kernels,
        }));
    }
    Ok(Object { name: source.path.display().to_string(), modules, ..Object::default() })
}
