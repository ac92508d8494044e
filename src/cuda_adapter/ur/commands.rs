//! The commands of a queue, other than launches. Nearly all end with the same three parameters:
//! a count of events to wait for, those events, and room for the command's own.

use std::ffi::c_char;

use super::abi::{Handle, In, Out, Triple};
use super::names::{map_flag, usm_advice_flag as advice};
use crate::cuda::names::mem_advise;
use crate::cuda::{Address, Stream};
use crate::error::{Error, Result, ensure};
use crate::model::Access::{Read, Write};
use crate::model::transfer::{self, Rectangle};
use crate::model::{Buffer, Event, Order, Program, Queue, usm};

pub type Events = In<Handle<Event>>;
pub type EventOut = Out<Handle<Event>>;
type Links = (u32, Events, EventOut);

fn enqueue_as(
    order: Order,
    queue: Handle<Queue>,
    blocking: bool,
    (count, after, out): Links,
    command: impl FnOnce(&Stream) -> Result,
) -> Result {
    let event = queue.get()?.submit(Order { after: &after.objects(count)?, ..order }, command)?;
    if blocking {
        event.marker()?.synchronize()?;
    }
    out.give(event)
}

pub fn enqueue(
    queue: Handle<Queue>,
    blocking: bool,
    links: Links,
    command: impl FnOnce(&Stream) -> Result,
) -> Result {
    enqueue_as(Order::default(), queue, blocking, links, command)
}

/// Without events to wait for, it waits for all earlier commands.
pub fn wait(queue: Handle<Queue>, count: u32, after: Events, event: EventOut) -> Result {
    let order = Order { barrier: count == 0, ..Order::default() };
    enqueue_as(order, queue, false, (count, after, event), |_| Ok(()))
}

pub fn barrier(queue: Handle<Queue>, count: u32, after: Events, event: EventOut) -> Result {
    enqueue_as(Order { barrier: true, ..Order::default() }, queue, false, (count, after, event), |_| Ok(()))
}

pub fn barrier_with_hints(
    queue: Handle<Queue>,
    _hints: usize,
    count: u32,
    after: Events,
    event: EventOut,
) -> Result {
    barrier(queue, count, after, event)
}

pub fn timestamp(queue: Handle<Queue>, blocking: bool, count: u32, after: Events, event: EventOut) -> Result {
    enqueue_as(Order { timed: true, ..Order::default() }, queue, blocking, (count, after, event), |_| Ok(()))
}

pub fn native(
    queue: Handle<Queue>,
    command: Option<extern "C" fn(Handle<Queue>, usize)>,
    data: usize,
    buffer_count: u32,
    buffers: In<Handle<Buffer>>,
    _flags: usize,
    count: u32,
    after: Events,
    event: EventOut,
) -> Result {
    enqueue_as(Order { native: true, ..Order::default() }, queue, false, (count, after, event), |stream| {
        for buffer in buffers.objects(buffer_count)? {
            buffer.address(stream, Write, 0, 0)?;
        }
        stream.enter()?;
        command.map(|command| command(queue, data)).ok_or(Error::NullPointer)
    })
}

pub fn copy(
    queue: Handle<Queue>,
    blocking: bool,
    to: Address,
    from: Address,
    size: usize,
    count: u32,
    after: Events,
    event: EventOut,
) -> Result {
    enqueue(queue, blocking, (count, after, event), |stream| stream.copy(to, from, size))
}

pub fn copy_rows(
    queue: Handle<Queue>,
    blocking: bool,
    to: Address,
    to_pitch: usize,
    from: Address,
    from_pitch: usize,
    width: usize,
    height: usize,
    count: u32,
    after: Events,
    event: EventOut,
) -> Result {
    let extent = [width, height, 1];
    let to = Rectangle::new([0; 3], extent, to_pitch, 0)?.at(to);
    let from = Rectangle::new([0; 3], extent, from_pitch, 0)?.at(from);
    enqueue(queue, blocking, (count, after, event), |stream| transfer::copy_box(stream, to, from, extent))
}

