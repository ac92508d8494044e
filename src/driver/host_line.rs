//! The host linker's line with the build's own files in place, and what the linker takes from it.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use super::Build;
use super::inputs::{Input, Inputs, Module, Object};
use super::selection::{self, Survey, UserWord};
use crate::formats::{bitcode, link_trace};
use crate::graph::{File, Seed, Side, Step};
use crate::plan::compile::Source;
use crate::plan::device_link::{self, Code};
use crate::plan::host_link::{self, Line, Word};
use crate::stock::{HostWord, LinkRecipe};
use crate::target::Target;

pub struct HostLine {
    linker: PathBuf,
    words: Vec<HostWord>,
    inputs: Inputs,
    survey: Survey,
    /// What each of our files on the trial link's line stands for.
    copies: HashMap<PathBuf, Rc<Input>>,
}

/// The link's device code.
#[derive(Default)]
pub struct Selection {
    pub taken: Vec<Rc<Object>>,
    /// Archive members that the linker left out.
    pub spare: Vec<Rc<Object>>,
    pub shared_libraries: Vec<PathBuf>,
}

impl Selection {
    pub fn inputs_for(&self, target: &Target) -> Vec<device_link::Input> {
        let objects = self
            .taken
            .iter()
            .map(|object| (object, false))
            .chain(self.spare.iter().map(|object| (object, true)));
        let inputs = objects.flat_map(|(object, spare)| {
            let modules = object.modules.iter().filter(|module| module.target == *target);
            modules.map(move |module| device_link::Input {
                name: object.name.clone(),
                code: module.code.clone(),
                spare,
            })
        });
        inputs.collect()
    }
}

impl HostLine {
    pub fn new(recipe: &LinkRecipe, mut inputs: Inputs) -> Result<Self> {
        let users = recipe.line.iter().filter_map(|word| match word {
            HostWord::User { word, is_file } => Some(UserWord { word: word.clone(), is_file: *is_file }),
            _ => None,
        });
        let survey = Survey::new(&users.collect::<Vec<_>>(), &recipe.texts(), &mut inputs)?;
        survey.objects().try_for_each(|object| object.check_format())?;
        Ok(Self {
            linker: recipe.linker.clone(),
            words: recipe.line.clone(),
            inputs,
            survey,
            copies: HashMap::new(),
        })
    }

    pub fn select(&mut self, build: &mut Build, sources: &[Source]) -> Result<(Line, Selection)> {
        let (mut words, mut named) = (Vec::new(), Vec::new());
        let mut meanings = self.survey.meanings.clone().into_iter();
        for word in std::mem::take(&mut self.words) {
            words.push(match word {
                HostWord::Text(text) => Word::Text(text),
                HostWord::Wrappers => Word::Wrappers,
                HostWord::HugeCodeScript => Word::HugeCodeScript,
                HostWord::Compiled(name) => {
                    let found = sources.iter().find_map(|source| Some((source, source.files.get(&name)?)));
                    // Otherwise it is the stand-in's.
                    let Some((source, file)) = found else { continue };
                    let object = Rc::new(compiled_object(build, source)?);
                    self.stands_for(build, file, Step::HostLink, &object);
                    named.push(object);
                    Word::Made(file.clone())
                }
                HostWord::User { word, .. } => match meanings.next().flatten().as_deref() {
                    Some(Input::Object(object)) => {
                        named.push(Rc::clone(object));
                        self.object_word(build, word, object, words.len())
                    }
                    Some(Input::Archive(members)) => self.archive_word(build, word, members, words.len())?,
                    _ => Word::Text(word),
                },
            });
        }
        let line = Line { linker: self.linker.clone(), words };

        let mut selection = Selection { taken: named, ..Selection::default() };
        if self.survey.must_ask || self.survey.is_incomplete {
            let answer = self.ask_linker(build, &line)?;
            if build.driver.is_dry_run() {
                selection
                    .taken
                    .extend(self.survey.objects().filter(|object| object.member.is_some()).cloned());
            } else {
                selection = answer;
            }
        }
        selection.taken.retain(|object| object.has_device_code());
        Ok((line, selection))
    }

