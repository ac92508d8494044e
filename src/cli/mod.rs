//! The subcommands of `sycl-offload`, a file each.

mod bundle;
mod cache;
pub mod compiler;
mod doctor;
mod download;
mod editor;
mod env;
mod inspect;
mod job;
mod list;
mod matrix;
mod remove;
mod run;
mod setup;
mod targets;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use bstr::ByteSlice;
use clap::{CommandFactory, Parser, Subcommand};

use crate::support::diag::to_stdout;
use crate::tools::cluster;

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
    List(list::List),
    Remove(remove::Remove),
    Uninstall(remove::Uninstall),
    Download(download::Download),
    Env(env::Env),
    Targets(targets::Targets),
    Run(run::Run),
    Bundle(bundle::Bundle),
    Matrix(matrix::Matrix),
    Inspect(inspect::Inspect),
    Doctor(doctor::Doctor),
    Editor(editor::Editor),
    /// Print a script that completes these commands in a shell
    Completions {
        shell: clap_complete::Shell,
    },
    #[command(subcommand)]
    Cache(cache::Cache),
    /// Run the front end on a distcc host, or else here
    #[command(hide = true)]
    RemoteCompile {
        program: PathBuf,
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    #[command(flatten)]
    Job(job::Job),
}

pub fn main() -> Result<()> {
    match CommandLine::parse().command {
        Command::Setup(setup) => setup.run(),
        Command::List(list) => list.run(),
        Command::Remove(remove) => remove.run(),
        Command::Uninstall(uninstall) => uninstall.run(),
        Command::Download(download) => download.run(),
        Command::Env(env) => env.run(),
        Command::Targets(targets) => targets.run(),
        Command::Run(run) => run.run(),
        Command::Bundle(bundle) => bundle.run(),
        Command::Matrix(matrix) => matrix.run(),
        Command::Inspect(inspect) => inspect.run(),
        Command::Doctor(doctor) => doctor.run(),
        Command::Editor(editor) => editor.run(),
        Command::Completions { shell } => to_stdout(completions(shell)),
        Command::Cache(cache) => cache.run(),
        Command::RemoteCompile { program, args } => cluster::compile(&program, args),
        Command::Job(job) => job.run(),
    }
}

fn completions(shell: clap_complete::Shell) -> Vec<u8> {
    // The generator would offer the hidden subcommands too.
    let all = CommandLine::command();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command =
        clap::Command::new("sycl-offload").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "sycl-offload", &mut script);
    // The Bash script spells a name with a hyphen in two ways, and then knows no subcommand's options.
    script.replace("sycl__subcmd__offload", "sycl__offload")
}
