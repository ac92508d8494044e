//! A home for each of the matrix's toolchains, with the devices that its runtime sees.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueEnum;

use super::Cell;
use super::project::folder_name;
use crate::support::diag::to_stderr;
use crate::toolchain::{Device, Home, Installer, Part, Toolchain};

pub struct Site {
    pub toolchain: Toolchain,
    pub devices: Vec<Device>,
}

/// By the cells' `toolchain`. One that cannot be used fails only its own cells.
pub type Sites = HashMap<Option<PathBuf>, Result<Site>>;

impl Site {
    pub fn of(home: Home) -> Result<Self> {
        let toolchain = Toolchain::of(home)?;
        Ok(Self { devices: toolchain.devices()?, toolchain })
    }
}

/// Installs whatever the cells lack. Further homes go in `folder`.
pub fn prepare(cells: &[Cell], folder: &Path, ourselves: &Path) -> Result<Sites> {
    let home = Home::locate()?;
    let mut installer = Installer::open(home.clone(), ourselves)?;
    if cells.iter().any(|cell| cell.toolchain.is_none()) {
        installer.install_base()?;
        installer.install_driver()?;
    }
    for cell in cells {
        let folder = cell.toolchain.clone().or_else(|| home.part(Part::Dpcpp)).unwrap_or_default();
        let Ok(toolchain) = Toolchain::at(home.clone(), &folder) else { continue };
        let invocation = cell.invocation()?;
        for part in toolchain.missing_parts(&invocation, &[]) {
            // Clang may find a toolkit by itself. If not, the cell fails and says how to get one.
            if let Err(error) = installer.install(part) {
                if error.is::<crate::support::diag::Exit>() {
                    return Err(error);
                }
                to_stderr(format!("sycl-offload: warning: {error:#}\n"));
            }
        }
    }
    drop(installer);

    let mut sites = Sites::new();
    for cell in cells {
        sites.entry(cell.toolchain.clone()).or_insert_with(|| match &cell.toolchain {
            Some(toolchain) => Site::of(home_for(toolchain, &home, folder, ourselves)?),
            None => Site::of(home.clone()),
        });
    }
    Ok(sites)
}

/// It shares the user's store, so nothing is installed twice.
fn home_for(toolchain: &Path, users: &Home, folder: &Path, ourselves: &Path) -> Result<Home> {
    let name = folder_name(
        "home",
        &[&std::path::absolute(toolchain)?.to_string_lossy(), &users.path().to_string_lossy()],
    );
    let home = Home::new(&folder.join(name))?;
    if !home.store().is_symlink() {
        fs::create_dir_all(home.path())
            .and_then(|()| symlink(users.store(), home.store()))
            .with_context(|| format!("cannot make '{}'", home.path().display()))?;
    }
    let mut installer = Installer::open(home.clone(), ourselves)?;
    installer.adopt(toolchain)?;
    installer.install_driver()?;
    let mut optional = Part::value_variants().iter().copied().filter(|&part| users.part(part).is_some());
    optional.try_for_each(|part| installer.install(part))?;
    Ok(home)
}
