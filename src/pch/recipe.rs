//! The text and the flags from which a header is precompiled: only those that can affect it, so
//! that sources, targets and whole projects share one.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::prefix::{Macro, Prefix};
use super::vocabulary::{Use, Vocabulary};
use crate::frontend::{Flag, Frontend, Origin, Role};
use crate::graph::Arg;
use crate::includes::{Manifest, Search, directives};
use crate::words;

/// What messages call the text. No such file exists.
pub const NAME: &str = "/sycl-precompiled.h";

const BEFORE: &str = include_str!("../../toolchains/pch/before.h");
const END: &str = include_str!("../../toolchains/pch/end.h");
/// How an integration header begins if there are kernels.
const INTEGRATION: &str = include_str!("../../toolchains/pch/integration.h");

/// What else it defines under these flags. A wrong guess costs only a header that is never used.
const ROUNDING_MACROS: [(&str, &str); 3] = [
    ("-fsycl-range-rounding=disable", "__SYCL_DISABLE_PARALLEL_FOR_RANGE_ROUNDING__"),
    ("-fsycl-range-rounding=force", "__SYCL_FORCE_PARALLEL_FOR_RANGE_ROUNDING__"),
    ("-fsycl-exp-range-rounding", "__SYCL_EXP_PARALLEL_FOR_RANGE_ROUNDING__"),
];

/// These affect only messages, or the code that is made later.
const LATER_FLAGS: &str = "\
    -fcolor-diagnostics -fansi-escape-codes -fmessage-length= -ferror-limit -fdiagnostics-* -fno-diagnostics-* \
    -ftemplate-backtrace-limit= -fmacro-backtrace-limit= -debug-info-kind= -dwarf-version= -debugger-tuning= -gno-column-info -ggnu-pubnames \
    -fdebug-prefix-map= -fcoverage-prefix-map= -fno-dwarf-directory-asm -ffunction-sections -fdata-sections \
    -mframe-pointer= -disable-llvm-passes";

pub struct Recipe<'a> {
    pub prefix: &'a Prefix,
    frontend: &'a Frontend,
    /// What a host compile reads before the source.
    opening: Vec<u8>,
    /// Whether the anchor's followers are in it.
    pub has_followers: bool,
}

/// The part of a recipe that is the user's: macros and include folders.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choices {
    flags: Vec<OsString>,
    definitions: Vec<u8>,
}

fn macro_name(flag: &Flag) -> &[u8] {
    directives::words(flag.text().unwrap_or_default().as_bytes()).next().unwrap_or_default()
}

/// Whether the headers may never consult it. They put the names of SYCL's own macros together.
fn is_choice(flag: &Flag) -> bool {
    match flag.role {
        Role::Macro => !macro_name(flag).starts_with(b"__SYCL") && macro_name(flag) != b"NDEBUG",
        Role::Folder(origin) => origin != Origin::Standard,
        _ => false,
    }
}

impl<'a> Recipe<'a> {
    /// Without an integration header, a host compile's is taken to be the usual one.
    pub fn new(
        frontend: &'a Frontend,
        prefix: &'a Prefix,
        integration_header: Option<&[u8]>,
        has_followers: bool,
    ) -> Self {
        let mut opening = Vec::new();
        if !frontend.is_device() {
            // One without kernels is empty. That shows only if the source steers the headers with macros,
            // or includes too little of SYCL to read the usual one's headers anyway.
            let steers = prefix
                .macros
                .iter()
                .any(|known| known.definition.is_some() && known.name.contains_str("SYCL"));
            let is_partial = prefix.anchor.starts_with("sycl/detail");
            let header = integration_header.filter(|header| steers || is_partial || !header.is_empty());
            opening.extend(if header.is_some_and(<[u8]>::is_empty) { "" } else { INTEGRATION }.bytes());
            let predicted =
                ROUNDING_MACROS.iter().filter(|(flag, _)| frontend.words().iter().any(|word| word == flag));
            let predicted = String::from_iter(predicted.map(|(_, name)| format!("#define {name} 1\n")));
            let directives = directives::all(header.unwrap_or(predicted.as_bytes()));
            for define in directives
                .filter(|found| found.name == "define" && found.subject() != b"SYCL_LANGUAGE_VERSION")
            {
                opening.extend([b"#ifndef ", define.subject(), b"\n", &define.line(), b"#endif\n"].concat());
            }
        }
        Self { prefix, frontend, opening, has_followers }
    }

    /// The command with the flags that every compile with this header has.
    pub fn common_command(&self) -> Frontend {
        self.command(|_| false)
    }

