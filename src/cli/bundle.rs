use std::env;
use std::path::PathBuf;

use anyhow::Result;
use indicatif::HumanBytes;

use crate::support::diag::to_stderr;
use crate::toolchain::{Home, Toolchain};
use crate::tools::bundle::{self, Layout};

/// Copy programs and libraries, with the runtime that they need, into a folder that runs elsewhere
#[derive(clap::Args)]
pub struct Bundle {
    /// Programs go to DIR/bin, and shared libraries to DIR/lib
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The folder to fill
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Leave out the CPU device, which takes 340 MB
    #[arg(long)]
    no_cpu: bool,
    /// Make DIR a Python package's folder: extension modules go to DIR itself, and no file is a link
    #[arg(long)]
    python: bool,
}

impl Bundle {
    pub fn run(self) -> Result<()> {
        let toolchain = Toolchain::of(Home::locate()?)?;
        let layout = if self.python { Layout::PythonPackage } else { Layout::Prefix };
        let plan = bundle::plan(&self.files, &toolchain, layout, !self.no_cpu)?;
        let size = bundle::write(&plan, &self.output, &toolchain, &env::current_exe()?)?;
        plan.warnings.iter().for_each(|warning| to_stderr(format!("sycl-offload: warning: {warning}\n")));
        to_stderr(format!("Bundled {} in '{}'\n", HumanBytes(size), self.output.display()));
        let left_out = plan.left_out();
        if !left_out.is_empty() {
            to_stderr(format!("A machine that runs it must have {}\n", left_out.join(", ")));
        }
        Ok(())
    }
}
