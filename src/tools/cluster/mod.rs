//! Runs the front end on another machine, with distcc as the carrier.
//!
//! distcc takes one file to a host and brings one back. Ours hold a command with every file that the
//! preprocessor read, and the compile's outputs. Unlike preprocessed text, the files themselves give the
//! very columns, checksums and warnings of a local compile.

mod client;
mod command;
mod message;
mod worker;

pub use client::compile;
pub use message::WORKER;
pub use worker::serve;
