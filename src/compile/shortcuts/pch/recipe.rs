//! The text and the flags from which a header is precompiled: only those that clang says it needs, so
//! that sources, targets and whole projects share one.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::opening;
use super::prelude::{Include, Macro, Prelude};
use crate::compile::includes::Search;
use crate::plan::cc1::{Cc1, Flag, Origin, Role};
use crate::plan::graph::Arg;
use crate::support::words;

/// What messages call the text. No such file exists.
pub const NAME: &str = "/sycl-precompiled.h";

const BEFORE: &str = include_str!("../../../../toolchains/pch/before.h");
const VECTORS: &str = include_str!("../../../../toolchains/pch/vectors.h");
const END: &str = include_str!("../../../../toolchains/pch/end.h");

/// These affect only messages, or the code that is made later.
const LATER_FLAGS: &[&str] = &[
    "-fcolor-diagnostics", "-fansi-escape-codes", "-fmessage-length=", "-ferror-limit", "-fdiagnostics-*",
    "-fno-diagnostics-*", "-ftemplate-backtrace-limit=", "-fmacro-backtrace-limit=", "-debug-info-kind=",
    "-dwarf-version=", "-debugger-tuning=", "-gno-column-info", "-ggnu-pubnames", "-fdebug-prefix-map=",
    "-fcoverage-prefix-map=", "-fno-dwarf-directory-asm", "-ffunction-sections", "-fdata-sections",
    "-mframe-pointer=", "-disable-llvm-passes",
];

pub struct Recipe<'a> {
    pub cc1: &'a Cc1,
    pub prelude: &'a Prelude,
    /// What a host compile reads before the source.
    pub opening: &'a [u8],
}

/// The user's macros and include folders that make a difference to the headers.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Needs {
    pub macros: BTreeSet<Vec<u8>>,
    pub folders: BTreeSet<OsString>,
}

/// The stock driver's own flags, which all compiles for one target have.
fn is_drivers(name: &[u8]) -> bool {
    name.starts_with(b"__SYCL") || name == b"__GCC_HAVE_DWARF2_CFI_ASM"
}

impl Needs {
    pub fn has_macro(&self, name: &[u8]) -> bool {
        is_drivers(name) || self.macros.contains(name)
    }

    fn keeps(&self, flag: &Flag) -> bool {
        match flag.role {
            Role::Macro => self.has_macro(flag.macro_name().unwrap_or_default()),
            Role::Folder(origin) => {
                origin == Origin::Standard || self.folders.contains(flag.text().unwrap_or_default())
            }
            _ => true,
        }
    }
}

/// The command with the flags that bear on the headers, and those of the user's that they need.
pub fn command(cc1: &Cc1, needs: &Needs) -> Cc1 {
    let search = Search::of(cc1);
    let maps_a_header = |flag: &Flag| {
        let old = flag.text().unwrap_or_default().as_bytes().split_str("=").next().unwrap_or_default();
        search.system_folders().any(|folder| {
            folder.as_os_str().as_bytes().starts_with(old) || old.starts_with(folder.as_os_str().as_bytes())
        })
    };
    cc1.on(Arg::text("-")).keeping(|flag| match flag.role {
        // Warnings in system headers are not shown.
        Role::Warning => flag.name.starts_with("-Wno-sycl"),
        Role::Option if flag.name == "-fmacro-prefix-map=" => maps_a_header(flag),
        Role::Option => !words::listed(LATER_FLAGS, &flag.name),
        Role::Macro | Role::Folder(_) | Role::Data => needs.keeps(flag),
        _ => false,
    })
}

