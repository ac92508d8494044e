//! The commands of a queue, other than launches.

use super::abi::{Array, CallbackData, Handle, HandleCount, Handles, Length, Out, Pointer, Size, Text};
use super::enqueue::{EventCount, EventOut, Events, Links, enqueue, enqueue_as};
use super::entry::guarded;
use super::names::{map_flag, usm_advice_flag as advice};
use super::status::Status;
use super::structs::Triple;
use super::transfers::{self, Layout, at, inside};
use crate::model::Access::{Read, Write};
use crate::model::{Buffer, Location, Order, Program, Queue, Transfer, usm};
use crate::types::{Address, Advice, Error, Result};

fn transfer(queue: Handle<Queue>, blocking: bool, links: Links, transfer: Transfer) -> Result {
    enqueue_as(Order::default(), queue, blocking, links, |stream| transfer.run(stream))
}

/// Without events to wait for, it waits for all earlier commands.
pub fn wait(queue: Handle<Queue>, count: EventCount, after: Events, event: EventOut) -> Result {
    let order = Order { barrier: count.get() == 0, ..Order::default() };
    enqueue_as(order, queue, false, (count, after, event), |_| Ok(()))
}

pub fn barrier(queue: Handle<Queue>, count: EventCount, after: Events, event: EventOut) -> Result {
    enqueue_as(Order { barrier: true, ..Order::default() }, queue, false, (count, after, event), |_| Ok(()))
}

pub fn barrier_with_hints(
    queue: Handle<Queue>,
    _hints: usize,
    count: EventCount,
    after: Events,
    event: EventOut,
) -> Result {
    barrier(queue, count, after, event)
}

pub fn timestamp(
    queue: Handle<Queue>,
    blocking: bool,
    count: EventCount,
    after: Events,
    event: EventOut,
) -> Result {
    enqueue_as(Order { timed: true, ..Order::default() }, queue, blocking, (count, after, event), |_| Ok(()))
}

pub fn native<'a>(
    queue: Handle<'a, Queue>,
    command: Option<extern "C" fn(Handle<'a, Queue>, CallbackData)>,
    data: CallbackData,
    buffer_count: HandleCount<Buffer>,
    buffers: Handles<Buffer>,
    _flags: usize,
    count: EventCount,
    after: Events,
    event: EventOut,
) -> Result {
    enqueue_as(Order { native: true, ..Order::default() }, queue, false, (count, after, event), |stream| {
        buffers.objects(buffer_count)?.iter().try_for_each(|buffer| buffer.bring_to(stream, Write))?;
        stream.gpu.activate()?;
        let command = command.ok_or(Error::NullPointer)?;
        command(queue, data);
        Ok(())
    })
}

pub fn copy(
    queue: Handle<Queue>,
    blocking: bool,
    to: Pointer,
    from: Pointer,
    size: Size,
    count: EventCount,
    after: Events,
    event: EventOut,
) -> Result {
    transfer(
        queue,
        blocking,
        (count, after, event),
        Transfer::Copy { to: at(to, size), from: at(from, size) },
    )
}

/// # Safety
///
/// Each pointer must have `height` rows of `width` bytes behind it, at its pitch.
pub unsafe extern "C" fn copy_rows(
    queue: Handle<Queue>,
    blocking: bool,
    to: Pointer,
    to_pitch: usize,
    from: Pointer,
    from_pitch: usize,
    width: usize,
    height: usize,
    count: EventCount,
    after: Events,
    event: EventOut,
) -> Status {
    guarded(|| {
        let extent = Triple([width, height, 1]);
        // SAFETY: each pointer gets its own pitch.
        let rows = |pointer, pitch| unsafe { Layout(Triple([0; 3]), pitch, 0).at(pointer, extent) };
        let (to, from) = (rows(to, to_pitch)?, rows(from, from_pitch)?);
        transfer(queue, blocking, (count, after, event), Transfer::CopyBox { to, from, extent: extent.0 })
    })
}

pub fn fill(
    queue: Handle<Queue>,
    to: Pointer,
    length: Length,
    pattern: Array<u8>,
    size: Size,
    count: EventCount,
    after: Events,
    event: EventOut,
) -> Result {
    let fill = Transfer::Fill { to: at(to, size), pattern: pattern.get(length)? };
    transfer(queue, false, (count, after, event), fill)
}

pub fn prefetch(
    queue: Handle<Queue>,
    address: Address,
    size: usize,
    _flags: u32,
    count: EventCount,
    after: Events,
    event: EventOut,
) -> Result {
    enqueue(queue, (count, after, event), |stream| {
        if usm::takes_hints(stream.gpu, address, size)? { stream.prefetch(address, size) } else { Ok(()) }
    })
}

/// The runtime's flag, its advice, and whether that concerns the host. Other flags are ignored.
const ADVICE: [(u32, Advice, bool); 10] = [
    (advice::SET_READ_MOSTLY, Advice::SetReadMostly, false),
    (advice::CLEAR_READ_MOSTLY | advice::DEFAULT, Advice::UnsetReadMostly, false),
    (advice::SET_PREFERRED_LOCATION, Advice::SetPreferredLocation, false),
    (advice::SET_PREFERRED_LOCATION_HOST, Advice::SetPreferredLocation, true),
    (advice::CLEAR_PREFERRED_LOCATION | advice::DEFAULT, Advice::UnsetPreferredLocation, false),
    (advice::CLEAR_PREFERRED_LOCATION_HOST, Advice::UnsetPreferredLocation, true),
    (advice::SET_ACCESSED_BY_DEVICE, Advice::SetAccessedBy, false),
    (advice::SET_ACCESSED_BY_HOST, Advice::SetAccessedBy, true),
    (advice::CLEAR_ACCESSED_BY_DEVICE | advice::DEFAULT, Advice::UnsetAccessedBy, false),
    (advice::CLEAR_ACCESSED_BY_HOST, Advice::UnsetAccessedBy, true),
];

