//! Precompiled headers. `docs/front-end.md` says what they promise, and why that holds.
//!
//! One has only headers of the closed set, with their templates instantiated. Every question about a
//! source is put to clang's preprocessor, and on any doubt the caller compiles plainly.

mod doubts;
mod header;
mod opening;
mod overloads;
mod prelude;
mod recipe;
mod spelling;
mod store;
mod survey;
mod unread;

pub use header::{Header, prepare, remember};
