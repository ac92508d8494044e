//! Asks the preprocessor whether a source looks at the macros in which some architectures differ.
//!
//! Those names are poisoned, so clang reports every place that spells or pastes one.
//! If there is none, the source has the same text for all of them, and one run has shown it.

use std::collections::{BTreeSet, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::Result;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::text::{Clues, Text};
use crate::context::Build;
use crate::exec::Task;
use crate::formats::clang_messages;
use crate::plan::cc1::{Cc1, Flag, Role};
use crate::plan::graph::{Arg, Phase};
use crate::plan::vendor::Vendor;

/// What a compile calls the text that poisons them. No such file exists.
const NAME: &str = "/sycl-poison.h";
/// Its answer depends on the architecture's features.
const BUILTIN_TEST: &str = "__has_builtin";

#[derive(Clone, Serialize, Deserialize)]
pub struct Inquiry {
    pub macros: BTreeSet<String>,
    /// It looks at none of them, and uses none of the vendor's builtins.
    pub is_indifferent: bool,
    pub fixes_sub_group_size: bool,
}

/// A flag's macro must be defined after the poison, or clang would not report the names in its body.
fn is_users_macro(flag: &Flag) -> bool {
    flag.role == Role::Macro && !flag.names_architecture()
}

fn as_directive(flag: &Flag) -> Vec<u8> {
    let text = flag.text().unwrap_or_default().as_bytes();
    let (name, body) = text.split_once_str("=").unwrap_or((text, b"1"));
    match &*flag.name {
        "-U" => [b"#undef ", name, b"\n"].concat(),
        _ => [b"#define ", name, b" ", body, b"\n"].concat(),
    }
}

pub fn inquire(
    build: &Build,
    task: &Task,
    cc1: &Cc1,
    vendor: Vendor,
    clues: &Clues,
    macros: BTreeSet<String>,
) -> Result<Inquiry> {
    let names = Vec::from_iter(macros.iter().map(String::as_str).chain([BUILTIN_TEST])).join(" ");
    let definitions = cc1.flags.iter().filter(|flag| is_users_macro(flag)).flat_map(as_directive);
    let poison = Vec::from_iter(format!("#pragma GCC poison {names}\n").bytes().chain(definitions));
    let command = cc1
        .listing()
        .keeping(|flag| !is_users_macro(flag))
        .with(["-w", "-fno-caret-diagnostics", "-include", NAME].map(Arg::text))
        .remapping(NAME, &task.write_scratch("h", poison)?);
    let output = task.step(Phase::Preprocess, command.args())?;

    let text = Text::read(build, &command, vendor, &output)?;
    let harmless = HashSet::<&PathBuf>::from_iter(text.tested_files(build, clues));
    let is_harmless = |message| {
        clang_messages::poisoned_place(message).is_some_and(|file| harmless.contains(&file.to_owned()))
    };
    let is_indifferent = matches!(output.status.code(), Some(0 | 1))
        && clang_messages::first_lines(&output.stderr).all(is_harmless)
        && text.builtin.is_none()
        && !text.pastes_in_pragma;
    Ok(Inquiry { macros, is_indifferent, fixes_sub_group_size: text.fixes_sub_group_size })
}
