//! Finds the objects that the host linker takes, and so the device code that is the program's.

pub mod files;
pub mod host_line;
pub mod scan;
pub mod trace_linker;
