//! The link side: from fat objects to a program. [`Link`] has its steps in order.

mod agreement;
pub mod checks;
mod devices;
mod image_scope;
pub mod inputs;
pub mod post_link;
mod whole;

pub use whole::{Link, implies_spir64};
