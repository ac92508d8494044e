//! The subcommands of `sycl-offload`, a file each.

mod cache;
mod job;
mod run;
mod setup;

use anyhow::Result;
use clap::{Parser, Subcommand};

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
    #[command(subcommand)]
    Cache(cache::Cache),
    #[command(flatten)]
    Job(job::Job),
}

pub fn main() -> Result<()> {
    match CommandLine::parse().command {
        Command::Setup(setup) => setup.run(),
        Command::Run(run) => run.run(),
        Command::Cache(cache) => cache.run(),
        Command::Job(job) => job.run(),
    }
}
