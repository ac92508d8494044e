//! The jobs that this program does for its own driver.

use std::path::PathBuf;

use anyhow::Result;

use crate::post_link::pass_output;
use crate::post_link::protocol::Library;
use crate::{exec, post_link};

#[derive(clap::Subcommand)]
pub enum Job {
    /// Turn one target's objects into images, as a request file says
    #[command(hide = true)]
    PostLink { request: PathBuf },
    /// Print what a device pass's output still needs
    #[command(hide = true)]
    Examine {
        #[command(flatten)]
        libllvm: Library,
        bitcode: PathBuf,
    },
    /// Make a reproducible copy of a device pass's output, perhaps with another path for its source
    #[command(hide = true)]
    Normalise {
        #[command(flatten)]
        libllvm: Library,
        bitcode: PathBuf,
        output: PathBuf,
        source: Option<PathBuf>,
    },
    /// Clean up after a driver that was killed
    #[command(hide = true)]
    Reap { folder: PathBuf },
}

impl Job {
    pub fn run(self) -> Result<()> {
        match self {
            Self::PostLink { request } => post_link::main(&request),
            Self::Examine { libllvm, bitcode } => pass_output::examine(&libllvm, &bitcode),
            Self::Normalise { libllvm, bitcode, output, source } => {
                pass_output::normalise(&libllvm, &bitcode, &output, source.as_deref())
            }
            Self::Reap { folder } => {
                exec::reap(folder);
                Ok(())
            }
        }
    }
}
