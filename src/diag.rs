//! Messages in clang's style, and the ways in which a command stops early.

use std::collections::HashMap;
use std::fmt;
use std::io::Write;
use std::path::Path;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

/// A warning of ours. Each has a name for `-W` flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Warning {
    /// The program would lack a kernel for a requested target. An error by default.
    MissingKernel,
    /// No object has code for a requested target, and no kernel is lost by that.
    EmptyTarget,
    /// The objects have code for a target, and the link names no targets at all.
    UnlinkedTarget,
    /// Two function objects have one kernel name. An error by default.
    DuplicateKernel,
    /// One function object has different code in two objects.
    KernelNameClash,
    /// A kernel can only trap on an old architecture. Its author may have meant that.
    TrappingKernel,
    /// A build for one device lacks a kernel that the device cannot run. Only a note by default.
    OmittedKernel,
    /// A kernel's captures differ between targets. An error by default.
    KernelParameters,
    MissingFsycl,
    /// The host can copy to an image-scope global on only one of the targets.
    ImageScope,
    /// A function that portable SPIR-V lacks. An error by default.
    UndefinedSymbol,
}

impl Warning {
    pub const ALL: [Self; 11] = [
        Self::MissingKernel,
        Self::EmptyTarget,
        Self::UnlinkedTarget,
        Self::DuplicateKernel,
        Self::KernelNameClash,
        Self::TrappingKernel,
        Self::OmittedKernel,
        Self::KernelParameters,
        Self::MissingFsycl,
        Self::ImageScope,
        Self::UndefinedSymbol,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::MissingKernel => "sycl-missing-kernel",
            Self::EmptyTarget => "sycl-empty-target",
            Self::UnlinkedTarget => "sycl-unlinked-target",
            Self::DuplicateKernel => "sycl-duplicate-kernel",
            Self::TrappingKernel => "sycl-trapping-kernel",
            Self::OmittedKernel => "sycl-omitted-kernel",
            Self::KernelNameClash => "sycl-kernel-name-clash",
            Self::KernelParameters => "sycl-kernel-parameters",
            Self::ImageScope => "sycl-image-scope",
            Self::MissingFsycl => "sycl-missing-fsycl",
            Self::UndefinedSymbol => "sycl-undefined-symbol",
        }
    }

    /// Projects already use stock's `-Wno-sycl-target` to say that a gap is intended.
    fn answers_to(self, name: &str) -> bool {
        let about_targets = matches!(self, Self::MissingKernel | Self::EmptyTarget | Self::UnlinkedTarget);
        name == self.name() || (name == "sycl-target" && about_targets)
    }

    fn is_error_by_default(self) -> bool {
        matches!(
            self,
            Self::MissingKernel | Self::DuplicateKernel | Self::KernelParameters | Self::UndefinedSymbol
        )
    }
}

/// What the command line says about our warnings.
#[derive(Clone, Debug, Default)]
pub struct WarningFlags {
    silence_all: bool,
    all_errors: bool,
    enabled: HashMap<Warning, bool>,
    is_error: HashMap<Warning, bool>,
}

impl WarningFlags {
    /// Applies `-w` or a `-W` flag. Returns whether it is ours alone, and so unknown to clang.
    pub fn apply(&mut self, flag: &str) -> bool {
        match flag {
            "-w" => self.silence_all = true,
            "-Werror" => self.all_errors = true,
            "-Wno-error" => self.all_errors = false,
            _ => {}
        }
        let forms = [
            ("-Werror=", Some(true), Some(true)),
            ("-Wno-error=", None, Some(false)),
            ("-Wno-", Some(false), None),
            ("-W", Some(true), None),
        ];
        let Some((name, enabled, is_error)) =
            forms.iter().find_map(|&(prefix, on, error)| Some((flag.strip_prefix(prefix)?, on, error)))
        else {
            return false;
        };
        for warning in Warning::ALL.into_iter().filter(|warning| warning.answers_to(name)) {
            self.enabled.extend(enabled.map(|on| (warning, on)));
            self.is_error.extend(is_error.map(|on| (warning, on)));
        }
        Warning::ALL.iter().any(|warning| warning.name() == name)
    }