pub fn fill(
    queue: Handle<Queue>,
    to: Address,
    pattern_size: usize,
    pattern: In<u8>,
    size: usize,
    count: u32,
    after: Events,
    event: EventOut,
) -> Result {
    let pattern = pattern.list(pattern_size)?;
    enqueue(queue, false, (count, after, event), |stream| transfer::fill(stream, to, size, pattern))
}

pub fn prefetch(
    queue: Handle<Queue>,
    address: Address,
    size: usize,
    _flags: u32,
    count: u32,
    after: Events,
    event: EventOut,
) -> Result {
    enqueue(queue, false, (count, after, event), |stream| {
        if usm::takes_hints(stream.gpu, address, size)? { stream.prefetch(address, size) } else { Ok(()) }
    })
}

/// The runtime's flag, CUDA's advice, and whether that concerns the host. CUDA has no use for others.
const ADVICE: [(u32, u32, bool); 10] = [
    (advice::SET_READ_MOSTLY, mem_advise::SET_READ_MOSTLY, false),
    (advice::CLEAR_READ_MOSTLY | advice::DEFAULT, mem_advise::UNSET_READ_MOSTLY, false),
    (advice::SET_PREFERRED_LOCATION, mem_advise::SET_PREFERRED_LOCATION, false),
    (advice::SET_PREFERRED_LOCATION_HOST, mem_advise::SET_PREFERRED_LOCATION, true),
    (advice::CLEAR_PREFERRED_LOCATION | advice::DEFAULT, mem_advise::UNSET_PREFERRED_LOCATION, false),
    (advice::CLEAR_PREFERRED_LOCATION_HOST, mem_advise::UNSET_PREFERRED_LOCATION, true),
    (advice::SET_ACCESSED_BY_DEVICE, mem_advise::SET_ACCESSED_BY, false),
    (advice::SET_ACCESSED_BY_HOST, mem_advise::SET_ACCESSED_BY, true),
    (advice::CLEAR_ACCESSED_BY_DEVICE | advice::DEFAULT, mem_advise::UNSET_ACCESSED_BY, false),
    (advice::CLEAR_ACCESSED_BY_HOST, mem_advise::UNSET_ACCESSED_BY, true),
];

pub fn advise(queue: Handle<Queue>, address: Address, size: usize, flags: u32, event: EventOut) -> Result {
    event.give(queue.get()?.submit(Order::default(), |stream| {
        let applies = usm::takes_hints(stream.gpu, address, size)?;
        let mut given = ADVICE.into_iter().filter(|(flag, ..)| applies && flags & flag != 0);
        given.try_for_each(|(_, advice, about_host)| stream.gpu.advise(address, size, advice, about_host))
    })?)
}

pub fn read(
    queue: Handle<Queue>,
    buffer: Handle<Buffer>,
    blocking: bool,
    offset: usize,
    size: usize,
    to: Address,
    count: u32,
    after: Events,
    event: EventOut,
) -> Result {
    enqueue(queue, blocking, (count, after, event), |stream| {
        stream.copy(to, buffer.get()?.address(stream, Read, offset, size)?, size)
    })
}

pub fn write(
    queue: Handle<Queue>,
    buffer: Handle<Buffer>,
    blocking: bool,
    offset: usize,
    size: usize,
    from: Address,
    count: u32,
    after: Events,
    event: EventOut,
) -> Result {
    enqueue(queue, blocking, (count, after, event), |stream| {
        stream.copy(buffer.get()?.address(stream, Write, offset, size)?, from, size)
    })
}

pub fn copy_buffer(
    queue: Handle<Queue>,
    from: Handle<Buffer>,
    to: Handle<Buffer>,
    from_offset: usize,
    to_offset: usize,
    size: usize,
    count: u32,
    after: Events,
    event: EventOut,
) -> Result {
    enqueue(queue, false, (count, after, event), |stream| {
        let from = from.get()?.address(stream, Read, from_offset, size)?;
        stream.copy(to.get()?.address(stream, Write, to_offset, size)?, from, size)
    })
}

