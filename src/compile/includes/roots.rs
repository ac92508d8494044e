//! Folders whose place a prefix map keeps out of a compile's result. A key leaves that place out, so
//! that another checkout or another home finds the result.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::cache::Pinned;
use crate::plan::cc1::{Cc1, Flag, Role};
use crate::plan::graph::Arg;
use crate::support::words::listed;

const MACRO_MAP: &str = "-fmacro-prefix-map=";
const DEBUG_MAP: &str = "-fdebug-prefix-map=";
/// Their values start with a path, as those of the flags for folders, headers and libraries do.
const PATH_FLAGS: &[&str] = &[
    "-fmacro-prefix-map=", "-fdebug-prefix-map=", "-fcoverage-prefix-map=", "-fdebug-compilation-dir=",
    "-fcoverage-compilation-dir=", "-full-main-file-name", "-resource-dir",
];
/// With these, paths may reach the result unmapped.
const RECORDS_PATHS: &[&str] =
    &["-fsanitize*", "-fprofile-*", "-fcoverage-mapping", "-coverage-*", "-flto*", "-funique-*", "-fopenmp*"];

/// Each folder, with what the map puts in its place.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Roots(Vec<(Vec<u8>, Vec<u8>)>);

fn names_path(flag: &Flag) -> bool {
    matches!(flag.role, Role::Folder(_) | Role::Forced | Role::Library) || listed(PATH_FLAGS, &flag.name)
}

fn paths(cc1: &Cc1) -> impl Iterator<Item = &OsStr> {
    cc1.flags.iter().filter(|flag| names_path(flag)).filter_map(Flag::text).chain(cc1.source.as_text())
}

fn maps<'a>(cc1: &'a Cc1, flag: &'a str) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
    cc1.values(flag).filter_map(|map| map.as_bytes().split_once_str("="))
}

/// What follows a folder's name in a path or in a map.
fn within<'a>(root: &[u8], path: &'a [u8]) -> Option<&'a [u8]> {
    path.strip_prefix(root).filter(|rest| matches!(rest, [] | [b'/' | b'=', ..]))
}

fn stores(cc1: &Cc1, pinned: &Pinned) -> BTreeSet<Vec<u8>> {
    paths(cc1)
        .filter_map(|path| Some(pinned.store_of(Path::new(path))?.as_os_str().as_bytes().into()))
        .collect()
}

/// Makes `__FILE__` in the pinned headers start with their package's name, wherever the home is.
pub fn with_stores_mapped(cc1: &Cc1, pinned: &Pinned) -> Cc1 {
    let stores = stores(cc1, pinned).into_iter().filter(|store| {
        !store.contains(&b'=') && !maps(cc1, MACRO_MAP).any(|(old, _)| store.starts_with(old))
    });
    cc1.with(
        stores.map(|store| Arg::text(OsStr::from_bytes(&[MACRO_MAP.as_bytes(), &store, b"/="].concat()))),
    )
}

impl Roots {
    /// Unless `maps_source`, the source's own path is in the result whatever the maps say.
    pub fn of(cc1: &Cc1, pinned: &Pinned, maps_source: bool) -> Self {
        if cc1.value("-x").is_some_and(|language| language == "ir") {
            // The code has its paths already.
            let stores = stores(cc1, pinned).into_iter().map(|store| (store, Vec::new()));
            return Self(
                stores.chain(maps(cc1, DEBUG_MAP).map(|(old, new)| (old.into(), new.into()))).collect(),
            );
        }
        if !cc1.makes_code() || cc1.flags.iter().any(|flag| listed(RECORDS_PATHS, &flag.name)) {
            return Self::default();
        }
        let all = || maps(cc1, MACRO_MAP).chain(maps(cc1, DEBUG_MAP));
        let is_hidden = |old: &[u8], root: &[u8]| {
            let is_outermost = all().all(|(other, _)| !root.starts_with(other) || other == root);
            // A map applies to any path that starts with its text, even within a name.
            let is_whole =
                |path: &OsStr| !path.as_bytes().starts_with(root) || within(root, path.as_bytes()).is_some();
            root.starts_with(b"/")
                && is_outermost
                && paths(cc1).all(is_whole)
                && (maps_source || !cc1.source_path().as_os_str().as_bytes().starts_with(root))
                && (!cc1.has("-debug-info-kind=") || maps(cc1, DEBUG_MAP).any(|(other, _)| other == old))
        };
        let roots = maps(cc1, MACRO_MAP).filter_map(|(old, new)| {
            let root = old.strip_suffix(b"/").unwrap_or(old);
            is_hidden(old, root).then(|| (root.to_vec(), new.to_vec()))
        });
        Self(roots.collect())
    }

