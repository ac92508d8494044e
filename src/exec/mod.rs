//! Runs a [`Graph`](crate::graph::Graph): each job as a task on a thread, which runs its steps as processes.

mod executor;
mod messages;
mod permits;
mod progress;
mod queue;
mod replay;
mod report;
mod task;
pub mod trace;
mod workspace;

pub use executor::{Executor, Options};
pub use task::{Done, Task, show};
pub use workspace::{Workspace, reap};
