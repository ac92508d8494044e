//! Puts the words of clang's configuration files on the command line, where they can steer our build too.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use crate::plan::args::{Argument, Invocation, response_file};
use crate::support::words;

fn is_about_files(argument: &Argument) -> bool {
    words::listed(
        &["--config", "--config=*", "--config-user-dir=*", "--config-system-dir=*"],
        &argument.text(),
    )
}

/// The command with those words, and with no file left to read. `None` if clang reads none for it.
pub fn expand(invocation: &Invocation, compiler: &Path) -> Result<Option<Vec<OsString>>> {
    let real = fs::canonicalize(compiler).unwrap_or_default();
    let folders = [compiler.parent(), real.parent()].into_iter().flatten();
    let mut neighbours = folders.flat_map(fs::read_dir).flatten().flatten();
    if !invocation.arguments.iter().any(is_about_files)
        && !neighbours.any(|entry| entry.path().extension().is_some_and(|extension| extension == "cfg"))
    {
        return Ok(None);
    }

    // Clang knows where it looks, and which names it tries.
    let chooses_files = |argument: &&Argument| {
        let choosers =
            &["--no-default-config", "--target=*", "-target", "--driver-mode=*", "--intel", "-m32", "-m64"];
        is_about_files(argument) || words::listed(choosers, &argument.text())
    };
    let question = invocation.arguments.iter().filter(chooses_files).flat_map(Argument::spelling);
    let answer = duct::cmd(compiler, question.chain(["--version".into()])).stdout_capture().stderr_null();
    let answer = answer.unchecked().run()?.stdout;
    let files = Vec::from_iter(answer.lines().filter_map(|line| line.strip_prefix(b"Configuration file: ")));
    if files.is_empty() {
        return Ok(None);
    }
    let mut configured = Vec::new();
    for file in files {
        configured.extend(response_file::read_configuration(Path::new(OsStr::from_bytes(file)))?);
    }

    // A word that starts with `$` follows the user's, and only in a link.
    let (mut last, first): (Vec<_>, Vec<_>) =
        configured.into_iter().partition(|word| words::starts(word, "$"));
    if !invocation.links() {
        last.clear();
    }
    let last = last.iter().filter_map(|word| words::after(word, "$"));
    let users =
        invocation.arguments.iter().filter(|argument| !is_about_files(argument)).flat_map(Argument::spelling);
    let parts = [
        vec!["--no-default-config".into()],
        words::without_unused_warning(first),
        users.collect(),
        words::without_unused_warning(last.map(Into::into).collect()),
    ];
    Ok(Some(parts.concat()))
}
