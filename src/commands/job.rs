//! The jobs that this program does for its own driver.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use crate::post_link::protocol::Library;
use crate::{exec, post_link};

#[derive(clap::Subcommand)]
pub enum Job {
    /// Turn one target's objects into images, as a request file says
    #[command(hide = true)]
    PostLink { request: PathBuf },
    /// Print whether a scratch kernel in a device pass's output has lost an argument
    #[command(hide = true)]
    ScratchCheck { libllvm: OsString, major: u32, bitcode: PathBuf },
    /// Copy a device pass's output, with another path for its source
    #[command(hide = true)]
    RenameSource { libllvm: OsString, major: u32, bitcode: PathBuf, output: PathBuf, source: PathBuf },
    /// Clean up after a driver that was killed
    #[command(hide = true)]
    Reap { folder: PathBuf },
}

impl Job {
    pub fn run(self) -> Result<()> {
        match self {
            Self::PostLink { request } => post_link::main(&request),
            Self::ScratchCheck { libllvm, major, bitcode } => {
                post_link::scratch_check(&Library { path: libllvm, major }, &bitcode)
            }
            Self::RenameSource { libllvm, major, bitcode, output, source } => {
                post_link::rename_source(&Library { path: libllvm, major }, &bitcode, &output, &source)
            }
            Self::Reap { folder } => {
                exec::reap(folder);
                Ok(())
            }
        }
    }
}
