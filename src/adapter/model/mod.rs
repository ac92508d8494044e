//! SYCL's objects, built from the back end's. Any of them may be used from many threads at once.
#![forbid(unsafe_code)]

mod arguments;
mod buffer;
mod clock;
mod context;
mod device;
mod event;
mod geometry;
mod graph;
mod kernel;
mod metadata;
mod pool;
mod program;
mod queue;
mod transfer;
pub mod usm;
pub mod virtual_memory;

pub use arguments::Argument;
pub use buffer::{Access, Buffer, Contents};
pub use context::Context;
pub use device::Device;
pub use event::{Event, Moment};
pub use geometry::NdRange;
pub use graph::{Graph, GraphOptions, KernelNode, KernelUpdate};
pub use kernel::Kernel;
pub use metadata::Metadata;
pub use pool::{Pool, PoolOptions};
pub use program::{DeviceImage, Program, Stage};
pub use queue::{Order, Queue, QueueOptions};
pub use transfer::{Location, Rectangle, Transfer};
