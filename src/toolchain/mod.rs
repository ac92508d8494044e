//! The tools that we drive: where they are, and how they get there.

mod contents;
mod corrections;
pub mod devices;
mod dpcpp;
mod home;
mod install;
mod libraries;
mod library;
mod machine;
mod pins;
mod release;
mod run_path;
mod targets;
mod toolkits;

pub use contents::{Contents, LICENCES};
pub use devices::Device;
pub use dpcpp::Toolchain;
pub use home::{Home, cache_folder};
pub use install::{FileMode, Installer, Origin, check_glibc, is_our_adapter, relocate};

pub use machine::adapter_in;
pub use pins::Part;
pub use release::Release;

pub use toolkits::{toolkit_cure, toolkit_flags};
