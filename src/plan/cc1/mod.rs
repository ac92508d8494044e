//! A command of clang's front end, `clang -cc1`, as flags with known roles and a source.

mod flags;

use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::graph::{Arg, File, Job, Piece};
use crate::support::words;

use flags::Shape;
pub use flags::{Origin, Role, is_bare};

/// What a host compile calls the integration header and footer. No such files exist.
pub const INTEGRATION_NAMES: [&str; 2] = ["/sycl-integration-header.h", "/sycl-integration-footer.h"];
/// The flags by which a device compile writes them.
pub const INTEGRATION_OUTPUTS: [&str; 2] = ["-fsycl-int-header=", "-fsycl-int-footer="];

/// Its value sets a source's private names apart from every other source's.
pub const UNIQUE_PREFIX: &str = "-fsycl-unique-prefix=";

/// These change the form of the preprocessor's output or of its messages, or end it at an error.
const CHANGE_LISTING: &[&str] = &[
    "-v", "-P", "-C", "-CC", "-dM", "-fminimize-whitespace", "-fuse-line-directives", "-fdirectives-only",
    "-fcolor-diagnostics", "-fdiagnostics-*", "-fno-diagnostics-*", "-fno-show-*", "-fmessage-length=",
    "-ferror-limit", "-Wfatal-errors",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flag {
    pub role: Role,
    /// Empty for a word that we do not know, which is then the value.
    pub name: String,
    pub value: Option<Arg>,
    is_separate: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cc1 {
    pub flags: Vec<Flag>,
    pub source: Arg,
}

impl Flag {
    /// Takes a separate value from `rest`.
    fn parse<'a>(word: &Arg, rest: &mut impl Iterator<Item = &'a Arg>) -> Self {
        let unknown = || Self {
            role: Role::Unknown,
            name: String::new(),
            value: Some(word.clone()),
            is_separate: false,
        };
        let [Piece::Text(text), pieces @ ..] = &word.0[..] else { return unknown() };
        let lossy = text.to_string_lossy();
        let (name, shape, role) = flags::identify(&lossy);
        let value = match (shape, words::after(text, name)) {
            (Shape::Joined, Some(start)) if pieces.is_empty() => Some(Arg::text(start)),
            (Shape::Joined, Some(start)) => Some(Arg(pieces.into()).after(start)),
            (Shape::Separate, _) if pieces.is_empty() => rest.next().cloned(),
            (Shape::Alone, Some(_)) if pieces.is_empty() => None,
            _ => return unknown(),
        };
        let text = value.as_ref().and_then(Arg::as_text).unwrap_or_default().to_string_lossy();
        let is_plain = flags::is_plain_value(name, role, &text) && (shape == Shape::Alone || value.is_some());
        let role = if is_plain { role } else { Role::Unknown };
        Self { role, name: name.into(), value, is_separate: shape == Shape::Separate }
    }

    /// The value, unless it names one of the build's files.
    pub fn text(&self) -> Option<&OsStr> {
        self.value.as_ref()?.as_text()
    }

    pub fn is_separate(&self) -> bool {
        self.is_separate
    }

    /// The macro that it defines or undefines, if it is a `-D` or a `-U`.
    pub fn macro_name(&self) -> Option<&[u8]> {
        let text = self.text().filter(|_| self.role == Role::Macro)?;
        text.as_encoded_bytes().split(|byte| b"=( ".contains(byte)).next()
    }

    /// Whether it asks for debug information about types that the source never uses.
    pub fn describes_unused_types(&self) -> bool {
        self.name == "-debug-info-kind=" && self.text().is_some_and(|kind| kind == "unused-types")
    }

    /// Whether it says which of a vendor's architectures the code is for.
    pub fn names_architecture(&self) -> bool {
        matches!(&*self.name, "-target-cpu" | "-target-feature")
            || self.name == "-D" && self.text().is_some_and(|name| words::starts(name, "__SYCL_TARGET_"))
    }

    /// The build's file that the front end writes because of it.
    pub fn output(&self) -> Option<&File> {
        self.value.as_ref()?.file().filter(|_| matches!(self.role, Role::Output | Role::Depfile))
    }

    pub fn args(&self) -> Vec<Arg> {
        match (&self.value, self.text()) {
            (None, _) => vec![Arg::text(&self.name)],
            (Some(value), _) if self.is_separate => vec![Arg::text(&self.name), value.clone()],
            (_, Some(text)) => vec![Arg::text(words::joined(&self.name, text))],
            (Some(value), None) => vec![value.clone().after(&self.name)],
        }
    }
}

/// As a message names it.
impl std::fmt::Display for Flag {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let value = self.text().unwrap_or_default().display();
        match &*self.name {
            "-mllvm" => write!(f, "-mllvm {value}"),
            name if self.is_separate => f.write_str(name),
            name => write!(f, "{name}{value}"),
        }
    }
}

