//! Virtual address ranges, and the physical memory that the program maps into them.

use std::ops::Range;

use super::abi::{Handle, HandleOut, Length, Out, OutArray};
use super::answer::Answer;
use super::names::virtual_mem_access_flag::{READ_ONLY, READ_WRITE};
use super::names::{physical_mem_info, virtual_mem_granularity_info, virtual_mem_info};
use crate::backend::virtual_memory as backend;
use crate::model::virtual_memory::{self as model, PhysicalMemory};
use crate::model::{Context, Device};
use crate::types::{Address, Error, Granularity, Protection, Result, ensure, share};

fn protection(flags: u32) -> Protection {
    if flags & READ_WRITE != 0 {
        Protection::ReadWrite
    } else if flags & READ_ONLY != 0 {
        Protection::Read
    } else {
        Protection::NoAccess
    }
}

fn range(start: Address, size: usize) -> Result<Range<Address>> {
    Ok(start..start.checked_add(size).ok_or(Error::InvalidSize)?)
}

/// Without a device, the answer is the largest among the context's devices.
pub fn granularity(
    context: Handle<Context>,
    device: Handle<Device>,
    _size: usize,
    query: u32,
    room: Length,
    value: OutArray<u8>,
    size: Out<usize>,
) -> Result {
    let option = match query {
        virtual_mem_granularity_info::MINIMUM => Granularity::Minimum,
        virtual_mem_granularity_info::RECOMMENDED => Granularity::Recommended,
        _ => return Err(Error::UnknownQuery),
    };
    let is_meant = |own: &Device| device.optional().is_none_or(|device| device.index() == own.index());
    let devices = context.get()?.devices.iter().filter(|own| is_meant(own));
    let sizes = devices.map(|device| backend::granularity(device.gpu, option)).collect::<Result<Vec<_>>>()?;
    Answer::from(sizes.into_iter().max().ok_or(Error::WrongDevice)?).send(room, value, size)
}

pub fn reserve(context: Handle<Context>, hint: Address, size: usize, start: Out<Address>) -> Result {
    start.put(backend::reserve(context.get()?.any_device().gpu, hint, size)?)
}

pub fn free(context: Handle<Context>, start: Address, size: usize) -> Result {
    backend::free(context.get()?.any_device().gpu, &range(start, size)?)
}

pub fn map(
    _context: usize,
    start: Address,
    size: usize,
    memory: Handle<PhysicalMemory>,
    offset: usize,
    flags: u32,
) -> Result {
    memory.get()?.map(range(start, size)?, offset, protection(flags))
}

pub fn unmap(_context: usize, start: Address, size: usize) -> Result {
    model::unmap(range(start, size)?)
}

pub fn set_access(context: Handle<Context>, start: Address, size: usize, flags: u32) -> Result {
    model::set_access(context.get()?, range(start, size)?, protection(flags))
}

pub fn info(
    _context: usize,
    start: Address,
    _size: usize,
    query: u32,
    room: Length,
    value: OutArray<u8>,
    size: Out<usize>,
) -> Result {
    ensure(query == virtual_mem_info::ACCESS_MODE, Error::UnknownQuery)?;
    let flags = match model::access(start)? {
        Protection::ReadWrite => READ_WRITE,
        Protection::Read => READ_ONLY,
        Protection::NoAccess => 0,
    };
    Answer::from(flags).send(room, value, size)
}

pub fn create_physical(
    context: Handle<Context>,
    device: Handle<Device>,
    size: usize,
    _flags: usize,
    memory: HandleOut<PhysicalMemory>,
) -> Result {
    memory.give(share(PhysicalMemory::new(context.shared()?, device.shared()?, size)?))
}

pub fn physical_info(
    memory: Handle<PhysicalMemory>,
    query: u32,
    room: Length,
    value: OutArray<u8>,
    size: Out<usize>,
) -> Result {
    let answer: Answer = match query {
        physical_mem_info::CONTEXT => (&memory.get()?.context).into(),
        physical_mem_info::DEVICE => (&memory.get()?.device).into(),
        physical_mem_info::SIZE => memory.get()?.raw.size.into(),
        physical_mem_info::REFERENCE_COUNT => memory.references()?.into(),
        _ => return Err(Error::UnknownQuery),
    };
    answer.send(room, value, size)
}
