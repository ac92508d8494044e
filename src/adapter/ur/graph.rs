//! Graphs, which the runtime calls command buffers. A sync point is the last node of a command.
//!
//! A command's parameters end with the sync points to follow, events to wait for, and room for its own
//! sync point. The device says that its commands have no events, so the runtime passes none.

use super::abi::{
    Array, CallbackData, Count, Handle, HandleOut, Length, Out, OutArray, Pointer, Size, handle,
};
use super::answer::Answer;
use super::enqueue::{EventCount, EventOut, Events, enqueue};
use super::entry::guarded;
use super::kernel::nd_range;
use super::names::{exp_command_buffer_info, structure_type};
use super::status::Status;
use super::structs::{Described, Dimensions, LaunchUpdate, Optional, Triple, or_default};
use super::transfers::{self, Layout, at, inside};
use crate::model::{Buffer, Context, Device, Graph, GraphOptions, Kernel, Queue, Transfer};
use crate::types::{Address, Error, Native, Node, Result, ensure, share};

type PointCount<'a> = Count<'a, u32>;
type Points<'a> = Array<'a, u32>;
type Links<'a, 'b> = (PointCount<'a>, Points<'a>, u32, Out<'b, u32>);

pub fn create(
    context: Handle<Context>,
    device: Handle<Device>,
    flags: Optional<[bool; 3]>,
    graph: HandleOut<Graph>,
) -> Result {
    let [updatable, in_order, profiling] = or_default(flags);
    graph.give(share(Graph::new(
        context.get()?,
        device.shared()?,
        GraphOptions { updatable, in_order, profiling },
    )?))
}

pub fn finalize(graph: Handle<Graph>) -> Result {
    graph.get()?.finalize()
}

pub fn native(graph: Handle<Graph>, native: Out<Native>) -> Result {
    native.put(graph.get()?.native())
}

pub fn info(graph: Handle<Graph>, query: u32, room: Length, value: OutArray<u8>, size: Out<usize>) -> Result {
    let answer = match query {
        exp_command_buffer_info::REFERENCE_COUNT => graph.references()?.into(),
        exp_command_buffer_info::DESCRIPTOR => {
            let GraphOptions { updatable, in_order, profiling } = graph.get()?.options;
            let flags =
                u64::from_ne_bytes([updatable.into(), in_order.into(), profiling.into(), 0, 0, 0, 0, 0]);
            // The struct's three words: its type, no extension, and its flags.
            Answer::list([structure_type::EXP_COMMAND_BUFFER_DESC.into(), 0, flags])
        }
        _ => return Err(Error::UnknownQuery),
    };
    answer.send(room, value, size)
}

pub fn update(
    graph: Handle<Graph>,
    count: Count<Described<LaunchUpdate>>,
    updates: Array<Described<LaunchUpdate>>,
) -> Result {
    updates.get(count)?.iter().try_for_each(|update| graph.get()?.update(update.read()?))
}

/// # Safety
///
/// The memory that the graph's commands were given must still be allocated, and its kernels must touch
/// only the program's memory.
pub unsafe extern "C" fn launch(
    queue: Handle<Queue>,
    graph: Handle<Graph>,
    count: EventCount,
    after: Events,
    event: EventOut,
) -> Status {
    guarded(|| {
        enqueue(queue, (count, after, event), |stream| {
            // SAFETY: the graph holds its buffers, and the caller answers for the rest.
            graph.get()?.run(stream, |raw| unsafe { raw.launch(stream) })
        })
    })
}

fn add((count, after, event_count, point): Links, command: impl FnOnce(&[Node]) -> Result<Node>) -> Result {
    ensure(event_count == 0, Error::Unsupported)?;
    let after = Vec::from_iter(after.get(count)?.iter().map(|&point| point as Node));
    point.put(command(&after)? as u32)
}

fn transfer(graph: Handle<Graph>, links: Links, transfer: Transfer) -> Result {
    add(links, |after| graph.get()?.add_transfer(after, &transfer))
}

pub fn kernel(
    graph: Handle<Graph>,
    kernel: Handle<Kernel>,
    dimensions: Dimensions,
    offset: Array<usize>,
    global: Array<usize>,
    local: Array<usize>,
    _alternative_count: u32,
    _alternatives: usize,
    count: PointCount,
    after: Points,
    event_count: u32,
    _events: usize,
    point: Out<u32>,
    _event: usize,
    command: Out<usize>,
) -> Result {
    let range = nd_range(dimensions, &offset, &global, Some(&local))?;
    add((count, after, event_count, point), |after| {
        // The graph owns it, and the runtime never releases it.
        let node = graph.get()?.add_kernel(after, kernel.shared()?, range)?;
        command.put(handle(&node))?;
        Ok(node.0)
    })
}

pub fn copy(
    graph: Handle<Graph>,
    to: Pointer,
    from: Pointer,
    size: Size,
    count: PointCount,
    after: Points,
    event_count: u32,
    _events: usize,
    point: Out<u32>,
) -> Result {
    transfer(
        graph,
        (count, after, event_count, point),
        Transfer::Copy { to: at(to, size), from: at(from, size) },
    )
}

pub fn fill(
    graph: Handle<Graph>,
    to: Pointer,
    pattern: Array<u8>,
    length: Length,
    size: Size,
    count: PointCount,
    after: Points,
    event_count: u32,
    _events: usize,
    point: Out<u32>,
) -> Result {
    transfer(
        graph,
        (count, after, event_count, point),
        Transfer::Fill { to: at(to, size), pattern: pattern.get(length)? },
    )
}

pub fn copy_buffer(
    graph: Handle<Graph>,
    from: Handle<Buffer>,
    to: Handle<Buffer>,
    from_offset: usize,
    to_offset: usize,
    size: usize,
    count: PointCount,
    after: Points,
    event_count: u32,
    _events: usize,
    point: Out<u32>,
) -> Result {
    let (to, from) = (inside(to, to_offset, size)?, inside(from, from_offset, size)?);
    transfer(graph, (count, after, event_count, point), Transfer::Copy { to, from })
}

/// Reads from a buffer or, with `TO_BUFFER`, writes to it.
pub fn exchange<const TO_BUFFER: bool>(
    graph: Handle<Graph>,
    buffer: Handle<Buffer>,
    offset: usize,
    size: Size,
    host: Pointer,
    count: PointCount,
    after: Points,
    event_count: u32,
    _events: usize,
    point: Out<u32>,
) -> Result {
    let (buffer, host) = (inside(buffer, offset, size.get())?, at(host, size));
    transfer(graph, (count, after, event_count, point), transfers::exchange::<TO_BUFFER>(buffer, host))
}

pub fn copy_box(
    graph: Handle<Graph>,
    from: Handle<Buffer>,
    to: Handle<Buffer>,
    from_origin: Triple,
    to_origin: Triple,
    extent: Triple,
    from_row: usize,
    from_slice: usize,
    to_row: usize,
    to_slice: usize,
    count: PointCount,
    after: Points,
    event_count: u32,
    _events: usize,
    point: Out<u32>,
) -> Result {
    let from = Layout(from_origin, from_row, from_slice).inside(from, extent)?;
    let to = Layout(to_origin, to_row, to_slice).inside(to, extent)?;
    transfer(graph, (count, after, event_count, point), Transfer::CopyBox { to, from, extent: extent.0 })
}

/// # Safety
///
/// As for [`super::commands::exchange_box`].
pub unsafe extern "C" fn exchange_box<const TO_BUFFER: bool>(
    graph: Handle<Graph>,
    buffer: Handle<Buffer>,
    buffer_origin: Triple,
    host_origin: Triple,
    extent: Triple,
    buffer_row: usize,
    buffer_slice: usize,
    host_row: usize,
    host_slice: usize,
    host: Pointer,
    count: PointCount,
    after: Points,
    event_count: u32,
    _events: usize,
    point: Out<u32>,
) -> Status {
    guarded(|| {
        let buffer = Layout(buffer_origin, buffer_row, buffer_slice).inside(buffer, extent)?;
        // SAFETY: this is the host's layout.
        let host = unsafe { Layout(host_origin, host_row, host_slice).at(host, extent) }?;
        transfer(
            graph,
            (count, after, event_count, point),
            transfers::exchange_box::<TO_BUFFER>(buffer, host, extent),
        )
    })
}

pub fn fill_buffer(
    graph: Handle<Graph>,
    buffer: Handle<Buffer>,
    pattern: Array<u8>,
    length: Length,
    offset: usize,
    size: usize,
    count: PointCount,
    after: Points,
    event_count: u32,
    _events: usize,
    point: Out<u32>,
) -> Result {
    let (to, pattern) = (inside(buffer, offset, size)?, pattern.get(length)?);
    transfer(graph, (count, after, event_count, point), Transfer::Fill { to, pattern })
}

/// A graph has no node for a prefetch or for advice, so these only keep their place in the order.
pub fn hint(
    graph: Handle<Graph>,
    _address: Address,
    _size: usize,
    _flags: u32,
    count: PointCount,
    after: Points,
    event_count: u32,
    _events: usize,
    point: Out<u32>,
) -> Result {
    add((count, after, event_count, point), |after| graph.get()?.add_empty(after))
}

/// The callback adds the program's own nodes to `child`.
pub fn native_command(
    graph: Handle<Graph>,
    command: Option<extern "C" fn(CallbackData)>,
    data: CallbackData,
    child: Handle<Graph>,
    count: PointCount,
    after: Points,
    point: Out<u32>,
) -> Result {
    let child = child.get()?;
    child.device.gpu.activate()?;
    let command = command.ok_or(Error::NullPointer)?;
    command(data);
    add((count, after, 0, point), |after| graph.get()?.add_graph(after, child))
}
