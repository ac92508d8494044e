//! What `sycl-offload` does beside compiling, a tool each.

pub mod bundle;
pub mod cluster;
pub mod doctor;
pub mod editor;
pub mod inspect;
pub mod matrix;
