//! The jobs that this program does for its own driver.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::compile::bitcode::{Scope, child};
use crate::exec;
use crate::formats::integration_header;
use crate::ir::llvm::{self, LibLlvm};
use crate::ir::passes::private_memory;
use crate::link::post_link;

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
    /// Copy a device compile's output with the changes that a file lists, and without what is not reproducible
    #[command(hide = true)]
    Normalise {
        #[command(flatten)]
        libllvm: LibLlvm,
        bitcode: PathBuf,
        output: PathBuf,
        changes: PathBuf,
    },
    /// Join several targets' integration headers
    #[command(hide = true)]
    MergeHeaders { output: PathBuf, base: PathBuf, others: Vec<PathBuf> },
    /// Copy optimised code for AMD with its private variables' addresses hidden from the back end
    #[command(hide = true)]
    HideAddresses {
        #[command(flatten)]
        libllvm: LibLlvm,
        bitcode: PathBuf,
        output: PathBuf,
    },
    /// Print the first difference between two compiles' bitcode
    #[command(hide = true)]
    CompareIr {
        #[command(flatten)]
        libllvm: LibLlvm,
        first: PathBuf,
        second: PathBuf,
        scope: Scope,
    },
    /// Clean up after a driver that was killed
    #[command(hide = true)]
    Reap { folder: PathBuf },
}

impl Job {
    pub fn run(self) -> Result<()> {
        match self {
            Self::PostLink { request } => post_link::main(&request),
            Self::CheckIr { libllvm, bitcode, visible } => {
                child::check(&libllvm, &bitcode, visible.as_deref())
            }
            Self::Normalise { libllvm, bitcode, output, changes } => {
                child::normalise(&libllvm, &bitcode, &output, &changes)
            }
            Self::MergeHeaders { output, base, others } => {
                let others = others.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?;
                let merged = integration_header::merged(&fs::read(base)?, &others);
                Ok(fs::write(output, merged.context("an integration header has an unknown form")?)?)
            }
            Self::HideAddresses { libllvm, bitcode, output } => {
                libllvm.load()?;
                let context = llvm::Context::default();
                let module = context.parse(&fs::read(bitcode)?)?;
                private_memory::hide_addresses(&module);
                Ok(fs::write(output, libllvm.bitcode(&module)?)?)
            }
            Self::CompareIr { libllvm, first, second, scope } => {
                child::compare(&libllvm, [&first, &second], scope)
            }
            Self::Reap { folder } => {
                exec::reap(folder);
                Ok(())
            }
        }
    }
}
