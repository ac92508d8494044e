//! Puts commands on streams: one for an in-order queue, and a few for an out-of-order one.
//!
//! A lane is one of those streams with its state.
//! Only a launch runs with its lane locked, since a copy may block and a native command calls back.

use std::sync::atomic::{self, AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use super::event::Timing;
use super::{Context, Device, Event};
use crate::backend::{MOST_USEFUL_STREAMS, Marker, Stream};
use crate::types::{Lazy, Native, Object, Result, Shared, StreamOptions, lock, share};

const UNASKED_COMMANDS: usize = 64;
/// A lane that has been passed over this often has a long command.
const LONG: usize = 2;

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
    turn: Mutex<Turn>,
    /// Whether the program has the first lane's stream, and so may add work that we do not see.
    exposed: AtomicBool,
}

/// For a command that does not follow the last command of any lane.
#[derive(Default)]
struct Turn {
    lane: usize,
    /// All lanes were busy. Asking takes time, so this many commands go without.
    unasked: usize,
}

struct Lane {
    stream: Arc<Stream>,
    state: Mutex<LaneState>,
    /// How often in a row an idle lane has taken its turn, since it was still busy.
    passed_over: AtomicUsize,
}

#[derive(Default)]
struct LaneState {
    /// The event of the last command, which may have no marker yet.
    last: Option<Shared<Event>>,
    /// A barrier that this lane has yet to wait for.
    barrier: Option<Arc<Marker>>,
}

/// Where a command stands among the others.
#[derive(Clone, Copy, Default)]
pub struct Order<'a> {
    pub after: &'a [&'a Object<Event>],
    /// Later commands wait for it. With nothing in `after`, it waits for all earlier ones.
    pub barrier: bool,
    /// It adds its work through the stream that [`Queue::native`] gives.
    pub native: bool,
    /// It is a kernel's launch.
    pub launch: bool,
    /// It is timed even if the queue does not profile.
    pub timed: bool,
    /// Whether anybody wants the event for its end.
    pub has_event: bool,
}

impl Lane {
    fn new(stream: Stream) -> Self {
        Self { stream: Arc::new(stream), state: Mutex::default(), passed_over: AtomicUsize::new(0) }
    }

    /// Readies the lane for more work. It keeps the last event for reuse only if it is blank and unshared.
    #[inline(always)]
    fn begin(&self) -> Result<MutexGuard<'_, LaneState>> {
        // With the lock held, no other thread's command can slip in before the wait.
        let mut state = lock(&self.state);
        if let Some(last) = &state.last {
            let is_held = Arc::strong_count(last) > 1;
            // A thread that has let go of it may have given it a marker first.
            atomic::fence(Ordering::Acquire);
            if is_held {
                last.marker()?;
            }
            if !last.is_blank() {
                state.last = None;
            }
        }
        if let Some(marker) = &state.barrier {
            self.stream.wait_for(marker)?;
            state.barrier = None;
        }
        Ok(state)
    }

    fn ends_with(&self, event: &Object<Event>) -> bool {
        lock(&self.state).last.as_ref().is_some_and(|last| std::ptr::eq(&**last, event))
    }
}

impl Queue {
    pub fn new(context: Shared<Context>, device: Shared<Device>, options: QueueOptions) -> Result<Self> {
        context.require(&device)?;
        // Starting the GPU is slow and may fail, so it is not left to the first command.
        device.gpu.activate()?;
        let lanes = (0..if options.out_of_order { MOST_USEFUL_STREAMS } else { 1 })
            .map(|_| Lazy::default())
            .collect();
        Ok(Self { context, device, options, lanes, turn: Mutex::default(), exposed: AtomicBool::new(false) })
    }

    /// An in-order queue around the program's own stream.
    pub fn adopt(context: Shared<Context>, stream: Stream) -> Result<Self> {
        let device = Arc::clone(&Device::all()[stream.gpu.index]);
        let queue = Self::new(context, device, QueueOptions::default())?;
        queue.lanes[0].get_or_make(|| Ok(Lane::new(stream)))?;
        queue.exposed.store(true, Ordering::Relaxed);
        Ok(queue)
    }

    /// A stream for the program's own calls to the driver, with its GPU current.
    pub fn native(&self) -> Result<Native> {
        self.exposed.store(true, Ordering::Relaxed);
        let lane = self.lane(0)?;
        drop(lane.begin()?);
        lane.stream.native()
    }

