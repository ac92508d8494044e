use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};
use indicatif::HumanBytes;
use itertools::Itertools;

use crate::support::diag::to_stderr;
use crate::support::{files, words};
use crate::toolchain::{Origin, Part};

/// Download the packages and this program into a folder, to install them on a machine without a network
#[derive(clap::Args)]
pub struct Download {
    /// The folder to fill
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Also download these vendors' tools and libraries
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    with: Vec<Part>,
    /// Leave out DPC++ and libLLVM, for a machine that has them
    #[arg(long, requires = "with")]
    no_base: bool,
}

impl Download {
    pub fn run(self) -> Result<()> {
        let (origin, ourselves, name) = (Origin::chosen()?, env::current_exe()?, self.folder.display());
        fs::create_dir_all(&self.folder).with_context(|| format!("cannot make '{name}'"))?;
        let base = if self.no_base { &[][..] } else { &Part::BASE };
        for pin in base.iter().chain(&self.with).map(|part| part.pin()) {
            let title = format!("{} {}", pin.title, pin.version);
            to_stderr(format!("Downloading {title} ({})\n", HumanBytes(pin.download_size())));
            origin
                .copy(&pin, &self.folder, &ourselves)
                .with_context(|| format!("cannot put {title} in '{name}'"))?;
        }
        // Another version of this program may pin other packages.
        let program = self.folder.join("sycl-offload");
        files::replace_with_mode(&program, fs::File::open(&ourselves)?, 0o777)
            .with_context(|| format!("cannot write '{}'", program.display()))?;

        let mut command =
            vec![program.into_os_string(), "setup".into(), "--from".into(), self.folder.clone().into()];
        if !self.with.is_empty() {
            command.extend(["--with".into(), self.with.iter().map(|part| part.name()).join(",").into()]);
        }
        to_stderr(
            [
                &b"Copy the folder to the other machine, and run there:\n  "[..],
                &words::for_shell(&command)?,
                b"\n",
            ]
            .concat(),
        );
        Ok(())
    }
}
