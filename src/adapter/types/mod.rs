//! The plain types that the core and every back end share. Nothing here calls a C interface.

#[macro_use]
mod constants;

mod argument_list;
mod device;
mod error;
mod memory;
mod object;
mod operation;
mod span;
mod stream;
mod sync;

pub use argument_list::ArgumentList;
pub use device::{Feature, PeerFeature, Properties, Quantity};
pub use error::{Error, Result, ensure};
pub use memory::{Address, Advice, Granularity, Kind, Place, PoolAttribute, Protection};
pub use object::{DISPATCH, Native, Object, Shared, share};
pub use operation::{BoxSide, Fill, Operation, Pitched, Work};
pub use span::Span;
pub use stream::{Grouping, Node, Shape, StreamOptions};
pub use sync::{Lazy, lock};