    /// A path as its map shows it. Null bytes, which no real path has, tell the roots apart.
    pub fn hide(&self, path: &OsStr) -> OsString {
        let hidden = self.0.iter().enumerate().find_map(|(at, (root, new))| {
            Some([new, &vec![0; at + 1][..], within(root, path.as_bytes())?].concat())
        });
        hidden.map_or(path.to_owned(), OsString::from_vec)
    }

    /// The command with each path hidden. A macro's value is no path, since it reaches the program as it is.
    pub fn hide_in(&self, cc1: &Cc1) -> Cc1 {
        let mut hidden = cc1.clone();
        let values =
            hidden.flags.iter_mut().filter(|flag| names_path(flag)).filter_map(|flag| flag.value.as_mut());
        for value in values.chain([&mut hidden.source]) {
            *value = value.as_text().map_or(value.clone(), |path| Arg::text(self.hide(path)));
        }
        hidden
    }

    /// The roots that are elsewhere in `new`, each with its place there.
    fn changes<'a>(&'a self, new: &'a Self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        self.0
            .iter()
            .zip(&new.0)
            .map(|((old, _), (new, _))| (&old[..], &new[..]))
            .filter(|(old, new)| old != new)
    }

    /// Where a path is under the `new` roots. `None` if the maps would then show it in another way.
    pub fn moved(&self, new: &Self, path: &OsStr) -> Option<OsString> {
        let path = path.as_bytes();
        if let Some((root, rest)) = self.changes(new).find_map(|(old, new)| Some((new, within(old, path)?))) {
            return Some(OsString::from_vec([root, rest].concat()));
        }
        let is_apart = self.changes(new).all(|(old, new)| !path.starts_with(old) && !path.starts_with(new));
        is_apart.then(|| OsStr::from_bytes(path).into())
    }

    /// The same for every path in a message.
    pub fn moved_in(&self, new: &Self, text: &[u8]) -> Vec<u8> {
        self.changes(new)
            .fold(text.to_vec(), |text, (old, new)| text.replace([old, b"/"].concat(), [new, b"/"].concat()))
    }

    /// Whether the content names a folder that is elsewhere in `new`.
    pub fn shows_in(&self, new: &Self, content: &[u8]) -> bool {
        self.changes(new).any(|(old, _)| content.contains_str([old, b"/"].concat()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hidden(flags: &str, folder: &str) -> Vec<OsString> {
        let line = format!("-cc1 -emit-obj -x c++ {flags} @/a.cpp").replace('@', folder);
        let cc1 = Cc1::from_words(&crate::support::words::split(line.as_bytes())).unwrap();
        Roots::of(&cc1, &Pinned::default(), true).hide_in(&cc1).words()
    }

    #[test]
    fn two_folders_share_a_key_only_if_the_maps_hide_them() {
        for (flags, shares) in [
            ("-fmacro-prefix-map=@=. -I @/include", true),
            ("-fmacro-prefix-map=@/= -fmacro-prefix-map=@/inner=x", true),
            ("-fmacro-prefix-map=@=. -fdebug-prefix-map=@=. -debug-info-kind=limited", true),
            ("", false),
            ("-fmacro-prefix-map=@=. -debug-info-kind=limited", false),
            ("-fmacro-prefix-map=@=. -DDATA=@/data", false),
            ("-fmacro-prefix-map=@=. -I @more", false),
            ("-fmacro-prefix-map=@=. -fdebug-prefix-map=/on=.", false),
            ("-fmacro-prefix-map=@=. -fsanitize=undefined", false),
        ] {
            assert_eq!(hidden(flags, "/one") == hidden(flags, "/two/three"), shares, "{flags}");
        }
    }

    #[test]
    fn a_path_moves_with_its_root() {
        let [old, new] = ["/a", "/b"].map(|root| Roots(vec![(root.into(), Vec::new())]));
        let moved = ["/a/x", "/usr/x", "x", "/ax", "/b/x"].map(|path| old.moved(&new, path.as_ref()));
        assert_eq!(moved, [Some("/b/x".into()), Some("/usr/x".into()), Some("x".into()), None, None]);
    }
}