    fn level(&self, warning: Warning) -> Option<Level> {
        let chosen = self.is_error.get(&warning).copied();
        if self.enabled.get(&warning) == Some(&false) {
            None
        } else if warning.is_error_by_default() && chosen != Some(false) {
            // As in clang, `-w` leaves an error by default standing.
            Some(Level::Error)
        } else if self.silence_all {
            None
        } else if warning == Warning::OmittedKernel && chosen != Some(true) {
            Some(Level::Note)
        } else if chosen.unwrap_or(self.all_errors) {
            Some(Level::Error)
        } else {
            Some(Level::Warning)
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Level {
    Error,
    Warning,
    Note,
}

/// A mistake in the user's build.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    /// `None` for an error that no flag lowers.
    pub warning: Option<Warning>,
    pub message: String,
    pub notes: Vec<String>,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Self {
        Self { warning: None, message: message.into(), notes: Vec::new() }
    }

    pub fn warning(warning: Warning, message: impl Into<String>) -> Self {
        Self { warning: Some(warning), ..Self::error(message) }
    }

    #[must_use]
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }
}

impl From<&anyhow::Error> for Diagnostic {
    fn from(error: &anyhow::Error) -> Self {
        let notes = error.downcast_ref::<Self>().map(|diagnostic| diagnostic.notes.clone());
        Self { notes: notes.unwrap_or_default(), ..Self::error(format!("{error:#}")) }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}

/// Ends a command that has nothing more to say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Status(u8),
    Signal(i32),
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Status(status) => write!(f, "exit status {status}"),
            Self::Signal(signal) => write!(f, "signal {signal}"),
        }
    }
}

impl std::error::Error for Exit {}

/// The command needs something that only the stock driver does, for this reason.
#[derive(Debug)]
pub struct HandOver(pub String);

impl fmt::Display for HandOver {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for HandOver {}

/// Prints diagnostics under the program's name.
#[derive(Clone, Debug)]
pub struct Reporter {
    pub program: &'static str,
    pub colour: bool,
    pub flags: WarningFlags,
}

impl Reporter {
    pub fn new(program: &'static str) -> Self {
        Self { program, colour: terminal_has_colour(), flags: WarningFlags::default() }
    }

    /// Prints each diagnostic once, and fails if any counts as an error.
    pub fn report(&self, diagnostics: &[Diagnostic]) -> Result<(), Exit> {
        let mut outcome = Ok(());
        for (position, diagnostic) in diagnostics.iter().enumerate() {
            if !diagnostics[..position].contains(diagnostic) && self.emit(diagnostic) {
                outcome = Err(Exit::Status(1));
            }
        }
        outcome
    }

    pub fn note(&self, message: &str) {
        self.line(Level::Note, message);
    }

    /// Says what went wrong, unless that was done already.
    pub fn fail(&self, error: &anyhow::Error) -> Exit {
        if let Some(exit) = error.downcast_ref::<Exit>() {
            return *exit;
        }
        self.emit(&error.into());
        Exit::Status(1)
    }

    /// Returns whether the diagnostic counts as an error.
    fn emit(&self, diagnostic: &Diagnostic) -> bool {
        let (level, suffix) = match diagnostic.warning {
            None => (Level::Error, String::new()),
            Some(warning) => {
                let Some(level) = self.flags.level(warning) else { return false };
                let raised = level == Level::Error && !warning.is_error_by_default();
                let cause = if raised { "-Werror," } else { "" };
                (level, format!(" [{cause}-W{}]", warning.name()))
            }
        };
        self.line(level, &format!("{}{suffix}", diagnostic.message));
        diagnostic.notes.iter().for_each(|note| self.note(note));
        level == Level::Error
    }

