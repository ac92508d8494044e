//! Streams, and CUDA's events. Those are called markers here, to keep them apart from SYCL's.

use super::ffi::*;
use super::names::{error, event, stream};
use super::{Gpu, Native};
use crate::error::Result;
use crate::object::lock;

pub struct Stream {
    pub gpu: &'static Gpu,
    native: Native,
    owned: bool,
}

#[derive(Clone, Copy, Default)]
pub struct StreamOptions {
    /// Whether it takes turns with CUDA's default stream.
    pub blocking: bool,
    pub urgent: bool,
}

impl Stream {
    pub fn new(gpu: &'static Gpu, options: StreamOptions) -> Result<Self> {
        gpu.activate()?;
        let flags = if options.blocking { stream::DEFAULT } else { stream::NON_BLOCKING };
        // The usual priority, 0, is also the lowest.
        let mut priority = 0;
        if options.urgent {
            unsafe { cuCtxGetStreamPriorityRange(&mut 0, &mut priority) }?;
        }
        let native = output(|stream| unsafe { cuStreamCreateWithPriority(stream, flags, priority) })?;
        Ok(Self { gpu, native, owned: true })
    }

    /// A stream of the program's own, if it belongs to `gpu`.
    pub fn adopt(gpu: &'static Gpu, native: Native, owned: bool) -> Result<Option<Self>> {
        gpu.activate()?;
        let context = output(|context| unsafe { cuStreamGetCtx(native, context) })?;
        Ok((context == gpu.context()?).then(|| Self { gpu, native, owned }))
    }

    /// Makes the stream's context current, and gives CUDA's handle.
    pub fn enter(&self) -> Result<Native> {
        self.gpu.activate().map(|()| self.native)
    }

    pub fn is_idle(&self) -> Result<bool> {
        Ok(unless(error::NOT_READY, unsafe { cuStreamQuery(self.enter()?) })?.is_some())
    }

    pub fn synchronize(&self) -> Result {
        unsafe { cuStreamSynchronize(self.enter()?) }
    }

    /// Holds back later work until `marker` is reached.
    pub fn wait_for(&self, marker: &Marker) -> Result {
        unsafe { cuStreamWaitEvent(self.enter()?, marker.native, 0) }
    }

    /// A marker behind all the work so far.
    pub fn mark(&self, timed: bool) -> Result<Marker> {
        let stream = self.enter()?;
        let flags = if timed { event::DEFAULT } else { event::DISABLE_TIMING };
        let spare = lock(&self.gpu.spare_events[usize::from(timed)]).pop();
        let native = spare.map_or_else(|| output(|event| unsafe { cuEventCreate(event, flags) }), Ok)?;
        let marker = Marker { gpu: self.gpu, native, fate: Fate::Reuse { timed } };
        unsafe { cuEventRecord(native, stream) }.map(|()| marker)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.owned {
            // Otherwise a program could end before its last kernel has run, or has printed.
            let _ = self.synchronize();
            let _ = unsafe { cuStreamDestroy_v2(self.native) };
        }
    }
}

pub struct Marker {
    gpu: &'static Gpu,
    pub native: Native,
    fate: Fate,
}

enum Fate {
    Reuse { timed: bool },
    Destroy,
    Leave,
}

impl Marker {
    /// A CUDA event of the program's own.
    pub fn adopt(gpu: &'static Gpu, native: Native, owned: bool) -> Self {
        Self { gpu, native, fate: if owned { Fate::Destroy } else { Fate::Leave } }
    }

    pub fn is_reached(&self) -> Result<bool> {
        self.gpu.activate()?;
        Ok(unless(error::NOT_READY, unsafe { cuEventQuery(self.native) })?.is_some())
    }

    pub fn synchronize(&self) -> Result {
        self.gpu.activate()?;
        unsafe { cuEventSynchronize(self.native) }
    }

    /// Waits for this marker. Both must be timed, and `earlier` must have been reached.
    pub fn nanoseconds_since(&self, earlier: &Marker) -> Result<u64> {
        self.synchronize()?;
        let milliseconds = output(|time| unsafe { cuEventElapsedTime(time, earlier.native, self.native) })?;
        Ok((f64::from(milliseconds) * 1e6) as u64)
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        match self.fate {
            // A stream that still waits for it keeps to the recording that it saw.
            Fate::Reuse { timed } => lock(&self.gpu.spare_events[usize::from(timed)]).push(self.native),
            Fate::Destroy => drop(unsafe { cuEventDestroy_v2(self.native) }),
            Fate::Leave => {}
        }
    }
}
