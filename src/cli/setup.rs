use std::path::PathBuf;
use std::{env, fs};

use anyhow::Result;

use crate::support::diag::to_stderr;
use crate::toolchain::{Home, Installer, Origin, Part};

/// Install the pinned toolchain and the `sycl-clang++` command into $SYCL_OFFLOAD_HOME
#[derive(clap::Args)]
pub struct Setup {
    /// Also install these vendors' tools and libraries
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    with: Vec<Part>,
    /// Use a DPC++ that you already have
    #[arg(long, value_name = "DIR")]
    toolchain: Option<PathBuf>,
    /// Go back from your own DPC++ to the pinned one
    #[arg(long, conflicts_with = "toolchain")]
    pinned: bool,
    /// Take the packages from a folder that `download` has filled
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
}

impl Setup {
    pub fn run(self) -> Result<()> {
        let home = Home::locate()?;
        let mut installer = Installer::open(home.clone(), &env::current_exe()?)?;
        if let Some(folder) = self.from {
            installer.origin = Origin::Folder(folder);
        }
        if let Some(folder) = &self.toolchain {
            installer.adopt(folder)?;
        } else if self.pinned {
            installer.install(Part::Dpcpp)?;
        }
        installer.install_base()?;
        installer.install_driver()?;
        self.with.iter().try_for_each(|&part| installer.install(part))?;

        if fs::canonicalize(home.store())?.to_string_lossy().contains([' ', '\t'])
            && !home.has_adopted_toolchain()
        {
            to_stderr(
                "sycl-offload: warning: Intel's CPU device cannot start from a path with a space; to run programs on it, set SYCL_OFFLOAD_HOME to another\n",
            );
        }
        let state = if installer.changed_anything() { "Ready" } else { "Nothing to do" };
        to_stderr(format!(
            "{state}. The compiler is {}\nCMake's toolchain file is {}\n",
            home.bin().join("sycl-clang++").display(),
            home.cmake_file().display()
        ));
        Ok(())
    }
}
