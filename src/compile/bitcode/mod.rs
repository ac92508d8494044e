//! The steps on a compile's bitcode. Each runs as this program, in a child with libLLVM.

mod canonical;
pub mod child;
mod findings;
mod restrictions;
mod steps;

pub use canonical::Scope;
pub use findings::{Changes, Findings};
pub use steps::{Action, Checked, check, step};
