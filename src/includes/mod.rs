//! What a source includes: its directives, the search for headers, and the record of what a compile read.

pub mod directives;
mod graph;
pub mod lexer;
mod manifest;
pub mod preprocessed;
pub mod roots;
mod search;
mod sycl_headers;

pub use graph::{IncludeGraph, is_generated};
pub use manifest::{Manifest, Recorder};
pub use roots::Roots;
pub use search::Search;
pub use sycl_headers::SyclHeaders;
