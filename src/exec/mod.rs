//! Runs a [`Graph`](crate::graph::Graph). Nothing here knows about SYCL.

mod messages;
mod progress;
mod queue;
mod replay;
mod schedule;
mod slots;
mod spawn;
mod workspace;

pub use schedule::{Done, Executor, Options};
pub use spawn::show;
pub use workspace::{Workspace, reap};
