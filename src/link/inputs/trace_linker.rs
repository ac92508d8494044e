//! Asks the host linker which objects it takes. Their device code, and no other, is the program's.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, anyhow, bail};

use super::files::{Code, Input, Inputs, Object};
use super::scan::Scan;
use crate::exec::Executor;
use crate::formats::link_trace::{self, Taken};
use crate::plan::jobs::host_link::Line;
use crate::plan::target::Target;

/// The user's object for each of our own files.
pub type Copies = HashMap<PathBuf, Rc<Object>>;

/// The link's device code.
#[derive(Default)]
pub struct Selection {
    pub taken: Vec<Rc<Object>>,
    /// Archive members that the linker left out.
    pub spare: Vec<Rc<Object>>,
    pub shared_libraries: Vec<PathBuf>,
}

impl Selection {
    pub fn inputs_for(&self, target: &Target) -> Vec<TargetInput> {
        let taken = self.taken.iter().map(|object| (object, false));
        let inputs =
            taken.chain(self.spare.iter().map(|object| (object, true))).flat_map(|(object, spare)| {
                let has_exact = object.modules.iter().any(|module| module.target == *target);
                let modules = object.modules.iter().filter(move |module| match has_exact {
                    true => module.target == *target,
                    false => module.target.serves(target),
                });
                modules.map(move |module| TargetInput {
                    name: object.name.clone(),
                    code: module.code.clone(),
                    spare,
                })
            });
        inputs.collect()
    }
}

/// One object's bitcode for a target.
pub struct TargetInput {
    pub name: String,
    pub code: Code,
    pub spare: bool,
}

pub struct Trial<'a> {
    pub inputs: &'a mut Inputs,
    pub scan: &'a Scan,
    pub copies: &'a Copies,
}

impl Trial<'_> {
    /// `--trace` has two gaps: gold leaves out bitcode, and mold lists members that it does not
    /// take. Both name an object under `--trace-symbol` exactly if they take it.
    pub fn run(&mut self, executor: &mut Executor, line: &Line) -> Result<Selection> {
        let bitcode = symbols(self.copies.values().filter(|object| object.is_bundle));
        let printed = link(executor, line, &bitcode)?;
        let mut trace = link_trace::parse(&printed, Path::is_file);
        if !link_trace::lists_every_member(&printed) {
            let by_symbol = link_trace::parse_symbols(&printed, Path::is_file);
            trace.extend(by_symbol.into_iter().filter(|entry| self.copies.contains_key(&entry.file)));
            return self.read(&trace);
        }

        let listed = self.read(&trace)?;
        let wanted = symbols(listed.taken.iter());
        let printed = if wanted == bitcode { printed } else { link(executor, line, &wanted)? };
        let live = self.read(&link_trace::parse_symbols(&printed, Path::is_file))?.taken;
        let is_live = |object: &Rc<Object>| {
            object.symbol.is_none() || live.iter().any(|other| Rc::ptr_eq(object, other))
        };
        let (taken, left): (Vec<_>, Vec<_>) = listed.taken.into_iter().partition(is_live);
        Ok(Selection { taken, spare: [left, listed.spare].concat(), ..listed })
    }

    fn read(&mut self, trace: &[Taken]) -> Result<Selection> {
        let (mut selection, mut seen) = (Selection::default(), HashSet::new());
        let mut opened: Vec<Rc<Input>> = self.scan.meanings.iter().flatten().cloned().collect();
        for entry in trace {
            let member =
                entry.member.as_deref().map(|name| entry.file.with_file_name(OsStr::from_bytes(name)));
            let objects = if let Some(object) = self.copies.get(member.as_ref().unwrap_or(&entry.file)) {
                vec![Rc::clone(object)]
            } else if member.is_none() && entry.file.extension().is_some_and(|extension| extension == "a") {
                // GNU ld also names each archive that it merely opens.
                continue;
            } else {
                let input = self.inputs.read(&entry.file)?;
                if matches!(*input, Input::SharedLibrary { has_images: true }) {
                    selection.shared_libraries.push(entry.file.clone());
                }
                opened.push(Rc::clone(&input));
                traced(entry, trace, &input)?
            };
            selection.taken.extend(objects.into_iter().filter(|object| seen.insert(Rc::as_ptr(object))));
        }
        for object in &selection.taken {
            object
                .check_format()
                .map_err(|reason| anyhow!("cannot link {reason}; name it on the command line"))?;
        }
        let mut archives = HashSet::new();
        opened.retain(|input| matches!(**input, Input::Archive(_)) && archives.insert(Rc::as_ptr(input)));
        let members = opened.iter().flat_map(|archive| archive.objects());
        selection.spare = members.filter(|object| seen.insert(Rc::as_ptr(object))).cloned().collect();
        Ok(selection)
    }
}

fn symbols<'a>(objects: impl Iterator<Item = &'a Rc<Object>>) -> Vec<OsString> {
    objects.filter_map(|object| object.symbol.clone()).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Gives all that the linker printed. The real link will repeat any warning.
fn link(executor: &mut Executor, line: &Line, symbols: &[OsString]) -> Result<Vec<u8>> {
    Ok(executor
        .capture(line.trial(symbols))?
        .map(|output| [output.stdout, output.stderr].concat())
        .unwrap_or_default())
}

/// The objects that one line of a trace means, given the file that it names.
pub fn traced(entry: &Taken, trace: &[Taken], input: &Input) -> Result<Vec<Rc<Object>>> {
    let Some(wanted) = &entry.member else {
        return Ok(match input {
            Input::Object(object) => vec![Rc::clone(object)],
            _ => Vec::new(),
        });
    };
    // For a thin archive, linkers print the stored path or the whole one.
    let is_wanted = |object: &&Rc<Object>| {
        let stored = OsStr::from_bytes(object.member.as_deref().unwrap_or_default());
        let printed = Path::new(OsStr::from_bytes(wanted));
        stored == printed || entry.file.with_file_name(stored) == printed
    };
    let namesakes: Vec<Rc<Object>> = input.objects().iter().filter(is_wanted).cloned().collect();
    let taken = trace.iter().filter(|other| *other == entry).count();
    if taken < namesakes.len() && namesakes.iter().any(|object| object.has_device_code()) {
        bail!(
            "cannot tell which '{}' the linker takes: the archive has {} members of that name; name the \
             archive on the command line, or rename a member",
            namesakes[0].name,
            namesakes.len()
        );
    }
    Ok(namesakes)
}
