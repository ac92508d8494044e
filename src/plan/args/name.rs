//! The names by which this program is a compiler, and what they and `--sycl-targets` stand for.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use super::Invocation;
use crate::support::words;

/// `-fsycl-targets=` for build systems, which cannot always tell which commands have `-fsycl`.
const TARGETS_IF_SYCL: &str = "--sycl-targets=";

#[derive(Clone, Copy, Debug)]
pub struct Name {
    is_cxx: bool,
    /// `icpx` and `icx` are clang with Intel's defaults for optimisation and floating point.
    is_intel: bool,
}

impl Name {
    pub const CXX: Self = Self { is_cxx: true, is_intel: false };

    /// `None` if the program was not called as a compiler.
    pub fn of_program(program: &Path) -> Option<Self> {
        let name = program.file_name()?.to_string_lossy();
        let is_cxx = name.contains("++") || name == "icpx";
        let is_intel = name == "icpx" || name == "icx";
        (is_cxx || is_intel || name.contains("clang")).then_some(Self { is_cxx, is_intel })
    }

    pub fn program(self) -> &'static str {
        if self.is_cxx { "sycl-clang++" } else { "sycl-clang" }
    }

    pub fn stock_program(self) -> &'static str {
        self.program().trim_start_matches("sycl-")
    }

    pub fn with_defaults(self, words: Vec<OsString>) -> Vec<OsString> {
        self.is_intel.then(|| "--intel".into()).into_iter().chain(words).collect()
    }

    /// The command as the toolchain's clang would be given it. Response files must have been expanded.
    pub fn invocation(self, words: Vec<OsString>) -> Result<Invocation> {
        let mut invocation = Invocation::parse(self.with_defaults(words))?;
        let targets = invocation.last(TARGETS_IF_SYCL).map(|list| words::joined("-fsycl-targets=", list));
        invocation.arguments.retain(|argument| !words::starts(&argument.word, TARGETS_IF_SYCL));
        if let Some(flag) = targets
            && invocation.is_sycl()
        {
            invocation.arguments.retain(|argument| !words::starts(&argument.word, "-fsycl-targets="));
            invocation.arguments.splice(..0, Invocation::parse(vec![flag])?.arguments);
        }
        Ok(invocation)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn for_clang(program: &str, line: &str) -> String {
        let name = Name::of_program(Path::new(program)).unwrap();
        let words = name.invocation(words::split(line.as_bytes())).unwrap().for_clang();
        format!("{} {}", name.stock_program(), words.join(" ".as_ref()).display())
    }

    #[test]
    fn intels_names_bring_intels_defaults() {
        assert_eq!(for_clang("/compat/bin/icpx", "a.cpp"), "clang++ --intel a.cpp");
        assert_eq!(for_clang("icx", "a.c"), "clang --intel a.c");
        assert_eq!(for_clang("sycl-clang", "a.c"), "clang a.c");
        assert!(Name::of_program(Path::new("/clang/sycl-offload")).is_none());
    }

    #[test]
    fn the_build_systems_targets_apply_only_with_fsycl_and_then_win() {
        assert_eq!(for_clang("clang++", "--sycl-targets=a -c x.cpp"), "clang++ -c x.cpp");
        let line = "--sycl-targets=a --sycl-targets=b -fsycl -fsycl-targets=c";
        assert_eq!(for_clang("clang++", line), "clang++ -fsycl-targets=b -fsycl");
    }
}
