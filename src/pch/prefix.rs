//! Finds where a source first includes SYCL, and what comes before that.
//!
//! A precompiled header is read before the source, so it moves SYCL ahead of all that. The standard
//! headers allow any order. For everything else this notes what must hold for the move to change
//! nothing. Conditions are not evaluated: what depends on one is checked after the compile.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use bstr::{BString, ByteSlice};

use super::followers::Followers;
use super::overloads::for_each_call;
use crate::frontend::Origin;
use crate::includes::Search;
use crate::includes::directives::{self, Directive, HeaderName};
use crate::words;

/// Clang's own limit.
pub(super) const DEEPEST: usize = 200;

/// C's, POSIX's and the compiler's own. The C++ library's are known by their lack of an extension.
const STANDARD_HEADERS: &str = "\
    assert.h ctype.h errno.h fenv.h float.h inttypes.h limits.h locale.h math.h setjmp.h signal.h stdarg.h \
    stdbool.h stddef.h stdint.h stdio.h stdlib.h string.h time.h wchar.h wctype.h alloca.h cxxabi.h dirent.h \
    dlfcn.h execinfo.h fcntl.h getopt.h glob.h libgen.h malloc.h memory.h omp.h poll.h pthread.h sched.h \
    semaphore.h strings.h unistd.h sys/* bits/stdc++.h immintrin.h x86intrin.h xmmintrin.h emmintrin.h";

#[derive(Clone, Debug, Default)]
pub struct Prefix {
    /// The header that brings in SYCL, such as `sycl/sycl.hpp`.
    pub anchor: PathBuf,
    pub followers: Followers,
    /// What is defined or undefined before it.
    pub macros: Vec<Macro>,
    /// The words in the conditions before it.
    pub tested: HashSet<BString>,
    /// Includes on the way to it that depend on a condition: the includer and the header.
    pub assumed_taken: Vec<(PathBuf, PathBuf)>,
    /// Headers under a condition that would have ruled a precompiled header out.
    pub assumed_absent: Vec<PathBuf>,
    /// Declarations other than the standard library's come before it.
    pub moves_code: bool,
    /// The functions that those declare or call without a qualifier, which SYCL's headers might overload.
    pub called: HashSet<BString>,
}

#[derive(Clone, Debug)]
pub struct Macro {
    pub name: BString,
    /// The directives that do the same at the start of a precompiled header, if any would.
    pub definition: Option<Vec<u8>>,
    pub follows_a_header: bool,
    branches: Vec<usize>,
}

struct Walk<'a> {
    search: &'a Search,
    is_eager: bool,
    prefix: Prefix,
    seen: HashSet<PathBuf>,
    /// The conditional branches that we are in, outermost first. Each has a number of its own.
    branches: Vec<usize>,
    branch_count: usize,
    /// For each of `assumed_absent`, its branches and what is wrong with it.
    obstacles: Vec<(Vec<usize>, anyhow::Error)>,
    has_included: bool,
    /// What is left of each file on the way to the anchor, innermost first.
    remainders: Vec<(PathBuf, Vec<Option<Directive>>)>,
}

impl Prefix {
    /// Fails with the reason why SYCL cannot be moved to the start. `is_eager` allows code before it.
    pub fn find(search: &Search, is_eager: bool) -> Result<Self> {
        let mut walk = Walk {
            search,
            is_eager,
            prefix: Self::default(),
            seen: HashSet::new(),
            branches: Vec::new(),
            branch_count: 0,
            obstacles: Vec::new(),
            has_included: false,
            remainders: Vec::new(),
        };
        let forced = search.forced.iter().map(|path| HeaderName { path: path.clone(), is_quoted: true });
        let mut is_reached = false;
        for name in forced {
            is_reached = is_reached || walk.include(&name, Path::new(""), false, 0)?.is_some();
        }
        ensure!(is_reached || walk.file(&search.source, false, 0)?, "it does not include sycl.hpp");

        // Whatever shares the anchor's branches is certain to happen if the anchor is.
        let Walk { mut prefix, branches, obstacles, seen, remainders, .. } = walk;
        if !prefix.moves_code {
            prefix.followers = Followers::find(search, &remainders, seen);
        }
        if let Some((_, reason)) = obstacles.into_iter().find(|(own, _)| branches.starts_with(own)) {
            return Err(reason);
        }
        for uncertain in prefix.macros.iter_mut().filter(|known| !branches.starts_with(&known.branches)) {
            uncertain.definition = None;
        }
        Ok(prefix)
    }
}

