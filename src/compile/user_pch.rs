//! A user's own precompiled header.
//!
//! Each compile would need a PCH of its own, and the device compiles misread one that holds the SYCL
//! headers. So "precompiling" checks the header and writes a note of its path, and a compile that is
//! given the note includes the header.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::plan::cc1::{Cc1, Flag};
use crate::plan::graph::Arg;
use crate::plan::stock::Command;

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
        if let Some(cc1) = command.cc1().filter(|cc1| cc1.has("-emit-pch")) {
            header = Some(cc1.source_path().to_owned());
            command.args = cc1.without(&["-emit-pch", "-o"]).with([Arg::text("-fsyntax-only")]).words();
        }
        true
    });

    commands.iter_mut().for_each(|command| command.edit_cc1(include_cmakes_header_once));
    // The stock driver shows `-include-pch` to the host compile alone.
    let mut compiles = commands.iter().filter_map(Command::cc1);
    let Some(header) = compiles.find_map(|cc1| noted_header(cc1.value("-include-pch")?)) else { return made };
    for command in commands {
        command.edit_cc1(|cc1| {
            // CMake also includes the header by name, and leaves it without a guard.
            let same = |name: &OsStr| fs::canonicalize(name).ok() == fs::canonicalize(&header).ok();
            let include =
                (!cc1.values("-include").any(same)).then(|| [Arg::text("-include"), Arg::text(&header)]);
            cc1.without(&["-include-pch"]).with(include.into_iter().flatten())
        });
    }
    made
}

/// CMake names its header beside the PCH, and the header serves alone: where only some of a target's
/// sources have `-fsycl`, the PCH was made without. An AMD compile gets each `-Xclang` twice.
fn include_cmakes_header_once(mut cc1: Cc1) -> Cc1 {
    let names_it = |flag: &Flag| {
        flag.name == "-include" && flag.text().is_some_and(|path| Path::new(path).ends_with("cmake_pch.hxx"))
    };
    let Some(first) = cc1.flags.iter().position(names_it) else { return cc1 };
    if let Some(second) = cc1.flags.iter().rposition(names_it).filter(|&last| last != first) {
        cc1.flags.remove(second);
    }
    cc1.without(&["-include-pch"])
}
