//! The Unified Runtime interface, version 0.12 as DPC++ 2025.3 has it.
//!
//! An entry point is a safe function whose parameters mirror those in `ur_api.h`. The types in
//! [`abi`] stand for its pointers, and [`tables`] hands it to the loader.
#![allow(clippy::too_many_arguments)]

mod abi;
mod commands;
mod device;
mod device_info;
mod kernel;
mod memory;
mod names;
mod platform;
mod program;
mod queue;
mod status;
mod tables;