impl Recipe<'_> {
    /// The user's own, from flags and from the source.
    pub fn macros(&self) -> impl Iterator<Item = &Macro> {
        self.prelude.macros.iter().filter(|known| !(known.is_from_flag && is_drivers(&known.name)))
    }

    /// Those that are undefined or defined twice, each with whether that goes on after an include.
    pub fn unsettled_macros(&self) -> HashMap<&[u8], bool> {
        let mut seen = HashSet::new();
        let again =
            self.macros().filter(|known| !seen.insert(&known.name) || known.directive.starts_with(b"#undef"));
        again.map(|known| (&known.name[..], known.follows_a_header)).collect()
    }

    /// Those of the source's own that are needed.
    pub fn source_macros(&self, needs: &Needs) -> Vec<&Macro> {
        self.macros().filter(|known| !known.is_from_flag && needs.macros.contains(&*known.name)).collect()
    }

    /// The standard headers are left to the source, which includes them after the precompiled header, unless
    /// their order matters.
    pub fn includes(&self) -> Vec<&Include> {
        let all = &self.prelude.includes;
        let first = all.iter().position(|include| include.is_pinned).unwrap_or_default();
        let has_complex = all[..first]
            .iter()
            .any(|include| words::listed(&["complex", "bits/stdc++.h"], &include.name.to_string_lossy()));
        let is_dpl = |include: &Include| include.name.starts_with("oneapi/dpl");
        let stays = |include: &&Include| {
            // oneDPL configures the standard library. The toolchain's `<complex>` brings in parts of
            // SYCL that use `assert` without including it.
            is_dpl(&all[first])
                || has_complex
                    && words::listed(
                        &["complex", "bits/stdc++.h", "cassert", "assert.h"],
                        &include.name.to_string_lossy(),
                    )
        };
        let has_dpl = all.iter().any(is_dpl);
        let rest = all[first..].iter().filter(|include| include.is_pinned || has_dpl);
        all[..first].iter().filter(stays).chain(rest).collect()
    }

    /// The text to precompile. It puts the source's macros back, since the source defines them by itself.
    pub fn text(&self, needs: &Needs) -> Vec<u8> {
        let macros = self.source_macros(needs);
        let pragma =
            |word: &str, name: &[u8]| [b"#pragma ", word.as_bytes(), b"(\"", name, b"\")\n"].concat();
        let set = |_, Macro { name, directive, is_from_flag, .. }: &Macro| match !is_from_flag
            && needs.macros.contains(&**name)
        {
            true => [&pragma("push_macro", name)[..], b"#undef ", name, b"\n", directive, b"\n"].concat(),
            false => Vec::new(),
        };
        let restored = macros.iter().flat_map(|known| pragma("pop_macro", &known.name));
        // A host compile without kernels has no opening. It shares the others' header all the same,
        // unless the source's macros would then come too late for the headers in that.
        let starts_with_sycl = self.includes()[0].name == Path::new("sycl/sycl.hpp");
        let borrows =
            !self.cc1.is_device() && self.opening.is_empty() && starts_with_sycl && macros.is_empty();
        let recipe =
            Recipe { opening: if borrows { opening::INCLUDES.as_bytes() } else { self.opening }, ..*self };
        recipe.text_with(set).into_iter().chain(restored).collect()
    }

    /// The text with what `set` gives for each of [`Self::macros`], by its number from 1, in that macro's place.
    pub fn text_with(&self, set: impl Fn(usize, &Macro) -> Vec<u8>) -> Vec<u8> {
        let place = format!("#line 1 \"{NAME}\"\n").into_bytes();
        let definitions = |is_here: fn(&Macro) -> bool| {
            let here = (1..).zip(self.macros()).filter(|(_, known)| is_here(known));
            Vec::from_iter(here.flat_map(|(number, known)| set(number, known)).chain(place.iter().copied()))
        };
        let has_vectors = self.includes().iter().any(|header| header.name == Path::new("sycl/sycl.hpp"));
        let include = |header: &Include| [b"#include <", header.name.as_os_str().as_bytes(), b">\n"].concat();
        [
            definitions(|known| known.is_from_flag),
            BEFORE.into(),
            definitions(|known| !known.is_from_flag && !known.follows_opening),
            self.opening.into(),
            definitions(|known| known.follows_opening),
            self.includes().into_iter().flat_map(include).collect(),
            if has_vectors { VECTORS } else { "" }.into(),
            END.into(),
        ]
        .concat()
    }
}
