//! Dijkstra's insertion barrier.
//!
//! Invariant: no black object refers to a white one that is not logged.
//!
//! ```text
//! if marking and value is white { log(value) }
//! *slot = value
//! ```
//!
//! It shades the value whatever the color of the holder. That keeps more garbage than a test of the
//! holder would, but such a test could race with the marker, and this cannot: an object never becomes
//! white again, so a stale color costs at most a needless entry.
//!
//! Roots have no barrier, so remark must scan them again.

use gclab_runtime::address::{Object, Slots};
use gclab_runtime::arena::Arena;
use gclab_runtime::barrier::{Barrier, Write};
use gclab_runtime::memory::{Memory, Native};
use gclab_runtime::plugin::About;
use gclab_runtime::roles::{Contract, MarkingNeeds, Roles};
use gclab_runtime::setup::BarrierSetup;
use gclab_runtime::side::Marks;

use crate::grey_log::GreyLog;
use crate::log::Batch;

/// The `dijkstra` barrier.
#[derive(Clone, Copy)]
pub struct Dijkstra<M: Memory = Native> {
    arena: Arena<M>,
    marks: Marks<M>,
    log: GreyLog<M>,
}

impl<M: Memory> Dijkstra<M> {
    #[inline(never)]
    fn shade(&self, batch: &Batch<Object>, value: Option<Object>) {
        self.log.shade(batch, value.filter(|&value| self.marks.is_white(value)));
    }
}

// SAFETY: every value written is logged if it is white.
unsafe impl<M: Memory> Barrier for Dijkstra<M> {
    type Memory = M;
    type On<N: Memory> = Dijkstra<N>;
    type Thread = Batch<Object>;

    const ABOUT: About = About { name: "dijkstra", summary: "shades the stored reference", settings: &[] };
    const CONTRACT: Contract = Contract::marking(MarkingNeeds::INCREMENTAL);

    fn new(setup: &mut BarrierSetup<'_, '_, M>) -> Self {
        Self { arena: setup.arena(), marks: setup.marks(), log: GreyLog::new(setup) }
    }

    fn roles(self) -> Roles {
        Roles::marking(self.log)
    }

    #[inline(always)]
    fn write<R>(&self, batch: &Batch<Object>, write: Write, commit: impl FnOnce() -> R) -> R {
        if self.marks.in_progress() {
            self.shade(batch, write.value);
        }
        commit()
    }

    fn copy<R>(&self, batch: &Batch<Object>, _: Object, slots: Slots<M>, commit: impl FnOnce() -> R) -> R {
        let result = commit();
        if self.marks.in_progress() {
            // If another thread has overwritten a slot since, its own barrier covers the new value.
            slots.iter().for_each(|slot| self.shade(batch, self.arena.load(slot)));
        }
        result
    }

    fn flush(&self, batch: &Batch<Object>) {
        self.log.flush(batch);
    }
}
