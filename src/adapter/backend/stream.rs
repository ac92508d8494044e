//! Streams, and the driver's events. Those are called markers here, to keep them apart from SYCL's.

use super::Gpu;
use crate::api::{self, handle, output, unless};
use crate::types::{Address, Error, Fill, Native, Operation, Result, Span, StreamOptions, Work, lock};
use crate::vendor::names::{error, event, stream};
use crate::vendor::{self, Device};

pub struct Stream {
    pub gpu: &'static Gpu,
    handle: handle::Stream,
    owned: bool,
}

impl Stream {
    pub fn new(gpu: &'static Gpu, options: StreamOptions) -> Result<Self> {
        gpu.activate()?;
        let flags = if options.blocking { stream::DEFAULT } else { stream::NON_BLOCKING };
        // The usual priority is 0.
        let mut priority = 0;
        if options.urgent {
            api::priority_range(&mut 0, &mut priority)?;
        }
        let handle = output(|stream| api::create_stream(stream, flags, priority))?;
        Ok(Self { gpu, handle, owned: true })
    }

    /// A stream of the program's own, which must be on one of `gpus`. A default stream is that of the
    /// current GPU, or else of the first.
    ///
    /// # Safety
    ///
    /// `native` must be a stream that outlives the result. With `owned`, nobody else may destroy it.
    pub unsafe fn adopt(gpus: &[&'static Gpu], native: Native, owned: bool) -> Result<Self> {
        // Null, the legacy stream and the thread's own
        let is_default = native <= 2;
        // SAFETY: the caller answers for it.
        let handle = unsafe { handle::Stream::from_native(native) };
        let devices = Vec::from_iter(gpus.iter().map(|gpu| &gpu.device));
        let gpu = gpus[Device::owning(&devices, handle, is_default)?.ok_or(Error::WrongDevice)?];
        Ok(Self { gpu, handle, owned: owned && !is_default })
    }

    /// Makes the stream's GPU current, and gives the driver's handle.
    pub(super) fn enter(&self) -> Result<handle::Stream> {
        self.gpu.activate()?;
        Ok(self.handle)
    }

    /// The same, for the program's own calls.
    pub fn native(&self) -> Result<Native> {
        self.enter().map(Native::from)
    }

    pub fn run(&self, operation: &Operation) -> Result {
        let stream = self.enter()?;
        // SAFETY: each range of an `Operation` has been checked against its span.
        unsafe {
            match *operation.work() {
                Work::Copy { size: 0, .. } => Ok(()),
                Work::Copy { to, from, size } => vendor::copy(to, from, size, stream),
                Work::CopyBox { to, from, extent } => vendor::copy_box(to, from, extent, stream),
                Work::Set(Fill { to, value, value_size, width, height: 1, .. }) => match value_size {
                    1 => api::set_8_bits(to, value as u8, width, stream),
                    2 => api::set_16_bits(to, value as u16, width, stream),
                    _ => api::set_32_bits(to, value, width, stream),
                },
                Work::Set(fill) => vendor::fill_rows(fill, stream),
            }
        }
    }

    /// Copies `bytes` to the start of `to`, and waits for that.
    pub fn upload(&self, to: Span, bytes: &[u8]) -> Result {
        let to = to.part(0, bytes.len())?.address();
        // SAFETY: both ranges are valid, and `bytes` is only read, and only until the wait ends.
        unsafe { vendor::copy(to, bytes.as_ptr() as Address, bytes.len(), self.enter()?) }?;
        self.synchronize()
    }

    pub fn prefetch(&self, address: Address, size: usize) -> Result {
        api::prefetch(address, size, self.gpu.device.handle, self.enter()?)
    }

    pub fn is_idle(&self) -> Result<bool> {
        Ok(unless(error::NOT_READY, api::query_stream(self.enter()?))?.is_some())
    }

    pub fn synchronize(&self) -> Result {
        api::synchronize_stream(self.enter()?)
    }

    /// Holds back later work until `marker` is reached.
    pub fn wait_for(&self, marker: &Marker) -> Result {
        api::wait_for_event(self.enter()?, marker.handle, 0)
    }

    /// A marker behind all the work so far.
    pub fn mark(&self, timed: bool) -> Result<Marker> {
        let stream = self.enter()?;
        let flags = if timed { event::DEFAULT } else { event::DISABLE_TIMING };
        let spare = lock(&self.gpu.spare_events[usize::from(timed)]).pop();
        let handle = match spare {
            Some(handle) => handle,
            None => output(|event| api::create_event(event, flags))?,
        };
        let marker = Marker { gpu: self.gpu, handle, fate: Fate::Reuse { timed } };
        api::record_event(handle, stream)?;
        Ok(marker)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.owned {
            // Otherwise a program could end before its last kernel has run, or has printed.
            let _ = self.synchronize();
            // SAFETY: this is the only owner.
            let _ = unsafe { api::destroy_stream(self.handle) };
        }
    }
}

pub struct Marker {
    gpu: &'static Gpu,
    handle: handle::Event,
    fate: Fate,
}

enum Fate {
    Reuse { timed: bool },
    Destroy,
    Leave,
}

impl Marker {
    /// An event of the program's own.
    ///
    /// # Safety
    ///
    /// `native` must be an event that outlives the result. With `owned`, nobody else may destroy it.
    pub unsafe fn adopt(gpu: &'static Gpu, native: Native, owned: bool) -> Self {
        // SAFETY: the caller answers for it.
        let handle = unsafe { handle::Event::from_native(native) };
        Self { gpu, handle, fate: if owned { Fate::Destroy } else { Fate::Leave } }
    }

    pub fn native(&self) -> Native {
        self.handle.into()
    }

    pub fn is_reached(&self) -> Result<bool> {
        self.gpu.activate()?;
        Ok(unless(error::NOT_READY, api::query_event(self.handle))?.is_some())
    }

    pub fn synchronize(&self) -> Result {
        self.gpu.activate()?;
        api::synchronize_event(self.handle)
    }

    /// Waits for this marker. Both must be timed, and `earlier` must have been reached.
    pub fn nanoseconds_since(&self, earlier: &Marker) -> Result<u64> {
        self.synchronize()?;
        let milliseconds = output(|time| api::elapsed_time(time, earlier.handle, self.handle))?;
        Ok((f64::from(milliseconds) * 1e6) as u64)
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        match self.fate {
            // Recording the event again will not affect a stream that already waits for it.
            Fate::Reuse { timed } => lock(&self.gpu.spare_events[usize::from(timed)]).push(self.handle),
            // SAFETY: the program handed it over.
            Fate::Destroy => drop(unsafe { api::destroy_event(self.handle) }),
            Fate::Leave => {}
        }
    }
}
