//! Spares the device compiles of a source that has nothing to do with SYCL.
//!
//! The proof is the target's own preprocessed text, which costs a sixth of a compile: it has no device
//! code, and no line of the user's that the host compile will not check. The front end then runs on an
//! empty source, for an empty module and integration header.

use std::collections::HashSet;
use std::fs::File;
use std::path::PathBuf;
use std::process::Output;

use anyhow::Result;
use bstr::ByteSlice;

use crate::compile::includes::lexer::is_word_byte;
use crate::compile::includes::preprocessed::{self, Line};
use crate::compile::includes::{ClosedSet, Owner, Search};
use crate::compile::job_cache::Preprocessed;
use crate::context::Build;
use crate::exec::Task;
use crate::plan::cc1::Cc1;
use crate::plan::graph::{Arg, Phase};

/// Device code starts from a name in `sycl::`, or from one of a few attributes.
const DEVICE_WORDS: [&str; 4] = ["sycl", "device_indirectly_callable", "device_kernel", "opencl_kernel"];

/// `None` if the source names SYCL in a directive, or has an error.
pub fn preprocess(task: &Task, cc1: &Cc1) -> Option<Preprocessed> {
    let mentions_sycl = |text: &[u8]| text.to_ascii_lowercase().contains_str("sycl");
    let is_sycl = Search::of(cc1).any_directive(|found| mentions_sycl(&found.rest));
    if is_sycl { None } else { Preprocessed::by(task, cc1).ok() }
}

/// The command that wrote the empty results, and what it said. `None` if the source may have device code.
pub fn compile(
    build: &Build,
    task: &Task,
    cc1: &Cc1,
    source: &Preprocessed,
) -> Result<Option<(Cc1, Output)>> {
    let (mut definitions, mut lines) = (Definitions::default(), HashSet::new());
    let device_code =
        preprocessed::find(File::open(&source.text)?, &mut ClosedSet::of(build, cc1), |line| {
            lines.extend(place(&line));
            (may_start_device_code(&line) || definitions.gains_device_function(&line)).then_some(())
        })?;
    if !source.is_quiet || device_code.is_some() {
        return Ok(None);
    }
    task.preprocess_until(for_host(&cc1.listing()).with([Arg::text("-w")]).args(), |output| {
        preprocessed::find(output, &mut ClosedSet::of(build, cc1), |line| {
            if let Some(place) = place(&line) {
                lines.remove(&place);
            }
            lines.is_empty().then_some(())
        })
    })?;
    if !lines.is_empty() {
        return Ok(None);
    }
    // It keeps its name, which the module records.
    let on_nothing = cc1
        .without(&["-dependency-file", "-include", "-imacros"])
        .remapping(cc1.source_path(), &task.write_scratch("cpp", "")?);
    let output = task.step(Phase::DeviceCompile, on_nothing.args())?;
    Ok(output.status.success().then_some((on_nothing, output)))
}

fn place(line: &Line) -> Option<(PathBuf, u64)> {
    let is_users = line.owner == Owner::User && !line.text.is_empty() && !line.is_predefined();
    is_users.then(|| (line.file.to_owned(), line.number))
}

/// A device compile's command with the host as its target.
pub fn for_host(cc1: &Cc1) -> Cc1 {
    let host = cc1.value("-aux-triple").unwrap_or_default();
    let mut command = cc1.without(&[
        "-triple", "-aux-triple", "-target-*", "-fsycl-is-device", "-fnative-half-type", "-mllvm",
    ]);
    for flag in command.flags.iter_mut().filter(|flag| flag.name.starts_with("-aux-target-")) {
        flag.name = flag.name.replace("-aux", "");
    }
    command.with(["-fsycl-is-host", "-triple"].map(Arg::text).into_iter().chain([Arg::text(host)]))
}

fn may_start_device_code(line: &Line) -> bool {
    match line.owner {
        Owner::Standard => false,
        Owner::Pinned => true,
        Owner::User => {
            line.macro_name().is_none() && DEVICE_WORDS.iter().any(|word| line.text.contains_str(word))
        }
    }
}

/// The toolchain declares C functions such as `sin` for the device, and a user's own definition
/// of one is then device code without saying so.
#[derive(Default)]
struct Definitions {
    device_functions: HashSet<Vec<u8>>,
    /// The last token other than a closing parenthesis.
    name: Vec<u8>,
    /// The attribute has been seen, and the name has not.
    awaits_name: bool,
    /// How deep we are in the parentheses after such a name in the user's text.
    depth: Option<usize>,
}

impl Definitions {
    fn gains_device_function(&mut self, line: &Line) -> bool {
        let is_standard = line.owner == Owner::Standard;
        let is_idle = is_standard && !self.awaits_name && !line.text.contains_str("sycl_device");
        if is_idle || line.macro_name().is_some() {
            return false;
        }
        for token in line
            .text
            .chunk_by(|&a, &b| is_word_byte(a) && is_word_byte(b))
            .filter(|token| !token[0].is_ascii_whitespace())
        {
            if is_standard {
                self.awaits_name |= token == b"sycl_device";
                if self.awaits_name
                    && token == b"("
                    && self.name.first().is_some_and(|&byte| is_word_byte(byte))
                    && self.name != b"__attribute__"
                {
                    self.device_functions.insert(self.name.clone());
                    self.awaits_name = false;
                }
            } else {
                self.depth = match (self.depth, token) {
                    (Some(0), b"{" | b"try") => return true,
                    (Some(0), b";" | b"," | b")") => None,
                    (Some(depth), b"(") => Some(depth + 1),
                    (Some(depth), b")") => Some(depth - 1),
                    (None, b"(") => self.device_functions.contains(&self.name).then_some(1),
                    (depth, _) => depth,
                };
            }
            // A name may stand in parentheses, or on a line of its own.
            if token != b")" {
                token.clone_into(&mut self.name);
            }
        }
        false
    }
}
