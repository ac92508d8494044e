use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, ensure};

use crate::support::diag::to_stdout;
use crate::support::words;
use crate::toolchain::{Home, Toolchain};

/// Print what puts this home on PATH and names its libraries, for a shell or a module file
#[derive(clap::Args)]
pub struct Env {
    #[arg(value_name = "FORMAT", default_value = "sh")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// For Bash, Zsh and other POSIX shells
    Sh,
    Fish,
    /// For csh and tcsh
    Csh,
    /// A module file in Tcl, which Environment Modules and Lmod both read
    Module,
}

impl Env {
    pub fn run(self) -> Result<()> {
        let home = Toolchain::of(Home::locate()?)?.home;
        ensure!(
            !home.path().as_os_str().as_bytes().contains(&b'\n'),
            "the home's path has a line break in it"
        );
        let format = self.format;
        let line = |start: &str, value: &OsStr, end: &str| {
            anyhow::Ok([start.as_bytes(), &format.quote(value)?, end.as_bytes(), b"\n"].concat())
        };
        let (start, end) = match format {
            Format::Sh => ("export PATH=", ":\"$PATH\""),
            Format::Fish => ("set -gx PATH ", " $PATH"),
            Format::Csh => ("setenv PATH ", ":\"$PATH\";"),
            Format::Module => ("#%Module\nprepend-path PATH ", ""),
        };
        let mut text = line(start, home.bin().as_os_str(), end)?;
        for (name, folder) in
            [("SYCL_OFFLOAD_HOME", home.path().to_owned())].into_iter().chain(home.library_variables())
        {
            let (start, end) = match format {
                Format::Sh => (format!("export {name}="), ""),
                Format::Fish => (format!("set -gx {name} "), ""),
                Format::Csh => (format!("setenv {name} "), ";"),
                Format::Module => (format!("setenv {name} "), ""),
            };
            text.extend(line(&start, folder.as_os_str(), end)?);
        }
        to_stdout(text)
    }
}

impl Format {
    fn quote(self, word: &OsStr) -> Result<Vec<u8>> {
        if let Self::Sh = self {
            return words::for_shell(&[word]);
        }
        // In all the others a backslash makes any sign plain.
        let is_plain = |byte: u8| !byte.is_ascii() || byte.is_ascii_alphanumeric() || b"/._-".contains(&byte);
        let escaped = |&byte: &u8| (!is_plain(byte)).then_some(b'\\').into_iter().chain([byte]);
        Ok(word.as_bytes().iter().flat_map(escaped).collect())
    }
}
