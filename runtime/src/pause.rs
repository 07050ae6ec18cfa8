//! Stopping the world, and what is recorded of that.
//!
//! ```text
//! | the pause                                      |
//! | safepoint-reach | the work | safepoint-release |
//!                              | safepoint-wake          |
//! ```

use std::time::Duration;

use crate::context::Context;
use crate::events::{Event, EventKind};
use crate::memory::Memory;
use crate::safepoint::{Kind, Thread, Threads};

/// The phase from a pause's request until every thread is safe.
pub const REACH: &str = "safepoint-reach";
/// The phase from the end of a pause's work until every thread may run. It ends the pause.
pub const RELEASE: &str = "safepoint-release";
/// The phase from the end of a pause's work until the last thread that it held does run.
pub const WAKE: &str = "safepoint-wake";
/// The level of [`Instance::used_bytes`](crate::collector::Instance::used_bytes).
pub const HEAP_USED: &str = "heap_used";

impl<M: Memory> Context<'_, M> {
    /// Records the level [`HEAP_USED`], as every pause does. A collector calls it after a concurrent cycle.
    pub fn note_heap_used(&self) {
        if !M::IS_MODEL {
            self.world.collector.used_bytes().inspect(|&bytes| self.events().level(HEAP_USED, bytes));
        }
    }

    /// For the coordinator of `threads`: stops them, runs `work`, which names the pause, and releases them.
    pub(crate) fn hold_world<R>(&self, threads: &Threads<M>, work: impl FnOnce() -> (&'static str, R)) -> R {
        let (world, others) = (self.world, self.others(threads));
        // The collector's own threads are charged for all their life.
        let _charge = (self.thread.kind == Kind::Mutator && !M::IS_MODEL).then(|| world.cpu.charge());
        let start = world.events.now();
        let slowest = world.safepoints.stop(&others);
        let reached = world.events.now();
        let (name, result) = world.or_fail(work);
        let worked = world.events.now();
        world.safepoints.watch.release(worked);
        // Before any thread is woken: one may take this one's core for a whole time slice.
        world.safepoints.release(&others, || {
            let (end, cause) = (world.events.now(), Some(self.thread.cause.get()));
            self.record_phase(REACH, start, reached);
            self.record_phase(RELEASE, worked, end);
            world.events.record(Event { name, start, kind: EventKind::Pause(end - start), cause, slowest });
        });
        result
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
