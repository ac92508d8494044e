//! Fills a home: downloads the pinned packages, unpacks them, and adds our own files.

mod adapter;
mod download;
mod fetch;
mod installer;
mod layout;
mod package;
mod removal;

pub use adapter::is_our_adapter;
pub use fetch::Origin;
pub use installer::{Installer, check_glibc};
pub use package::{FileMode, relocate};
