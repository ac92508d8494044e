//! Kernels: their arguments, what they say of themselves, and their launch.

use super::abi::{Array, Count, Handle, HandleOut, Length, Out, OutArray, Text};
use super::answer::Answer;
use super::enqueue::{EventCount, EventOut, Events, enqueue_as};
use super::entry::guarded;
use super::names::{kernel_group_info as group, kernel_info, kernel_sub_group_info as sub_group};
use super::status::Status;
use super::structs::{Dimensions, LaunchOptions, LaunchProperty, Optional, buffer_argument, padded};
use crate::model::{Argument, Buffer, Device, Kernel, NdRange, Order, Program, Queue};
use crate::types::{Address, Error, Native, Result, share};

pub fn create(program: Handle<Program>, name: Text, kernel: HandleOut<Kernel>) -> Result {
    kernel.give(share(Kernel::new(program.shared()?, name.get())?))
}

pub fn native(kernel: Handle<Kernel>, native: Out<Native>) -> Result {
    native.put(kernel.get()?.home()?.function.native())
}

pub fn set_value(kernel: Handle<Kernel>, index: u32, length: Length, _: usize, value: Array<u8>) -> Result {
    kernel.get()?.set_argument(index, Argument::Value(value.get(length)?))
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
    flags: Optional<u32>,
    buffer: Handle<Buffer>,
) -> Result {
    kernel.get()?.set_argument(index, buffer_argument(buffer, flags))
}

pub fn info(
    handle: Handle<Kernel>,
    query: u32,
    room: Length,
    value: OutArray<u8>,
    size: Out<usize>,
) -> Result {
    let kernel = handle.get()?;
    let answer = match query {
        kernel_info::FUNCTION_NAME => Answer::list(kernel.name.as_bytes_with_nul().iter().copied()),
        kernel_info::NUM_ARGS => (kernel.argument_count()? as u32).into(),
        kernel_info::REFERENCE_COUNT => handle.references()?.into(),
        kernel_info::CONTEXT => (&kernel.program.context).into(),
        kernel_info::PROGRAM => (&kernel.program).into(),
        kernel_info::ATTRIBUTES => "".into(),
        kernel_info::NUM_REGS => (kernel.home()?.function.registers()? as u32).into(),
        _ => return Err(Error::UnknownQuery),
    };
    answer.send(room, value, size)
}

pub fn group_info(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    query: u32,
    room: Length,
    value: OutArray<u8>,
    size: Out<usize>,
) -> Result {
    let kernel = kernel.get()?;
    let entry = kernel.on(device.get()?)?;
    let (bounds, limits) = (entry.bounds, entry.limits);
    let answer = match query {
        group::GLOBAL_WORK_SIZE => Answer::list((0..3).map(|axis| limits.grid[axis] * limits.block[axis])),
        group::WORK_GROUP_SIZE => limits.threads_with_registers.into(),
        group::COMPILE_WORK_GROUP_SIZE => Answer::list(bounds.required.unwrap_or_default()),
        group::COMPILE_MAX_WORK_GROUP_SIZE => Answer::list(bounds.largest.unwrap_or_default()),
        group::COMPILE_MAX_LINEAR_WORK_GROUP_SIZE => bounds.largest_total.unwrap_or_default().into(),
        group::PREFERRED_WORK_GROUP_SIZE_MULTIPLE => limits.sub_group_size.into(),
        group::LOCAL_MEM_SIZE => entry.static_local_bytes.into(),
        group::PRIVATE_MEM_SIZE => entry.function.private_bytes()?.into(),
        _ => return Err(Error::UnknownQuery),
    };
    answer.send(room, value, size)
}

pub fn sub_group_info(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    query: u32,
    room: Length,
    value: OutArray<u8>,
    size: Out<usize>,
) -> Result {
    let kernel = kernel.get()?;
    let entry = kernel.on(device.get()?)?;
    let number = match query {
        sub_group::MAX_SUB_GROUP_SIZE => entry.limits.sub_group_size,
        sub_group::MAX_NUM_SUB_GROUPS => {
            entry.limits.threads_with_registers.div_ceil(entry.limits.sub_group_size)
        }
        sub_group::COMPILE_NUM_SUB_GROUPS => 0,
        sub_group::SUB_GROUP_SIZE_INTEL => entry.bounds.sub_group.unwrap_or_default(),
        _ => return Err(Error::UnknownQuery),
    };
    Answer::from(number as u32).send(room, value, size)
}

#[inline(always)]
pub fn nd_range(
    dimensions: Dimensions,
    offset: &Array<usize>,
    global: &Array<usize>,
    local: Option<&Array<usize>>,
) -> Result<NdRange> {
    Ok(NdRange {
        offset: padded(offset, dimensions, 0)?.unwrap_or_default(),
        global: padded(global, dimensions, 1)?.ok_or(Error::NullPointer)?,
        local: match local {
            Some(local) => padded(local, dimensions, 1)?,
            None => None,
        },
    })
}

pub fn suggest_work_group(
    kernel: Handle<Kernel>,
    queue: Handle<Queue>,
    dimensions: Dimensions,
    offset: Array<usize>,
    global: Array<usize>,
    local: OutArray<usize>,
) -> Result {
    let global = nd_range(dimensions, &offset, &global, None)?.global.map(|size| size.max(1));
    let limits = kernel.get()?.on(&queue.get()?.device)?.limits;
    let chosen = limits.required.unwrap_or_else(|| limits.choose(global));
    local.put(dimensions, &chosen[..dimensions.get()])
}

pub fn resident_groups(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    dimensions: Dimensions,
    local: Array<usize>,
    local_bytes: usize,
    count: Out<u32>,
) -> Result {
    let (device, local) = (device.get()?, padded(&local, dimensions, 1)?.ok_or(Error::NullPointer)?);
    count.put(kernel.get()?.on(device)?.resident_groups(device, local.iter().product(), local_bytes)? as u32)
}

/// # Safety
///
/// The kernel, given its arguments and this range, must touch only the program's memory.
pub unsafe extern "C" fn launch(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: Dimensions,
    offset: Array<usize>,
    global: Array<usize>,
    local: Array<usize>,
    property_count: Count<LaunchProperty>,
    properties: Array<LaunchProperty>,
    count: EventCount,
    after: Events,
    event: EventOut,
) -> Status {
    guarded(|| {
        let range = nd_range(dimensions, &offset, &global, Some(&local))?;
        let options = LaunchOptions::from(properties.get(property_count)?, dimensions.get())?;
        let (kernel, device) = (kernel.get()?, &queue.get()?.device);
        enqueue_as(
            Order { launch: true, ..Order::default() },
            queue,
            false,
            (count, after, event),
            |stream| {
                kernel.run(device, stream, &range, options.reserved_local_bytes, |launch| {
                    // SAFETY: the caller answers for the kernel.
                    unsafe { launch.start(stream, &options.grouping) }
                })
            },
        )
    })
}
