//! Decides whether the linker must be asked which objects it takes, by looking at every file that
//! the line could possibly bring in. It may say yes needlessly, but never no wrongly.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::files::{Input, Inputs, Object};
use crate::plan::args::{Class, Invocation, response_file};
use crate::support::words;

/// With these a file on the line may not be linked as it would be without.
const CHANGES_MEANING: [&str; 4] = ["--start-lib", "-b", "--format", "--format=binary"];

/// One of the user's words for the linker.
pub struct UserWord {
    pub word: OsString,
    pub is_file: bool,
}

#[derive(Default)]
pub struct Scan {
    /// For each word, the file that it most likely means.
    pub meanings: Vec<Option<Rc<Input>>>,
    /// Everything that the line could bring in.
    pub candidates: Vec<Rc<Input>>,
    /// Device code may come from something other than the objects named to the driver.
    pub must_ask: bool,
    /// A library was in none of the folders, or could not be read.
    pub is_incomplete: bool,
}

struct Scanner<'a> {
    inputs: &'a mut Inputs,
    folders: Vec<PathBuf>,
    prefers_static: bool,
    /// What `--push-state` has saved of that.
    pushed: Vec<bool>,
    seen: HashSet<*const Input>,
    scan: Scan,
}

impl Scan {
    /// Looks only at what the user wrote, which needs no help from the stock driver.
    pub fn of_invocation(invocation: &Invocation, inputs: &mut Inputs) -> Result<Self> {
        let (mut words, mut line) = (Vec::new(), Vec::new());
        for argument in &invocation.arguments {
            match &argument.class {
                Class::Object => words.push(UserWord { word: argument.word.clone(), is_file: true }),
                Class::Linker(given) => {
                    let given = response_file::expand(given.clone())?;
                    line.extend(given.iter().cloned());
                    words.extend(given.into_iter().map(|word| UserWord { word, is_file: false }));
                }
                _ => line.extend(argument.spelling()),
            }
        }
        Self::new(&words, &line, inputs)
    }

    /// `line` is the whole line, for its folders and its linker scripts.
    pub fn new(words: &[UserWord], line: &[OsString], inputs: &mut Inputs) -> Result<Self> {
        let values = |flags: &[&str]| -> Vec<OsString> {
            let separate =
                line.windows(2).filter(|pair| flags.iter().any(|flag| pair[0] == flag.trim_end_matches('=')));
            let joined =
                line.iter().filter_map(|word| flags.iter().find_map(|flag| words::after(word, flag)));
            joined
                .chain(separate.map(|pair| &*pair[1]))
                .filter(|value| !value.is_empty())
                .map(Into::into)
                .collect()
        };
        let folders = values(&["-L", "--library-path="]).into_iter().map(PathBuf::from).collect();
        // The driver's own `-static` holds for the whole line. The user's linker words count from their place on.
        let count =
            |words: &mut dyn Iterator<Item = &OsString>| words.filter(|word| *word == "-static").count();
        let prefers_static = count(&mut line.iter()) > count(&mut words.iter().map(|user| &user.word));
        let mut scanner = Scanner {
            inputs,
            folders,
            prefers_static,
            pushed: Vec::new(),
            seen: HashSet::new(),
            scan: Self::default(),
        };
        scanner.scan.must_ask = !values(&["-T", "--script=", "--default-script=", "-dT"]).is_empty();

        let mut previous = OsStr::new("");
        for UserWord { word, is_file } in words {
            let meaning = if *is_file {
                // The user named this file, so its damage is an error here and now.
                let input = scanner.inputs.read(Path::new(word))?;
                scanner.consider(&input, true);
                Some(input)
            } else if previous == "-l" || previous == "--library" {
                scanner.library(word)
            } else {
                scanner.word(word)
            };
            scanner.scan.meanings.push(meaning);
            previous = word;
        }
        Ok(scanner.scan)
    }

    pub fn objects(&self) -> impl Iterator<Item = &Rc<Object>> {
        self.candidates.iter().flat_map(|input| input.objects())
    }
}

impl Scanner<'_> {
    fn word(&mut self, word: &OsStr) -> Option<Rc<Input>> {
        let text = word.to_str().unwrap_or_default();
        // The linkers take a long option with one dash or with two.
        match text.strip_prefix("--").or(text.strip_prefix('-')).unwrap_or_default() {
            "Bstatic" | "static" | "dn" | "non_shared" => self.prefers_static = true,
            "Bdynamic" | "dy" | "call_shared" => self.prefers_static = false,
            "push-state" => self.pushed.push(self.prefers_static),
            "pop-state" => self.prefers_static = self.pushed.pop().unwrap_or(self.prefers_static),
            _ => self.scan.must_ask |= CHANGES_MEANING.contains(&text),
        }
        match words::after(word, "--library=").or(words::after(word, "-l")) {
            Some(name) if !name.is_empty() => self.library(name),
            _ => self.file(Path::new(word)),
        }
    }

    /// Considers the library in every folder, so that the order of search does not matter.
    fn library(&mut self, name: &OsStr) -> Option<Rc<Input>> {
        let file_name = |ending: &str| [OsStr::new("lib"), name, OsStr::new(ending)].into_iter().collect();
        let names: Vec<OsString> = match words::after(name, ":") {
            Some(exact) => vec![exact.to_owned()],
            None if self.prefers_static => vec![file_name(".a")],
            None => vec![file_name(".so"), file_name(".a")],
        };
        let in_folder =
            |folder: &PathBuf| names.iter().map(|name| folder.join(name)).find(|path| path.is_file());
        let paths: Vec<PathBuf> = self.folders.iter().filter_map(in_folder).collect();
        self.scan.is_incomplete |= paths.is_empty();
        let found: Vec<_> = paths.iter().filter_map(|path| self.file(path)).collect();
        found.into_iter().next()
    }

    fn file_anywhere(&mut self, name: &OsStr) {
        let folders = self.folders.iter().filter(|_| Path::new(name).is_relative());
        let paths: Vec<PathBuf> = folders.map(|folder| folder.join(name)).chain([name.into()]).collect();
        paths.iter().for_each(|path| _ = self.file(path));
    }

    fn file(&mut self, path: &Path) -> Option<Rc<Input>> {
        if !path.is_file() {
            return None;
        }
        let Ok(input) = self.inputs.read(path) else {
            self.scan.is_incomplete = true;
            return None;
        };
        self.consider(&input, false);
        Some(input)
    }

    fn consider(&mut self, input: &Rc<Input>, named_to_driver: bool) {
        let certain = named_to_driver && matches!(**input, Input::Object(_));
        self.scan.must_ask |= !certain && input.objects().iter().any(|object| object.has_device_code());
        if !self.seen.insert(Rc::as_ptr(input)) {
            return;
        }
        self.scan.candidates.push(Rc::clone(input));
        match &**input {
            Input::SharedLibrary { has_images } => self.scan.must_ask |= has_images,
            Input::Script(files) => files.iter().for_each(|file| _ = self.file(file)),
            Input::Opaque => self.scan.must_ask = true,
            _ => {
                // Every SYCL object asks for the first of these, which has no device code.
                let asked = input.objects().iter().flat_map(|object| &object.libraries);
                for name in asked.filter(|name| *name != "sycl-devicelib-host") {
                    self.library(name);
                    self.file_anywhere(name);
                }
            }
        }
    }
}
