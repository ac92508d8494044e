//! One run of the front end for all the architectures of a vendor that the source cannot tell apart.
//!
//! The vendor's job runs it without the optimiser. An [`inquiry`] may show that the source never asks about
//! the architecture; otherwise each target compares its [`fingerprint`] with that run's. It then relabels
//! the code as its own, and optimises it. It does so even if it is the only one, so that its code does not
//! depend on the other targets, and so that the unoptimised code is there to be checked.

mod architecture;
mod fingerprint;
mod inquiry;
mod probe;
mod sharing;
mod text;

pub use sharing::{compile, run_for_vendor};
