//! The name under which a snapshot knows its source. It must not be the real one, if other sources are to follow.
//!
//! A `#line` gives the real name to all of the source's text. What is left are labels in the results, which are put right here.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use object::{Object, ObjectSection};

use crate::plan::cc1::Cc1;
use crate::support::words;

/// With these the name gets into more than labels.
const RECORDING_FLAGS: &[&str] = &[
    "-debug-info-kind=", "-funique-internal-*", "-fsanitize*", "-fprofile-*", "-fcoverage-mapping",
    "-coverage-*", "-flto*", "-fembed-*", "-fopenmp-targets*", "-fxray-*",
];
/// An object's table of strings keeps a symbol as the tail of another, and none ends with a full stop.
pub const NAME: &str =
    "sycl-source-------------------------------------------------------------------------------------.";
/// Clang names the function that runs a source's initialisers after it.
const INITIALISER: &str = "_GLOBAL__sub_I_";

pub struct Alias {
    pub real: PathBuf,
    /// In the same folder, where quoted includes are looked for. It is the real path where no other will do.
    pub path: PathBuf,
}

fn file_name(path: &Path) -> &[u8] {
    path.file_name().unwrap_or_default().as_encoded_bytes()
}

fn initialiser(name: &[u8]) -> Vec<u8> {
    let plain =
        name.iter().map(|&byte| if byte.is_ascii_alphanumeric() || byte == b'.' { byte } else { b'_' });
    INITIALISER.bytes().chain(plain).collect()
}

impl Alias {
    pub fn of(cc1: &Cc1) -> Result<Self> {
        let real = cc1.source_path();
        let is_plain = |text: &&str| !text.contains(|it: char| it.is_control() || "\"\\".contains(it));
        let text = real.to_str().filter(is_plain).context("its path cannot be written in a #line")?;
        let is_recorded = cc1.flags.iter().any(|flag| words::listed(RECORDING_FLAGS, &flag.name));
        let is_named_so = cc1.value("-main-file-name") == real.file_name();
        let name = file_name(real);
        let may_differ = is_named_so && !is_recorded && name.len() < NAME.len();
        let path =
            if may_differ { [&text[..text.len() - name.len()], NAME].concat().into() } else { real.into() };
        Ok(Self { real: real.into(), path })
    }

    pub fn is_real(&self) -> bool {
        self.path == self.real
    }

    pub fn name(&self) -> OsString {
        self.path.file_name().unwrap_or_default().into()
    }

    /// Makes the next line the source's first.
    pub fn line_directive(&self) -> String {
        format!("#line 1 \"{}\"\n", self.real.display())
    }

    /// For the integration header and the list of includes.
    pub fn restore_in_text(&self, text: &[u8]) -> Vec<u8> {
        text.replace(NAME, file_name(&self.real))
    }

    /// The bundler or the linker writes the table of strings anew, so the room that stays free here leaves no trace.
    pub fn restore_in_object(&self, mut code: Vec<u8>) -> Result<Vec<u8>> {
        let table =
            object::File::parse(&*code)?.section_by_name(".strtab").and_then(|table| table.file_range());
        let (start, length) = table.context("its object has no table of strings")?;
        let (table, real) = (&mut code[start as usize..][..length as usize], file_name(&self.real));
        let names = [(NAME.into(), real.to_vec()), (initialiser(NAME.as_bytes()), initialiser(real))];
        for (old, mut new) in names.clone() {
            new.resize(old.len(), 0);
            table.copy_from_slice(&table.replace([&old[..], b"\0"].concat(), [&new[..], b"\0"].concat()));
        }
        ensure!(!names.iter().any(|(old, _)| code.contains_str(old)), "its object records the source's name");
        Ok(code)
    }
}
