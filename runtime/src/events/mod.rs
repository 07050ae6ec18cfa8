//! The one stream that pauses, phases, stalls and counts go to. Every figure about a collector
//! derives from it. It is outside [`Memory`](crate::memory::Memory), since no protocol reads it.

mod log;

use std::cell::Cell;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

pub use log::EventLog;

/// How many events gather in memory before they go to a file. Most runs have fewer.
const CHUNK: usize = 1 << 14;

/// Something that a collector did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// The pause's or phase's name, the stall's cause, the counter or the level.
    pub name: &'static str,
    /// When it began, since the heap was made.
    pub start: Duration,
    /// What sort of thing it was.
    pub kind: EventKind,
    /// Why a pause was requested: a mutator's `allocation` or `request`, a `cycle` of the collector's, or the `timer`.
    pub cause: Option<&'static str>,
    /// The name of the thread that a pause waited for longest, unless all were safe already.
    pub slowest: Option<Arc<str>>,
}

impl Event {
    /// An event with neither a cause nor a slowest thread.
    pub fn new(name: &'static str, start: Duration, kind: EventKind) -> Self {
        Self { name, start, kind, cause: None, slowest: None }
    }

    /// The part of it that lies in `span`, timed from the start of that.
    pub fn within(mut self, span: Range<Duration>) -> Option<Self> {
        let start = self.start.max(span.start);
        match &mut self.kind {
            EventKind::Pause(length) | EventKind::Phase(length) | EventKind::Stall(length) => {
                *length = (self.start + *length).min(span.end).checked_sub(start)?;
            }
            EventKind::Count(_) | EventKind::Level(_) => span.contains(&self.start).then_some(())?,
        }
        Some(Self { start: start - span.start, ..self })
    }
}

/// The sorts of [`Event`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    /// All mutators were stopped for this long, from the request until their release.
    Pause(Duration),
    /// One step of a collection took this long, in a pause or beside the mutators.
    Phase(Duration),
    /// One mutator waited this long for the collector, outside any pause of its own making.
    Stall(Duration),
    /// A counter grew by this much.
    Count(u64),
    /// Something, such as `heap_used`, stood at this many bytes.
    Level(u64),
}

/// One thread's part of a counter, which is cheap enough to add to on any path.
#[derive(Default)]
pub struct LocalCount(Cell<u64>);

impl LocalCount {
    /// Adds to it.
    #[inline(always)]
    pub fn add(&self, amount: u64) {
        self.0.set(self.0.get() + amount);
    }

    /// Moves it into `counter`. A barrier does so in its `flush`.
    pub fn flush(&self, events: &Events, counter: &'static str) {
        if self.0.get() > 0 {
            events.count(counter, self.0.take());
        }
    }
}

/// A heap's events.
pub struct Events {
    origin: Instant,
    buffer: Mutex<Buffer>,
}

#[derive(Default)]
struct Buffer {
    /// The earlier events, unless the writer has them.
    earlier: EventLog,
    writer: Option<JoinHandle<EventLog>>,
    latest: Vec<Event>,
}

impl Buffer {
    /// A thread of its own does the writing, so that only a disk that falls a whole chunk behind holds anything up.
    #[cold]
    fn spill(&mut self) {
        self.await_writer();
        let mut log = std::mem::take(&mut self.earlier);
        // Two vectors take turns, since the allocator would keep freed ones for each thread.
        if log.latest.is_empty() {
            std::mem::swap(&mut log.latest, &mut self.latest);
        } else {
            log.latest.append(&mut self.latest);
        }
        self.writer = Some(thread::spawn(move || {
            // With no room on the disk, they stay in memory.
            _ = log.spill();
            log
        }));
    }

    fn await_writer(&mut self) {
        if let Some(writer) = self.writer.take() {
            self.earlier = writer.join().expect("the writer of events does not panic");
        }
    }

