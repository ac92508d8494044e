//! Finds the libraries that a source includes straight after SYCL, with nothing but includes between.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use bstr::BString;

use super::prefix::{DEEPEST, is_standard, without_guard};
use crate::frontend::Origin;
use crate::includes::Search;
use crate::includes::directives::Directive;

#[derive(Clone, Debug, Default)]
pub struct Followers {
    /// The system headers, up to the last that is another library's.
    pub names: Vec<PathBuf>,
    /// The include guards of the user's headers among them, which the libraries must not consult.
    pub guards: Vec<BString>,
    /// An include in each of those headers, which shows that its guard held: the includer and the header.
    pub assumed_taken: Vec<(PathBuf, PathBuf)>,
}

struct Walk<'a> {
    search: &'a Search,
    seen: HashSet<PathBuf>,
    found: Followers,
    /// How long its three lists were after the last library.
    lengths: [usize; 3],
}

impl Followers {
    /// `remainders` are what is left of each open file, innermost first. `seen` files were read before.
    pub fn find(
        search: &Search,
        remainders: &[(PathBuf, Vec<Option<Directive>>)],
        seen: HashSet<PathBuf>,
    ) -> Self {
        let mut walk = Walk { search, seen, found: Self::default(), lengths: [0; 3] };
        remainders.iter().try_for_each(|(file, outline)| walk.includes(file, outline, 0));
        let Walk { mut found, lengths: [names, guards, assumed_taken], .. } = walk;
        found.names.truncate(names);
        found.guards.truncate(guards);
        found.assumed_taken.truncate(assumed_taken);
        found
    }
}

impl Walk<'_> {
    /// `None` at the first thing that a library cannot be moved across.
    fn includes(&mut self, file: &Path, outline: &[Option<Directive>], depth: usize) -> Option<()> {
        for (at, item) in outline.iter().enumerate() {
            let name = item.as_ref().filter(|found| found.name == "include")?.header()?;
            let (origin, header) = self.search.resolve(&name, file)?;
            let found = &mut self.found;
            found.assumed_taken.extend((depth > 0 && at == 0).then(|| (file.to_owned(), header.clone())));
            if origin < Origin::System {
                (depth < DEEPEST && self.seen.insert(fs::canonicalize(&header).ok()?)).then_some(())?;
                let (guard, outline) = without_guard(&fs::read(&header).ok()?);
                found.guards.extend(guard);
                self.includes(&header, &outline, depth + 1)?;
            } else if is_standard(&name.path, origin) || name.path.starts_with("sycl") {
                found.names.push(name.path);
            } else {
                found.names.push(name.path);
                self.lengths = [found.names.len(), found.guards.len(), found.assumed_taken.len()];
            }
        }
        Some(())
    }
}
