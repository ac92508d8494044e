//! The adapter, its one platform, and contexts.

use std::ffi::c_char;
use std::sync::LazyLock;

use super::abi::{
    CallbackData, Count, Handle, HandleCount, HandleOut, Handles, Length, Out, OutArray, Text, handle,
};
use super::answer::Answer;
use super::names::{adapter_info, context_info, platform_info};
use super::status;
use super::structs::Optional;
use crate::backend;
use crate::model::{Context, Device};
use crate::types::{Error, Native, Result, Shared, share};

pub const API_VERSION: u32 = 12;

/// The adapter and its platform have no state, so one object serves as both.
pub static PLATFORM: LazyLock<Shared<()>> = LazyLock::new(|| share(()));

/// Answers a request for at most `room` handles.
pub fn enumerate<T>(
    objects: &[Shared<T>],
    room: Count<usize>,
    handles: OutArray<usize>,
    count: Out<u32>,
) -> Result {
    handles.put(room, &Vec::from_iter(objects.iter().take(room.get()).map(handle)))?;
    count.put(objects.len() as u32)
}

pub fn adapters(room: Count<usize>, handles: OutArray<usize>, count: Out<u32>) -> Result {
    enumerate(std::slice::from_ref(&PLATFORM), room, handles, count)
}

pub fn last_error(_adapter: usize, message: Out<*const c_char>, code: Out<i32>) -> Result {
    let last = status::last();
    message.put(last.0)?;
    code.put(last.1)?;
    // The runtime's exception names this call's status, and not that of the call that failed.
    Err(Error::Explained)
}

pub fn adapter_info(
    _adapter: usize,
    query: u32,
    room: Length,
    value: OutArray<u8>,
    size: Out<usize>,
) -> Result {
    let answer: Answer = match query {
        adapter_info::BACKEND => backend::UR_BACKEND.into(),
        adapter_info::REFERENCE_COUNT | adapter_info::VERSION => 1u32.into(),
        _ => return Err(Error::UnknownQuery),
    };
    answer.send(room, value, size)
}

/// Without a GPU there is no platform.
pub fn platforms(_adapter: usize, room: Count<usize>, handles: OutArray<usize>, count: Out<u32>) -> Result {
    enumerate(Device::all().first().map(|_| PLATFORM.clone()).as_slice(), room, handles, count)
}

pub fn info(_platform: usize, query: u32, room: Length, value: OutArray<u8>, size: Out<usize>) -> Result {
    let answer: Answer = match query {
        platform_info::NAME => backend::PLATFORM_NAME.into(),
        platform_info::VENDOR_NAME => backend::VENDOR.into(),
        platform_info::VERSION => (*backend::driver_version()?).into(),
        platform_info::EXTENSIONS => "".into(),
        platform_info::PROFILE => "FULL_PROFILE".into(),
        platform_info::BACKEND => backend::UR_BACKEND.into(),
        platform_info::ADAPTER => (&*PLATFORM).into(),
        _ => return Err(Error::UnknownQuery),
    };
    answer.send(room, value, size)
}

pub fn api_version(_platform: usize, version: Out<u32>) -> Result {
    version.put(API_VERSION)
}

/// Images are compiled already, so no option of the front end has a counterpart here.
pub fn backend_option(_platform: usize, _front_end: Text, option: Out<*const c_char>) -> Result {
    option.put(c"".as_ptr())
}

pub fn create_context(
    count: HandleCount<Device>,
    devices: Handles<Device>,
    _flags: Optional<u32>,
    context: HandleOut<Context>,
) -> Result {
    context.give(share(Context::new(devices.shared(count)?)?))
}

pub fn context_info(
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

pub fn native_context(context: Handle<Context>, native: Out<Native>) -> Result {
    native.put(context.get()?.devices[0].gpu.native_context()?)
}

pub fn at_context_end(
    context: Handle<Context>,
    action: Option<extern "C" fn(CallbackData)>,
    data: CallbackData,
) -> Result {
    let action = action.ok_or(Error::NullPointer)?;
    context.get().map(|context| context.at_end(move || action(data)))
}
