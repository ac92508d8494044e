//! Whether a link without `-fsycl` takes a shared library from the toolchain, such as OpenMP's.
//!
//! Only such a link gets a run path, since that folder also has a C++ library and a zlib.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use bstr::ByteSlice;

use super::Toolchain;
use crate::plan::args::{Class, Invocation};
use crate::support::words;

impl Toolchain {
    pub(super) fn is_needed_at_run_time(&self, invocation: &Invocation) -> bool {
        if !invocation.links_dynamically() {
            return false;
        }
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
        let line = [words::split(said.lines().last().unwrap_or_default()), users].concat();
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
