//! Memory pools, and allocating and freeing as commands of a queue.

use super::abi::{Array, Handle, HandleOut, Length, Out, Released, handle, release};
use super::enqueue::{EventCount, EventOut, Events, enqueue};
use super::names::{usm_pool_flag, usm_pool_info};
use super::structs::Optional;
use crate::model::{Context, Device, Pool, PoolOptions, Queue, usm};
use crate::types::{Address, Error, PoolAttribute, Result, share};

pub fn create(
    context: Handle<Context>,
    device: Handle<Device>,
    flags: Optional<u32>,
    pool: HandleOut<Pool>,
) -> Result {
    context.get()?.require(device.get()?)?;
    let flags = flags.ok_or(Error::NullPointer)?;
    let limits = flags.pool_limits();
    let options = PoolOptions {
        max_size: limits.max_size,
        release_threshold: limits.release_threshold,
        zeroed: **flags & usm_pool_flag::ZERO_INITIALIZE_BLOCK != 0,
    };
    pool.give(share(Pool::new(device.get()?.gpu, options)?))
}

/// The runtime never destroys a default pool.
pub fn destroy(_context: usize, _device: usize, pool: Released<Pool>) -> Result {
    release(pool)
}

pub fn default(_context: usize, device: Handle<Device>, pool: Out<usize>) -> Result {
    pool.put(handle(device.get()?.default_pool()?))
}

fn attribute(query: u32) -> Result<PoolAttribute> {
    Ok(match query {
        usm_pool_info::RELEASE_THRESHOLD_EXP => PoolAttribute::ReleaseThreshold,
        usm_pool_info::RESERVED_CURRENT_EXP => PoolAttribute::Reserved,
        usm_pool_info::RESERVED_HIGH_EXP => PoolAttribute::MostReserved,
        usm_pool_info::USED_CURRENT_EXP => PoolAttribute::Used,
        usm_pool_info::USED_HIGH_EXP => PoolAttribute::MostUsed,
        _ => return Err(Error::UnknownQuery),
    })
}

pub fn info(pool: Handle<Pool>, query: u32, value: Out<u64>, size: Out<usize>) -> Result {
    value.put(match query {
        usm_pool_info::MAXIMUM_SIZE_EXP => pool.get()?.options.max_size as u64,
        _ => pool.get()?.raw.attribute(attribute(query)?)?,
    })?;
    size.put(size_of::<u64>())
}

pub fn set_info(pool: Handle<Pool>, query: u32, value: Array<u8>, length: Length) -> Result {
    let value = value.get(length)?.try_into().map_err(|_| Error::InvalidSize)?;
    pool.get()?.raw.set_attribute(attribute(query)?, u64::from_ne_bytes(value))
}

pub fn trim(_context: usize, _device: usize, pool: Handle<Pool>, bytes_to_keep: usize) -> Result {
    pool.get()?.raw.trim_to(bytes_to_keep)
}

pub fn allocate(
    queue: Handle<Queue>,
    pool: Handle<Pool>,
    size: usize,
    _flags: usize,
    count: EventCount,
    after: Events,
    address: Out<Address>,
    event: EventOut,
) -> Result {
    let Queue { context, device, .. } = &**queue.get()?;
    let pool = match pool.optional() {
        Some(pool) => pool,
        None => device.default_pool()?,
    };
    enqueue(queue, (count, after, event), |stream| {
        address.put(usm::allocate_from(pool, context, stream, size)?)
    })
}

pub fn free(
    queue: Handle<Queue>,
    _pool: usize,
    address: Address,
    count: EventCount,
    after: Events,
    event: EventOut,
) -> Result {
    enqueue(queue, (count, after, event), |stream| usm::free_after(stream, address))
}
