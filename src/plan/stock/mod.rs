//! Learns the toolchain's commands from the stock driver's own job list, so that they follow the release.

mod command;
mod link;
mod post_link_flags;
mod question;

pub use command::{Command, Kind, check_architectures};
pub use link::{DeviceRecipe, HostWord, LinkRecipe, Slot, Tool};
pub use post_link_flags::{PostLinkFlags, Split};
pub use question::Question;
