//! Puts commands on streams: one for an in-order queue, and a few for an out-of-order one.
//!
//! No lock is held while a command runs, since a copy may block and a native command calls back.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

use super::event::Timing;
use super::{Context, Device, Event};
use crate::cuda::{Marker, Native, Stream, StreamOptions};
use crate::error::{Error, Result};
use crate::object::{Lazy, Object, Shared, lock, share};

/// CUDA has this many hardware queues for a context, so more streams would not overlap.
const MOST_LANES: usize = 8;

#[derive(Clone, Copy, Default)]
pub struct QueueOptions {
    pub out_of_order: bool,
    pub profiling: bool,
    pub stream: StreamOptions,
}

pub struct Queue {
    pub context: Shared<Context>,
    pub device: Shared<Device>,
    pub options: QueueOptions,
    lanes: Vec<Lazy<Lane>>,
    /// The lane for the next command that continues no other.
    turn: Mutex<usize>,
    /// Whether the program has the first lane's stream, and so may add work that we do not see.
    exposed: AtomicBool,
}

struct Lane {
    stream: Arc<Stream>,
    /// The event of the last command, which may have no marker yet.
    last: Mutex<Weak<Object<Event>>>,
    /// A barrier that this lane has yet to wait for.
    barrier: Mutex<Option<Arc<Marker>>>,
}

/// Where a command stands among the others.
#[derive(Clone, Copy, Default)]
pub struct Order<'a> {
    pub after: &'a [Shared<Event>],
    /// Later commands wait for it. With nothing in `after`, it waits for all earlier ones.
    pub barrier: bool,
    /// It adds its work through the stream that [`Queue::native`] gives.
    pub native: bool,
    /// It is timed even if the queue does not profile.
    pub timed: bool,
}

impl Lane {
    fn new(stream: Stream) -> Self {
        Self { stream: Arc::new(stream), last: Mutex::default(), barrier: Mutex::default() }
    }

    /// Makes `next` the last event, and gives the one before its marker if anybody still holds it.
    fn advance(&self, next: Weak<Object<Event>>) -> Result {
        let previous = std::mem::replace(&mut *lock(&self.last), next).upgrade();
        previous.map_or(Ok(()), |event| event.marker().map(drop))
    }

    fn prepare(&self) -> Result {
        self.advance(Weak::new())?;
        // With the lock held, no other thread's command can slip in before the wait.
        let mut barrier = lock(&self.barrier);
        barrier.take().map_or(Ok(()), |marker| self.stream.wait_for(&marker))
    }

    fn ends_with(&self, event: &Shared<Event>) -> bool {
        lock(&self.last).as_ptr() == Arc::as_ptr(event)
    }
}

impl Queue {
    pub fn new(context: Shared<Context>, device: Shared<Device>, options: QueueOptions) -> Result<Self> {
        context.require(&device)?;
        // Starting the GPU is slow and may fail, so it is not left to the first command.
        device.gpu.activate()?;
        let lanes = (0..if options.out_of_order { MOST_LANES } else { 1 }).map(|_| Lazy::default()).collect();
        Ok(Self { context, device, options, lanes, turn: Mutex::new(0), exposed: AtomicBool::new(false) })
    }

    /// An in-order queue around the program's own stream, on whichever device that belongs to.
    pub fn adopt(context: Shared<Context>, native: Native, owned: bool) -> Result<Self> {
        for device in context.devices.clone() {
            if let Some(stream) = Stream::adopt(device.gpu, native, owned)? {
                let queue = Self::new(context, device, QueueOptions::default())?;
                queue.lanes[0].get_or_make(|| Ok(Lane::new(stream)))?;
                queue.exposed.store(true, Ordering::Relaxed);
                return Ok(queue);
            }
        }
        Err(Error::WrongDevice)
    }

    /// A stream for the program's own CUDA calls, with its context current.
    pub fn native(&self) -> Result<Native> {
        self.exposed.store(true, Ordering::Relaxed);
        let lane = self.lane(0)?;
        lane.prepare()?;
        lane.stream.enter()
    }

    fn lane(&self, index: usize) -> Result<&Lane> {
        self.lanes[index].get_or_make(|| Stream::new(self.device.gpu, self.options.stream).map(Lane::new))
    }

    fn open_lanes(&self) -> impl Iterator<Item = &Lane> {
        self.lanes.iter().filter_map(Lazy::get)
    }

    fn choose(&self, order: Order) -> Result<&Lane> {
        if self.lanes.len() == 1 || order.native || order.barrier {
            return self.lane(0);
        }
        let continues = |lane: &&Lane| order.after.iter().any(|event| lane.ends_with(event));
        self.open_lanes().find(continues).map(Ok).unwrap_or_else(|| {
            let mut turn = lock(&self.turn);
            let index = *turn;
            *turn = (index + 1) % self.lanes.len();
            self.lane(index)
        })
    }

    /// Has `command` add its work to a stream, in its place, and gives the event for its end.
    pub fn submit(&self, order: Order, command: impl FnOnce(&Stream) -> Result) -> Result<Shared<Event>> {
        let lane = self.choose(order)?;
        let stream = &lane.stream;
        lane.prepare()?;
        for event in order.after.iter().filter(|event| !event.is_on(stream)) {
            stream.wait_for(event.marker()?)?;
        }
        if order.barrier && self.lanes.len() > 1 {
            self.bar(stream, order.after.is_empty())?;
        }
        let timed = order.timed || self.options.profiling;
        let timing = timed.then(|| Timing::start(&self.device.clock, stream)).transpose()?;

        command(stream)?;

        let event = share(Event::new(Arc::clone(&self.context), Arc::clone(stream), timing));
        if timed || self.exposed.load(Ordering::Relaxed) {
            event.marker()?;
        }
        lane.advance(Arc::downgrade(&event)).map(|()| event)
    }

    /// Makes the other lanes wait for `first`, the first lane's stream, and if asked, it for them.
    fn bar(&self, first: &Stream, join: bool) -> Result {
        // Barriers from two threads must reach the lanes in the order of their markers.
        let _one_at_a_time = lock(&self.turn);
        for lane in self.open_lanes().skip(1).filter(|_| join) {
            first.wait_for(&lane.stream.mark(false)?)?;
        }
        let marker = Arc::new(first.mark(false)?);
        for index in 1..self.lanes.len() {
            *lock(&self.lane(index)?.barrier) = Some(Arc::clone(&marker));
        }
        Ok(())
    }

    pub fn finish(&self) -> Result {
        // A program that waits after each command thus keeps to one stream.
        *lock(&self.turn) = 0;
        self.open_lanes().try_for_each(|lane| lane.stream.synchronize())
    }

    pub fn is_empty(&self) -> Result<bool> {
        self.open_lanes().try_fold(true, |empty, lane| Ok(empty && lane.stream.is_idle()?))
    }
}
