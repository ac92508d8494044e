use anyhow::Result;

use crate::plan::args::Invocation;
use crate::plan::target::NATIVE;
use crate::support::diag::to_stdout;
use crate::toolchain::{Home, Toolchain};

/// Print the targets that native, nvidia_gpu_all and amd_gpu_all stand for
#[derive(clap::Args)]
pub struct Targets {
    #[arg(value_name = "LIST", value_delimiter = ',', default_value = NATIVE)]
    names: Vec<String>,
}

impl Targets {
    pub fn run(self) -> Result<()> {
        let names = Toolchain::of(Home::locate()?)?.expand_targets(&self.names, &Invocation::default())?;
        to_stdout(names.join(",") + "\n")
    }
}
