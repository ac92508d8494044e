//! SYCL's objects, built from CUDA's. Any of them may be used from many threads at once.

mod arguments;
mod buffer;
mod clock;
mod context;
mod device;
mod event;
mod geometry;
mod kernel;
mod program;
mod queue;
pub mod transfer;
pub mod usm;

pub use arguments::Argument;
pub use buffer::{Access, Buffer, Contents};
pub use context::Context;
pub use device::{Device, WARP};
pub use event::{Event, Moment};
pub use geometry::NdRange;
pub use kernel::{Kernel, LaunchOptions};
pub use program::{Image, Metadata, Program, Stage};
pub use queue::{Order, Queue, QueueOptions};
