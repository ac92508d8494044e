//! The folders of the home in which a program looks for its libraries.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::{env, fs};

use anyhow::Result;
use bstr::ByteSlice;
use itertools::Itertools;

use super::{Contents, Toolchain};
use crate::plan::args::{Class, Invocation};
use crate::support::files::files_in;
use crate::support::words::{self, joined};

impl Toolchain {
    /// Adds the folders after the user's own. CMake ends its run path with a colon, and takes it out when it
    /// installs the program. If more followed, an empty entry would stay, which means the current folder. So
    /// there ours go first, behind only those of the user's whose libraries they would hide.
    pub(super) fn add_run_path(&self, folders: &[PathBuf], invocation: &mut Invocation) -> Result<()> {
        let lists = Vec::from_iter(run_paths(invocation));
        let (mut first, mut place) = (Vec::new(), invocation.arguments.len());
        if !folders.is_empty() && lists.iter().any(|list| list.as_bytes().ends_with(b":")) {
            let users = lists.iter().flat_map(env::split_paths).filter(|own| is_hidden(own, folders));
            (first, place) = (users.map(|own| lasting(&own, invocation.linked_output())).collect(), 0);
        }
        let words =
            first.iter().chain(folders).unique().flat_map(|folder| ["-Xlinker".into(), entry_for(folder)]);
        invocation.arguments.splice(
            place..place,
            Invocation::parse(words::without_unused_warning(words.collect()))?.arguments,
        );
        Ok(())
    }

    /// Whether a link without `-fsycl` takes a shared library from the toolchain, such as OpenMP's. Only such
    /// a link gets the toolchain's folder, since that also has a C++ library and a zlib.
    pub(super) fn is_needed_at_run_time(&self, invocation: &Invocation) -> bool {
        let (mut flags, mut users) = (Vec::new(), Vec::new());
        for argument in &invocation.arguments {
            match &argument.class {
                Class::Flag if argument.value_for("-x").is_none() => flags.extend(argument.spelling()),
                Class::Linker(words) => users.extend(words.iter().cloned()),
                Class::Object => users.push(argument.word.clone()),
                _ => {}
            }
        }
        // Clang knows which libraries its flags bring.
        let question =
            duct::cmd(self.tool("clang++"), flags.into_iter().chain(["-###".into(), "-lc".into()]));
        let answer = question.stdin_null().stdout_null().stderr_capture().unchecked().run();
        let said = answer.map(|answer| answer.stderr).unwrap_or_default();
        let line = [words::split(said.lines().next_back().unwrap_or_default()), users].concat();
        let mut found = shared_libraries(&line).into_iter().filter_map(|path| fs::canonicalize(path).ok());
        fs::canonicalize(self.libraries()).is_ok_and(|own| found.any(|path| path.starts_with(&own)))
    }

    /// Where clang has the linker look after the user's folders.
    pub(super) fn default_library_folders(&self) -> Vec<PathBuf> {
        let question = duct::cmd!(self.tool("clang++"), "-print-search-dirs").stdin_null().stdout_capture();
        let said = question.run().map(|answer| answer.stdout).unwrap_or_default();
        let list = said.lines().find_map(|line| line.strip_prefix(b"libraries: =")).unwrap_or_default();
        env::split_paths(OsStr::from_bytes(list)).collect()
    }
}

/// Without a last slash the linker would merge a folder with CMake's entry for it, which `cmake --install` removes.
fn entry_for(folder: &Path) -> OsString {
    joined("-rpath=", folder.join(""))
}

fn run_paths(invocation: &Invocation) -> impl Iterator<Item = &OsString> {
    invocation.linker_words().tuple_windows().filter(|(flag, _)| *flag == "-rpath").map(|(_, list)| list)
}

/// Whether a folder of the user's has a library that one of ours has too.
fn is_hidden(folder: &Path, ours: &[PathBuf]) -> bool {
    let is_ours_too =
        |file: PathBuf| ours.iter().any(|own| own.join(file.file_name().unwrap_or_default()).is_file());
    fs::canonicalize(folder).is_ok_and(|real| Contents::around(&real).is_none())
        && files_in(folder).any(is_ours_too)
}

/// An installed program must not look in its build tree, so a folder there is named from the program's own.
fn lasting(folder: &Path, output: &Path) -> PathBuf {
    let from_output = || {
        let (folder, origin) =
            (fs::canonicalize(folder).ok()?, fs::canonicalize(path::absolute(output).ok()?.parent()?).ok()?);
        folder.ancestors().find(|tree| tree.join("CMakeCache.txt").is_file())?;
        Some(Path::new("$ORIGIN").join(pathdiff::diff_paths(folder, origin)?))
    };
    from_output().unwrap_or(folder.into())
}

/// Those that a linker's line names by path, or by `-l` and its `-L` folders.
fn shared_libraries(line: &[OsString]) -> Vec<PathBuf> {
    let folders = Vec::from_iter(line.iter().filter_map(|word| words::after(word, "-L")).map(Path::new));
    let (mut found, mut is_static) = (Vec::new(), false);
    for word in line {
        match word.to_str().unwrap_or_default() {
            "-Bstatic" => is_static = true,
            "-Bdynamic" => is_static = false,
            text if text.starts_with("-l") && is_static => {}
            text if text.starts_with("-l") => {
                let names = match text[2..].strip_prefix(':') {
                    Some(file) => vec![file.to_owned()],
                    None => ["so", "a"].map(|kind| format!("lib{}.{kind}", &text[2..])).into(),
                };
                let mut places = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
                found.extend(places.find(|place| place.exists()));
            }
            _ => found.push(word.into()),
        }
    }
    found.retain(|path| path.file_name().is_some_and(|name| name.as_bytes().contains_str(".so")));
    found
}