pub(super) fn is_standard(name: &Path, origin: Origin) -> bool {
    let name = name.to_string_lossy();
    origin == Origin::Standard && (!name.contains(['.', '/']) || words::listed(STANDARD_HEADERS, &name))
}

/// What to precompile for a header that brings in SYCL.
fn anchor_for(name: &Path) -> Option<&Path> {
    // The deprecated header warns and then includes the usual one. Only the compile can give that warning.
    let name = if name == Path::new("CL/sycl.hpp") { Path::new("sycl/sycl.hpp") } else { name };
    words::listed("sycl/sycl.hpp sycl/detail/core.hpp oneapi/dpl/* oneapi/mkl*", name.to_str()?)
        .then_some(name)
}

/// The macro that `#ifndef X` or `#if !defined(X)` tests, if the next directive defines it.
fn defined_if_absent<'a>(test: &Directive, next: &'a Directive) -> Option<&'a [u8]> {
    let tested = Vec::from_iter(directives::words(&test.rest));
    let is_absence = match test.name.as_slice() {
        b"ifndef" => tested == [next.subject()],
        b"if" => test.rest.starts_with(b"!") && tested == [b"defined", next.subject()],
        _ => false,
    };
    (is_absence && next.name == "define").then(|| next.subject())
}

impl Walk<'_> {
    /// Gives whether it reaches SYCL. Fails if something in it stands in the way.
    fn file(&mut self, path: &Path, is_system: bool, depth: usize) -> Result<bool> {
        ensure!(
            depth < DEEPEST && path.is_file(),
            "'{}' is not a plain file, or is included too deeply",
            path.display()
        );
        if !self.seen.insert(fs::canonicalize(path)?) {
            return Ok(false);
        }
        let text = fs::read(path)?;
        if is_system && !self.is_eager {
            for_each_call(&text, |name| _ = self.prefix.called.insert(name.into()));
        }
        // An include guard holds on the first visit, which this is.
        let (guard, outline) = without_guard(&text);
        if let Some(guard) = guard {
            self.note_macro(&guard, None);
            self.prefix.tested.insert(guard);
        }

        let mut rest = &outline[..];
        let outer = self.branches.len();
        while let [item, after @ ..] = rest {
            rest = after;
            let Some(directive) = item else {
                ensure!(is_system || self.is_eager, "'{}' has code before sycl.hpp", path.display());
                self.prefix.moves_code = true;
                continue;
            };
            if let [Some(define), Some(end), after @ ..] = rest
                && let Some(name) = defined_if_absent(directive, define).filter(|_| end.name == "endif")
            {
                self.note_macro(name, Some([directive, define, end].map(Directive::line).concat()));
                rest = after;
                continue;
            }
            let Some(name) = directive.header().filter(|_| directive.name == "include") else {
                self.directive(directive, path, outer)?;
                continue;
            };
            let is_conditional = self.branches.len() > outer;
            let Some(header) = self.include(&name, path, is_system, depth)? else { continue };
            if is_conditional {
                // The compile tells only whether this file includes that one at all.
                let namesakes = outline
                    .iter()
                    .flatten()
                    .filter(|other| other.header().is_some_and(|other| other.path == name.path));
                ensure!(
                    namesakes.count() == 1,
                    "'{}' includes '{}' more than once",
                    path.display(),
                    name.path.display()
                );
                self.prefix.assumed_taken.push((path.to_owned(), header));
            }
            self.remainders.push((path.to_owned(), rest.to_vec()));
            return Ok(true);
        }
        Ok(false)
    }

    /// Any but a plain include. `outer` is how many branches the file's includers are in.
    fn directive(&mut self, directive: &Directive, file: &Path, outer: usize) -> Result<()> {
        if directive.is_condition() {
            self.prefix.tested.extend(directives::words(&directive.rest).map(BString::from));
        }
        let kind = directive.name.to_str_lossy();
        if words::listed("el* endif", &kind) {
            ensure!(self.branches.len() > outer, "'{}' has an unmatched #{kind}", file.display());
            self.branches.pop();
        }
        match &*kind {
            "define" => self.note_macro(directive.subject(), Some(directive.line())),
            "undef" => self.note_macro(directive.subject(), None),
            "endif" | "error" | "warning" | "" => {}
            _ if words::listed("if* el*", &kind) => {
                self.branch_count += 1;
                self.branches.push(self.branch_count);
            }
            // These change only which warnings the user's own text gets.
            "pragma"
                if matches!(
                    directives::words(&directive.rest).nth(1),
                    Some(b"diagnostic" | b"system_header")
                ) => {}
            _ => bail!("'{}' has '#{kind} {}' before sycl.hpp", file.display(), directive.rest),
        }
        Ok(())
    }

    /// Gives the header if it reaches SYCL.
    fn include(
        &mut self,
        name: &HeaderName,
        includer: &Path,
        is_system: bool,
        depth: usize,
    ) -> Result<Option<PathBuf>> {
        // If the include is not skipped, the compile reports it.
        let Some((origin, header)) = self.search.resolve(name, includer) else { return Ok(None) };
        if let Some(anchor) = anchor_for(&name.path) {
            ensure!(origin >= Origin::System, "'{}' is not a system header", header.display());
            // These libraries configure the standard library's parallel algorithms.
            ensure!(
                !(anchor.starts_with("oneapi/dpl") && self.has_included),
                "other headers come before oneDPL's"
            );
            self.prefix.anchor = anchor.to_owned();
            return Ok(Some(header));
        }
        if is_standard(&name.path, origin) {
            self.has_included = true;
            return Ok(None);
        }
        let is_system = origin >= Origin::System || is_system && origin == Origin::Quoted;
        self.has_included |= is_system;
        let (branches, macros, moves_code) =
            (self.branches.clone(), self.prefix.macros.len(), self.prefix.moves_code);
        match self.file(&header, is_system, depth + 1) {
            Ok(is_reached) => {
                ensure!(
                    is_reached || self.branches == branches,
                    "'{}' leaves a condition open",
                    header.display()
                );
                Ok(is_reached.then_some(header))
            }
            Err(reason) if branches.is_empty() => Err(reason),
            Err(reason) => {
                self.prefix.macros.truncate(macros);
                (self.branches, self.prefix.moves_code) = (branches.clone(), moves_code);
                self.prefix.assumed_absent.push(header);
                self.obstacles.push((branches, anyhow!(reason)));
                Ok(None)
            }
        }
    }

    fn note_macro(&mut self, name: &[u8], definition: Option<Vec<u8>>) {
        let (follows_a_header, branches) = (self.has_included, self.branches.clone());
        self.prefix.macros.push(Macro { name: name.into(), definition, follows_a_header, branches });
    }
}

