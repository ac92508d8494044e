//! Finds the directives to precompile for a source.
//!
//! A compile that is given the precompiled prefix still reads the whole source. That changes nothing
//! if reading the prefix twice is the same as reading it once, which is checked when it is made.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use crate::frontend::Origin;
use crate::includes::directives::{self, Directive};
use crate::includes::{Search, includes_sycl};

/// Deeper than this, headers are taken to include each other.
const DEEPEST: usize = 16;

#[derive(Clone, Debug, Default)]
pub struct Prefix {
    /// What comes before the directive that includes SYCL.
    pub before: Vec<u8>,
    pub include: Vec<u8>,
    /// How many conditions are still open after it.
    pub open_conditions: usize,
    /// The files whose first directives these are. The compile must read them, and the prefix must not.
    pub files: Vec<PathBuf>,
    /// Macros that are defined by then, but not in the prefix. The prefix must not mention them.
    pub unseen_macros: Vec<BString>,
}

fn line(directive: &Directive) -> Vec<u8> {
    [b"#", &directive.name[..], b" ", &directive.rest, b"\n"].concat()
}

/// `CL/sycl.hpp` warns and then includes `sycl/sycl.hpp`. Only the compile itself can give that warning.
fn forwarded_by(header: &Path) -> Option<Directive> {
    let directives = directives::leading(&fs::read(header).ok()?);
    let first = directives
        .into_iter()
        .find(|found| found.is_include() || found.name == "define" || found.name == "undef");
    first.filter(|first| first.rest == "<sycl/sycl.hpp>")
}

impl Prefix {
    /// The host compile begins with the integration header, whose macros steer the SYCL headers.
    pub fn after_integration_header(header: &[u8]) -> Option<Self> {
        let leading = directives::leading(header);
        let matters = |directive: &Directive| directive.is_include() || directive.name == "define";
        let has_more =
            directives::all(header).filter(matters).count() > leading.iter().filter(|d| matters(d)).count();
        (!has_more).then(|| Self { before: leading.iter().flat_map(line).collect(), ..Self::default() })
    }

    /// The directives that lead to SYCL, through every header that has only directives before it.
    pub fn exact(mut self, search: &Search) -> Option<Self> {
        let seen = &mut HashSet::new();
        for (name, origin, header) in search.forced_headers() {
            if origin != Origin::Standard
                && let Some(prefix) = self.clone().descend(search, &header, origin, seen)
            {
                return Some(prefix);
            } else if origin == Origin::Quoted || name.is_absolute() {
                self.include_whole(&header)?;
            } else {
                // By its path it would be no system header, and `#include_next` would start anew.
                self.before.extend([b"#include <", name.as_os_str().as_encoded_bytes(), b">\n"].concat());
            }
        }
        self.descend(search, &search.source, Origin::User, seen)
    }

    /// SYCL alone, as if it came first.
    pub fn eager(mut self, search: &Search) -> Option<Self> {
        let reaches_sycl = search.any_directive(|directive| {
            if directive.name == "define" || directive.name == "undef" {
                self.unseen_macros.push(directive.subject().into());
            }
            includes_sycl(directive)
        });
        reaches_sycl.then(|| Self { include: b"#include <sycl/sycl.hpp>\n".into(), ..self })
    }

    pub fn text(&self) -> Vec<u8> {
        self.text_with(b"")
    }

    /// With `mark` just before the directive that includes SYCL.
    pub fn text_with(&self, mark: &[u8]) -> Vec<u8> {
        [&self.before[..], mark, &self.include, &b"#endif\n".repeat(self.open_conditions)].concat()
    }

    /// The prefix lies elsewhere, so the path must be absolute.
    fn include_whole(&mut self, file: &Path) -> Option<()> {
        let name = file.as_os_str().as_encoded_bytes();
        (file.is_absolute() && name.find_byteset("\"\\\r\n").is_none())
            .then(|| self.before.extend([b"#include \"", name, b"\"\n"].concat()))
    }

