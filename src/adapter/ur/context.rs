//! Contexts.

use super::abi::{CallbackData, Handle, HandleCount, HandleOut, Handles, Length, Out, OutArray};
use super::answer::Answer;
use super::names::context_info;
use super::structs::Optional;
use crate::model::{Context, Device};
use crate::types::{Error, Native, Result, share};

pub fn create(
    count: HandleCount<Device>,
    devices: Handles<Device>,
    _flags: Optional<u32>,
    context: HandleOut<Context>,
) -> Result {
    context.give(share(Context::new(devices.shared(count)?)?))
}

pub fn info(
    context: Handle<Context>,
    query: u32,
    room: Length,
    value: OutArray<u8>,
    size: Out<usize>,
) -> Result {
    let answer = match query {
        context_info::NUM_DEVICES => (context.get()?.devices.len() as u32).into(),
        context_info::DEVICES => Answer::list(&context.get()?.devices),
        context_info::REFERENCE_COUNT => context.references()?.into(),
        context_info::USM_MEMCPY2D_SUPPORT => true.into(),
        // The runtime then fills with a kernel.
        context_info::USM_FILL2D_SUPPORT => false.into(),
        _ => return Err(Error::UnknownQuery),
    };
    answer.send(room, value, size)
}

pub fn native(context: Handle<Context>, native: Out<Native>) -> Result {
    native.put(context.get()?.devices[0].gpu.native_context()?)
}

pub fn at_end(
    context: Handle<Context>,
    action: Option<extern "C" fn(CallbackData)>,
    data: CallbackData,
) -> Result {
    let action = action.ok_or(Error::NullPointer)?;
    context.get()?.at_end(move || action(data));
    Ok(())
}
