//! Buffers. The runtime keeps one for a whole context, so moving it between GPUs is up to us.

use std::sync::{Arc, Mutex};

use super::Context;
use super::device::per_device;
use crate::cuda::{Address, Gpu, Kind, Memory, Stream, StreamOptions};
use crate::error::{Error, Result, ensure};
use crate::object::{Lazy, Shared, lock};

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
}

/// What a new buffer holds.
pub enum Contents {
    Nothing,
    CopyOf(Vec<u8>),
    /// Host memory that lives as long as the buffer, and that mappings use.
    Host(Address),
}

/// A whole buffer, or a part of one.
pub struct Buffer {
    pub context: Shared<Context>,
    pub size: usize,
    offset: usize,
    storage: Arc<Storage>,
}

struct Storage {
    size: usize,
    host: Option<Address>,
    replicas: Mutex<Replicas>,
    mappings: Mutex<Vec<Mapping>>,
    /// Where mappings go if there is no host memory.
    staging: Lazy<Memory>,
}

struct Replicas {
    /// The contents until a GPU has them.
    initial: Contents,
    on_gpus: Vec<Replica>,
}

#[derive(Default)]
struct Replica {
    memory: Option<Memory>,
    is_current: bool,
}

struct Mapping {
    address: Address,
    /// From the start of the storage.
    offset: usize,
    size: usize,
    access: Access,
}

impl Replica {
    fn address(&mut self, gpu: &'static Gpu, size: usize) -> Result<Address> {
        let memory = self.memory.take().map_or_else(|| Memory::new(gpu, Kind::Device, size), Ok)?;
        Ok(self.memory.insert(memory).address)
    }
}

impl Storage {
    /// `stream` must already wait for the command that wrote last.
    fn address(&self, stream: &Stream, access: Access) -> Result<Address> {
        let Replicas { initial, on_gpus } = &mut *lock(&self.replicas);
        let here = stream.gpu.index;
        let address = on_gpus[here].address(stream.gpu, self.size)?;
        if !on_gpus[here].is_current {
            let current = on_gpus.iter().find(|replica| replica.is_current);
            let source = match (current.and_then(|replica| replica.memory.as_ref()), &*initial) {
                (Some(memory), _) => Some(memory.address),
                (None, Contents::CopyOf(bytes)) => Some(bytes.as_ptr() as Address),
                (None, Contents::Host(host)) => Some(*host),
                (None, Contents::Nothing) => None,
            };
            if let Some(source) = source {
                stream.copy(address, source, self.size)?;
                // A second reader may come on another stream, and does not depend on this one.
                stream.synchronize()?;
            }
            *initial = Contents::Nothing;
        }
        for (index, replica) in on_gpus.iter_mut().enumerate() {
            replica.is_current = index == here || (replica.is_current && access == Access::Read);
        }
        Ok(address)
    }
}

impl Buffer {
    pub fn new(context: Shared<Context>, size: usize, initial: Contents) -> Result<Self> {
        ensure(size > 0, Error::InvalidSize)?;
        let host = if let Contents::Host(host) = initial { Some(host) } else { None };
        let mut on_gpus = per_device::<Replica>();
        if let [only] = &context.devices[..] {
            // The runtime reports a lack of memory best from here.
            on_gpus[only.index()].address(only.gpu, size)?;
        }
        let (replicas, (mappings, staging)) = (Mutex::new(Replicas { initial, on_gpus }), Default::default());
        let storage = Arc::new(Storage { size, host, replicas, mappings, staging });
        Ok(Self { context, size, offset: 0, storage })
    }

    fn require(&self, offset: usize, size: usize) -> Result {
        ensure(offset.checked_add(size).is_some_and(|end| end <= self.size), Error::InvalidSize)
    }

    pub fn part(&self, offset: usize, size: usize) -> Result<Self> {
        self.require(offset, size)?;
        let (context, storage) = (Arc::clone(&self.context), Arc::clone(&self.storage));
        Ok(Self { context, size, offset: self.offset + offset, storage })
    }

    /// Brings the buffer to the stream's GPU, and gives the address of `size` bytes at `offset`.
    pub fn address(&self, stream: &Stream, access: Access, offset: usize, size: usize) -> Result<Address> {
        self.require(offset, size)?;
        Ok(self.storage.address(stream, access)? + self.offset + offset)
    }

    /// For a host task, which the runtime starts after the commands that it depends on have ended.
    pub fn native(&self, gpu: &'static Gpu) -> Result<Address> {
        if let Replicas { on_gpus, .. } = &mut *lock(&self.storage.replicas)
            && on_gpus.iter().enumerate().all(|(index, replica)| replica.is_current == (index == gpu.index))
        {
            return Ok(on_gpus[gpu.index].address(gpu, self.storage.size)? + self.offset);
        }
        self.address(&Stream::new(gpu, StreamOptions::default())?, Access::Write, 0, 0)
    }

    /// Gives host memory for a range, which holds its contents unless those are to be `discarded`.
    pub fn map(
        &self,
        stream: &Stream,
        access: Access,
        discarded: bool,
        offset: usize,
        size: usize,
    ) -> Result<Address> {
        let on_gpu = self.address(stream, Access::Read, offset, size)?;
        let Storage { host, staging, .. } = &*self.storage;
        let base = match host {
            Some(host) => *host,
            None => staging.get_or_make(|| Memory::new(stream.gpu, Kind::Host, self.storage.size))?.address,
        };
        let offset = self.offset + offset;
        if !discarded {
            stream.copy(base + offset, on_gpu, size)?;
        }
        lock(&self.storage.mappings).push(Mapping { address: base + offset, offset, size, access });
        Ok(base + offset)
    }

    pub fn unmap(&self, stream: &Stream, address: Address) -> Result {
        let mut mappings = lock(&self.storage.mappings);
        let position = mappings.iter().position(|mapping| mapping.address == address);
        let Mapping { offset, size, access, .. } = mappings.remove(position.ok_or(Error::InvalidValue)?);
        match access {
            Access::Read => Ok(()),
            Access::Write => stream.copy(self.storage.address(stream, access)? + offset, address, size),
        }
    }
}
