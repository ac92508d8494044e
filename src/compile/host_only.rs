//! Spares the device compiles of a source that has nothing to do with SYCL.
//!
//! The proof is the target's own preprocessed text, which costs a sixth of a compile. The front end
//! then runs on an empty source, for an empty module and integration header.

use std::collections::HashSet;
use std::process::Output;

use anyhow::Result;
use bstr::ByteSlice;

use crate::build::Build;
use crate::exec::Task;
use crate::frontend::Frontend;
use crate::graph::{Arg, Step};
use crate::includes::Search;
use crate::includes::lexer::is_word_byte;
use crate::includes::preprocessed::{self, Line};
use crate::job_cache::Preprocessed;

/// `None` if the source names SYCL in a directive, or has an error.
pub fn preprocess(task: &Task, frontend: &Frontend) -> Option<Preprocessed> {
    let mentions_sycl = |text: &[u8]| text.to_ascii_lowercase().contains_str("sycl");
    let is_sycl = Search::of(frontend).any_directive(|found| mentions_sycl(&found.rest));
    (!is_sycl).then(|| Preprocessed::by(task, frontend).ok())?
}

/// `None` if the source may have device code.
pub fn compile(
    build: &Build,
    task: &Task,
    frontend: &Frontend,
    source: &Preprocessed,
) -> Result<Option<Output>> {
    let mut definitions = Definitions::default();
    let is_host_only = source.is_quiet
        && preprocessed::find(&source.text, &build.driver.toolchain.root, |line| {
            (line.may_start_device_code() || definitions.gains_device_function(&line)).then_some(())
        })?
        .is_none();
    if !is_host_only {
        return Ok(None);
    }
    let on_nothing = frontend.without("-dependency-file -include -imacros").on(Arg::text("-"));
    Ok(Some(task.step(Step::DeviceCompile, on_nothing.args())?).filter(|output| output.status.success()))
}

/// The toolchain declares C functions such as `sin` for the device, and a user's own definition
/// of one is then device code without saying so.
#[derive(Default)]
struct Definitions {
    device_functions: HashSet<Vec<u8>>,
    /// The attribute has been seen, and the name has not.
    awaits_name: bool,
    /// How deep we are in the parentheses after such a name in the user's text.
    depth: Option<usize>,
}

impl Definitions {
    fn gains_device_function(&mut self, line: &Line) -> bool {
        let is_idle = line.is_toolchains && !self.awaits_name && !line.text.contains_str("sycl_device");
        if is_idle || line.text.starts_with(b"#define") {
            return false;
        }
        let mut name: &[u8] = b"";
        for token in line
            .text
            .chunk_by(|&a, &b| is_word_byte(a) && is_word_byte(b))
            .filter(|token| !token[0].is_ascii_whitespace())
        {
            if line.is_toolchains {
                self.awaits_name |= token == b"sycl_device";
                if self.awaits_name
                    && token == b"("
                    && name.first().is_some_and(|&byte| is_word_byte(byte))
                    && name != b"__attribute__"
                {
                    self.device_functions.insert(name.to_vec());
                    self.awaits_name = false;
                }
            } else {
                self.depth = match (self.depth, token) {
                    (Some(0), b"{" | b"try") => return true,
                    (Some(0), b";" | b"," | b")") => None,
                    (Some(depth), b"(") => Some(depth + 1),
                    (Some(depth), b")") => Some(depth - 1),
                    (None, b"(") => self.device_functions.contains(name).then_some(1),
                    (depth, _) => depth,
                };
                // The standard library's overloads in `std` are other functions.
                if self.depth == Some(1) && line.file.contains_str("/c++/") {
                    self.depth = None;
                }
            }
            name = token;
        }
        false
    }
}
