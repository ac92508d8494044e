//! The names that a set of headers never looks up, so that no macro of such a name can matter to it.
//!
//! Most sources define a macro of their own before `sycl.hpp`, if only an include guard. Asking clang about
//! each source would cost a tenth of its compile. So it is asked about the neighbours' macros too, at once.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::recipe::{self, Needs, Recipe};
use super::survey::Survey;
use crate::compile::includes::{directives, folder_of};
use crate::exec::Task;
use crate::formats::clang_messages;
use crate::plan::graph::{Arg, Phase};
use crate::support::words::listed;

/// Guessing reads no more than this many files of a folder, and none of more bytes than this.
const MOST_NEIGHBOURS: usize = 500;
const LARGEST_NEIGHBOUR: u64 = 1 << 18;

pub type Names = BTreeSet<Vec<u8>>;

#[derive(Default, Serialize, Deserialize)]
pub struct Lookups {
    /// Clang has read the headers without an error while these were poisoned.
    pub never: Names,
    /// These are not worth trying.
    pub perhaps: Names,
}

/// The macros that the sources and headers beside a prelude's files define.
fn neighbours_macros(recipe: &Recipe) -> Names {
    let is_code = |file: &Path| {
        listed(
            &["c", "cc", "cpp", "cxx", "h", "hh", "hpp", "hxx"],
            &file.extension().unwrap_or_default().to_string_lossy(),
        ) && fs::metadata(file).is_ok_and(|found| found.is_file() && found.len() <= LARGEST_NEIGHBOUR)
    };
    let folders = BTreeSet::from_iter(recipe.prelude.files.iter().map(|file| folder_of(file)));
    let files = folders.into_iter().flat_map(fs::read_dir).flat_map(|listing| {
        listing.flatten().map(|entry| entry.path()).filter(|file| is_code(file)).take(MOST_NEIGHBOURS)
    });
    let defines = files.flat_map(fs::read).flat_map(|text| directives::all(&text));
    defines.filter(|found| found.name == "define").map(|define| define.subject().to_vec()).collect()
}

impl Lookups {
    /// Asks about `names` and their neighbours. `needs` and `survey` are those of the recipe's flags alone.
    pub fn extend(
        &mut self,
        task: &Task,
        recipe: &Recipe,
        needs: &Needs,
        survey: &Survey,
        names: &Names,
    ) -> Result<()> {
        // A flag's macro is defined before the poison, so clang would not report a name in it.
        let flags =
            recipe.prelude.macros.iter().filter(|known| known.is_from_flag && needs.has_macro(&known.name));
        self.perhaps.extend(flags.flat_map(|known| directives::words(&known.directive)).map(<[u8]>::to_vec));
        let mut asked = &(names | &neighbours_macros(recipe)) - &self.never;
        let is_spelt = |name: &&Vec<u8>| survey.vocabulary.has(name) || survey.touched.contains(*name);
        self.perhaps.extend(asked.iter().filter(is_spelt).cloned());

        // The first run may show which of the guesses were wrong. Only a run without an error counts.
        for _ in 0..2 {
            asked = &asked - &self.perhaps;
            if !names.is_disjoint(&self.perhaps) {
                return Ok(());
            }
            let poison = asked.iter().flat_map(|name| [b"#pragma GCC poison ", &name[..], b"\n"].concat());
            let text = Vec::from_iter(poison.chain(recipe.text(needs)));
            let args = recipe::command(recipe.cc1, needs).with(["-Eonly", "-w"].map(Arg::text)).args();
            let output = task.step_on(Phase::Preprocess, args, text)?;
            if output.status.success() {
                self.never.append(&mut asked);
                return Ok(());
            }
            let quoted = output.stderr.lines().filter(|line| clang_messages::poisoned_place(line).is_none());
            self.perhaps.extend(
                quoted.flat_map(directives::words).filter(|word| asked.contains(*word)).map(<[u8]>::to_vec),
            );
        }
        self.perhaps.extend(names.iter().cloned());
        Ok(())
    }
}
