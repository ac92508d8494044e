//! What device code a file holds, as plain data and as text.

mod details;
mod fault;
mod inspection;
mod properties;
mod read;
mod resources;
mod text;

pub use inspection::Inspection;
