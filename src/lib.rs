//! A drop-in, multi-target SYCL compiler driver. `docs/architecture.md` is the map.
//!
//! The library exists for the program and its tests. It is not a stable interface.

mod cache;
mod cli;
mod compile;
mod context;
mod exec;
pub mod formats;
pub mod ir;
pub mod link;
pub mod plan;
pub mod support;
pub mod toolchain;
mod tools;

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

pub use compile::includes::STANDARD_HEADERS;
use plan::args::Name;
use support::diag::{Exit, Reporter};
use support::sys;
use tools::cluster;

/// Acts as the compiler or as `sycl-offload`, according to the name that it was called by.
pub fn main() -> ExitCode {
    sys::jobserver();
    let mut words = env::args_os();
    let called = PathBuf::from(words.next().unwrap_or_default());
    let report = |error| Reporter::new("sycl-offload").fail(&error);
    let outcome = match Name::of_program(&called) {
        Some(name) => cli::compiler::main(name, &called, words.collect()),
        None if called.ends_with(cluster::WORKER) => cluster::serve(words.collect()).map_err(report),
        None => cli::main().map_err(report),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(Exit::Status(status)) => ExitCode::from(status),
        Err(Exit::Signal(signal)) => {
            // Shells and make tell an interruption from a failure by how we die.
            let _ = signal_hook::low_level::emulate_default_handler(signal);
            ExitCode::from(128 + signal as u8)
        }
    }
}

/// Property tests try the same cases on every run, unless `PROPTEST_RNG_SEED` says otherwise.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    let config = Config { failure_persistence: None, ..Config::default() };
    match config.rng_seed {
        RngSeed::Random => Config { rng_seed: RngSeed::Fixed(2020), ..config },
        RngSeed::Fixed(_) => config,
    }
}
