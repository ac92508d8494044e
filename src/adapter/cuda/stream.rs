//! Streams, and CUDA's events. Those are called markers here, to keep them apart from SYCL's.

use super::ffi::{
    CUcontext, CUevent, CUstream, cuCtxGetCurrent, cuCtxGetDevice, cuCtxGetStreamPriorityRange,
    cuCtxSetCurrent, cuEventCreate, cuEventDestroy_v2, cuEventElapsedTime, cuEventQuery, cuEventRecord,
    cuEventSynchronize, cuMemPrefetchAsync, cuMemcpyAsync, cuStreamCreateWithPriority, cuStreamDestroy_v2,
    cuStreamGetCtx, cuStreamQuery, cuStreamSynchronize, cuStreamWaitEvent, output, unless,
};
use super::names::{error, event, stream};
use super::{Gpu, operation};
use crate::types::{Address, Error, Native, Operation, Result, Span, StreamOptions, ensure, lock};

/// CUDA has this many hardware queues for a context, so more streams would not overlap.
pub const MOST_USEFUL_STREAMS: usize = 8;

pub struct Stream {
    pub gpu: &'static Gpu,
    handle: CUstream,
    owned: bool,
}

impl Stream {
    pub fn new(gpu: &'static Gpu, options: StreamOptions) -> Result<Self> {
        gpu.activate()?;
        let flags = if options.blocking { stream::DEFAULT } else { stream::NON_BLOCKING };
        // The usual priority, 0, is also the lowest.
        let mut priority = 0;
        if options.urgent {
            cuCtxGetStreamPriorityRange(&mut 0, &mut priority)?;
        }
        let handle = output(|stream| cuStreamCreateWithPriority(stream, flags, priority))?;
        Ok(Self { gpu, handle, owned: true })
    }

    /// A stream of the program's own, which must be in the primary context of one of `gpus`. A default
    /// stream is that of the current context, or else of the first GPU.
    ///
    /// # Safety
    ///
    /// `native` must be a stream that outlives the result. With `owned`, nobody else may destroy it.
    pub unsafe fn adopt(gpus: &[&'static Gpu], native: Native, owned: bool) -> Result<Self> {
        // Null, `CU_STREAM_LEGACY` and `CU_STREAM_PER_THREAD`
        let is_default = native <= 2;
        let before = output(cuCtxGetCurrent)?;
        if is_default && before == CUcontext::default() {
            gpus.first().ok_or(Error::WrongDevice)?.activate()?;
        }
        // SAFETY: the caller answers for it.
        let handle = unsafe { CUstream::from_native(native) };
        let context = output(|context| cuStreamGetCtx(handle, context))?;
        // Ask the context for its GPU. Comparing it with each GPU's context would start them all.
        cuCtxSetCurrent(context)?;
        let device = output(cuCtxGetDevice)?;
        cuCtxSetCurrent(before)?;
        let gpu = *gpus.iter().find(|gpu| gpu.handle == device).ok_or(Error::WrongDevice)?;
        ensure(gpu.context()? == context, Error::WrongDevice)?;
        Ok(Self { gpu, handle, owned: owned && !is_default })
    }

    /// Makes the stream's context current, and gives CUDA's handle.
    pub(super) fn enter(&self) -> Result<CUstream> {
        self.gpu.activate()?;
        Ok(self.handle)
    }

    /// The same, for the program's own calls.
    pub fn native(&self) -> Result<Native> {
        self.enter().map(Native::from)
    }

    pub fn run(&self, operation: &Operation) -> Result {
        operation::start(operation, self.enter()?)
    }

    /// Copies `bytes` to the start of `to`, and waits for that.
    pub fn upload(&self, to: Span, bytes: &[u8]) -> Result {
        let to = to.part(0, bytes.len())?.address();
        // SAFETY: both ranges are valid, and `bytes` is only read, and only until the wait ends.
        unsafe { cuMemcpyAsync(to, bytes.as_ptr() as Address, bytes.len(), self.enter()?) }?;
        self.synchronize()
    }

    pub fn prefetch(&self, address: Address, size: usize) -> Result {
        cuMemPrefetchAsync(address, size, self.gpu.handle, self.enter()?)
    }

    pub fn is_idle(&self) -> Result<bool> {
        Ok(unless(error::NOT_READY, cuStreamQuery(self.enter()?))?.is_some())
    }

    pub fn synchronize(&self) -> Result {
        cuStreamSynchronize(self.enter()?)
    }

    /// Holds back later work until `marker` is reached.
    pub fn wait_for(&self, marker: &Marker) -> Result {
        cuStreamWaitEvent(self.enter()?, marker.handle, 0)
    }

    /// A marker behind all the work so far.
    pub fn mark(&self, timed: bool) -> Result<Marker> {
        let stream = self.enter()?;
        let flags = if timed { event::DEFAULT } else { event::DISABLE_TIMING };
        let spare = lock(&self.gpu.spare_events[usize::from(timed)]).pop();
        let handle = match spare {
            Some(handle) => handle,
            None => output(|event| cuEventCreate(event, flags))?,
        };
        let marker = Marker { gpu: self.gpu, handle, fate: Fate::Reuse { timed } };
        cuEventRecord(handle, stream)?;
        Ok(marker)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.owned {
            // Otherwise a program could end before its last kernel has run, or has printed.
            let _ = self.synchronize();
            // SAFETY: this is the only owner.
            let _ = unsafe { cuStreamDestroy_v2(self.handle) };
        }
    }
}

pub struct Marker {
    gpu: &'static Gpu,
    handle: CUevent,
    fate: Fate,
}

enum Fate {
    Reuse { timed: bool },
    Destroy,
    Leave,
}

impl Marker {
    /// A CUDA event of the program's own.
    ///
    /// # Safety
    ///
    /// `native` must be an event that outlives the result. With `owned`, nobody else may destroy it.
    pub unsafe fn adopt(gpu: &'static Gpu, native: Native, owned: bool) -> Self {
        // SAFETY: the caller answers for it.
        let handle = unsafe { CUevent::from_native(native) };
        Self { gpu, handle, fate: if owned { Fate::Destroy } else { Fate::Leave } }
    }

    pub fn native(&self) -> Native {
        self.handle.into()
    }

    pub fn is_reached(&self) -> Result<bool> {
        self.gpu.activate()?;
        Ok(unless(error::NOT_READY, cuEventQuery(self.handle))?.is_some())
    }

    pub fn synchronize(&self) -> Result {
        self.gpu.activate()?;
        cuEventSynchronize(self.handle)
    }

    /// Waits for this marker. Both must be timed, and `earlier` must have been reached.
    pub fn nanoseconds_since(&self, earlier: &Marker) -> Result<u64> {
        self.synchronize()?;
        let milliseconds = output(|time| cuEventElapsedTime(time, earlier.handle, self.handle))?;
        Ok((f64::from(milliseconds) * 1e6) as u64)
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        match self.fate {
            // Recording the event again will not affect a stream that already waits for it.
            Fate::Reuse { timed } => lock(&self.gpu.spare_events[usize::from(timed)]).push(self.handle),
            // SAFETY: the program handed it over.
            Fate::Destroy => drop(unsafe { cuEventDestroy_v2(self.handle) }),
            Fate::Leave => {}
        }
    }
}
