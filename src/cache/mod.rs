//! A folder of results, each named by a digest of all that went into it.
//!
//! Nothing here can fail a build: an entry that cannot be read is a miss, and one that cannot be
//! written is dropped.

mod entry;
mod key;
mod lock;
mod pinned;
mod store;
mod upkeep;

pub use key::{Digest, Key};
pub use lock::{Held, Lock};
pub use pinned::Pinned;
pub use store::{Cache, Config};
pub use upkeep::Statistics;
