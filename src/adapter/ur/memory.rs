//! Making and describing buffers and USM allocations.

use std::slice;

use super::abi::{Handle, HandleOut, Length, Out, OutArray};
use super::answer::Answer;
use super::entry::guarded;
use super::names::{mem_flag, mem_info, usm_alloc_info, usm_type};
use super::status::Status;
use super::structs::{Optional, or_default};
use crate::model::{Buffer, Contents, Context, Device, usm};
use crate::types::{Address, Error, Kind, Result, Span, share};

/// # Safety
///
/// `host` must have `size` bytes if a flag refers to it. With `USE_HOST_POINTER` they must outlast the buffer.
pub unsafe extern "C" fn create_buffer(
    context: Handle<Context>,
    flags: u32,
    size: usize,
    host: Optional<*const u8>,
    buffer: HandleOut<Buffer>,
) -> Status {
    guarded(|| {
        let host = || host.map(|host| **host).filter(|host| !host.is_null()).ok_or(Error::NullPointer);
        let contents = if flags & mem_flag::USE_HOST_POINTER != 0 {
            // SAFETY: the caller answers for it, and only the buffer gets the span.
            Contents::Host(unsafe { Span::new(host()? as Address, size) })
        } else if flags & mem_flag::ALLOC_COPY_HOST_POINTER != 0 {
            // SAFETY: the caller answers for it.
            Contents::CopyOf(unsafe { slice::from_raw_parts(host()?, size) }.to_vec())
        } else {
            Contents::Nothing
        };
        buffer.give(share(Buffer::new(context.shared()?, size, contents)?))
    })
}

pub fn partition(
    whole: Handle<Buffer>,
    _flags: u32,
    _kind: u32,
    region: Optional<[usize; 2]>,
    part: HandleOut<Buffer>,
) -> Result {
    let [offset, size] = **region.ok_or(Error::NullPointer)?;
    part.give(share(whole.get()?.part(offset, size)?))
}

pub fn native_buffer(buffer: Handle<Buffer>, device: Handle<Device>, native: Out<Address>) -> Result {
    let buffer = buffer.get()?;
    let device = device.optional().unwrap_or_else(|| buffer.context.any_device());
    native.put(buffer.native(device.gpu)?)
}

pub fn buffer_info(
    buffer: Handle<Buffer>,
    query: u32,
    room: Length,
    value: OutArray<u8>,
    size: Out<usize>,
) -> Result {
    let answer: Answer = match query {
        mem_info::SIZE => buffer.get()?.size.into(),
        mem_info::CONTEXT => (&buffer.get()?.context).into(),
        mem_info::REFERENCE_COUNT => buffer.references()?.into(),
        _ => return Err(Error::UnknownQuery),
    };
    answer.send(room, value, size)
}

/// The hints and the alignment of `ur_usm_desc_t`.
type Wishes<'a> = Optional<'a, [u32; 2]>;

fn allocate(kind: Kind, context: &Context, device: &Device, wishes: Wishes, size: usize) -> Result<Address> {
    let [_hints, alignment] = or_default(wishes);
    usm::allocate(context, device, kind, size, alignment as usize)
}

pub fn allocate_host(
    context: Handle<Context>,
    wishes: Wishes,
    _pool: usize,
    size: usize,
    out: Out<Address>,
) -> Result {
    let context = context.get()?;
    out.put(allocate(Kind::Host, context, context.any_device(), wishes, size)?)
}

pub fn allocate_device(
    context: Handle<Context>,
    device: Handle<Device>,
    wishes: Wishes,
    _pool: usize,
    size: usize,
    out: Out<Address>,
) -> Result {
    out.put(allocate(Kind::Device, context.get()?, device.get()?, wishes, size)?)
}

pub fn allocate_shared(
    context: Handle<Context>,
    device: Handle<Device>,
    wishes: Wishes,
    _pool: usize,
    size: usize,
    out: Out<Address>,
) -> Result {
    out.put(allocate(Kind::Shared, context.get()?, device.get()?, wishes, size)?)
}

pub fn free(_context: usize, address: Address) -> Result {
    usm::free(address)
}

pub fn allocation_info(
    context: Handle<Context>,
    address: Address,
    query: u32,
    room: Length,
    value: OutArray<u8>,
    size: Out<usize>,
) -> Result {
    let answer: Answer = match (query, usm::find(context.get()?, address)) {
        (usm_alloc_info::TYPE, place) => match place.map(|place| place.kind) {
            Some(Kind::Host) => usm_type::HOST.into(),
            Some(Kind::Device) => usm_type::DEVICE.into(),
            Some(Kind::Shared) => usm_type::SHARED.into(),
            None => usm_type::UNKNOWN.into(),
        },
        (_, None) => return Err(Error::InvalidValue),
        (usm_alloc_info::BASE_PTR, Some(place)) => place.range.start.into(),
        (usm_alloc_info::SIZE, Some(place)) => place.range.len().into(),
        (usm_alloc_info::DEVICE, Some(place)) => {
            Device::all().get(place.gpu).ok_or(Error::WrongDevice)?.into()
        }
        _ => return Err(Error::UnknownQuery),
    };
    answer.send(room, value, size)
}
