//! The subcommands of `sycl-offload`, a file each.

mod run;
mod setup;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::post_link::protocol::Library;
use crate::{exec, post_link};

/// A drop-in, multi-target SYCL compiler driver.
///
/// Called as `sycl-clang++` or `sycl-clang`, this program is the compiler.
#[derive(Parser)]
#[command(name = "sycl-offload", version)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Setup(setup::Setup),
    Run(run::Run),
    /// Turn one target's objects into images, as a request file says
    #[command(hide = true)]
    PostLink {
        request: PathBuf,
    },
    /// Print whether a scratch kernel in a device pass's output has lost an argument
    #[command(hide = true)]
    ScratchCheck {
        libllvm: OsString,
        major: u32,
        bitcode: PathBuf,
    },
    /// Copy a device pass's output, with another path for its source
    #[command(hide = true)]
    RenameSource {
        libllvm: OsString,
        major: u32,
        bitcode: PathBuf,
        output: PathBuf,
        source: PathBuf,
    },
    /// Clean up after a driver that was killed
    #[command(hide = true)]
    Reap {
        folder: PathBuf,
    },
}

pub fn main() -> Result<()> {
    match CommandLine::parse().command {
        Command::Setup(setup) => setup.run(),
        Command::Run(run) => run.run(),
        Command::PostLink { request } => post_link::main(&request),
        Command::ScratchCheck { libllvm, major, bitcode } => {
            post_link::scratch_check(&Library { path: libllvm, major }, &bitcode)
        }
        Command::RenameSource { libllvm, major, bitcode, output, source } => {
            post_link::rename_source(&Library { path: libllvm, major }, &bitcode, &output, &source)
        }
        Command::Reap { folder } => {
            exec::reap(folder);
            Ok(())
        }
    }
}
