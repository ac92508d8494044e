//! The Unified Runtime interface, version 0.12 as DPC++ 2025.3 has it.
//!
//! An entry point's parameters mirror those in `ur_api.h`, and [`exports`] hands it to the loader. Most are
//! safe functions, since the types in [`abi`] carry what the runtime promises. The few that rely on more,
//! such as on a kernel behaving itself, are `unsafe extern "C"` and say so.
#![allow(clippy::too_many_arguments, unsafe_code)]

mod abi;
mod answer;
mod commands;
mod context;
mod device;
mod device_info;
mod enqueue;
mod entry;
mod event;
mod exports;
mod graph;
mod kernel;
mod memory;
mod names;
mod platform;
mod pool;
mod program;
mod queue;
mod status;
mod structs;
mod transfers;
mod virtual_memory;