/// Reads a box from a buffer or, with `TO_BUFFER`, writes one.
pub fn exchange_box<const TO_BUFFER: bool>(
    queue: Handle<Queue>,
    buffer: Handle<Buffer>,
    blocking: bool,
    Triple(buffer_origin): Triple,
    Triple(host_origin): Triple,
    Triple(extent): Triple,
    buffer_row: usize,
    buffer_slice: usize,
    host_row: usize,
    host_slice: usize,
    host: Address,
    count: u32,
    after: Events,
    event: EventOut,
) -> Result {
    let inside = Rectangle::new(buffer_origin, extent, buffer_row, buffer_slice)?;
    let host = Rectangle::new(host_origin, extent, host_row, host_slice)?.at(host);
    enqueue(queue, blocking, (count, after, event), |stream| {
        let access = if TO_BUFFER { Write } else { Read };
        let inside = inside.at(buffer.get()?.address(stream, access, 0, inside.end)?);
        let (to, from) = if TO_BUFFER { (inside, host) } else { (host, inside) };
        transfer::copy_box(stream, to, from, extent)
    })
}

pub fn copy_box(
    queue: Handle<Queue>,
    source: Handle<Buffer>,
    destination: Handle<Buffer>,
    Triple(from_origin): Triple,
    Triple(to_origin): Triple,
    Triple(extent): Triple,
    from_row: usize,
    from_slice: usize,
    to_row: usize,
    to_slice: usize,
    count: u32,
    after: Events,
    event: EventOut,
) -> Result {
    let from = Rectangle::new(from_origin, extent, from_row, from_slice)?;
    let to = Rectangle::new(to_origin, extent, to_row, to_slice)?;
    enqueue(queue, false, (count, after, event), |stream| {
        let from = from.at(source.get()?.address(stream, Read, 0, from.end)?);
        let to = to.at(destination.get()?.address(stream, Write, 0, to.end)?);
        transfer::copy_box(stream, to, from, extent)
    })
}

pub fn fill_buffer(
    queue: Handle<Queue>,
    buffer: Handle<Buffer>,
    pattern: In<u8>,
    pattern_size: usize,
    offset: usize,
    size: usize,
    count: u32,
    after: Events,
    event: EventOut,
) -> Result {
    enqueue(queue, false, (count, after, event), |stream| {
        let to = buffer.get()?.address(stream, Write, offset, size)?;
        transfer::fill(stream, to, size, pattern.list(pattern_size)?)
    })
}

pub fn map(
    queue: Handle<Queue>,
    buffer: Handle<Buffer>,
    blocking: bool,
    flags: u32,
    offset: usize,
    size: usize,
    count: u32,
    after: Events,
    event: EventOut,
    mapped: Out<Address>,
) -> Result {
    let access = if flags == map_flag::READ { Read } else { Write };
    let discarded = flags == map_flag::WRITE_INVALIDATE_REGION;
    enqueue(queue, blocking, (count, after, event), |stream| {
        mapped.put(buffer.get()?.map(stream, access, discarded, offset, size)?)
    })
}

pub fn unmap(
    queue: Handle<Queue>,
    buffer: Handle<Buffer>,
    mapped: Address,
    count: u32,
    after: Events,
    event: EventOut,
) -> Result {
    enqueue(queue, false, (count, after, event), |stream| buffer.get()?.unmap(stream, mapped))
}

/// Reads from a device global or, with `TO_GLOBAL`, writes to it.
pub fn exchange_global<const TO_GLOBAL: bool>(
    queue: Handle<Queue>,
    program: Handle<Program>,
    id: In<c_char>,
    blocking: bool,
    size: usize,
    offset: usize,
    host: Address,
    count: u32,
    after: Events,
    event: EventOut,
) -> Result {
    let global = program.get()?.global(&queue.get()?.device, id.text())?;
    ensure(offset.saturating_add(size) <= global.len(), Error::InvalidSize)?;
    let (to, from) = if TO_GLOBAL { (global.start + offset, host) } else { (host, global.start + offset) };
    copy(queue, blocking, to, from, size, count, after, event)
}
