//! A thin, checked layer over libLLVM's C API, loaded at run time.
//!
//! Handles borrow their [`Context`]. One thing is left to the caller, as it is in LLVM itself: a
//! handle must not be used after its value is erased, whether by `erase`, by a pass, or by the end
//! of its module. LLVM's options and fatal errors are process-wide, so each target gets a process.
#![allow(unsafe_code)]

mod builder;
mod constants;
mod context;
mod ffi;
mod function;
mod instruction;
mod library;
mod metadata;
mod module;
mod types;
mod value;

pub use builder::Builder;
pub use context::Context;
pub use ffi::load;
pub use function::Parameter;
pub use instruction::Block;
pub use library::LibLlvm;
pub use module::{Module, NVVM};
pub use types::{Type, TypeKind};
pub use value::{Linkage, Opcode, Value};