    /// The same, with those of the user's macros and folders that `keep` accepts, each in its place.
    pub fn command(&self, keep: impl Fn(&Flag) -> bool) -> Frontend {
        let search = Search::of(self.frontend);
        let maps_a_header = |flag: &Flag| {
            let old = flag.text().unwrap_or_default().as_bytes().split_str("=").next().unwrap_or_default();
            search.system_folders().any(|folder| {
                folder.as_os_str().as_bytes().starts_with(old)
                    || old.starts_with(folder.as_os_str().as_bytes())
            })
        };
        self.frontend.on(Arg::text("-")).keeping(|flag| match flag.role {
            _ if is_choice(flag) => keep(flag),
            // Warnings in system headers are not shown.
            Role::Warning => flag.name.starts_with("-Wno-sycl"),
            Role::Option if flag.name == "-fmacro-prefix-map=" => maps_a_header(flag),
            Role::Option => !words::listed(LATER_FLAGS, &flag.name),
            Role::Macro | Role::Folder(_) | Role::Data => true,
            _ => false,
        })
    }

    /// The test for the flags that headers with these words and these files consult.
    pub fn consults<'b>(
        &'b self,
        vocabulary: &'b Vocabulary,
        manifest: &'b Manifest,
    ) -> impl Fn(&Flag) -> bool + 'b {
        let search = Search::of(self.frontend);
        move |flag| match flag.role {
            Role::Macro => vocabulary.has(macro_name(flag), Use::Any),
            _ => flag
                .text()
                .map(Path::new)
                .is_some_and(|folder| search.searches(folder) && manifest.would_find_in(folder)),
        }
    }

    pub fn choices(&self, vocabulary: &Vocabulary, manifest: &Manifest) -> Choices {
        let consults = self.consults(vocabulary, manifest);
        let flags =
            self.frontend.keeping(|flag| is_choice(flag) && consults(flag)).on(Arg::text("-")).words();
        Choices { flags, definitions: self.definitions(|known| vocabulary.has(&known.name, Use::Any)) }
    }

    fn definitions(&self, keep: impl Fn(&Macro) -> bool) -> Vec<u8> {
        self.prefix
            .macros
            .iter()
            .filter(|known| keep(known))
            .filter_map(|known| known.definition.clone())
            .flatten()
            .collect()
    }

    /// The directives that include the anchor, and those that include its followers.
    pub fn includes(&self) -> [Vec<u8>; 2] {
        let include = |name: &PathBuf| [b"#include <", name.as_os_str().as_bytes(), b">\n"].concat();
        let followers = self.prefix.followers.names.iter().filter(|_| self.has_followers);
        [include(&self.prefix.anchor), followers.flat_map(include).collect()]
    }

    /// Up to the anchor, with those of the source's macros that `keep` accepts.
    pub fn text_to_anchor(&self, keep: impl Fn(&Macro) -> bool) -> Vec<u8> {
        let start = format!("#line 1 \"{NAME}\"\n{BEFORE}");
        [start.as_bytes(), &self.opening, &self.definitions(keep), &self.includes()[0], END.as_bytes()]
            .concat()
    }

    /// The text to precompile. The followers go on top of the anchor's own header.
    pub fn text(&self, choices: &Choices) -> Vec<u8> {
        let (start, [anchor, followers]) = (format!("#line 1 \"{NAME}\"\n"), self.includes());
        match self.has_followers {
            false => [
                start.as_bytes(),
                BEFORE.as_bytes(),
                &self.opening,
                &choices.definitions,
                &anchor,
                END.as_bytes(),
            ]
            .concat(),
            true => [start.as_bytes(), BEFORE.as_bytes(), &choices.definitions, &followers, END.as_bytes()]
                .concat(),
        }
    }

    /// Fails unless the directives before the anchor mean the same after headers with these words.
    pub fn check_order(&self, vocabulary: &Vocabulary) -> Result<()> {
        let Prefix { macros, tested, .. } = self.prefix;
        // A macro in a condition may stand for others.
        let flags = self.frontend.values("-D").map(OsStrExt::as_bytes);
        let bodies = flags.chain(macros.iter().filter_map(|known| known.definition.as_deref()));
        let bodies =
            bodies.filter(|body| directives::words(body).take(2).any(|word| tested.contains(word.as_bstr())));
        let tested = tested.iter().map(|word| &word[..]).chain(bodies.flat_map(directives::words));
        if let Some(word) = tested.filter(|word| vocabulary.has(word, Use::Changed)).min() {
            anyhow::bail!("it tests the macro '{}' before the headers define it", word.as_bstr());
        }
        if let Some(name) = self.prefix.called.iter().filter(|name| vocabulary.has(name, Use::Called)).min() {
            anyhow::bail!("a header before sycl.hpp uses '{name}', as SYCL's headers do");
        }
        let mut guards = self.prefix.followers.guards.iter().filter(|_| self.has_followers);
        if let Some(name) = guards.find(|name| vocabulary.has(name, Use::Any)) {
            anyhow::bail!("the headers consult the macro '{name}'");
        }
        let mut consulted = std::collections::HashSet::new();
        for Macro { name, definition, follows_a_header, .. } in
            macros.iter().filter(|known| vocabulary.has(&known.name, Use::Any))
        {
            let can_move = definition.is_some()
                && consulted.insert(name)
                && !self.prefix.tested.contains(name)
                && !vocabulary.has(name, Use::Changed)
                && !(*follows_a_header && vocabulary.has(name, Use::OutsideSycl));
            ensure!(can_move, "the headers consult the macro '{name}'");
        }
        Ok(())
    }
}
