use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::support::diag::{Exit, to_stdout};
use crate::support::files;
use crate::tools::inspect::Inspection;

/// Show the device code in an object, an archive, a shared library or a program
#[derive(clap::Args)]
pub struct Inspect {
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also write each image into this folder, as NUMBER-TARGET.FORMAT
    #[arg(long, value_name = "DIR")]
    extract: Option<PathBuf>,
    /// Fail if a target lacks a kernel, or a kernel has the mixed-build fault
    #[arg(long)]
    check: bool,
    /// Do not run ptxas to find the spills of NVIDIA's kernels, which can be slow
    #[arg(long)]
    no_spills: bool,
}

impl Inspect {
    pub fn run(self) -> Result<()> {
        let inspection = Inspection::of(&self.file, !self.no_spills)?;
        if let Some(folder) = &self.extract {
            extract(&inspection, folder)
                .with_context(|| format!("cannot write into '{}'", folder.display()))?;
        }
        to_stdout(if self.json {
            serde_json::to_string_pretty(&inspection)? + "\n"
        } else {
            inspection.to_string()
        })?;
        if self.check && !inspection.is_sound() { Err(Exit::Status(1).into()) } else { Ok(()) }
    }
}

fn extract(inspection: &Inspection, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    for (number, image) in inspection.images.iter().enumerate() {
        // The target's name comes from the file, and must not choose a path.
        let target = image.targets.join("-").replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        files::replace(&folder.join(format!("{number}-{target}.{}", image.format)), &image.code[..])?;
    }
    Ok(())
}
