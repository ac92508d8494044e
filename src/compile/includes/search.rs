//! Where a compile looks for headers.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::directives::{self, Directive, HeaderName};
use crate::plan::cc1::{Cc1, Origin, Role};
use crate::support::files::identity;

pub struct Search {
    folders: Vec<(Origin, PathBuf)>,
    /// What `-include` and `-imacros` name.
    pub forced: Vec<PathBuf>,
    pub source: PathBuf,
}

impl Search {
    pub fn of(cc1: &Cc1) -> Self {
        let (mut folders, mut forced) = (Vec::new(), Vec::new());
        for (flag, path) in cc1.flags.iter().filter_map(|flag| Some((flag, PathBuf::from(flag.text()?)))) {
            match flag.role {
                Role::Folder(origin) => folders.push((origin, path)),
                _ if flag.name == "-include" || flag.name == "-imacros" => forced.push(path),
                _ => {}
            }
        }
        folders.sort_by_key(|(origin, _)| *origin);
        // Clang ignores a `-I` for a folder that it also knows as a system's.

        if folders.iter().any(|(origin, _)| *origin == Origin::User) {
            let system = folders.iter().filter(|(origin, _)| *origin >= Origin::System);
            let system: HashSet<_> = system.filter_map(|(_, folder)| identity(folder)).collect();
            folders.retain(|(origin, folder)| {
                *origin != Origin::User || identity(folder).is_none_or(|own| !system.contains(&own))
            });
        }
        Self { folders, forced, source: cc1.source_path().into() }
    }

    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.folders.iter().map(|(_, folder)| &**folder)
    }

    pub fn standard_folders(&self) -> impl Iterator<Item = &Path> {
        self.folders.iter().filter(|(origin, _)| *origin == Origin::Standard).map(|(_, folder)| &**folder)
    }

    pub fn system_folders(&self) -> impl Iterator<Item = &Path> {
        self.folders.iter().filter(|(origin, _)| *origin >= Origin::System).map(|(_, folder)| &**folder)
    }

    /// The file, spelt as clang spells it. One beside its includer counts as [`Origin::Quoted`].
    pub fn resolve(&self, name: &HeaderName, includer: &Path) -> Option<(Origin, PathBuf)> {
        let beside = (Origin::Quoted, folder_of(includer));
        let folders = self.folders.iter().map(|(origin, folder)| (*origin, &**folder));
        let folders = [beside].into_iter().chain(folders);
        let allowed = folders.filter(|(origin, _)| name.is_quoted || *origin != Origin::Quoted);
        allowed.map(|(origin, folder)| (origin, folder.join(&name.path))).find(|(_, path)| path.is_file())
    }

    /// Each name in `forced` that is found, and where.
    pub fn forced_headers(&self) -> impl Iterator<Item = (&Path, Origin, PathBuf)> {
        self.forced.iter().filter_map(|name| {
            let (origin, path) =
                self.resolve(&HeaderName { path: name.clone(), is_quoted: true }, Path::new(""))?;
            Some((&**name, origin, path))
        })
    }

    /// The files that a compile starts with, in order.
    pub fn roots(&self) -> impl Iterator<Item = PathBuf> {
        self.forced_headers()
            .map(|(.., path)| path)
            .chain((self.source != Path::new("-")).then(|| self.source.clone()))
    }

    /// Whether `stop` holds for a directive of the user's own files, without regard to conditions.
    pub fn any_directive(&self, mut stop: impl FnMut(&Directive) -> bool) -> bool {
        self.visit(&mut |_, _| {}, &mut stop)
    }

    /// Shows `see` the text of each header that those files may include.
    pub fn for_each_header(&self, mut see: impl FnMut(&[u8])) {
        self.visit(
            &mut |file, text| {
                if file != self.source {
                    see(text)
                }
            },
            &mut |_| false,
        );
    }

    fn visit(&self, see: &mut dyn FnMut(&Path, &[u8]), stop: &mut dyn FnMut(&Directive) -> bool) -> bool {
        let (mut pending, mut seen) = (Vec::from_iter(self.roots()), HashSet::new());
        while let Some(file) = pending.pop() {
            if !fs::canonicalize(&file).is_ok_and(|real| real.is_file() && seen.insert(real)) {
                continue;
            }
            let text = fs::read(&file).unwrap_or_default();
            see(&file, &text);
            for directive in directives::all(&text) {
                if stop(&directive) {
                    return true;
                }
                let header = directive.header().and_then(|name| self.resolve(&name, &file));
                pending
                    .extend(header.filter(|(origin, _)| *origin != Origin::Standard).map(|(_, path)| path));
            }
        }
        false
    }
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| *folder != OsStr::new("")).unwrap_or(Path::new("."))
}