    fn log(&mut self) -> EventLog {
        self.await_writer();
        let mut log = self.earlier.clone();
        log.latest.extend_from_slice(&self.latest);
        log
    }
}

impl Default for Events {
    fn default() -> Self {
        Self { origin: Instant::now(), buffer: Mutex::default() }
    }
}

impl Events {
    /// The time on the clock that events use.
    pub fn now(&self) -> Duration {
        self.origin.elapsed()
    }

    /// Adds to a counter.
    pub fn count(&self, counter: &'static str, amount: u64) {
        self.record(Event::new(counter, self.now(), EventKind::Count(amount)));
    }

    /// Notes how many bytes something holds now. The heap's occupancy is called `heap_used`.
    pub fn level(&self, name: &'static str, bytes: u64) {
        self.record(Event::new(name, self.now(), EventKind::Level(bytes)));
    }

    /// Runs `work` and records it as a phase.
    pub fn phase<R>(&self, name: &'static str, work: impl FnOnce() -> R) -> R {
        self.timed(name, EventKind::Phase, work)
    }

    /// Runs `wait` and records it as one stall. Unlike [`Context::stall`](crate::context::Context::stall) it
    /// does not make the thread safe.
    pub fn stall<R>(&self, cause: &'static str, wait: impl FnOnce() -> R) -> R {
        self.timed(cause, EventKind::Stall, wait)
    }

    /// The events so far, in the order in which they ended.
    pub fn snapshot(&self) -> Vec<Event> {
        let log = self.buffer().log();
        log.iter().collect()
    }

    /// Their parts that lie in `span`, timed from the start of that.
    pub fn within(&self, span: Range<Duration>) -> EventLog {
        self.buffer().log().within(span)
    }

    pub(crate) fn timed<R>(
        &self,
        name: &'static str,
        kind: fn(Duration) -> EventKind,
        work: impl FnOnce() -> R,
    ) -> R {
        let start = self.now();
        let result = work();
        self.record(Event::new(name, start, kind(self.now() - start)));
        result
    }

    pub(crate) fn record(&self, event: Event) {
        // A pause is recorded when it is over, so starting the writer then lengthens none.
        let limit = if matches!(event.kind, EventKind::Pause(_)) { CHUNK } else { 2 * CHUNK };
        let mut buffer = self.buffer();
        buffer.latest.push(event);
        if buffer.latest.len() >= limit {
            buffer.spill();
        }
    }

    fn buffer(&self) -> MutexGuard<'_, Buffer> {
        self.buffer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn made_up(index: usize) -> Event {
        let (time, amount) = (Duration::from_nanos(index as u64), u64::MAX - index as u64);
        let kinds = [EventKind::Pause, EventKind::Phase, EventKind::Stall].map(|kind| kind(time * 3));
        let kind = [&kinds[..], &[EventKind::Count(amount), EventKind::Level(amount)]].concat()[index % 5];
        Event {
            cause: [None, Some("timer"), Some("mark")][index % 3],
            slowest: index.is_multiple_of(7).then(|| format!("mutator-{}", index % 300).into()),
            ..Event::new(["mark", "", "young", "heap_used"][index % 4], time * 10, kind)
        }
    }

    #[test]
    fn a_long_stream_leaves_memory_and_comes_back_whole() {
        let (events, all) = (Events::default(), (0..4 * CHUNK + 5).map(made_up).collect::<Vec<_>>());
        let (first, rest) = all.split_at(2 * CHUNK + 1);
        let span = Duration::from_micros(1)..Duration::from_micros(300);
        first.iter().for_each(|event| events.record(event.clone()));
        let early = events.within(span.clone());
        rest.iter().for_each(|event| events.record(event.clone()));

        assert!(events.snapshot() == all);
        assert!(early.iter().eq(first.iter().filter_map(|event| event.clone().within(span.clone()))));
        assert!(events.within(span).latest.len() < 2 * CHUNK);
    }
}
