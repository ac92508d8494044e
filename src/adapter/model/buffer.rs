//! Buffers. The runtime keeps one for a whole context, so moving it between GPUs is up to us.

use std::sync::{Arc, Mutex};

use super::Context;
use super::device::per_device;
use crate::backend::{Gpu, Memory, Stream};
use crate::types::{
    Address, Error, Kind, Lazy, Operation, Result, Shared, Span, StreamOptions, ensure, lock,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Write,
}

/// What a new buffer holds.
pub enum Contents {
    Nothing,
    CopyOf(Vec<u8>),
    /// Host memory that lives as long as the buffer, and that mappings use.
    Host(Span<'static>),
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
    host: Option<Span<'static>>,
    /// One for each GPU. It keeps its address, which graphs rely on.
    replicas: Vec<Lazy<Memory>>,
    whereabouts: Mutex<Whereabouts>,
    mappings: Mutex<Vec<Mapping>>,
    /// Where mappings go if there is no host memory.
    staging: Lazy<Memory>,
}

struct Whereabouts {
    /// The contents until a GPU has them.
    initial: Contents,
    /// For each replica.
    is_current: Vec<bool>,
}

struct Mapping {
    address: Address,
    /// From the start of the storage.
    offset: usize,
    size: usize,
    access: Access,
}

impl Storage {
    fn on(&self, gpu: &'static Gpu) -> Result<Span<'_>> {
        self.replicas[gpu.index].get_or_make(|| Memory::new(gpu, Kind::Device, self.size)).map(Memory::span)
    }

    fn on_host(&self, gpu: &'static Gpu) -> Result<Span<'_>> {
        match self.host {
            Some(host) => Ok(host),
            None => self.staging.get_or_make(|| Memory::new(gpu, Kind::Host, self.size)).map(Memory::span),
        }
    }
}

impl Buffer {
    pub fn new(context: Shared<Context>, size: usize, initial: Contents) -> Result<Self> {
        ensure(size > 0, Error::InvalidSize)?;
        let host = if let Contents::Host(host) = initial { Some(host) } else { None };
        let whereabouts = Mutex::new(Whereabouts { initial, is_current: per_device() });
        let (mappings, staging) = Default::default();
        let storage =
            Arc::new(Storage { size, host, replicas: per_device(), whereabouts, mappings, staging });
        if let [only] = &context.devices[..] {
            // Allocate now, since the runtime reports a lack of memory most clearly when a buffer is made.
            storage.on(only.gpu)?;
        }
        Ok(Self { context, size, offset: 0, storage })
    }

    pub fn part(&self, offset: usize, size: usize) -> Result<Self> {
        ensure(offset.checked_add(size).is_some_and(|end| end <= self.size), Error::InvalidSize)?;
        let (context, storage) = (Arc::clone(&self.context), Arc::clone(&self.storage));
        Ok(Self { context, size, offset: self.offset + offset, storage })
    }

    /// Its memory on a GPU, which has the contents after [`Buffer::bring_to`].
    pub fn on(&self, gpu: &'static Gpu) -> Result<Span<'_>> {
        self.storage.on(gpu)?.part(self.offset, self.size)
    }

    /// `stream` must already wait for the command that wrote last.
    pub fn bring_to(&self, stream: &Stream, access: Access) -> Result {
        let Whereabouts { initial, is_current } = &mut *lock(&self.storage.whereabouts);
        let here = stream.gpu.index;
        if !is_current[here] {
            let to = self.storage.on(stream.gpu)?;
            // It waits, since a second reader may come on another stream and not depend on this one.
            let fetch = |from| stream.run(&Operation::copy(to, from)?).and_then(|()| stream.synchronize());
            let current = is_current.iter().position(|&is_current| is_current);
            match (current.and_then(|index| self.storage.replicas[index].get()), &*initial) {
                (Some(replica), _) => fetch(replica.span())?,
                (None, Contents::Host(host)) => fetch(*host)?,
                // Nothing has used the memory yet, so this need not wait for the stream's earlier work.
                (None, Contents::CopyOf(bytes)) => {
                    Stream::new(stream.gpu, StreamOptions::default())?.upload(to, bytes)?
                }
                (None, Contents::Nothing) => {}
            }
            *initial = Contents::Nothing;
        }
        for (index, is_current) in is_current.iter_mut().enumerate() {
            *is_current = index == here || (*is_current && access == Access::Read);
        }
        Ok(())
    }

    /// For a host task, which the runtime starts after the commands that it depends on have ended.
    pub fn native(&self, gpu: &'static Gpu) -> Result<Address> {
        let is_only_here = |(index, &is_current): (usize, &bool)| is_current == (index == gpu.index);
        if !lock(&self.storage.whereabouts).is_current.iter().enumerate().all(is_only_here) {
            self.bring_to(&Stream::new(gpu, StreamOptions::default())?, Access::Write)?;
        }
        self.on(gpu).map(Span::address)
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
        let on_gpu = self.on(stream.gpu)?.part(offset, size)?;
        self.bring_to(stream, Access::Read)?;
        let offset = self.offset + offset;
        let on_host = self.storage.on_host(stream.gpu)?.part(offset, size)?;
        if !discarded {
            stream.run(&Operation::copy(on_host, on_gpu)?)?;
        }
        lock(&self.storage.mappings).push(Mapping { address: on_host.address(), offset, size, access });
        Ok(on_host.address())
    }

    pub fn unmap(&self, stream: &Stream, address: Address) -> Result {
        let Mapping { offset, size, access, .. } = {
            let mut mappings = lock(&self.storage.mappings);
            let position = mappings.iter().position(|mapping| mapping.address == address);
            mappings.remove(position.ok_or(Error::InvalidValue)?)
        };
        if access == Access::Read {
            return Ok(());
        }
        self.bring_to(stream, access)?;
        let on_host = self.storage.on_host(stream.gpu)?.part(offset, size)?;
        stream.run(&Operation::copy(self.storage.on(stream.gpu)?.skip(offset)?, on_host)?)
    }
}
