use anyhow::Result;

use crate::support::diag::Exit;
use crate::tools::doctor;

/// Check the tools and devices, and build a probe for each target
#[derive(clap::Args)]
pub struct Doctor {
    /// The targets that must work [default: one of each kind whose tools are installed]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    targets: Vec<String>,
}

impl Doctor {
    pub fn run(self) -> Result<()> {
        if doctor::examine(&self.targets)? { Ok(()) } else { Err(Exit::Status(1).into()) }
    }
}
