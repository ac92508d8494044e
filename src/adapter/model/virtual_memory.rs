//! Physical memory, and the address ranges that the program has mapped it to.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use super::{Context, Device};
use crate::backend::{Gpu, virtual_memory as backend};
use crate::types::{Address, Error, PeerFeature, Protection, Result, Shared, ensure, lock};

pub struct PhysicalMemory {
    pub context: Shared<Context>,
    pub device: Shared<Device>,
    pub raw: backend::PhysicalMemory,
}

/// The end of each mapping and the GPU that has its memory, by its start.
static MAPPINGS: Mutex<BTreeMap<Address, (Address, &'static Gpu)>> = Mutex::new(BTreeMap::new());

impl PhysicalMemory {
    pub fn new(context: Shared<Context>, device: Shared<Device>, size: usize) -> Result<Self> {
        context.require(&device)?;
        Ok(Self { raw: backend::PhysicalMemory::new(device.gpu, size)?, context, device })
    }

    pub fn map(&self, range: Range<Address>, offset: usize, access: Protection) -> Result {
        self.raw.map(&range, offset)?;
        lock(&MAPPINGS).insert(range.start, (range.end, self.device.gpu));
        if access == Protection::NoAccess { Ok(()) } else { set_access(&self.context, range, access) }
    }
}

/// The mappings that overlap a range, cut to it. They must cover it.
fn pieces(range: &Range<Address>) -> Result<Vec<(Range<Address>, &'static Gpu)>> {
    let mappings = lock(&MAPPINGS);
    let overlapping = mappings.range(..range.end).rev().take_while(|(_, (end, _))| *end > range.start);
    let pieces: Vec<_> =
        overlapping.map(|(&start, &(end, gpu))| (start.max(range.start)..end.min(range.end), gpu)).collect();
    let mapped: usize = pieces.iter().map(|(piece, _)| piece.len()).sum();
    let problem = format!("not all of {range:#x?} is mapped to physical memory");
    ensure(mapped == range.len() && mapped > 0, Error::Refused(problem))?;
    Ok(pieces)
}

/// For each GPU of the context that can reach the memory. A context often has GPUs that cannot.
pub fn set_access(context: &Context, range: Range<Address>, access: Protection) -> Result {
    for (piece, owner) in pieces(&range)? {
        let gpus = context.devices.iter().map(|device| device.gpu);
        let users =
            Vec::from_iter(gpus.filter(|gpu| gpu.has_with_peer(PeerFeature::Access, owner) == Ok(true)));
        backend::set_access(owner, &users, &piece, access)?;
    }
    Ok(())
}

pub fn access(address: Address) -> Result<Protection> {
    backend::access(pieces(&(address..address.saturating_add(1)))?[0].1, address)
}

pub fn unmap(range: Range<Address>) -> Result {
    for (piece, owner) in pieces(&range)? {
        // The runtime unmaps a graph's allocations without waiting for its last run.
        owner.synchronize()?;
        let mut mappings = lock(&MAPPINGS);
        backend::unmap(owner, &piece)?;
        mappings.remove(&piece.start);
    }
    Ok(())
}