    fn stands_for(&mut self, build: &mut Build, file: &File, step: Step, object: &Rc<Object>) {
        build.executor.alias(file, object.name.clone());
        self.copies.insert(
            build.path_of(&host_link::for_step(file, step)),
            Rc::new(Input::Object(Rc::clone(object))),
        );
    }

    fn object_word(
        &mut self,
        build: &mut Build,
        word: OsString,
        object: &Rc<Object>,
        position: usize,
    ) -> Word {
        if !object.is_bundle {
            return Word::Text(word);
        }
        let file = Side::Host.file(format!("object~{position}.o"));
        self.stands_for(build, &file, Step::TrialLink, object);
        Word::Extracted(file, object.host.clone())
    }

    /// An archive is copied if the linker could not read its members, or could not say which of
    /// two with one name it took. In the copy, members are named by position.
    fn archive_word(
        &mut self,
        build: &mut Build,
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
            let printed = PathBuf::from(format!("{}({})", build.path_of(&copy).display(), file.name));
            build.executor.alias_path(printed, member.name.clone());
            self.copies.insert(file.name.clone().into(), Rc::new(Input::Object(Rc::clone(member))));
            seeds.push((file, member.host.clone()));
        }
        self.copies.insert(build.path_of(&copy), Rc::new(Input::Other));
        build.executor.graph.add(host_link::archive(
            &build.driver.toolchain.tool("llvm-ar"),
            &copy,
            seeds,
        ))?;
        Ok(if has_bundles { Word::Made(copy) } else { Word::ForTrial(copy, word) })
    }

    fn ask_linker(&mut self, build: &mut Build, line: &Line) -> Result<Selection> {
        let trial = build.executor.graph.add(line.trial())?;
        let mut printed = Vec::new();
        build.executor.run(|_, id, output| {
            if id == trial {
                // The real link will repeat any warning.
                output.stderr.clear();
                printed = std::mem::take(&mut output.stdout);
            }
            Ok(())
        })?;

        let trace = link_trace::parse(&printed, |path| path.is_file());
        let (mut selection, mut seen) = (Selection::default(), HashSet::new());
        let mut archives: Vec<Rc<Input>> = self.survey.meanings.iter().flatten().cloned().collect();
        for entry in &trace {
            let objects = if let Some(copy) = self.copies.get(&entry.file) {
                let member = entry.member.as_deref().map(String::from_utf8_lossy);
                member
                    .map_or(Some(copy), |name| self.copies.get(&PathBuf::from(&*name)))
                    .map_or(&[][..], |copy| copy.objects())
                    .to_vec()
            } else if entry.member.is_none()
                && entry.file.extension().is_some_and(|extension| extension == "a")
            {
                continue;
            } else {
                let input = self.inputs.read(&entry.file)?;
                if matches!(*input, Input::SharedLibrary { has_images: true }) {
                    selection.shared_libraries.push(entry.file.clone());
                }
                archives.push(Rc::clone(&input));
                selection::traced(entry, &trace, &input)?
            };
            selection.taken.extend(objects.into_iter().filter(|object| seen.insert(Rc::as_ptr(object))));
        }
        for object in &selection.taken {
            object.check_format().map_err(|reason| anyhow::anyhow!("cannot link {reason}"))?;
        }
        let members =
            archives.iter().flat_map(|input| input.objects()).filter(|object| object.member.is_some());
        selection.spare = members.filter(|object| seen.insert(Rc::as_ptr(object))).cloned().collect();
        Ok(selection)
    }
}

/// A source of this command, as if it had been compiled beforehand.
fn compiled_object(build: &Build, source: &Source) -> Result<Object> {
    let mut modules = Vec::new();
    for (target, file) in &source.device_code {
        let has_kernels = if build.driver.is_dry_run() {
            Some(false)
        } else {
            // An assembly source has an empty file here.
            bitcode::modules(&build.read(file)?)?.first().map(|module| module.has_kernels)
        };
        modules.extend(has_kernels.map(|has_kernels| Module {
            target: target.clone(),
            code: Code::Compiled(file.clone()),
            has_kernels,
        }));
    }
    Ok(Object { name: source.path.display().to_string(), modules, ..Object::default() })
}