impl Cc1 {
    /// `None` for any other tool's arguments.
    pub fn parse(args: &[Arg]) -> Option<Self> {
        let [first, flags @ .., source] = args else { return None };
        (first.as_text()? == "-cc1").then(|| Self { flags: parse_flags(flags), source: source.clone() })
    }

    pub fn from_words(words: &[impl AsRef<OsStr>]) -> Option<Self> {
        Self::parse(&Vec::from_iter(words.iter().map(Arg::text)))
    }

    /// The command of a job that runs the front end on a source.
    pub fn of(job: &Job) -> Option<Self> {
        if job.phase.is_front_end() { Self::parse(&job.args) } else { None }
    }

    pub fn args(&self) -> Vec<Arg> {
        let flags = self.flags.iter().flat_map(Flag::args);
        [Arg::text("-cc1")].into_iter().chain(flags).chain([self.source.clone()]).collect()
    }

    /// For a command that names none of the build's files.
    pub fn words(&self) -> Vec<OsString> {
        self.args().iter().filter_map(Arg::as_text).map(OsStr::to_owned).collect()
    }

    /// Empty if the source is one of the build's files.
    pub fn source_path(&self) -> &Path {
        Path::new(self.source.as_text().unwrap_or_default())
    }

    pub fn named<'a>(&'a self, name: &'a str) -> impl DoubleEndedIterator<Item = &'a Flag> {
        self.flags.iter().filter(move |flag| flag.name == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.named(name).next().is_some()
    }

    pub fn values<'a>(&'a self, name: &'a str) -> impl DoubleEndedIterator<Item = &'a OsStr> {
        self.named(name).filter_map(Flag::text)
    }

    /// The last flag of a name wins.
    pub fn value<'a>(&'a self, name: &'a str) -> Option<&'a OsStr> {
        self.values(name).next_back()
    }

    pub fn file<'a>(&'a self, name: &'a str) -> Option<&'a File> {
        self.named(name).next_back()?.value.as_ref()?.file()
    }

    /// The words that say which of a vendor's architectures the code is for.
    pub fn architecture(&self) -> Vec<OsString> {
        let args = self.flags.iter().filter(|flag| flag.names_architecture()).flat_map(Flag::args);
        args.filter_map(|word| Some(word.as_text()?.to_owned())).collect()
    }

    pub fn outputs(&self) -> impl Iterator<Item = &File> {
        self.flags.iter().filter_map(Flag::output)
    }

    pub fn first_unknown(&self) -> Option<&Flag> {
        self.flags.iter().find(|flag| flag.role == Role::Unknown)
    }

    pub fn action(&self) -> &str {
        self.flags.iter().rfind(|flag| flag.role == Role::Action).map_or("", |flag| &flag.name)
    }

    pub fn is_device(&self) -> bool {
        self.has("-fsycl-is-device")
    }

    /// Whether it turns C++ into an object or into bitcode.
    pub fn makes_code(&self) -> bool {
        matches!(self.action(), "-emit-obj" | "-emit-llvm-bc")
            && self.value("-x").is_some_and(|name| name == "c++")
    }

    /// Whether its debug information has more than lines.
    pub fn describes_declarations(&self) -> bool {
        self.value("-debug-info-kind=").is_some_and(|kind| !words::starts(kind, "line-"))
    }

    /// The integration header that a host compile includes.
    pub fn integration_header(&self) -> Option<&File> {
        self.remapped(INTEGRATION_NAMES[0])
    }

    /// The build's file that it reads under this name.
    pub fn remapped(&self, name: &str) -> Option<&File> {
        self.remappings().find(|(other, _)| *other == name).map(|(_, file)| file)
    }

    pub fn remappings(&self) -> impl Iterator<Item = (&str, &File)> {
        self.named("-remap-file").filter_map(|flag| match &flag.value.as_ref()?.0[..] {
            [Piece::Text(name), Piece::Input(file)] => Some((name.to_str()?.strip_suffix(';')?, file)),
            _ => None,
        })
    }

    /// With these words before its own.
    #[must_use]
    pub fn with(&self, words: impl IntoIterator<Item = Arg>) -> Self {
        let flags = [parse_flags(&Vec::from_iter(words)), self.flags.clone()].concat();
        Self { flags, source: self.source.clone() }
    }

    /// With an `-include` after any others, which is where the integration header comes.
    #[must_use]
    pub fn including_last(&self, name: &OsStr) -> Self {
        let flags = [self.flags.clone(), parse_flags(&[Arg::text("-include"), Arg::text(name)])].concat();
        Self { flags, source: self.source.clone() }
    }

    #[must_use]
    pub fn keeping(&self, keep: impl Fn(&Flag) -> bool) -> Self {
        Self {
            flags: self.flags.iter().filter(|flag| keep(flag)).cloned().collect(),
            source: self.source.clone(),
        }
    }

    /// Without the flags whose names are in a list, as [`words::listed`] reads it.
    #[must_use]
    pub fn without(&self, names: &[&str]) -> Self {
        self.keeping(|flag| !words::listed(names, &flag.name))
    }

    /// With another action, whose one output takes the place of all others.
    #[must_use]
    pub fn doing(&self, action: &str, output: &File) -> Self {
        self.keeping(|flag| {
            !matches!(flag.role, Role::Action | Role::Output | Role::SideOutput) && flag.name != "-v"
        })
        .with([Arg::text(action), Arg::text("-o"), Arg::output(output)])
    }

    /// Prints the preprocessed text with its line markers and its macros' definitions, and writes no file.
    #[must_use]
    pub fn listing(&self) -> Self {
        self.keeping(|flag| {
            !matches!(
                flag.role,
                Role::Action | Role::Output | Role::SideOutput | Role::Depfile | Role::Library
            )
        })
        .without(CHANGE_LISTING)
        .with(["-E", "-dD"].map(Arg::text))
    }

    /// With another value for each flag of this name.
    #[must_use]
    pub fn setting(&self, name: &str, value: &Arg) -> Self {
        let mut changed = self.clone();
        for flag in changed.flags.iter_mut().filter(|flag| flag.name == name) {
            flag.value = Some(value.clone());
        }
        changed
    }

    /// Reads one of the build's files wherever it would read the file of this name.
    #[must_use]
    pub fn remapping(&self, name: impl AsRef<OsStr>, content: &File) -> Self {
        let start = OsString::from_iter([name.as_ref(), ";".as_ref()]);
        self.with([Arg::text("-remap-file"), Arg::input(content).after(start)])
    }

    /// With another value in the place of each output.
    #[must_use]
    pub fn writing(&self, mut rename: impl FnMut(&File) -> Arg) -> Self {
        let mut renamed = self.clone();
        for flag in &mut renamed.flags {
            flag.value = flag.output().map(&mut rename).or(flag.value.take());
        }
        renamed
    }

    /// Writes the IR as the front end makes it, before any library or pass.
    #[must_use]
    pub fn before_passes(&self, output: &File) -> Self {
        self.keeping(|flag| flag.role != Role::Library)
            .doing("-emit-llvm-bc", output)
            .with([Arg::text("-disable-llvm-passes")])
    }

    /// The same, without a warning or a depfile.
    #[must_use]
    pub fn unoptimised(&self, output: &File) -> Self {
        self.keeping(|flag| flag.role != Role::Depfile).before_passes(output).with([Arg::text("-w")])
    }

    #[must_use]
    pub fn on(&self, source: Arg) -> Self {
        Self { flags: self.flags.clone(), source }
    }
}

fn parse_flags(args: &[Arg]) -> Vec<Flag> {
    let mut rest = args.iter();
    std::iter::from_fn(|| Some(Flag::parse(rest.next()?, &mut rest))).collect()
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStringExt;

    use proptest::prelude::*;

    use super::*;

    fn roles(flags: &str) -> Vec<Role> {
        let cc1 = Cc1::from_words(&words::split(format!("-cc1 {flags} a.cpp").as_bytes())).unwrap();
        cc1.flags.iter().map(|flag| flag.role).collect()
    }

    #[test]
    fn a_value_is_not_taken_for_a_flag() {
        assert_eq!(
            roles("-D -o -DA=1 -target-feature -fno-x -I-E"),
            [Role::Macro, Role::Macro, Role::Option, Role::Folder(Origin::User)]
        );
    }

    #[test]
    fn a_flag_that_may_name_a_file_is_unknown() {
        for flags in
            ["@more", "-fnew-list=names", "-fmodules", "-mllvm -load=p.so", "-I=/x", "-iprefix", "-o"]
        {
            assert_eq!(roles(flags), [Role::Unknown], "{flags}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_words_come_back_as_they_were(flags in prop::collection::vec(prop_oneof![
            prop::sample::select(vec!["-o", "-D", "-DA", "-std=", "-mllvm", "-isystem/a", "-w"]).prop_map(OsString::from),
            any::<Vec<u8>>().prop_map(|bytes| OsString::from_vec([b"-I", &bytes[..]].concat())),
            any::<Vec<u8>>().prop_map(OsString::from_vec),
        ], 1..8)) {
            let words = [vec!["-cc1".into()], flags].concat();
            prop_assert_eq!(Cc1::from_words(&words).unwrap().words(), words);
        }
    }
}
