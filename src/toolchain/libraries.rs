//! Points a command at the oneAPI libraries in the home. A user's own copy wins over ours.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::{Home, Part, Toolchain};
use crate::formats::depfile::Depfile;
use crate::plan::args::{Class, Invocation};
use crate::support::environment::variable;
use crate::support::words::{self, joined};

pub struct Library {
    pub part: Part,
    /// How its headers' names begin.
    headers: &'static [&'static str],
    /// How its names for `-l` begin, and the flag that links it.
    linked: Option<(&'static str, &'static str)>,
    /// What Intel's environment scripts set to the folder of the user's own copy.
    variable: &'static str,
}

const LIBRARIES: [Library; 3] = [
    Library { part: Part::Onedpl, headers: &["oneapi/dpl/"], linked: None, variable: "DPL_ROOT" },
    Library {
        part: Part::Onemkl,
        headers: &["oneapi/mkl", "mkl.h", "mkl_"],
        linked: Some(("mkl_", "-qmkl")),
        variable: "MKLROOT",
    },
    Library {
        part: Part::Onednn,
        headers: &["oneapi/dnnl/", "dnnl.h", "dnnl_"],
        linked: Some(("dnnl", "-ldnnl")),
        variable: "DNNLROOT",
    },
];

impl Library {
    /// Those for which the user has not chosen a copy.
    fn all() -> impl Iterator<Item = &'static Self> {
        LIBRARIES.iter().filter(|library| variable(library.variable).is_none())
    }

    fn has_header(&self, name: &[u8]) -> bool {
        self.headers.iter().any(|start| name.starts_with_str(start))
    }

    /// Whether the command has `-qmkl`, or a `-l` that the user's own `-L` folders do not satisfy.
    fn is_asked_for(&self, invocation: &Invocation) -> bool {
        let Some((start, flag)) = self.linked else { return false };
        let is_users = |name: &str| {
            let files = ["so", "a"].map(|extension| format!("lib{name}.{extension}"));
            let mut folders = invocation.values("-L").map(Path::new);
            folders.any(|folder| files.iter().any(|file| folder.join(file).exists()))
        };
        invocation.last(flag).is_some() || names_for_linker(invocation, start).any(|name| !is_users(&name))
    }

    /// The library's files that the command names by path, as CMake does, or by `-L` and `-l`.
    fn files_in(&self, invocation: &Invocation) -> Vec<PathBuf> {
        let Some((start, _)) = self.linked else { return Vec::new() };
        let paths = invocation.arguments.iter().map(|argument| Path::new(&argument.word));
        let named =
            paths.filter(|path| words::starts(path.file_name().unwrap_or_default(), &format!("lib{start}")));
        let searched = names_for_linker(invocation, start).flat_map(|name| {
            invocation.values("-L").map(move |folder| Path::new(folder).join(format!("lib{name}.so")))
        });
        named.map(Path::to_owned).chain(searched).filter_map(|path| fs::canonicalize(path).ok()).collect()
    }

    /// The flag to add if the command does not link the library already.
    pub fn missing_flag(&self, invocation: &Invocation) -> Option<&'static str> {
        let is_linked = self.is_asked_for(invocation) || !self.files_in(invocation).is_empty();
        self.linked.filter(|_| !is_linked).map(|(_, flag)| flag)
    }

    /// Those that the command's flags ask for.
    pub fn asked_for_by(invocation: &Invocation) -> impl Iterator<Item = &'static Self> {
        Self::all().filter(|library| library.is_asked_for(invocation))
    }
}

/// The values of `-l` that begin with `start`.
fn names_for_linker(invocation: &Invocation, start: &str) -> impl Iterator<Item = String> {
    let linkers = invocation.arguments.iter().flat_map(|argument| match &argument.class {
        Class::Linker(words) => &words[..],
        _ => &[],
    });
    let names = linkers.filter_map(|word| Some(words::after(word, "-l")?.to_str()?.to_owned()));
    names.filter(move |name| name.starts_with(start))
}

impl Home {
    /// The roots of those that are installed.
    pub fn libraries(&self) -> Vec<PathBuf> {
        LIBRARIES.iter().filter_map(|library| self.part(library.part)).collect()
    }

    /// What to do about a library of ours that the compiler or the linker said it could not find.
    pub fn advice_on_libraries(&self, said: &[u8]) -> Option<String> {
        let lacks = |library: &&Library| {
            said.lines().any(|line| {
                let header = line
                    .split_once_str("' file not found")
                    .and_then(|(before, _)| before.rsplit_str("'").next());
                // The words of GNU's linkers, of lld and of mold.
                let phrases = ["cannot find -l", "unable to find library -l", "library not found: "];
                let linked = phrases.iter().find_map(|phrase| Some(line.split_once_str(phrase)?.1));
                header.is_some_and(|name| library.has_header(name))
                    || linked
                        .zip(library.linked)
                        .is_some_and(|(name, (start, _))| name.starts_with_str(start))
            })
        };
        let Library { part, variable: name, .. } = LIBRARIES.iter().find(lacks)?;
        let (title, install) = (part.pin().title, format!("run 'sycl-offload setup --with {}'", part.name()));
        match (variable(name), self.part(*part)) {
            (None, None) => Some(format!("{title} is not installed; {install}")),
            (Some(_), None) => {
                Some(format!("{name} chooses your own {title}; to use ours, unset it and {install}"))
            }
            (Some(_), Some(_)) => Some(format!("{name} chooses your own {title}; to use ours, unset it")),
            (None, Some(_)) => None,
        }
    }
}

impl Toolchain {
    /// Adds the installed libraries' folders after the user's own.
    pub fn add_libraries(&self, invocation: &mut Invocation) -> Result<()> {
        invocation.arguments.extend(Invocation::parse(self.library_flags(invocation))?.arguments);
        Ok(())
    }

    fn library_flags(&self, invocation: &Invocation) -> Vec<OsString> {
        let compiles = invocation
            .arguments
            .iter()
            .any(|argument| matches!(argument.class, Class::Source | Class::Header));
        let (mut flags, mut run_path) = (Vec::new(), Vec::new());
        for library in Library::all() {
            let Some(root) = self.home.part(library.part) else { continue };
            let is_asked_for = library.is_asked_for(invocation);
            if compiles && (invocation.is_sycl() || is_asked_for) && !invocation.has("-nostdinc") {
                flags.push(joined("-isystem", root.join("include")));
            }
            if invocation.links()
                && (is_asked_for || library.files_in(invocation).iter().any(|file| file.starts_with(&root)))
            {
                flags.push(joined("-L", root.join("lib")));
                run_path.push(root.join("lib"));
            }
        }
        if !run_path.is_empty() && invocation.wants_run_path() {
            if !invocation.is_sycl() {
                run_path.push(self.libraries());
            }
            // Without a last slash the linker would merge a folder with CMake's entry for it, which
            // `cmake --install` removes.
            run_path.iter_mut().for_each(|folder| folder.push(""));
            // These libraries need the toolchain's, and have no run path of their own to find them
            // by. Unlike DT_RUNPATH, the program's DT_RPATH serves them too.
            let words = run_path
                .into_iter()
                .map(|folder| joined("-rpath=", folder))
                .chain(["--disable-new-dtags".into()]);
            flags.extend(words.flat_map(|word| ["-Xlinker".into(), word]));
        }
        words::without_unused_warning(flags)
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
        };
        Library::all().filter(is_included).collect()
    }
}
