use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::support::diag::{Exit, to_stdout};
use crate::support::files;
use crate::tools::inspect::{Filter, Inspection, Language};

/// Show the device code in an object, an archive, a shared library or a program
#[derive(clap::Args)]
pub struct Inspect {
    file: PathBuf,
    /// Show only the kernels with this text in their names, or the one with this number; it can be repeated
    #[arg(short, long, value_name = "TEXT")]
    kernel: Vec<String>,
    /// Print the kernels' PTX
    #[arg(long, group = "code", conflicts_with = "json")]
    ptx: bool,
    /// Print the kernels' machine code for NVIDIA's GPUs
    #[arg(long, group = "code", conflicts_with = "json")]
    sass: bool,
    /// Print that code only for this target, such as sm_90
    #[arg(long, requires = "code")]
    target: Option<String>,
    /// Fit the tables to this many columns [default: the terminal's, and no limit for a file or a pipe]
    #[arg(long, value_name = "COLUMNS", value_parser = clap::value_parser!(u16).range(40..))]
    width: Option<u16>,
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
        let language = self.ptx.then_some(Language::Ptx).or(self.sass.then_some(Language::Sass));
        let inspection =
            Inspection::of(&self.file, &Filter(self.kernel), !self.no_spills && language.is_none())?;
        if let Some(folder) = &self.extract {
            extract(&inspection, folder)
                .with_context(|| format!("cannot write into '{}'", folder.display()))?;
        }
        let width = self.width.or(console::Term::stdout().size_checked().map(|(_, columns)| columns));
        to_stdout(match language {
            Some(language) => inspection
                .assembly(language, self.target.as_deref())
                .with_context(|| format!("cannot show the code in '{}'", self.file.display()))?,
            None if self.json => serde_json::to_string_pretty(&inspection)? + "\n",
            None => inspection.text(width).to_string(),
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
