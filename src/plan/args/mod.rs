//! The compiler's command line, read just far enough to steer the build.

mod name;
pub mod response_file;
mod table;

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use crate::support::warnings::WarningFlags;
use crate::support::words;

pub use name::Name;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Class {
    /// A flag for clang.
    Flag,
    /// A flag that only we know.
    Ours,
    Source,
    /// A header to precompile.
    Header,
    /// A file for the linker.
    Object,
    /// `-l`, `-Wl,` or `-Xlinker`, with the words that the linker gets.
    Linker(Vec<OsString>),
}

/// One word, or a flag and its separate value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    pub word: OsString,
    pub value: Option<OsString>,
    pub class: Class,
}

impl Argument {
    pub fn text(&self) -> Cow<'_, str> {
        self.word.to_string_lossy()
    }

    pub fn spelling(&self) -> impl Iterator<Item = OsString> {
        [self.word.clone()].into_iter().chain(self.value.clone())
    }

    /// The value of `flag`, whether it is joined or the next word.
    pub fn value_for(&self, flag: &str) -> Option<&OsStr> {
        match &self.value {
            Some(value) => (self.word == flag).then_some(value),
            None => words::after(&self.word, flag),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub arguments: Vec<Argument>,
    pub warnings: WarningFlags,
    pub max_jobs: Option<usize>,
    pub max_link_jobs: Option<usize>,
}

impl Invocation {
    /// Response files must have been expanded.
    pub fn parse(words: Vec<OsString>) -> Result<Self> {
        let (mut invocation, mut language) = (Self::default(), None);
        let mut words = words.into_iter();
        let mut are_all_inputs = false;
        while let Some(mut word) = words.next() {
            // We add flags after the user's, so `--` must go, and an input after it must not look like a flag.
            if word == "--" && !are_all_inputs {
                are_all_inputs = true;
                continue;
            } else if are_all_inputs && word.len() > 1 && words::starts(&word, "-") {
                word = words::joined("./", word);
            }
            let text = word.to_string_lossy().into_owned();
            let is_flag = text.len() > 1 && text.starts_with('-');
            let value = (is_flag && table::takes_next_word(&text)).then(|| words.next()).flatten();
            let mut argument = Argument { word, value, class: Class::Flag };
            if let Some(name) = argument.value_for("-x").or(argument.value_for("--language")) {
                language = Some(name.to_string_lossy().into_owned()).filter(|name| name != "none");
            }
            argument.class = if !is_flag {
                input_class(Path::new(&argument.word), language.as_deref())
            } else if let Some(words) = linker_words(&argument) {
                Class::Linker(words)
            } else if invocation.take_our_flag(&text)? {
                Class::Ours
            } else {
                Class::Flag
            };
            invocation.arguments.push(argument);
        }
        Ok(invocation)
    }

    fn take_our_flag(&mut self, flag: &str) -> Result<bool> {
        let count = |value: &str| {
            let count = value.parse().ok().filter(|&count| count > 0);
            count.with_context(|| format!("invalid value '{value}' in '{flag}'; give a number of jobs"))
        };
        if let Some(value) = flag.strip_prefix("--offload-jobs=") {
            self.max_jobs = Some(count(value)?);
        } else if let Some(value) = flag.strip_prefix("-fsycl-max-parallel-link-jobs=") {
            self.max_link_jobs = Some(count(value)?);
        } else if !table::is_ours(flag) {
            return Ok(self.warnings.apply(flag));
        }
        Ok(true)
    }

    /// What follows `start` in the last of our own flags that has it.
    pub fn ours(&self, start: &str) -> Option<&OsStr> {
        let ours = self.arguments.iter().rev().filter(|argument| argument.class == Class::Ours);
        ours.into_iter().find_map(|argument| words::after(&argument.word, start))
    }

    pub fn sources(&self) -> impl Iterator<Item = &Path> {
        self.arguments
            .iter()
            .filter(|argument| argument.class == Class::Source)
            .map(|source| Path::new(&source.word))
    }

    /// What `-l`, `-Wl,` and `-Xlinker` give the linker.
    pub fn linker_words(&self) -> impl Iterator<Item = &OsString> {
        self.arguments.iter().flat_map(|argument| match &argument.class {
            Class::Linker(words) => &words[..],
            _ => &[],
        })
    }

    fn flags(&self) -> impl DoubleEndedIterator<Item = &Argument> {
        self.arguments.iter().filter(|argument| argument.class == Class::Flag)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags().any(|argument| argument.word == flag)
    }

    pub fn values<'a>(&'a self, flag: &'a str) -> impl DoubleEndedIterator<Item = &'a OsStr> {
        self.flags().filter_map(move |argument| argument.value_for(flag))
    }

    pub fn last<'a>(&'a self, flag: &'a str) -> Option<&'a OsStr> {
        self.values(flag).next_back()
    }

    /// Whether the last of two opposite flags is `on`, if either is given.
    pub fn switch(&self, on: &str, off: &str) -> Option<bool> {
        self.flags().rfind(|flag| flag.word == on || flag.word == off).map(|flag| flag.word == on)
    }

    fn has_class(&self, wanted: impl Fn(&Class) -> bool) -> bool {
        self.arguments.iter().any(|argument| wanted(&argument.class))
    }

    pub fn is_sycl(&self) -> bool {
        self.switch("-fsycl", "-fno-sycl") == Some(true)
    }

    /// Whether it builds nothing, as with `--version`.
    pub fn is_query(&self) -> bool {
        !self.has_class(|class| !matches!(class, Class::Flag | Class::Ours))
            || self.flags().any(|flag| table::is_query(&flag.text()))
    }

    pub fn links(&self) -> bool {
        self.has_class(|class| matches!(class, Class::Source | Class::Object | Class::Linker(_)))
            && !self.flags().any(|flag| table::stops_before_linking(&flag.text()))
    }

    pub fn is_verbose(&self) -> bool {
        self.has("-v") || self.has("--verbose")
    }

    pub fn is_dry_run(&self) -> bool {
        self.has("-###")
    }

    /// Whether a program is to find the toolchain's libraries without `LD_LIBRARY_PATH`.
    pub fn has_run_path(&self) -> bool {
        self.switch("-frtlib-add-rpath", "-fno-rtlib-add-rpath") != Some(false)
            && !["-r", "-static", "-static-pie"].iter().any(|flag| self.has(flag))
    }

    pub fn reads_stdin(&self) -> bool {
        self.arguments.iter().any(|argument| argument.word == "-")
    }

    /// The first flag that only the stock driver implements.
    pub fn stock_only_flag(&self) -> Option<Cow<'_, str>> {
        self.flags().map(Argument::text).find(|flag| table::is_stock_only(flag))
    }

    pub fn output(&self) -> Option<&Path> {
        // A flag such as `-opt-report` also starts with `-o`, so the separate form comes first.
        let separate = self.flags().rfind(|flag| flag.word == "-o").and_then(|flag| flag.value.as_deref());
        separate.or(self.last("-o")).or(self.last("--output=")).or(self.last("--output")).map(Path::new)
    }

    /// What a link writes.
    pub fn linked_output(&self) -> &Path {
        self.output().unwrap_or(Path::new(if self.has("-fsycl-link") { "a.o" } else { "a.out" }))
    }

    /// The names in `-fsycl-targets`, as written.
    pub fn target_names(&self) -> Option<Vec<String>> {
        let list = self.last("-fsycl-targets=")?.to_string_lossy();
        Some(list.split(',').map(str::to_owned).collect())
    }

    /// Where `-save-temps` puts its files.
    pub fn temps_folder(&self) -> Option<PathBuf> {
        let mode = self.last("-save-temps").or(self.last("--save-temps"))?;
        let beside_output = self.output().and_then(Path::parent).filter(|_| mode == "=obj");
        Some(beside_output.unwrap_or(Path::new("")).to_owned())
    }

    /// A path under `-ffile-prefix-map` and `-fmacro-prefix-map`. The last map that fits wins.
    pub fn mapped(&self, path: &Path) -> Option<PathBuf> {
        let maps = self.values("-ffile-prefix-map=").chain(self.values("-fmacro-prefix-map="));
        maps.rev().filter_map(|map| map.as_bytes().split_once_str("=")).find_map(|(old, new)| {
            Some(OsStr::from_bytes(&[new, path.as_os_str().as_bytes().strip_prefix(old)?].concat()).into())
        })
    }

    pub fn colour(&self) -> Option<bool> {
        self.flags().rev().find_map(|flag| match &*flag.text() {
            "-fcolor-diagnostics" | "-fdiagnostics-color" | "-fdiagnostics-color=always" => Some(true),
            "-fno-color-diagnostics" | "-fno-diagnostics-color" | "-fdiagnostics-color=never" => Some(false),
            _ => None,
        })
    }

    /// The command line without the flags that only we know.
    pub fn for_clang(&self) -> Vec<OsString> {
        let known = self.arguments.iter().filter(|argument| argument.class != Class::Ours);
        known.flat_map(Argument::spelling).collect()
    }
}

