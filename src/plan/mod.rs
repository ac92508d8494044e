//! Turns stock's commands into our jobs. Nothing here reads a file or starts a process.

pub mod compile;
pub mod device_link;
pub mod host_link;
pub mod share;
