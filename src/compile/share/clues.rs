//! The places where a front end's run may have seen its architecture: in the words of every file
//! that it read, and in the code that it made. Most sources have none.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::build::Build;
use crate::formats::bitcode;
use crate::frontend::Frontend;
use crate::includes::lexer::Spliced;
use crate::includes::{Search, SyclHeaders};
use crate::vendor::Vendor;
use crate::words::listed;

#[derive(Default, Serialize, Deserialize)]
pub struct Clues {
    /// Why the result is that of one architecture alone.
    pub is_specific: Option<String>,
    /// Some text may ask about the architecture. Only the preprocessor can tell whether it does.
    pub may_ask: bool,
    pub fixes_sub_group_size: bool,
    /// The toolchain's branching headers that are in use.
    pub headers: BTreeSet<String>,
}

fn stems(list: &str) -> impl Iterator<Item = &str> {
    list.split_whitespace().map(|entry| entry.trim_end_matches('*'))
}

impl Clues {
    /// `code` is empty after an error.
    pub fn gather(
        build: &Build,
        vendor: Vendor,
        frontend: &Frontend,
        files: Option<&[PathBuf]>,
        code: &[u8],
    ) -> Self {
        let Some(files) = files else {
            return Self {
                is_specific: Some("the files that it read are not known".into()),
                ..Self::default()
            };
        };
        let differences = &vendor.traits().differences;
        let headers = build.driver.toolchain.release.branching_headers.unwrap_or_default();
        let questions = [differences.macros, differences.builtins];
        let lists = questions
            .into_iter()
            .chain([differences.sub_group_attributes])
            .chain(headers.iter().map(|header| header.words));
        let sought = Vec::from_iter(lists.flat_map(stems));

        let mut words = BTreeSet::new();
        // The user's own text may also paste a name together, from a first part that starts with `_`.
        let mut read = |text: &[u8], is_system: bool| {
            let text = Spliced::new(text);
            if !is_system || sought.iter().any(|stem| text.bytes().contains_str(stem)) {
                let is_sought = |word: &&[u8]| {
                    let is_part =
                        |stem: &str| !is_system && word[0] == b'_' && stem.as_bytes().starts_with(word);
                    sought.iter().any(|stem| word.starts_with(stem.as_bytes()) || is_part(stem))
                };
                words.extend(
                    text.tokens()
                        .map(|token| token.text)
                        .filter(is_sought)
                        .map(|word| word.as_bstr().to_string()),
                );
            }
        };
        let macros = frontend.named("-D").filter(|flag| !flag.names_architecture());
        macros.filter_map(|flag| flag.text()).for_each(|definition| read(definition.as_bytes(), false));
        let (search, mut sycl) = (Search::of(frontend), SyclHeaders::new(&build.driver.toolchain.root));
        for file in BTreeSet::from_iter(files).into_iter().filter(|file| sycl.name_of(file).is_none()) {
            let Ok(text) = fs::read(file) else {
                return Self {
                    is_specific: Some(format!("'{}' is gone", file.display())),
                    ..Self::default()
                };
            };
            read(&text, search.system_folders().any(|folder| file.starts_with(folder)));
        }

        let has = |list| words.iter().any(|word| listed(list, word));
        let starts_a_name =
            |word: &String| questions.into_iter().flat_map(stems).any(|stem| stem.starts_with(word));
        let symbols = bitcode::symbol_names(code);
        let used = headers.iter().filter(|header| {
            has(header.words) || header.symbols.iter().any(|part| symbols.contains_str(part))
        });
        let intrinsic = differences.intrinsics.filter(|start| symbols.contains_str(start));
        Self {
            is_specific: intrinsic.map(|start| format!("its code uses one of the '{start}' intrinsics")),
            may_ask: questions.into_iter().any(has) || words.iter().any(starts_a_name),
            fixes_sub_group_size: has(differences.sub_group_attributes),
            headers: used.map(|header| header.path.into()).collect(),
        }
    }
}
