//! Unified shared memory: the allocations that the program holds as plain pointers.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::{Context, Device, Pool};
use crate::backend::{self, Gpu, Memory, Stream};
use crate::types::{Address, Error, Feature, Kind, Place, Result, ensure, lock};

struct Allocation {
    /// The part that the program was given. For a large alignment there is more around it.
    place: Place,
    context: u64,
    memory: Memory,
}

static ALLOCATIONS: Mutex<BTreeMap<Address, Allocation>> = Mutex::new(BTreeMap::new());

/// An alignment of 0 asks for none.
pub fn allocate(
    context: &Context,
    device: &Device,
    kind: Kind,
    size: usize,
    align: usize,
) -> Result<Address> {
    context.require(device)?;
    ensure(align == 0 || align.is_power_of_two(), Error::InvalidValue)?;
    let slack = align.saturating_sub(Memory::ALIGNMENT);
    ensure(size > 0, Error::InvalidSize)?;
    let padded = size.checked_add(slack).ok_or(Error::InvalidSize)?;
    let memory = Memory::new(device.gpu, kind, padded)?;
    let start = memory.span().address().next_multiple_of(align.max(1));
    Ok(register(context, Place { kind, gpu: device.index(), range: start..start + size }, memory))
}

/// Device memory for the work that comes after this point of `stream`. A size of 0 gives a null pointer.
pub fn allocate_from(pool: &Pool, context: &Context, stream: &Stream, size: usize) -> Result<Address> {
    if size == 0 {
        return Ok(0);
    }
    let memory = pool.allocate(stream, size)?;
    let start = memory.span().address();
    let place = Place { kind: Kind::Device, gpu: pool.raw.gpu.index, range: start..start + size };
    Ok(register(context, place, memory))
}

fn register(context: &Context, place: Place, memory: Memory) -> Address {
    let start = place.range.start;
    let mut allocations = lock(&ALLOCATIONS);
    // An entry that overlaps the new memory was freed by the program, through the driver. It is
    // forgotten, because dropping it would free the new memory.
    let whole = memory.span().address()..memory.span().address() + memory.span().size();
    while let Some((&stale, old)) = allocations.range(..whole.end).next_back()
        && old.place.range.end > whole.start
    {
        std::mem::forget(allocations.remove(&stale));
    }
    allocations.insert(start, Allocation { place, context: context.id, memory });
    start
}

/// Freeing may wait for the GPU, so it is left until the lock is released.
fn unregister(address: Address) -> Result<Memory> {
    let ours = lock(&ALLOCATIONS).remove(&address).map(|it| it.memory);
    // What the program has allocated through the driver counts as USM too.
    let foreign = || {
        let place = backend::locate(address).filter(|place| place.range.start == address)?;
        Some(Memory::adopt(Device::all().get(place.gpu)?.gpu, &place))
    };
    ours.or_else(foreign).ok_or_else(|| Error::Refused(format!("{address:#x} is not a USM allocation")))
}

pub fn free(address: Address) -> Result {
    unregister(address).map(drop)
}

pub fn free_after(stream: &Stream, address: Address) -> Result {
    if address == 0 { Ok(()) } else { unregister(address)?.free_after(stream) }
}

/// Memory that the program allocated through the driver counts as USM of every context.
pub fn find(context: &Context, address: Address) -> Option<Place> {
    match lock(&ALLOCATIONS).range(..=address).next_back() {
        Some((_, found)) if found.place.range.contains(&address) => {
            (found.context == context.id).then(|| found.place.clone())
        }
        _ => {
            context.any_device().gpu.activate().ok()?;
            backend::locate(address)
        }
    }
}

/// Whether prefetching and advice apply. SYCL allows them for any memory, and the driver only for shared USM.
pub fn takes_hints(gpu: &Gpu, address: Address, size: usize) -> Result<bool> {
    gpu.activate()?;
    let Some(place) = backend::locate(address).filter(|place| place.kind == Kind::Shared) else {
        return Ok(false);
    };
    ensure(size <= place.range.end - address, Error::InvalidSize)?;
    Ok(size > 0 && backend::has_feature(gpu, Feature::ConcurrentSharedUsm))
}