    fn lane(&self, index: usize) -> Result<&Lane> {
        self.lanes[index].get_or_make(|| Stream::new(self.device.gpu, self.options.stream).map(Lane::new))
    }

    fn open_lanes(&self) -> impl Iterator<Item = &Lane> {
        self.lanes.iter().filter_map(Lazy::get)
    }

    #[inline]
    fn choose(&self, order: Order) -> Result<&Lane> {
        if self.lanes.len() == 1 || order.native || order.barrier {
            return self.lane(0);
        }
        self.choose_among_many(order)
    }

    fn choose_among_many(&self, order: Order) -> Result<&Lane> {
        let continues = |lane: &&Lane| order.after.iter().any(|event| lane.ends_with(event));
        if let Some(lane) = self.open_lanes().find(continues) {
            return Ok(lane);
        }
        let (mut turn, count) = (lock(&self.turn), self.lanes.len());
        let first = turn.lane;
        let in_turn = || (first..first + count).map(|index| index % count);
        let passed_over = |index: usize| self.lanes[index].get().map(|lane| &lane.passed_over);
        let is_idle =
            |index: &usize| self.lanes[*index].get().is_none_or(|lane| lane.stream.is_idle() != Ok(false));
        let index = match (turn.unasked == 0).then(|| in_turn().find(is_idle)).flatten() {
            Some(idle) => {
                let busy = in_turn().take_while(|index| *index != idle).filter_map(passed_over);
                busy.for_each(|times| _ = times.fetch_add(1, Ordering::Relaxed));
                passed_over(idle).inspect(|times| times.store(0, Ordering::Relaxed));
                idle
            }
            None => {
                turn.unasked = turn.unasked.checked_sub(1).unwrap_or(UNASKED_COMMANDS);
                let is_moving = |index: &usize| {
                    passed_over(*index).is_none_or(|times| times.load(Ordering::Relaxed) < LONG)
                };
                in_turn().find(is_moving).unwrap_or(first)
            }
        };
        turn.lane = (index + 1) % count;
        self.lane(index)
    }

    /// Has `command` add its work to a stream, in its place, and gives the event for its end if it has one.
    #[inline]
    pub fn submit(
        &self,
        order: Order,
        command: impl FnOnce(&Stream) -> Result,
    ) -> Result<Option<Shared<Event>>> {
        let lane = self.choose(order)?;
        let stream = &lane.stream;
        let mut state = lane.begin()?;
        for event in order.after.iter().filter(|event| !event.is_on(stream)) {
            stream.wait_for(event.marker()?)?;
        }
        if order.barrier && self.lanes.len() > 1 {
            self.bar(stream, order.after.is_empty())?;
        }
        let timed = order.has_event && (order.timed || self.options.profiling);
        let timing = if timed { Some(Timing::start(&self.device.clock, stream)?) } else { None };

        if order.launch {
            command(stream)?;
        } else {
            drop(state);
            command(stream)?;
            state = lane.begin()?;
        }

        if !order.has_event {
            return Ok(None);
        }
        // Most programs drop each event at once, so one object serves all their commands.
        let event = match &state.last {
            Some(blank) if !timed => blank,
            _ => state.last.insert(share(Event::new(Arc::clone(&self.context), Arc::clone(stream), timing))),
        };
        if timed || self.exposed.load(Ordering::Relaxed) {
            event.marker()?;
        }
        Ok(Some(Arc::clone(event)))
    }

    /// Makes the other lanes wait for `first`, the first lane's stream.
    /// With `join`, `first` waits for them before that.
    #[inline(never)]
    fn bar(&self, first: &Stream, join: bool) -> Result {
        // Barriers from two threads must reach the lanes in the order of their markers.
        let _one_at_a_time = lock(&self.turn);
        if join {
            for lane in self.open_lanes().skip(1) {
                first.wait_for(&lane.stream.mark(false)?)?;
            }
        }
        let marker = Arc::new(first.mark(false)?);
        for index in 1..self.lanes.len() {
            lock(&self.lane(index)?.state).barrier = Some(Arc::clone(&marker));
        }
        Ok(())
    }

    pub fn finish(&self) -> Result {
        // Start again from the first lane, so that a program that waits after each command uses one stream.
        *lock(&self.turn) = Turn::default();
        self.open_lanes().try_for_each(|lane| lane.stream.synchronize())
    }

    pub fn is_empty(&self) -> Result<bool> {
        for lane in self.open_lanes() {
            if !lane.stream.is_idle()? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
