//! Stopping the world, and what is recorded of that.
//!
//! ```text
//! | the pause                                      |
//! | safepoint-reach | the work | safepoint-release |
//!                              | safepoint-wake          |
//! ```

use std::sync::Arc;
use std::time::Duration;

use crate::context::Context;
use crate::events::{Event, EventKind};
use crate::memory::Memory;
use crate::options::{self, Setting};
use crate::safepoint::{Kind, Thread, Threads};

/// The phase from a pause's request until every thread is safe.
pub const REACH: &str = "safepoint-reach";
/// The phase from the end of a pause's work until every thread may run. It ends the pause.
pub const RELEASE: &str = "safepoint-release";
/// The phase from the end of a pause's work until the last thread that it held does run.
pub const WAKE: &str = "safepoint-wake";
/// The level of [`Instance::used_bytes`](crate::collector::Instance::used_bytes).
pub const HEAP_USED: &str = "heap_used";
/// The counter of threads that did not stop within [`SAFEPOINT_TIMEOUT`]. Each event names one as `slowest`.
pub const TIMEOUTS: &str = "safepoint_timeouts";

/// How mutators poll.
pub const POLL: Setting = Setting {
    name: "poll",
    help: "how a mutator learns of a safepoint: from its own flag, or by a fault on a protected page",
    kind: options::Kind::Choice(&["flag", "page"]),
};

/// How often there is a pause named `safepoint`.
pub const SAFEPOINT_RATE: Setting = Setting {
    name: "safepoint_rate",
    help: "safepoints a second that are not for collection",
    kind: options::Kind::Count { default: 0, min: 0, max: 100_000 },
};

/// When a thread that does not stop is named.
pub const SAFEPOINT_TIMEOUT: Setting = Setting {
    name: "safepoint_timeout",
    help: "after this long, a thread that has not stopped is named on standard error",
    kind: options::Kind::Time { default: 10_000_000_000, min: 1_000_000, max: 3_600_000_000_000 },
};

/// The settings that the runtime reads from every collector's options.
pub const SETTINGS: &[Setting] = &[POLL, SAFEPOINT_RATE, SAFEPOINT_TIMEOUT];

impl<M: Memory> Context<'_, M> {
    /// Records the level [`HEAP_USED`], as every pause does. A collector calls it after a concurrent cycle.
    pub fn note_heap_used(&self) {
        if !M::IS_MODEL {
            self.world.collector.used_bytes().inspect(|&bytes| self.events().level(HEAP_USED, bytes));
        }
    }

    /// For the coordinator of `threads`: stops them, runs `work`, which names the pause, and releases them.
    pub(crate) fn hold_world(&self, threads: &Threads<M>, work: impl FnOnce() -> &'static str) {
        let (world, others) = (self.world, self.others(threads));
        // The collector's own threads are charged for all their life.
        let _charge = (self.thread.kind == Kind::Mutator && !M::IS_MODEL).then(|| world.cpu.charge());
        let start = world.events.now();
        let slowest = self.stop(&others);
        let reached = world.events.now();
        let name = world.or_fail(work);
        let worked = world.events.now();
        world.safepoints.watch.release(worked);
        // Before any thread is woken: one may take this one's core for a whole time slice.
        world.safepoints.release(&others, || {
            let (end, cause) = (world.events.now(), Some(self.thread.cause.get()));
            self.record_phase(REACH, start, reached);
            self.record_phase(RELEASE, worked, end);
            world.events.record(Event { name, start, kind: EventKind::Pause(end - start), cause, slowest });
        });
    }

    /// A pause with no work. It leaves the threads their buffers, so the collector never notices it.
    pub(crate) fn pause_for_nothing(&self) {
        if let Some(threads) = self.try_coordinate() {
            self.hold_world(&threads, || {
                // Before the work and after, as in every pause.
                (0..2).for_each(|_| self.note_heap_used());
                "safepoint"
            });
        }
    }

    /// For the coordinator: stops `threads`, however long that takes, and returns the name of the slowest.
    pub(crate) fn stop(&self, threads: &[&Thread<M>]) -> Option<Arc<str>> {
        let (world, cause) = (self.world, self.thread.cause.get());
        world.safepoints.stop(threads, |thread| {
            let (name, timeout) = (&thread.watched.name, world.safepoints.timeout);
            let event = Event::new(TIMEOUTS, world.events.now(), EventKind::Count(1));
            world.events.record(Event { cause: Some(cause), slowest: Some(name.clone()), ..event });
            world.or_fail(|| {
                eprintln!("thread `{name}` has not reached a safepoint after {timeout:?} (cause: {cause})")
            });
        })
    }

    /// The thread has left a safe region.
    pub(crate) fn note_resumed(&self) {
        if let Some(released) = self.world.safepoints.watch.resume(&self.thread.watched) {
            self.record_phase(WAKE, released, self.events().now());
        }
    }

    fn record_phase(&self, name: &'static str, start: Duration, end: Duration) {
        self.events().record(Event::new(name, start, EventKind::Phase(end - start)));
    }

    fn others<'t>(&self, threads: &'t Threads<M>) -> Vec<&'t Thread<M>> {
        threads.iter().map(|thread| &**thread).filter(|&thread| !std::ptr::eq(thread, self.thread)).collect()
    }
}
