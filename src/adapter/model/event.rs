//! The end of a command.
//!
//! A marker costs about half as much as a launch, and most events are released without having been
//! looked at. So an event gets its marker only when somebody needs it, or when it is still alive as
//! the next command goes to its stream. Either way the marker sits right behind its own command.

use std::sync::Arc;

use super::Context;
use super::clock::{Anchor, Clock};
use crate::backend::{Marker, Stream};
use crate::types::{Error, Lazy, Result, Shared};

pub struct Event {
    pub context: Shared<Context>,
    end: End,
    timing: Option<Timing>,
}

enum End {
    Ours(Arc<Stream>, Lazy<Marker>),
    Adopted(Marker),
}

pub struct Timing {
    anchor: Arc<Anchor>,
    submitted: u64,
    start: Marker,
}

impl Timing {
    #[cold]
    pub fn start(clock: &Clock, stream: &Stream) -> Result<Self> {
        let anchor = clock.anchor()?;
        Ok(Self { submitted: anchor.now(), start: stream.mark(true)?, anchor })
    }
}

#[derive(Clone, Copy)]
pub enum Moment {
    Submit,
    Start,
    End,
}

impl Event {
    pub(super) fn new(context: Shared<Context>, stream: Arc<Stream>, timing: Option<Timing>) -> Self {
        Self { context, end: End::Ours(stream, Lazy::default()), timing }
    }

    /// Whether it has neither a marker nor a timing, and so can be reused for a later command on its stream.
    pub(super) fn is_blank(&self) -> bool {
        self.timing.is_none() && matches!(&self.end, End::Ours(_, marker) if marker.get().is_none())
    }

    pub fn adopt(context: Shared<Context>, marker: Marker) -> Self {
        Self { context, end: End::Adopted(marker), timing: None }
    }

    pub(super) fn is_on(&self, stream: &Arc<Stream>) -> bool {
        matches!(&self.end, End::Ours(own, _) if Arc::ptr_eq(own, stream))
    }

    pub fn marker(&self) -> Result<&Marker> {
        match &self.end {
            End::Ours(stream, marker) => marker.get_or_make(|| stream.mark(self.timing.is_some())),
            End::Adopted(marker) => Ok(marker),
        }
    }

    /// Waits until that moment has come.
    pub fn time(&self, moment: Moment) -> Result<u64> {
        let Timing { anchor, submitted, start } = self.timing.as_ref().ok_or(Error::NoProfiling)?;
        // The host's clock and the GPU's drift apart a little. That must not shorten the command.
        let started = || anchor.time_of(start).map(|time| time.max(*submitted));
        match moment {
            Moment::Submit => Ok(*submitted),
            Moment::Start => started(),
            Moment::End => Ok(started()? + self.marker()?.nanoseconds_since(start)?),
        }
    }
}
