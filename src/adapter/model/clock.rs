//! A GPU's time in nanoseconds, for profiling.
//!
//! The driver tells only the time between two markers, as a 32-bit float. Measured from one fixed marker,
//! times would be 8 µs coarse after two minutes. So they are measured from a recent one.

use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use crate::backend::{Gpu, Marker, Stream};
use crate::types::{Lazy, Result, StreamOptions, lock};

/// In this time the host's clock and the GPU's drift apart by less than a launch takes.
const ANCHOR_LIFE: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_micros(500);

pub struct Clock {
    gpu: &'static Gpu,
    idle_stream: Lazy<Stream>,
    /// With the time at which we last tried to replace it.
    anchor: Mutex<Option<(Arc<Anchor>, Instant)>>,
}

/// A marker that has been reached, at a known time.
pub struct Anchor {
    marker: Marker,
    time: u64,
    /// Taken after the marker was reached, so that [`Anchor::now`] is never ahead of the GPU.
    seen: Instant,
}

impl Clock {
    pub fn new(gpu: &'static Gpu) -> Self {
        Self { gpu, idle_stream: Lazy::default(), anchor: Mutex::default() }
    }

    pub fn host_now() -> u64 {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        // To the runtime, a time of 0 means none.
        START.elapsed().as_nanos() as u64 + 1
    }

    pub fn anchor(&self) -> Result<Arc<Anchor>> {
        let mut current = lock(&self.anchor);
        if let Some((recent, _)) = current.as_ref().filter(|(_, tried)| tried.elapsed() < ANCHOR_LIFE) {
            return Ok(Arc::clone(recent));
        }
        let stream = self.idle_stream.get_or_make(|| Stream::new(self.gpu, StreamOptions::default()))?;
        let (marker, asked) = (stream.mark(true)?, Instant::now());
        while !marker.is_reached()? {
            match &mut *current {
                // The stream may share a queue of the hardware's with a long kernel.
                Some((old, tried)) if asked.elapsed() > LONGEST_WAIT => {
                    *tried = Instant::now();
                    return Ok(Arc::clone(old));
                }
                Some(_) => std::hint::spin_loop(),
                None => marker.synchronize()?,
            }
        }
        // The runtime dates a submission by the host's clock, so ours must not fall behind that.
        let time = match &*current {
            Some((last, _)) => last.time_of(&marker)?.max(last.now()),
            None => Self::host_now(),
        };
        let seen = Instant::now();
        Ok(Arc::clone(&current.insert((Arc::new(Anchor { marker, time, seen }), seen)).0))
    }

    /// The GPU's time and the host's.
    pub fn now(&self) -> Result<(u64, u64)> {
        Ok((self.anchor()?.now(), Self::host_now()))
    }
}

impl Anchor {
    pub fn now(&self) -> u64 {
        self.time + self.seen.elapsed().as_nanos() as u64
    }

    /// Waits for a later marker.
    pub fn time_of(&self, marker: &Marker) -> Result<u64> {
        Ok(self.time + marker.nanoseconds_since(&self.marker)?)
    }
}
