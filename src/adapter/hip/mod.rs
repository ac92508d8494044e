//! What is HIP's own. `cuda/mod.rs` says what each export is for.
#![allow(unsafe_code)]

mod code;
mod device;
mod ffi;
mod identity;
mod message_pack;
mod module;
pub mod names;
mod runtime;
mod structs;
mod work;

pub use code::{contents, cure, fill_kernels};
pub use device::{Device, PCI_DEVICE_ID, can_start_together};
pub use identity::{NAME, PLATFORM_NAME, TARGET, UR_BACKEND, VENDOR, VENDOR_ID};
pub use module::{Kernels, MORE_LOCAL_MEMORY, REFUSES_TOO_FEW_ARGUMENTS, load};
pub use runtime::{
    DESTROYS_WHEN_IDLE, MOST_USEFUL_STREAMS, describe_nameless, driver_version, locate,
    require_limited_pools, start,
};
pub use work::{
    MOST_FILLED_ROWS, add_kernel, add_work, check_shape, copy, copy_box, fill_rows, set_kernel,
    start_together,
};
