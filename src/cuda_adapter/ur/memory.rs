//! Making and describing buffers and USM allocations.

use super::abi::{Answer, Described, Handle, In, Out};
use super::names::{mem_flag, mem_info, usm_alloc_info, usm_type};
use crate::cuda::{Address, Kind};
use crate::error::{Error, Result};
use crate::model::{Buffer, Contents, Context, Device, usm};
use crate::object::share;

pub fn create_buffer(
    context: Handle<Context>,
    flags: u32,
    size: usize,
    host: In<Described<In<u8>>>,
    buffer: Out<Handle<Buffer>>,
) -> Result {
    let host = || host.optional().ok_or(Error::NullPointer)?.fields.list(size);
    let contents = if flags & mem_flag::USE_HOST_POINTER != 0 {
        Contents::Host(host()?.as_ptr() as Address)
    } else if flags & mem_flag::ALLOC_COPY_HOST_POINTER != 0 {
        Contents::CopyOf(host()?.to_vec())
    } else {
        Contents::Nothing
    };
    buffer.give(share(Buffer::new(context.get()?, size, contents)?))
}

pub fn partition(
    whole: Handle<Buffer>,
    _flags: u32,
    _kind: u32,
    region: In<Described<[usize; 2]>>,
    part: Out<Handle<Buffer>>,
) -> Result {
    let [offset, size] = region.optional().ok_or(Error::NullPointer)?.fields;
    part.give(share(whole.get()?.part(offset, size)?))
}

pub fn native_buffer(buffer: Handle<Buffer>, device: Handle<Device>, native: Out<Address>) -> Result {
    let buffer = buffer.get()?;
    let device = device.optional().unwrap_or_else(|| buffer.context.any_device().clone());
    native.put(buffer.native(device.gpu)?)
}

pub fn buffer_info(
    buffer: Handle<Buffer>,
    query: u32,
    room: usize,
    value: Out<u8>,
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
type Wishes = In<Described<[u32; 2]>>;

fn allocate(kind: Kind, context: &Context, device: &Device, wishes: Wishes, size: usize) -> Result<Address> {
    let [_hints, alignment] = wishes.or_default();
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
    out.put(allocate(Kind::Host, &context, context.any_device(), wishes, size)?)
}

pub fn allocate_device(
    context: Handle<Context>,
    device: Handle<Device>,
    wishes: Wishes,
    _pool: usize,
    size: usize,
    out: Out<Address>,
) -> Result {
    out.put(allocate(Kind::Device, &*context.get()?, &*device.get()?, wishes, size)?)
}

pub fn allocate_shared(
    context: Handle<Context>,
    device: Handle<Device>,
    wishes: Wishes,
    _pool: usize,
    size: usize,
    out: Out<Address>,
) -> Result {
    out.put(allocate(Kind::Shared, &*context.get()?, &*device.get()?, wishes, size)?)
}

pub fn free(_context: usize, address: Address) -> Result {
    usm::free(address)
}

pub fn allocation_info(
    context: Handle<Context>,
    address: Address,
    query: u32,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let answer: Answer = match (query, usm::find(&*context.get()?, address)) {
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