/// The macro of a file's include guard, if it has one, and the outline of all else but `#pragma once`.
pub(super) fn without_guard(text: &[u8]) -> (Option<BString>, Vec<Option<Directive>>) {
    let mut outline = directives::outline(text);
    outline.retain(|item| !matches!(item, Some(found) if found.name == "pragma" && found.rest == "once"));
    if let [Some(test), Some(define), body @ .., Some(end)] = &outline[..]
        && let Some(guard) =
            defined_if_absent(test, define).filter(|_| end.name == "endif" && is_balanced(body))
    {
        return (Some(guard.into()), body.to_vec());
    }
    (None, outline)
}

/// Whether every condition in it both starts and ends in it.
fn is_balanced(outline: &[Option<Directive>]) -> bool {
    let depth =
        outline.iter().flatten().try_fold(0_usize, |depth, directive| match directive.name.as_slice() {
            b"endif" => depth.checked_sub(1),
            [b'e', b'l', ..] => (depth > 0).then_some(depth),
            [b'i', b'f', ..] => Some(depth + 1),
            _ => Some(depth),
        });
    depth == Some(0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frontend::Frontend;

    /// The prefix of `main.cpp`, in which `|` ends a line and `A` includes the user's `header`.
    fn find(main: &str, header: &str) -> Result<Prefix> {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        fs::create_dir_all(path("standard/sycl")).unwrap();
        for (name, text) in [
            ("main.cpp", main),
            ("a.h", header),
            ("standard/sycl/sycl.hpp", ""),
            ("standard/map", ""),
            ("standard/lib.h", "int i;"),
        ] {
            let lines = text.split('|').map(|line| match line {
                "SYCL" => "#include <sycl/sycl.hpp>\n".to_owned(),
                "A" => "#include \"a.h\"\n".to_owned(),
                line => format!("{line}\n"),
            });
            fs::write(path(name), lines.collect::<String>()).unwrap();
        }
        let args = ["-cc1".into(), "-internal-isystem".into(), path("standard"), path("main.cpp")];
        Prefix::find(&Search::of(&Frontend::from_words(&args).unwrap()), false)
    }

    #[test]
    fn the_users_code_and_unknown_state_rule_a_header_out() {
        for (main, header) in [
            ("int i;|SYCL", ""),
            ("#pragma pack(1)|SYCL", ""),
            ("#pragma push_macro(\"X\")|SYCL", ""),
            ("#include NAME|SYCL", ""),
            ("A|SYCL", "#ifndef G|#define G|int i;|#endif"),
            ("#ifdef GPU|A|SYCL|#endif", "int i;"),
            ("#ifdef GPU|SYCL|#endif|SYCL", ""),
            ("A", "A"),
        ] {
            assert!(find(main, header).is_err(), "{main} with {header}");
        }
    }

    #[test]
    fn what_depends_on_a_condition_is_noted() {
        let prefix =
            find("#ifdef MPI|A|#define X 1|#endif|#ifdef GPU|#define Y 2|SYCL|#endif", "int i;").unwrap();
        let definitions = Vec::from_iter(prefix.macros.iter().map(|known| known.definition.as_deref()));
        assert_eq!(definitions, [None, Some(&b"#define Y 2\n"[..])]);
        assert_eq!((prefix.assumed_absent.len(), prefix.assumed_taken.len()), (1, 1));
    }

    #[test]
    fn followers_end_with_the_last_library() {
        let prefix = find(
            "#include <map>|A",
            "#pragma once|SYCL|#include <map>|#include <lib.h>|#include <map>|int i;",
        )
        .unwrap();
        assert_eq!(prefix.followers.names, ["map", "lib.h"].map(PathBuf::from));
        assert!(find("#include <lib.h>|SYCL", "").unwrap().moves_code);
    }

    #[test]
    fn followers_are_found_through_the_users_headers_up_to_any_other_text() {
        for (main, header, count) in [
            ("SYCL|A", "#ifndef G|#define G|#include <lib.h>|int i;|#endif", 1),
            ("SYCL|A|#include <lib.h>", "#pragma once|#include <map>", 2),
            ("A|#include <lib.h>", "#ifndef G|#define G|SYCL|#endif", 1),
            ("SYCL|A|#include <lib.h>", "int i;", 0),
            ("SYCL|A", "#define X|#include <lib.h>", 0),
            ("A|#include <lib.h>", "SYCL|#pragma pack(1)", 0),
            ("A|SYCL|A|#include <lib.h>", "#undef X", 0),
            ("SYCL|A", "A|#include <lib.h>", 0),
        ] {
            assert_eq!(find(main, header).unwrap().followers.names.len(), count, "{main} with {header}");
        }
    }
}
