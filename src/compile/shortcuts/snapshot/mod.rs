//! Snapshots: clang's own process, kept after the text with which a source begins, and forked for each source that
//! begins with the same. `preload/` is the part that runs in clang, and `docs/front-end.md` says why it is right.

mod alias;
mod descriptions;
mod history;
mod leading;
#[path = "../../../preload/protocol.rs"]
#[allow(dead_code, reason = "the library uses the rest")]
mod protocol;
mod request;
mod run;

pub use request::Setback;
pub use run::{RESUMED, Snapshot};
