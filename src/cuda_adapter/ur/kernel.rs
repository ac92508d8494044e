//! Kernels: their arguments, what they say of themselves, and their launch.

use std::ffi::c_char;

use super::abi::{Answer, Described, Handle, In, LaunchProperty, Out};
use super::commands::{EventOut, Events, enqueue};
use super::names::{
    kernel_group_info as group, kernel_info, kernel_launch_property_id as property,
    kernel_sub_group_info as sub_group, mem_flag,
};
use crate::cuda::names::func_attribute;
use crate::cuda::{Address, Native};
use crate::error::{Error, Result, ensure};
use crate::model::{Access, Argument, Buffer, Device, Kernel, LaunchOptions, NdRange, Program, Queue, WARP};
use crate::object::share;

pub fn create(program: Handle<Program>, name: In<c_char>, kernel: Out<Handle<Kernel>>) -> Result {
    kernel.give(share(Kernel::new(program.get()?, name.text())?))
}

pub fn native(kernel: Handle<Kernel>, native: Out<Native>) -> Result {
    native.put(kernel.get()?.home()?.function.native)
}

pub fn set_value(kernel: Handle<Kernel>, index: u32, size: usize, _: usize, value: In<u8>) -> Result {
    kernel.get()?.set_argument(index, Argument::Value(value.list(size)?))
}

pub fn set_local(kernel: Handle<Kernel>, index: u32, size: usize) -> Result {
    kernel.get()?.set_argument(index, Argument::Local(size))
}

pub fn set_pointer(kernel: Handle<Kernel>, index: u32, _: usize, address: Address) -> Result {
    kernel.get()?.set_argument(index, Argument::Value(&address.to_ne_bytes()))
}

pub fn set_buffer(
    kernel: Handle<Kernel>,
    index: u32,
    flags: In<Described<u32>>,
    buffer: Handle<Buffer>,
) -> Result {
    let access = if flags.or_default() == mem_flag::READ_ONLY { Access::Read } else { Access::Write };
    match buffer.optional() {
        Some(buffer) => kernel.get()?.set_argument(index, Argument::Buffer(buffer, access)),
        None => set_pointer(kernel, index, 0, 0),
    }
}

pub fn info(handle: Handle<Kernel>, query: u32, room: usize, value: Out<u8>, size: Out<usize>) -> Result {
    let kernel = handle.get()?;
    let answer = match query {
        kernel_info::FUNCTION_NAME => Answer::list(kernel.name.as_bytes_with_nul().iter().copied()),
        kernel_info::NUM_ARGS => (kernel.argument_count()? as u32).into(),
        kernel_info::REFERENCE_COUNT => (handle.references()? - 1).into(),
        kernel_info::CONTEXT => (&kernel.program.context).into(),
        kernel_info::PROGRAM => (&kernel.program).into(),
        kernel_info::ATTRIBUTES => "".into(),
        kernel_info::NUM_REGS => (kernel.home()?.function.attribute(func_attribute::NUM_REGS)? as u32).into(),
        _ => return Err(Error::UnknownQuery),
    };
    answer.send(room, value, size)
}

pub fn group_info(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    query: u32,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let kernel = kernel.get()?;
    let entry = kernel.on(&*device.get()?)?;
    let (bounds, limits) = (entry.bounds, entry.limits);
    let answer = match query {
        group::GLOBAL_WORK_SIZE => Answer::list((0..3).map(|axis| limits.grid[axis] * limits.block[axis])),
        group::WORK_GROUP_SIZE => limits.threads_with_registers.into(),
        group::COMPILE_WORK_GROUP_SIZE => Answer::list(bounds.required.unwrap_or_default()),
        group::COMPILE_MAX_WORK_GROUP_SIZE => Answer::list(bounds.largest.unwrap_or_default()),
        group::COMPILE_MAX_LINEAR_WORK_GROUP_SIZE => bounds.largest_total.unwrap_or_default().into(),
        group::PREFERRED_WORK_GROUP_SIZE_MULTIPLE => WARP.into(),
        group::LOCAL_MEM_SIZE => entry.static_shared_bytes.into(),
        group::PRIVATE_MEM_SIZE => entry.function.attribute(func_attribute::LOCAL_SIZE_BYTES)?.into(),
        _ => return Err(Error::UnknownQuery),
    };
    answer.send(room, value, size)
}

pub fn sub_group_info(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    query: u32,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let kernel = kernel.get()?;
    let entry = kernel.on(&*device.get()?)?;
    let number = match query {
        sub_group::MAX_SUB_GROUP_SIZE => WARP,
        sub_group::MAX_NUM_SUB_GROUPS => entry.limits.threads_with_registers.div_ceil(WARP),
        sub_group::COMPILE_NUM_SUB_GROUPS => 0,
        sub_group::SUB_GROUP_SIZE_INTEL => entry.bounds.sub_group.unwrap_or_default(),
        _ => return Err(Error::UnknownQuery),
    };
    Answer::from(number as u32).send(room, value, size)
}

/// Pads a list of sizes to three dimensions, unless it is null.
fn padded(sizes: In<usize>, dimensions: u32, padding: usize) -> Result<Option<[usize; 3]>> {
    ensure((1..=3).contains(&dimensions), Error::WorkDimensions)?;
    let pad = |given: &[usize]| std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(padding));
    Ok(sizes.list(dimensions).ok().map(pad))
}

fn nd_range(dimensions: u32, offset: In<usize>, global: In<usize>) -> Result<NdRange> {
    Ok(NdRange {
        offset: padded(offset, dimensions, 0)?.unwrap_or_default(),
        global: padded(global, dimensions, 1)?.ok_or(Error::NullPointer)?,
        local: None,
    })
}

pub fn suggest_work_group(
    kernel: Handle<Kernel>,
    queue: Handle<Queue>,
    dimensions: u32,
    offset: In<usize>,
    global: In<usize>,
    local: Out<usize>,
) -> Result {
    let mut range = nd_range(dimensions, offset, global)?;
    range.global = range.global.map(|size| size.max(1));
    let chosen = kernel.get()?.on(&queue.get()?.device)?.limits.work_group(&range)?;
    local.put_all(&chosen[..dimensions as usize])
}

pub fn resident_groups(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    dimensions: u32,
    local: In<usize>,
    shared_bytes: usize,
    count: Out<u32>,
) -> Result {
    let (device, local) = (device.get()?, padded(local, dimensions, 1)?.ok_or(Error::NullPointer)?);
    count.put(kernel.get()?.on(&device)?.resident_groups(&device, local.iter().product(), shared_bytes)? as u32)
}

pub fn launch(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: u32,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    property_count: u32,
    properties: In<LaunchProperty>,
    count: u32,
    after: Events,
    event: EventOut,
) -> Result {
    let range = NdRange { local: padded(local, dimensions, 1)?, ..nd_range(dimensions, offset, global)? };
    let mut options = LaunchOptions::default();
    for given in properties.list(property_count)? {
        match given.id {
            property::WORK_GROUP_MEMORY => options.reserved_shared_bytes = given.size(),
            property::COOPERATIVE => options.cooperative = given.flag(),
            property::IGNORE | property::OPPORTUNISTIC_QUEUE_SERIALIZE => {}
            _ => return Err(Error::Unsupported),
        }
    }
    let (kernel, device) = (kernel.get()?, &queue.get()?.device);
    enqueue(queue, false, (count, after, event), |stream| kernel.launch(device, stream, range, options))
}
