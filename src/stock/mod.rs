//! Learns the toolchain's commands from the stock driver's own job list, so that no path or flag
//! of a DPC++ release is written down here.

mod command;
mod link;
mod question;

pub use command::{Command, Kind, check_architectures};
pub use link::{DeviceRecipe, HostWord, LinkRecipe, Slot, Tool};
pub use question::Question;
