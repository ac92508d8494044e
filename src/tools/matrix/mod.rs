//! Builds and tests one project many times, once for each cell of targets, toolchain and flags.

pub mod axes;
mod cell;
mod jobs;
mod project;
pub mod render;
mod run;
pub mod sites;

pub use axes::{Axes, Cell};
pub use cell::{Outcome, Status};
pub use project::Project;
pub use run::run;
pub use sites::{Site, Sites};
