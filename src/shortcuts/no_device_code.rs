//! Spares the device passes of a source that has nothing to do with SYCL.
//!
//! The proof is the target's own preprocessed text, which costs a sixth of a pass. The pass then
//! runs on an empty source, for an empty module and integration header.

use std::collections::HashSet;
use std::process::Output;

use anyhow::Result;
use bstr::ByteSlice;

use super::lexer::is_word_byte;
use super::preprocessed::{self, Line};
use super::search::Search;
use super::{Shortcuts, Watched};
use crate::graph::Step;
use crate::plan::pass;

impl Shortcuts<'_> {
    pub(super) fn without_device_code(&self, watched: &Watched) -> Result<Option<Output>> {
        let mentions_sycl = |text: &[u8]| text.to_ascii_lowercase().contains_str("sycl");
        if watched.job.step != Step::DevicePass
            || Search::of(&watched.job).any_directive(|found| mentions_sycl(&found.rest))
        {
            return Ok(None);
        }
        let text = self.scratch_file(&watched.job, "ii");
        let preprocessed = self.spawn(&pass::preprocessing(&watched.job, &text))?;
        let mut definitions = Definitions::default();
        let is_host_only = preprocessed.status.success()
            && preprocessed.stderr.is_empty()
            && preprocessed::find(&self.path_of(&text), self.toolchain, |line| {
                (line.may_start_device_code() || definitions.gains_device_function(&line)).then_some(())
            })?
            .is_none();
        if !is_host_only {
            return Ok(None);
        }

        let job = pass::on_empty_source(&watched.job, &self.scratch_file(&watched.job, "cpp"));
        Ok(Some(self.spawn(&job)?).filter(|output| output.status.success()))
    }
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
        if line.is_toolchains && !self.awaits_name && !line.text.contains_str("sycl_device") {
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