    fn line(&self, level: Level, message: &str) {
        let (word, colour) = match level {
            Level::Error => ("error", 31),
            Level::Warning => ("warning", 35),
            Level::Note => ("note", 36),
        };
        let program = self.program;
        to_stderr(if self.colour {
            format!("{program}: \x1b[0;1;{colour}m{word}: \x1b[0m\x1b[1m{message}\x1b[0m\n")
        } else {
            format!("{program}: {word}: {message}\n")
        });
    }
}

pub fn terminal_has_colour() -> bool {
    console::colors_enabled_stderr()
}

/// Writes to standard error. If that is closed there is nobody left to tell.
pub fn to_stderr(text: impl AsRef<[u8]>) {
    let _ = std::io::stderr().write_all(text.as_ref());
}

/// `None` for a symbol that is not a C++ name, or that the demangler cannot read.
pub fn demangled(symbol: &str) -> Option<String> {
    cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok()
}

/// A symbol as the user wrote it. A kernel is named by its type.
pub fn demangle(symbol: &str) -> String {
    let mangled = match symbol.strip_prefix("_ZTSU19uid").and_then(|rest| rest.get(16..)) {
        Some(without_unique_prefix) => format!("_ZTS{without_unique_prefix}"),
        None => symbol.replacen("__sycl_kernel_", "", usize::from(!symbol.starts_with("_Z"))),
    };
    let readable = demangled(&mangled).unwrap_or(mangled);
    readable.trim_start_matches("typeinfo name for ").replace("sycl::_V1::", "sycl::")
}

/// The same for a message. A library's templates can make a name pages long, so their arguments may be left out.
pub fn briefly(symbol: &str) -> String {
    const LONGEST: usize = 120;
    let name = demangle(symbol);
    let down_to = |deepest: usize| {
        let (mut text, mut depth) = (String::new(), 0_usize);
        for character in name.chars() {
            depth = depth.saturating_sub(usize::from(">)".contains(character)));
            text.extend((depth <= deepest).then_some(character));
            if "<(".contains(character) {
                text += if depth == deepest { "..." } else { "" };
                depth += 1;
            }
        }
        text
    };
    let mut texts = [name.clone()].into_iter().chain((0..3).rev().map(down_to));
    texts.find(|text| text.len() <= LONGEST).unwrap_or_else(|| format!("{:.LONGEST$}...", down_to(0)))
}

/// The first few items as a list for a message.
pub fn some_of(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    const SHOWN: usize = 4;
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(SHOWN).map(|item| format!("'{item}'")).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The file that one of clang's messages is about.
pub fn place_of(message: &[u8]) -> Option<&Path> {
    let end =
        [": warning: ", ": error: ", ": fatal error: "].iter().filter_map(|kind| message.find(kind)).min()?;
    message[..end].rsplitn_str(3, ":").nth(2)?.to_path().ok()
}

/// The same, if the message says that a poisoned name was used.
pub fn poisoned_place(message: &[u8]) -> Option<&Path> {
    place_of(message).filter(|_| message.ends_with(b": error: attempt to use a poisoned identifier"))
}

/// The first line of each warning and error that clang has printed.
pub fn clangs_messages(said: &[u8]) -> impl Iterator<Item = &[u8]> {
    said.lines().filter(|line| line.contains_str("warning: ") || line.contains_str("error: "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn level(warning: Warning, line: &str) -> Option<Level> {
        let mut flags = WarningFlags::default();
        line.split_whitespace().for_each(|flag| _ = flags.apply(flag));
        flags.level(warning)
    }

    #[test]
    fn a_warning_obeys_clangs_flags() {
        for (line, expected) in [
            ("", Some(Level::Warning)),
            ("-w -Werror", None),
            ("-Werror", Some(Level::Error)),
            ("-Werror -Wno-error", Some(Level::Warning)),
            ("-Werror -Wno-error=sycl-kernel-name-clash", Some(Level::Warning)),
            ("-Wno-sycl-kernel-name-clash -Werror", None),
            ("-Wno-sycl-kernel-name-clash -Werror=sycl-kernel-name-clash", Some(Level::Error)),
            ("-Wno-sycl-target", Some(Level::Warning)),
        ] {
            assert_eq!(level(Warning::KernelNameClash, line), expected, "{line}");
        }
    }

    #[test]
    fn an_error_by_default_is_lowered_only_by_name() {
        for (line, expected) in [
            ("-w -Wno-error", Some(Level::Error)),
            ("-Wno-error=sycl-missing-kernel", Some(Level::Warning)),
            ("-Wno-error=sycl-missing-kernel -w", None),
            ("-Wno-sycl-target", None),
        ] {
            assert_eq!(level(Warning::MissingKernel, line), expected, "{line}");
        }
    }

    #[test]
    fn names_are_shown_as_written() {
        assert_eq!(demangle("_Z5scalei"), "scale(int)");
        assert_eq!(demangle("_ZTS4Step"), "Step");
        assert_eq!(demangle("plain"), "plain");
    }

    #[test]
    fn a_long_name_loses_its_inner_arguments() {
        let long = "x".repeat(200);
        assert_eq!(briefly(&format!("_ZTS5OuterI5InnerI200{long}ELi4EE")), "Outer<Inner<...>, 4>");
        assert_eq!(briefly(&format!("_ZTS200{long}")).len(), 123);
    }
}
