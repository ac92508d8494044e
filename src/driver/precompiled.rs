//! A user's own precompiled header.
//!
//! Each pass would need a PCH of its own, and the device passes misread one that holds the SYCL
//! headers. So "precompiling" checks the header and writes a note of its path, and a pass that is
//! given the note includes the header.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::stock::Command;

const MAGIC: &[u8] = b"sycl-offload precompiled header 1\n";

/// What to write in place of a header's PCH.
pub fn note(header: &Path) -> Result<Vec<u8>> {
    Ok([MAGIC, std::path::absolute(header)?.as_os_str().as_bytes()].concat())
}

fn noted_header(pch: &OsStr) -> Option<OsString> {
    let mut start = Vec::new();
    fs::File::open(pch).ok()?.take(8192).read_to_end(&mut start).ok()?;
    Some(OsStr::from_bytes(start.strip_prefix(MAGIC)?).to_owned())
}

/// Turns the making of a PCH into a check, and its use into an include. Returns each header that
/// is being precompiled, with the PCH's path.
pub fn rewrite(commands: &mut Vec<Command>) -> Vec<(PathBuf, PathBuf)> {
    let (mut made, mut header) = (Vec::new(), None);
    commands.retain_mut(|command| {
        if command.has("-type=pchi") {
            made.extend(header.take().zip(command.joined_value("-output=").map(PathBuf::from)));
            return false;
        }
        if let Some(action) = command.args.iter().position(|arg| arg == "-emit-pch") {
            command.args[action] = "-fsyntax-only".into();
            // CMake gives the action again, with `-Xclang`.
            command.args.retain(|arg| arg != "-emit-pch");
            command.remove_pair(|arg| arg == "-o");
            header = command.source().map(Path::to_owned);
        }
        true
    });

    commands.iter_mut().for_each(include_cmakes_header_once);
    // The stock driver shows `-include-pch` to the host pass alone.
    let mut uses = commands.iter().filter_map(|command| command.value_of("-include-pch"));
    let Some(header) = uses.find_map(noted_header) else { return made };
    for pass in commands.iter_mut().filter(|command| command.is_front_end()) {
        pass.remove_pair(|arg| arg == "-include-pch");
        // CMake also includes the header by name, and leaves it without a guard.
        let same = |name: &OsStr| fs::canonicalize(name).ok() == fs::canonicalize(&header).ok();
        if !pass.args.windows(2).any(|pair| pair[0] == "-include" && same(&pair[1])) {
            pass.args.splice(1..1, ["-include".into(), header.clone()]);
        }
    }
    made
}

/// CMake names its header beside the PCH, and the header serves alone: where only some of a target's
/// sources have `-fsycl`, the PCH was made without. An AMD pass gets each `-Xclang` twice.
fn include_cmakes_header_once(pass: &mut Command) {
    let is_cmakes = |path: &OsStr| Path::new(path).file_name().is_some_and(|name| name == "cmake_pch.hxx");
    let names_it = |pair: &[OsString]| pair[0] == "-include" && is_cmakes(&pair[1]);
    let Some(first) = pass.args.windows(2).position(names_it) else { return };
    if let Some(second) = pass.args.windows(2).rposition(names_it).filter(|&last| last != first) {
        pass.args.drain(second..second + 2);
    }
    pass.remove_pair(|arg| arg == "-include-pch");
}
