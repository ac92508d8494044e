//! Gets a job's results from the cache, or else has them made and keeps them.

mod entry;
mod key;
mod lookup;
mod preprocessed;

pub use key::key_of;
pub use lookup::{Lookup, Outcome, run_plain_job};
pub use preprocessed::Preprocessed;
