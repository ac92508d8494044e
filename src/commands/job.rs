//! The jobs that this program does for its own driver.

use std::path::PathBuf;

use anyhow::Result;

use crate::compile::ir;
use crate::llvm::LibLlvm;
use crate::{exec, post_link};

#[derive(clap::Subcommand)]
pub enum Job {
    /// Turn one target's objects into images, as a request file says
    #[command(hide = true)]
    PostLink { request: PathBuf },
    /// Print what a device compile's output still needs
    #[command(hide = true)]
    CheckIr {
        #[command(flatten)]
        libllvm: LibLlvm,
        bitcode: PathBuf,
        visible: Option<PathBuf>,
    },
    /// Make a reproducible copy of a device compile's output, perhaps with another path for its source
    #[command(hide = true)]
    Normalise {
        #[command(flatten)]
        libllvm: LibLlvm,
        bitcode: PathBuf,
        output: PathBuf,
        source: Option<PathBuf>,
    },
    /// Print the first difference between two compiles' bitcode
    #[command(hide = true)]
    CompareIr {
        #[command(flatten)]
        libllvm: LibLlvm,
        first: PathBuf,
        second: PathBuf,
        scope: ir::Scope,
    },
    /// Clean up after a driver that was killed
    #[command(hide = true)]
    Reap { folder: PathBuf },
}

impl Job {
    pub fn run(self) -> Result<()> {
        match self {
            Self::PostLink { request } => post_link::main(&request),
            Self::CheckIr { libllvm, bitcode, visible } => ir::check(&libllvm, &bitcode, visible.as_deref()),
            Self::Normalise { libllvm, bitcode, output, source } => {
                ir::normalise(&libllvm, &bitcode, &output, source.as_deref())
            }
            Self::CompareIr { libllvm, first, second, scope } => {
                ir::compare(&libllvm, [&first, &second], scope)
            }
            Self::Reap { folder } => {
                exec::reap(folder);
                Ok(())
            }
        }
    }
}
