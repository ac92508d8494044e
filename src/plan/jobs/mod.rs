//! Turns stock's commands into our jobs.

pub mod compile;
pub mod device_link;
pub mod host_link;
pub mod share;
