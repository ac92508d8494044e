//! Puts a command on a queue. Nearly every command ends with the same three parameters: a count of events
//! to wait for, those events, and room for the command's own.

use super::abi::{Handle, HandleCount, HandleOut, Handles};
use crate::backend::Stream;
use crate::model::{Event, Order, Queue};
use crate::types::Result;

pub type EventCount<'a> = HandleCount<'a, Event>;
pub type Events<'a> = Handles<'a, Event>;
pub type EventOut<'a> = HandleOut<'a, Event>;
pub type Links<'a, 'b> = (EventCount<'a>, Events<'a>, EventOut<'b>);

#[inline]
pub fn enqueue_as(
    order: Order,
    queue: Handle<Queue>,
    blocking: bool,
    (count, after, out): Links,
    command: impl FnOnce(&Stream) -> Result,
) -> Result {
    let order = Order { after: &after.objects(count)?, has_event: blocking || out.is_wanted(), ..order };
    let Some(event) = queue.get()?.submit(order, command)? else { return Ok(()) };
    if blocking {
        event.marker()?.synchronize()?;
    }
    out.give(event)
}

pub fn enqueue(queue: Handle<Queue>, links: Links, command: impl FnOnce(&Stream) -> Result) -> Result {
    enqueue_as(Order::default(), queue, false, links, command)
}
