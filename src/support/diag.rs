//! Messages in clang's style, and the ways in which a command stops early.

use std::fmt;
use std::io::{self, ErrorKind, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::warnings::{Level, Warning, WarningFlags};

/// A mistake in the user's build.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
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

/// Ends a command that has nothing more to say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Exit {
    #[error("exit status {0}")]
    Status(u8),
    #[error("signal {0}")]
    Signal(i32),
}

impl Exit {
    /// Ends as a child did, unless that succeeded.
    pub fn unless_success(status: ExitStatus) -> Result<(), Self> {
        match (status.code(), status.signal()) {
            (Some(0), _) => Ok(()),
            (_, Some(signal)) => Err(Self::Signal(signal)),
            (code, None) => Err(Self::Status(code.unwrap_or(1) as u8)),
        }
    }
}

/// The command needs something that only the stock driver does, for this reason.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct HandOver(pub String);

/// Prints diagnostics under the program's name.
#[derive(Clone, Debug)]
pub struct Reporter {
    pub program: &'static str,
    pub colour: bool,
    pub flags: WarningFlags,
}

impl Reporter {
    pub fn new(program: &'static str) -> Self {
        Self { program, colour: console::colors_enabled_stderr(), flags: WarningFlags::default() }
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
                (level, format!(" [{cause}-W{}]", warning))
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

/// Writes to standard error. If that is closed there is nobody left to tell.
pub fn to_stderr(text: impl AsRef<[u8]>) {
    let _ = std::io::stderr().write_all(text.as_ref());
}

/// The first few items as a list for a message.
pub fn some_of(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    const SHOWN: usize = 4;
    let mut items = items.into_iter();
    let shown = items.by_ref().take(SHOWN).map(|item| format!("'{item}'")).join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Writes to standard output, and ends quietly if the reader has gone, as `head` does.
pub fn to_stdout(text: impl AsRef<[u8]>) -> anyhow::Result<()> {
    match io::stdout().write_all(text.as_ref()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(Exit::Signal(libc::SIGPIPE).into()),
        written => Ok(written?),
    }
}
