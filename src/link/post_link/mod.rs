//! One target's post-link: this program, run as a job with that target's objects.
//!
//! The objects are never merged. Each is summarised as plain data, and the summaries settle what
//! every symbol means and what every image holds. Only then is code loaded, one object's kernels
//! at a time, with just the functions that they reach.

mod comparison;
mod conflicts;
pub mod devices;
mod gather;
mod groups;
mod index;
mod libraries;
mod memo;
mod own_library;
mod pipeline;
mod process;
pub mod protocol;
mod run;
mod stock_tool;
mod summary;
mod undefined;
mod units;
mod written;

pub use run::{main, run};
