//! A library that is loaded into clang's front end, and keeps a copy of that process after a source's leading text.
//! The copy forks again for each later source that begins alike. `docs/front-end.md` says why that is right.
//!
//! It depends on no crate. Each module uses only those after it:
//!
//! - [`hooks`]: the C library's functions that it stands in for;
//! - [`front_end`]: one compile, and the moment at which its snapshot is taken;
//! - [`resident`]: a snapshot's life;
//! - [`seen`] and [`unique_prefix`]: what the process knows of files, and of the source's identity;
//! - [`text`] and [`lines`]: the source in memory;
//! - [`sys`]: the system's calls;
//! - [`protocol`]: what it shares with the driver.
#![deny(clippy::undocumented_unsafe_blocks, unsafe_op_in_unsafe_fn)]

mod front_end;
mod hooks;
mod lines;
mod protocol;
mod resident;
mod seen;
mod sys;
mod text;
mod unique_prefix;
