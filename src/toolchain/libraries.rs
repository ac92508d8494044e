//! Points a command at the libraries in the home. A user's own copy wins over ours.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;
use bstr::ByteSlice;
use itertools::Itertools;

use super::library::{LIBRARIES, Library};
use super::{Home, Part, Toolchain};
use crate::formats::depfile::Depfile;
use crate::plan::args::{Class, Invocation};
use crate::plan::vendor::Machine;
use crate::support::environment::variable;
use crate::support::words::{self, joined};

/// Whose copy of a library a command uses.
enum Choice {
    Ours(Part, PathBuf),
    /// This flag or variable has chosen it.
    Users(&'static str),
    Missing,
}

impl Home {
    /// The roots of the installed libraries that are oneAPI's.
    pub fn libraries(&self) -> Vec<PathBuf> {
        LIBRARIES
            .iter()
            .filter(|library| !library.is_last_resort)
            .filter_map(|library| self.part(library.parts[0]))
            .collect()
    }

    /// The folders of all the installed libraries that a program may load.
    pub fn library_folders(&self) -> Vec<PathBuf> {
        let loadable = LIBRARIES.iter().filter(|library| !library.is_stub());
        let folders = loadable.filter_map(|library| {
            Some(library.parts.iter().find_map(|&part| self.part(part))?.join(library.folder))
        });
        folders.unique().collect()
    }

    /// The variables by which projects' own build files find those.
    pub fn library_variables(&self) -> Vec<(&'static str, PathBuf)> {
        let installed = LIBRARIES
            .iter()
            .filter(|library| !library.is_last_resort && self.part(library.parts[0]).is_some());
        installed.map(|library| (library.choosers[0], self.link(library.parts[0]))).collect()
    }

    fn choice_of(&self, library: &Library, invocation: &Invocation) -> Choice {
        let mut ours = library.parts.iter().filter_map(|&part| Some((part, self.part(part)?)));
        let value = |name: &str| {
            if name.starts_with('-') { invocation.last(name).map(Into::into) } else { variable(name) }
        };
        let chosen = library.choosers.iter().find_map(|&name| Some((name, value(name)?)));
        let Some((name, folder)) = chosen else {
            return ours.next().map_or(Choice::Missing, |(part, root)| Choice::Ours(part, root));
        };
        let folder = fs::canonicalize(folder).ok();
        match ours.find(|(_, root)| Some(root) == folder.as_ref()) {
            Some((part, root)) => Choice::Ours(part, root),
            None => Choice::Users(name),
        }
    }

    /// What to do about a library of ours that the compiler or the linker said it could not find.
    pub fn advice_on_libraries(&self, invocation: &Invocation, said: &[u8]) -> Option<String> {
        let library = LIBRARIES.iter().find(|library| said.lines().any(|line| library.is_missed_in(line)))?;
        let (title, install) =
            (library.title, format!("run 'sycl-offload setup --with {}'", library.part.name()));
        match (self.choice_of(library, invocation), self.part(library.part)) {
            (Choice::Missing, _) => Some(format!("{title} is not installed; {install}")),
            (Choice::Users(name), ours) => {
                let (name, also) =
                    (name.trim_end_matches('='), ours.map_or(format!(" and {install}"), |_| String::new()));
                Some(format!("{name} chooses your own {title}; to use ours, unset it{also}"))
            }
            (Choice::Ours(Part::Cuda | Part::Cuda13, root), _) => Some(format!(
                "for CUDA's headers, add '-I{}', or run 'sycl-offload setup --with cuda-libraries'",
                root.join("include").display()
            )),
            (Choice::Ours(..), _) => None,
        }
    }
}

impl Toolchain {
    /// Adds the installed libraries' folders after the user's own.
    pub fn add_libraries(&self, invocation: &mut Invocation) -> Result<()> {
        // Clang's own stages take none of its driver's flags.
        if invocation.arguments.first().is_some_and(|first| words::starts(&first.word, "-cc1")) {
            return Ok(());
        }
        let mut flags = self.header_flags(invocation);
        if invocation.links() {
            flags.extend(self.link_flags(invocation)?);
        }
        invocation.arguments.extend(Invocation::parse(words::without_unused_warning(flags))?.arguments);
        Ok(())
    }

    fn ours(&self, invocation: &Invocation) -> impl Iterator<Item = (&'static Library, Part, PathBuf)> {
        LIBRARIES.iter().filter_map(move |library| match self.home.choice_of(library, invocation) {
            Choice::Ours(part, root) => Some((library, part, root)),
            _ => None,
        })
    }

    fn header_flags(&self, invocation: &Invocation) -> Vec<OsString> {
        let compiles = invocation
            .arguments
            .iter()
            .any(|argument| matches!(argument.class, Class::Source | Class::Header));
        if !compiles || invocation.has("-nostdinc") {
            return Vec::new();
        }
        let mut flags = Vec::new();
        for (library, part, root) in self.ours(invocation) {
            // A part that was installed only to build for a GPU must not change what other builds find.
            let is_expected =
                if library.is_last_resort { part == Part::CudaLibraries } else { invocation.is_sycl() };
            if is_expected || self.is_asked_for(library, invocation) {
                flags.push(joined(
                    if library.is_last_resort { "-idirafter" } else { "-isystem" },
                    root.join("include"),
                ));
            }
        }
        if !invocation.is_sycl() && self.home.openmp().is_dir() {
            flags.push(joined("-idirafter", self.home.openmp()));
        }
        flags.into_iter().unique().collect()
    }

