//! Who arrives last at a safepoint, and when all have left it.
//!
//! This only observes the protocol. It is outside [`Memory`](crate::memory::Memory), so a model does
//! not see it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Duration;

/// What is noted of one thread.
pub(crate) struct Watched {
    pub(crate) name: Arc<str>,
    /// Its place in the order of all arrivals.
    arrival: AtomicU64,
    is_held: AtomicBool,
}

impl Watched {
    pub(crate) fn this_thread() -> Self {
        let thread = std::thread::current();
        let name = thread.name().map_or_else(|| format!("{:?}", thread.id()).into(), Arc::from);
        Self { name, arrival: 0.into(), is_held: false.into() }
    }
}

#[derive(Default)]
pub(crate) struct Watch {
    arrivals: AtomicU64,
    /// The threads that have stopped for a coordinator, and do not run yet.
    held: AtomicUsize,
    /// When a pause released those, in nanoseconds, or zero.
    released: AtomicU64,
}

impl Watch {
    /// For a thread that is about to become safe for a coordinator.
    pub(crate) fn arrive(&self, thread: &Watched) {
        thread.arrival.store(self.next_arrival(), Relaxed);
    }

    fn next_arrival(&self) -> u64 {
        self.arrivals.fetch_add(1, Relaxed) + 1
    }

    /// For a coordinator, before it arms any thread.
    pub(crate) fn race(&self) -> Race<'_> {
        let start = self.next_arrival();
        Race { watch: self, start, latest: start, slowest: None }
    }

    /// The calling thread is about to wait for a coordinator.
    pub(crate) fn hold(&self, thread: &Watched) {
        if !thread.is_held.swap(true, Relaxed) {
            self.held.fetch_add(1, Relaxed);
        }
    }

    pub(crate) fn holds_any(&self) -> bool {
        self.held.load(Relaxed) > 0
    }

    /// For the coordinator of a pause, before it disarms any thread.
    pub(crate) fn release(&self, now: Duration) {
        self.released.store(if self.holds_any() { now.as_nanos() as u64 } else { 0 }, Relaxed);
    }

    /// The calling thread runs again. If it is the last of a pause to do so, tells when that released it.
    pub(crate) fn resume(&self, thread: &Watched) -> Option<Duration> {
        let is_last = thread.is_held.load(Relaxed) && {
            thread.is_held.store(false, Relaxed);
            self.held.fetch_sub(1, Relaxed) == 1
        };
        is_last.then(|| self.released.swap(0, Relaxed)).filter(|&nanos| nanos > 0).map(Duration::from_nanos)
    }
}

/// The arrivals at one safepoint.
pub(crate) struct Race<'a> {
    watch: &'a Watch,
    start: u64,
    latest: u64,
    /// None if every thread was safe already.
    pub(crate) slowest: Option<Arc<str>>,
}

impl Race<'_> {
    /// The coordinator has found `thread` safe. One that `was_awaited` without having arrived was caught
    /// entering or leaving a safe region.
    pub(crate) fn finish(&mut self, thread: &Watched, was_awaited: bool) {
        let noted = thread.arrival.load(Relaxed);
        let arrival = if noted < self.start && was_awaited { self.watch.next_arrival() } else { noted };
        if arrival > self.latest {
            (self.latest, self.slowest) = (arrival, Some(thread.name.clone()));
        }
    }
}
