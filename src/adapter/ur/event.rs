//! Events.

use super::abi::{Handle, HandleCount, HandleOut, Handles, Length, Out, OutArray};
use super::answer::Answer;
use super::entry::guarded;
use super::names::{event_info, event_status, profiling_info};
use super::status::Status;
use super::structs::{Ownership, or_default};
use crate::backend::Marker;
use crate::model::{Context, Event, Moment};
use crate::types::{Error, Native, Result, share};

pub fn wait(count: HandleCount<Event>, events: Handles<Event>) -> Result {
    events.get(count)?.iter().try_for_each(|event| event.get()?.marker()?.synchronize())
}

pub fn info(event: Handle<Event>, query: u32, room: Length, value: OutArray<u8>, size: Out<usize>) -> Result {
    let answer: Answer = match query {
        event_info::CONTEXT => (&event.get()?.context).into(),
        event_info::COMMAND_EXECUTION_STATUS => match event.get()?.marker()?.is_reached()? {
            true => event_status::COMPLETE.into(),
            false => event_status::SUBMITTED.into(),
        },
        event_info::REFERENCE_COUNT => event.references()?.into(),
        _ => return Err(Error::UnknownQuery),
    };
    answer.send(room, value, size)
}

pub fn time(event: Handle<Event>, query: u32, room: Length, value: OutArray<u8>, size: Out<usize>) -> Result {
    let moment = match query {
        profiling_info::COMMAND_QUEUED | profiling_info::COMMAND_SUBMIT => Moment::Submit,
        profiling_info::COMMAND_START => Moment::Start,
        profiling_info::COMMAND_END | profiling_info::COMMAND_COMPLETE => Moment::End,
        _ => return Err(Error::UnknownQuery),
    };
    Answer::from(event.get()?.time(moment)?).send(room, value, size)
}

pub fn native(event: Handle<Event>, native: Out<Native>) -> Result {
    native.put(event.get()?.marker()?.native())
}

/// # Safety
///
/// As for [`Marker::adopt`].
pub unsafe extern "C" fn adopt(
    native: Native,
    context: Handle<Context>,
    owned: Ownership,
    event: HandleOut<Event>,
) -> Status {
    guarded(|| {
        // SAFETY: the caller answers for the event.
        let marker = unsafe { Marker::adopt(context.get()?.any_device().gpu, native, or_default(owned)) };
        event.give(share(Event::adopt(context.shared()?, marker)))
    })
}