    fn descend(
        mut self,
        search: &Search,
        file: &Path,
        origin: Origin,
        seen: &mut HashSet<PathBuf>,
    ) -> Option<Self> {
        // A header that did not lead to SYCL the first time will not the next.
        if self.files.len() == DEEPEST || !file.is_file() || !seen.insert(fs::canonicalize(file).ok()?) {
            return None;
        }
        self.files.push(file.to_owned());
        let mut directives = directives::leading(&fs::read(file).ok()?);
        directives.retain(|directive| directive.name != "pragma" || directive.rest != "once");
        // With its guard in the prefix, the rest of the header would be skipped.
        if let [test, define, next, ..] = &directives[..]
            && (test.name == "ifndef" || test.rest.starts_with(b"!defined"))
            && (define.name == "define" && directives::words(&test.rest).last() == Some(define.subject()))
            && directives::words(&test.rest).count() == 1 + usize::from(test.name == "if")
            && !(next.name == "endif" || next.name.starts_with(b"el"))
        {
            self.unseen_macros.push(define.subject().into());
            directives.drain(..2);
        }

        let (outer_conditions, mut is_system) = (self.open_conditions, origin >= Origin::System);
        for directive in &directives {
            match directive.name.as_slice() {
                b"include" if includes_sycl(directive) => {
                    let (origin, header) = search.resolve(&directive.header()?, file)?;
                    let include = line(&forwarded_by(&header).unwrap_or_else(|| directive.clone()));
                    return (origin >= Origin::User).then_some(Self { include, ..self });
                }
                b"include" => {
                    let Some((found, header)) = search.resolve(&directive.header()?, file) else {
                        self.before.extend(line(directive));
                        continue;
                    };
                    if found != Origin::Standard {
                        let origin = if is_system { Origin::System } else { found };
                        if let Some(prefix) = self.clone().descend(search, &header, origin, seen) {
                            return Some(prefix);
                        }
                    }
                    if is_system && found < Origin::System {
                        // It would be a system header here, and not in the prefix.
                        return None;
                    } else if found == Origin::Quoted {
                        self.include_whole(&header)?;
                        continue;
                    }
                }
                b"pragma" if directive.rest.ends_with(b" system_header") => {
                    is_system = true;
                    continue;
                }
                // A quoted name would be looked for beside the prefix.
                _ if directive.is_condition() && directive.rest.contains(&b'"') => return None,
                b"if" | b"ifdef" | b"ifndef" => self.open_conditions += 1,
                b"else" | b"elif" | b"endif" if self.open_conditions == outer_conditions => return None,
                b"endif" => self.open_conditions -= 1,
                b"else" | b"elif" | b"define" | b"undef" | b"error" => {}
                _ => return None,
            }
            self.before.extend(line(directive));
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frontend::Frontend;

    /// The prefix of `main.cpp` on one line, with `@` for the folder.
    fn exact(main: &str, header: &str) -> Option<String> {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        fs::create_dir_all(path("standard/sycl")).unwrap();
        for (name, text) in
            [("main.cpp", main), ("a.h", header), ("standard/sycl/sycl.hpp", ""), ("standard/map", "")]
        {
            fs::write(path(name), text.replace('|', "\n").replace("SYCL", "#include <sycl/sycl.hpp>"))
                .unwrap();
        }
        let args = ["-cc1".into(), "-internal-isystem".into(), path("standard"), path("main.cpp")];
        let prefix = Prefix::default().exact(&Search::of(&Frontend::from_words(&args)?))?;
        let text = prefix
            .text()
            .replace(folder.path().to_str().unwrap(), "@")
            .replace("#include <sycl/sycl.hpp>", "SYCL");
        Some(text.trim().replace(" \n", "\n").replace("\n", "|").to_str().unwrap().to_owned())
    }

    #[test]
    fn the_prefix_ends_where_sycl_comes_in() {
        for (main, header, expected) in [
            ("#include <map>|SYCL|#include <set>", "", Some("#include <map>|SYCL")),
            (
                "#define X 1|#include \"a.h\"",
                "#ifndef A|#define A|SYCL|int i;|#endif",
                Some("#define X 1|SYCL"),
            ),
            ("#include \"a.h\"|SYCL", "#pragma once|int i;", Some("#include \"@/a.h\"|SYCL")),
            ("#ifndef N|#define N|#endif|SYCL", "", Some("#ifndef N|#define N|#endif|SYCL")),
            (
                "#include \"a.h\"",
                "#pragma once|#ifdef GPU|SYCL|int i;|#endif",
                Some("#ifdef GPU|SYCL|#endif"),
            ),
            ("int i;|SYCL", "", None),
            ("#pragma pack(1)|SYCL", "", None),
            ("#include NAME|SYCL", "", None),
            ("#include \"a.h\"", "int i;|SYCL", None),
            ("#include \"a.h\"", "#include \"a.h\"", None),
        ] {
            assert_eq!(exact(main, header).as_deref(), expected, "{main} with {header}");
        }
    }
}
