//! What a source includes: its directives, the search for headers, and the record of what a compile read.

pub mod assembly;
mod closed_set;
pub mod directives;
mod graph;
pub mod lexer;
mod manifest;
pub mod preprocessed;
pub mod roots;
mod search;

pub use closed_set::{ClosedSet, Owner, Place, STANDARD_HEADERS};
pub use graph::{included_files, is_generated};
pub use manifest::{Manifest, Recorder};
pub use roots::Roots;
pub use search::{Search, folder_of};
