//! Runs a [`Graph`](crate::graph::Graph). Nothing here knows about SYCL.

mod messages;
mod queue;
mod replay;
mod schedule;
mod slots;
mod spawn;
mod workspace;

pub use schedule::{Executor, Options};
pub use workspace::{Workspace, reap};
