//! The adapter and its one platform.

use std::ffi::c_char;
use std::sync::LazyLock;

use super::abi::{Count, Length, Out, OutArray, Text, handle};
use super::answer::Answer;
use super::names::{adapter_info, platform_info};
use super::status;
use crate::backend;
use crate::model::Device;
use crate::types::{Error, Result, Shared, share};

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
    // The runtime puts this call's status in its exception, so it must repeat that of the failed call.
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
    let platforms = if Device::all().is_empty() { &[] } else { std::slice::from_ref(&*PLATFORM) };
    enumerate(platforms, room, handles, count)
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