fn input_class(path: &Path, language: Option<&str>) -> Class {
    let extension = path.extension().and_then(OsStr::to_str).unwrap_or_default();
    match language {
        Some(language) if language.ends_with("-header") => Class::Header,
        Some(_) => Class::Source,
        None if table::is_header_extension(extension) => Class::Header,
        None if table::is_source_extension(extension) || path == Path::new("-") => Class::Source,
        None => Class::Object,
    }
}

fn linker_words(argument: &Argument) -> Option<Vec<OsString>> {
    if let Some(list) = words::after(&argument.word, "-Wl,") {
        let words = list.as_bytes().split(|&byte| byte == b',').filter(|word| !word.is_empty());
        return Some(words.map(|word| OsStr::from_bytes(word).to_owned()).collect());
    }
    if let Some(word) =
        ["-Xlinker", "--for-linker=", "--for-linker"].iter().find_map(|f| argument.value_for(f))
    {
        return Some(vec![word.to_owned()]);
    }
    // Clang translates `-lstdc++` according to `-stdlib`.
    let library = argument.value_for("-l").filter(|name| !name.is_empty() && *name != "stdc++")?;
    Some(vec![words::joined("-l", library)])
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStringExt;

    use proptest::prelude::*;

    use super::*;

    fn parse(line: &str) -> Invocation {
        Invocation::parse(words::split(line.as_bytes())).unwrap()
    }

    #[test]
    fn inputs_are_told_from_flags_values() {
        let line = "-o a.cpp -Xsycl-target-backend=spir64_gen b.o c.cpp -x c++ d.o -x none e.o \
                    f.hpp -l g -Wl,h,,i --offload-jobs=2";
        let roles: Vec<Class> = parse(line).arguments.into_iter().map(|a| a.class).collect();
        let linker = |words: &[&str]| Class::Linker(words.iter().map(Into::into).collect());
        use Class::*;
        let expected = [
            Flag,
            Flag,
            Source,
            Flag,
            Source,
            Flag,
            Object,
            Header,
            linker(&["-lg"]),
            linker(&["h", "i"]),
            Ours,
        ];
        assert_eq!(roles, expected);
    }

    #[test]
    fn the_last_of_a_flag_wins() {
        let invocation = parse("-fno-sycl -fsycl -fsycl-targets=a -fsycl-targets=b,c -oone -o two x.o");
        assert!(invocation.is_sycl() && invocation.links());
        assert_eq!(invocation.target_names().unwrap(), ["b", "c"]);
        assert_eq!(invocation.output(), Some(Path::new("two")));
        assert!(!parse("-fsycl -fno-sycl").is_sycl());
        assert!(!parse("-Xclang -fsycl").is_sycl());
    }

    #[test]
    fn a_job_count_must_be_positive() {
        let error = Invocation::parse(vec!["--offload-jobs=0".into()]).unwrap_err();
        assert_eq!(error.to_string(), "invalid value '0' in '--offload-jobs=0'; give a number of jobs");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn clang_gets_every_word_that_is_not_ours(words in prop::collection::vec(prop_oneof![
            prop::sample::select(vec!["-o", "-x", "-l", "-Wl,", "-Xlinker", "-", "a.cpp", "-Xs"]).prop_map(OsString::from),
            any::<Vec<u8>>().prop_map(OsString::from_vec),
        ], 0..12)) {
            prop_assume!(words.iter().all(|word| word != "--"));
            prop_assert_eq!(Invocation::parse(words.clone()).unwrap().for_clang(), words);
        }
    }
}