pub fn advise(queue: Handle<Queue>, address: Address, size: usize, flags: u32, event: EventOut) -> Result {
    let made = queue.get()?.submit(Order { has_event: event.is_wanted(), ..Order::default() }, |stream| {
        if usm::takes_hints(stream.gpu, address, size)? {
            for (flag, advice, about_host) in ADVICE {
                if flags & flag != 0 {
                    stream.gpu.advise(address, size, advice, about_host)?;
                }
            }
        }
        Ok(())
    })?;
    match made {
        Some(made) => event.give(made),
        None => Ok(()),
    }
}

/// Reads from a buffer or, with `TO_BUFFER`, writes to it.
pub fn exchange<const TO_BUFFER: bool>(
    queue: Handle<Queue>,
    buffer: Handle<Buffer>,
    blocking: bool,
    offset: usize,
    size: Size,
    host: Pointer,
    count: EventCount,
    after: Events,
    event: EventOut,
) -> Result {
    let copy = transfers::exchange::<TO_BUFFER>(inside(buffer, offset, size.get())?, at(host, size));
    transfer(queue, blocking, (count, after, event), copy)
}

pub fn copy_buffer(
    queue: Handle<Queue>,
    from: Handle<Buffer>,
    to: Handle<Buffer>,
    from_offset: usize,
    to_offset: usize,
    size: usize,
    count: EventCount,
    after: Events,
    event: EventOut,
) -> Result {
    let copy = Transfer::Copy { to: inside(to, to_offset, size)?, from: inside(from, from_offset, size)? };
    transfer(queue, false, (count, after, event), copy)
}

/// Reads a box from a buffer or, with `TO_BUFFER`, writes one.
///
/// # Safety
///
/// `host` must have the box behind it, at the host's origin and pitches.
pub unsafe extern "C" fn exchange_box<const TO_BUFFER: bool>(
    queue: Handle<Queue>,
    buffer: Handle<Buffer>,
    blocking: bool,
    buffer_origin: Triple,
    host_origin: Triple,
    extent: Triple,
    buffer_row: usize,
    buffer_slice: usize,
    host_row: usize,
    host_slice: usize,
    host: Pointer,
    count: EventCount,
    after: Events,
    event: EventOut,
) -> Status {
    guarded(|| {
        let buffer = Layout(buffer_origin, buffer_row, buffer_slice).inside(buffer, extent)?;
        // SAFETY: this is the host's layout.
        let host = unsafe { Layout(host_origin, host_row, host_slice).at(host, extent) }?;
        transfer(
            queue,
            blocking,
            (count, after, event),
            transfers::exchange_box::<TO_BUFFER>(buffer, host, extent),
        )
    })
}

pub fn copy_box(
    queue: Handle<Queue>,
    from: Handle<Buffer>,
    to: Handle<Buffer>,
    from_origin: Triple,
    to_origin: Triple,
    extent: Triple,
    from_row: usize,
    from_slice: usize,
    to_row: usize,
    to_slice: usize,
    count: EventCount,
    after: Events,
    event: EventOut,
) -> Result {
    let from = Layout(from_origin, from_row, from_slice).inside(from, extent)?;
    let to = Layout(to_origin, to_row, to_slice).inside(to, extent)?;
    transfer(queue, false, (count, after, event), Transfer::CopyBox { to, from, extent: extent.0 })
}

pub fn fill_buffer(
    queue: Handle<Queue>,
    buffer: Handle<Buffer>,
    pattern: Array<u8>,
    length: Length,
    offset: usize,
    size: usize,
    count: EventCount,
    after: Events,
    event: EventOut,
) -> Result {
    let fill = Transfer::Fill { to: inside(buffer, offset, size)?, pattern: pattern.get(length)? };
    transfer(queue, false, (count, after, event), fill)
}

pub fn map(
    queue: Handle<Queue>,
    buffer: Handle<Buffer>,
    blocking: bool,
    flags: u32,
    offset: usize,
    size: usize,
    count: EventCount,
    after: Events,
    event: EventOut,
    mapped: Out<Address>,
) -> Result {
    let access = if flags == map_flag::READ { Read } else { Write };
    let discarded = flags == map_flag::WRITE_INVALIDATE_REGION;
    enqueue_as(Order::default(), queue, blocking, (count, after, event), |stream| {
        mapped.put(buffer.get()?.map(stream, access, discarded, offset, size)?)
    })
}

pub fn unmap(
    queue: Handle<Queue>,
    buffer: Handle<Buffer>,
    mapped: Address,
    count: EventCount,
    after: Events,
    event: EventOut,
) -> Result {
    enqueue(queue, (count, after, event), |stream| buffer.get()?.unmap(stream, mapped))
}

/// Reads from a device global or, with `TO_GLOBAL`, writes to it.
pub fn exchange_global<const TO_GLOBAL: bool>(
    queue: Handle<Queue>,
    program: Handle<Program>,
    id: Text,
    blocking: bool,
    size: Size,
    offset: usize,
    host: Pointer,
    count: EventCount,
    after: Events,
    event: EventOut,
) -> Result {
    let global = program.get()?.global(&queue.get()?.device, id.get())?.part(offset, size.get())?;
    let copy = transfers::exchange::<TO_GLOBAL>(Location::Pointer(global), at(host, size));
    transfer(queue, blocking, (count, after, event), copy)
}
