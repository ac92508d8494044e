//! The compile side: from sources to fat objects. [`task`] is one source's way for one target.

pub mod bitcode;
mod corrections;
pub mod includes;
pub mod job_cache;
mod kernel_names;
mod shortcuts;
mod sources;
pub mod task;
mod unique_prefix;
pub mod user_pch;

pub use sources::Compilation;
