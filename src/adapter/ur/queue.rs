//! Queues.

use super::abi::{Handle, HandleOut, Length, Out, OutArray};
use super::answer::Answer;
use super::entry::guarded;
use super::names::{queue_flag, queue_info};
use super::status::Status;
use super::structs::{Optional, Ownership, or_default};
use crate::backend::Stream;
use crate::model::{Context, Device, Queue, QueueOptions};
use crate::types::{Error, Native, Result, StreamOptions, share};

pub fn create(
    context: Handle<Context>,
    device: Handle<Device>,
    flags: Optional<u32>,
    queue: HandleOut<Queue>,
) -> Result {
    let has = |flag: u32| or_default(flags) & flag != 0;
    let options = QueueOptions {
        out_of_order: has(queue_flag::OUT_OF_ORDER_EXEC_MODE_ENABLE),
        profiling: has(queue_flag::PROFILING_ENABLE),
        stream: StreamOptions {
            blocking: has(queue_flag::USE_DEFAULT_STREAM | queue_flag::SYNC_WITH_DEFAULT_STREAM),
            urgent: has(queue_flag::PRIORITY_HIGH),
        },
    };
    queue.give(share(Queue::new(context.shared()?, device.shared()?, options)?))
}

/// # Safety
///
/// As for [`Stream::adopt`].
pub unsafe extern "C" fn adopt(
    stream: Native,
    context: Handle<Context>,
    _device: usize,
    owned: Ownership,
    queue: HandleOut<Queue>,
) -> Status {
    guarded(|| {
        let gpus = Vec::from_iter(context.get()?.devices.iter().map(|device| device.gpu));
        // SAFETY: the caller answers for the stream.
        let stream = unsafe { Stream::adopt(&gpus, stream, or_default(owned)) }?;
        queue.give(share(Queue::adopt(context.shared()?, stream)?))
    })
}

pub fn native(queue: Handle<Queue>, _description: usize, stream: Out<Native>) -> Result {
    stream.put(queue.get()?.native()?)
}

pub fn info(queue: Handle<Queue>, query: u32, room: Length, value: OutArray<u8>, size: Out<usize>) -> Result {
    let answer: Answer = match query {
        queue_info::CONTEXT => (&queue.get()?.context).into(),
        queue_info::DEVICE => (&queue.get()?.device).into(),
        queue_info::FLAGS => {
            let QueueOptions { out_of_order, profiling, .. } = queue.get()?.options;
            let order = u32::from(out_of_order) * queue_flag::OUT_OF_ORDER_EXEC_MODE_ENABLE;
            (order + u32::from(profiling) * queue_flag::PROFILING_ENABLE).into()
        }
        queue_info::REFERENCE_COUNT => queue.references()?.into(),
        queue_info::EMPTY => queue.get()?.is_empty()?.into(),
        _ => return Err(Error::UnknownQuery),
    };
    answer.send(room, value, size)
}

pub fn finish(queue: Handle<Queue>) -> Result {
    queue.get()?.finish()
}