    /// It also adds the run path to the command.
    fn link_flags(&self, invocation: &mut Invocation) -> Result<Vec<OsString>> {
        let (mut flags, mut run_path, mut needs_toolchain) = (Vec::new(), Vec::new(), false);
        for (library, _, root) in self.ours(invocation) {
            if self.is_asked_for(library, invocation)
                || library.files_in(invocation).iter().any(|file| file.starts_with(&root))
            {
                flags.push(joined("-L", root.join(library.folder)));
                run_path.extend((!library.is_stub()).then(|| root.join(library.folder)));
                needs_toolchain |= !library.is_last_resort;
            }
        }
        let mut flags = Vec::from_iter(flags.into_iter().unique());
        // The linker also looks for what a shared library on its line needs, and this machine may have no driver.
        // CMake puts the stub's own folder in run paths, so the stub has the driver's name only in this one.
        if let Some(root) = self.home.part(Part::CudaLibraries)
            && !self.can_load("libcuda.so.1")
        {
            flags.extend(["-Xlinker".into(), joined("-rpath-link=", root.join("for-linker"))]);
        }
        if invocation.has_run_path() {
            if invocation.is_sycl() || needs_toolchain || self.is_needed_at_run_time(invocation) {
                run_path.push(self.libraries());
            }
            self.add_run_path(&run_path, invocation)?;
            // oneAPI's libraries need the toolchain's, and have no run path of their own to find them
            // by. Unlike DT_RUNPATH, the program's DT_RPATH serves them too.
            flags.extend(needs_toolchain.then(|| "-Wl,--disable-new-dtags".into()));
        }
        Ok(flags)
    }

    /// Whether the command has `-qmkl`, or a `-l` that the user's own folders do not satisfy.
    fn is_asked_for(&self, library: &Library, invocation: &Invocation) -> bool {
        library.flag.is_some_and(|flag| invocation.last(flag).is_some())
            || library.names_in(invocation).any(|name| !self.user_has(library, &name, invocation))
    }

    /// Whether the linker finds `-l` with this name, without our folders.
    fn user_has(&self, library: &Library, name: &str, invocation: &Invocation) -> bool {
        let mut folders = Vec::from_iter(invocation.values("-L").map(PathBuf::from));
        if library.is_last_resort {
            folders.extend(env::split_paths(&variable("LIBRARY_PATH").unwrap_or_default()));
            folders.extend(self.default_library_folders());
        }
        let files = ["so", "a"].map(|extension| format!("lib{name}.{extension}"));
        folders.iter().any(|folder| files.iter().any(|file| folder.join(file).exists()))
    }

    /// The parts to install for a command's `-l` and `-qmkl`, and for these libraries.
    pub(super) fn missing_libraries(&self, invocation: &Invocation, included: &[&Library]) -> Vec<Part> {
        let asked_for = LIBRARIES.iter().filter(|library| self.is_asked_for(library, invocation));
        let is_systems = |library: &Library| {
            let name = library.flag.and_then(|flag| flag.strip_prefix("-l"));
            library.is_last_resort && name.is_some_and(|name| self.user_has(library, name, invocation))
        };
        let wanted = included.iter().copied().filter(|library| !is_systems(library)).chain(asked_for);
        wanted
            .filter(|library| matches!(self.home.choice_of(library, invocation), Choice::Missing))
            .map(|library| library.part)
            .collect()
    }

    /// The flag to add if the command does not link the library already.
    pub fn missing_flag(&self, library: &Library, invocation: &Invocation) -> Option<&'static str> {
        let is_linked = self.is_asked_for(library, invocation) || !library.files_in(invocation).is_empty();
        library.flag.filter(|_| !is_linked)
    }

    /// Those whose headers the sources include and the user's own folders lack.
    pub fn libraries_included_by(&self, invocation: &Invocation) -> Vec<&'static Library> {
        let mut question = invocation.clone();
        let is_output = |word: &OsString| {
            ["-o", "--output", "-M", "-fsycl", "-Xsycl"].iter().any(|flag| words::starts(word, flag))
        };
        question.arguments.retain(|argument| {
            // A source that is a pipe can be read only once.
            let is_file = argument.class == Class::Source && Path::new(&argument.word).is_file();
            is_file || (argument.class == Class::Flag && !is_output(&argument.word))
        });
        // With no system folder to search this is quick, and it lists a header that it cannot find.
        let flags = ["-M", "-MG", "-nostdinc", "-DSYCL_LANGUAGE_VERSION=202012"].map(OsString::from);
        let command = duct::cmd(self.tool("clang++"), flags.into_iter().chain(question.for_clang()));
        let listing = command.stdin_null().stdout_capture().stderr_null().unchecked().run();
        let rules = listing.map(|listing| listing.stdout.replace("\\\n", "")).unwrap_or_default();
        let files =
            rules.lines().filter_map(|rule| Depfile::parse(rule).ok()).flat_map(|depfile| depfile.files);
        let absent: Vec<PathBuf> = files.filter(|file| !file.exists()).collect();
        let is_included = |library: &&Library| {
            absent.iter().any(|file| library.has_header(file.as_os_str().as_encoded_bytes()))
                && !matches!(self.home.choice_of(library, invocation), Choice::Users(_))
        };
        LIBRARIES.iter().filter(is_included).collect()
    }
}
