//! Our own warnings, and the `-W` flags that raise, lower and silence them.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, IntoEnumIterator};

/// A warning of ours. Each has a name for `-W` flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display, EnumIter)]
#[strum(prefix = "sycl-", serialize_all = "kebab-case")]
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
    /// Projects already use stock's `-Wno-sycl-target` to say that a gap is intended.
    fn answers_to(self, name: &str) -> bool {
        let about_targets = matches!(self, Self::MissingKernel | Self::EmptyTarget | Self::UnlinkedTarget);
        name == self.to_string() || (name == "sycl-target" && about_targets)
    }

    pub(super) fn is_error_by_default(self) -> bool {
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
        for warning in Warning::iter().filter(|warning| warning.answers_to(name)) {
            self.enabled.extend(enabled.map(|on| (warning, on)));
            self.is_error.extend(is_error.map(|on| (warning, on)));
        }
        Warning::iter().any(|warning| warning.to_string() == name)
    }

    pub(super) fn level(&self, warning: Warning) -> Option<Level> {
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
pub(super) enum Level {
    Error,
    Warning,
    Note,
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
}
