//! What a source includes: its directives, the search for headers, and the record of what a compile read.

pub mod directives;
pub mod lexer;
mod manifest;
pub mod preprocessed;
mod search;

pub use manifest::{Manifest, Recorder, included, is_generated};
pub use search::{Search, includes_sycl};
