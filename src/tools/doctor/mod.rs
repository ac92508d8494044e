//! Finds out why programs do not build or run on this machine.

mod drivers;
mod examination;

pub use examination::examine;
