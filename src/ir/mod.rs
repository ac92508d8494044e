//! Reads and changes LLVM IR, in a child process that has loaded libLLVM.

pub mod binding;
pub mod llvm;
pub mod passes;
