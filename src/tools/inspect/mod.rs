//! What device code a file holds, as plain data and as text.

mod assembly;
mod details;
mod fault;
mod inspection;
mod properties;
mod read;
mod resources;
mod text;

pub use assembly::Language;
pub use inspection::{Filter, Inspection};
