use std::env;
use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};
use indicatif::HumanBytes;

use crate::support::diag::{Exit, to_stderr};
use crate::support::files;
use crate::toolchain::{Home, Installer, Part, cache_folder};

/// Remove parts. Programs that were linked to their libraries stop working
#[derive(clap::Args)]
pub struct Remove {
    #[arg(value_name = "PART", value_delimiter = ',', required_unless_present = "unused")]
    parts: Vec<Part>,
    /// Remove older versions of every part, and unfinished downloads
    #[arg(long)]
    unused: bool,
}

/// Remove all that `setup` has installed. Programs that are not in a bundle stop working
#[derive(clap::Args)]
pub struct Uninstall {
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
}

/// A home that `setup` has at least begun to fill.
fn existing_home() -> Result<Home> {
    let home = Home::locate()?;
    ensure!(home.store().is_dir(), "nothing is installed in '{}'", home.path().display());
    Ok(home)
}

impl Remove {
    pub fn run(self) -> Result<()> {
        let home = existing_home()?;
        let mut installer = Installer::open(home.clone(), &env::current_exe()?)?;
        for part in self.parts {
            let verdict = if installer.remove(part)? { "has been removed" } else { "is not installed" };
            to_stderr(format!("{} {verdict}\n", part.name()));
        }
        if self.unused {
            let mut freed = 0;
            for entry in home.unused_entries() {
                freed += files::size_of(&entry);
                installer.delete(&entry)?;
            }
            to_stderr(format!("Freed {}\n", HumanBytes(freed)));
        }
        Ok(())
    }
}

impl Uninstall {
    pub fn run(self) -> Result<()> {
        let home = existing_home()?;
        let name = home.path().display();
        if !self.yes {
            ensure!(
                io::stdin().is_terminal(),
                "this would remove the toolchain in '{name}'; give --yes to do it"
            );
            to_stderr(format!(
                "Remove the toolchain in '{name}'? Programs that use it will stop working. [y/N] "
            ));
            let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
            if !matches!(&*answer.trim().to_lowercase(), "y" | "yes") {
                return Err(Exit::Status(1).into());
            }
        }
        match Installer::open(home.clone(), &env::current_exe()?)?.uninstall()? {
            true => to_stderr(format!("Removed '{name}'\n")),
            false => to_stderr(format!("Removed the toolchain. Your own files in '{name}' have stayed\n")),
        }
        // It may be a team's, or serve another home.
        if let Some(cache) = cache_folder().filter(|folder| folder.exists()) {
            to_stderr(format!("The cache in '{}' has stayed\n", cache.display()));
        }
        Ok(())
    }
}
