//! A build as plain data: the user's command, stock's commands, the targets, and our jobs.
//!
//! Nothing here starts a process or writes a file.

pub mod args;
pub mod cc1;
pub mod graph;
pub mod jobs;
pub mod shortcuts;
pub mod stock;
pub mod target;
pub mod tuning;
pub mod vendor;
