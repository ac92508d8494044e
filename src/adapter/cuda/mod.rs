//! What is CUDA's own. The exports are all that the back end asks of a vendor.
#![allow(unsafe_code)]

mod code;
mod device;
mod driver;
mod ffi;
mod identity;
mod module;
pub mod names;
mod structs;
mod work;

// The names and numbers by which the runtime and the user know the vendor.
pub use identity::{NAME, PLATFORM_NAME, TARGET, UR_BACKEND, VENDOR, VENDOR_ID};

// Loading and starting the driver, what it says of itself and of an address, and where its habits differ.
pub use driver::{
    DESTROYS_WHEN_IDLE, MOST_USEFUL_STREAMS, describe_nameless, driver_version, locate,
    require_limited_pools, start,
};

// How a GPU becomes current, and what its architecture can do.
pub use device::{Device, PCI_DEVICE_ID, can_start_together};

// What an image holds, the cure if it does not load, and the image of our own kernels.
pub use code::{contents, cure, fill_kernels};

// Loading an image, and what is known of its kernels.
pub use module::{Kernels, MORE_LOCAL_MEMORY, REFUSES_TOO_FEW_ARGUMENTS, load};

// The copies, fills and launches whose calls differ, on a stream and in a graph.
pub use work::{
    MOST_FILLED_ROWS, add_kernel, add_work, check_shape, copy, copy_box, fill_rows, set_kernel,
    start_together,
};
