//! Runs a [`Graph`](crate::plan::graph::Graph): each job as a task on a thread, which runs its steps as processes.

mod executor;
mod messages;
mod permits;
mod progress;
mod queue;
mod replay;
mod task;
pub mod trace;
mod transcript;
mod workspace;

pub use executor::{Executor, Options};
pub use permits::total_memory;
pub use task::{Done, Task, show};
pub use workspace::{Workspace, reap};
