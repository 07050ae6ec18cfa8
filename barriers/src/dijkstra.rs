//! Dijkstra's insertion barrier.
//!
//! Invariant: no black object refers to a white one that is not logged.
//!
//! ```text
//! if marking { log(value) }
//! *slot = value
//! ```
//!
//! It shades the value whatever the color of the holder. That keeps more garbage than a test of the
//! holder would, but such a test could race with the marker, and this reads no color at
//! all. The marker skips what is no longer white.
//!
//! Roots have no barrier, so remark must scan them again.

use gclab_runtime::address::Object;
use gclab_runtime::arena::Arena;
use gclab_runtime::barrier::{ArrayCopy, Barrier, Write};
use gclab_runtime::memory::{Memory, Native};
use gclab_runtime::plugin::{About, Role};
use gclab_runtime::profile::count_slow_path;
use gclab_runtime::roles::{Contract, MarkingNeeds, Roles};
use gclab_runtime::setup::BarrierSetup;
use gclab_runtime::side::Marks;

use crate::grey_log::GreyLog;
use crate::log::{Batch, LOG_BATCH};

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
        count_slow_path(Role::Marking);
        self.log.shade(batch, value);
    }
}

// SAFETY: every value written is logged first.
unsafe impl<M: Memory> Barrier for Dijkstra<M> {
    type Memory = M;
    type On<N: Memory> = Dijkstra<N>;
    type Thread = Batch<Object>;

    const ABOUT: About =
        About { name: "dijkstra", summary: "shades the stored reference", settings: &[LOG_BATCH] };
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

    fn copy<R>(&self, batch: &Batch<Object>, copy: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        if self.marks.in_progress() {
            // A source that changes before it is copied gets its new value logged by the thread that writes it.
            copy.sources.iter().for_each(|source| self.shade(batch, self.arena.load(source)));
        }
        commit()
    }

    fn flush(&self, batch: &Batch<Object>) {
        self.log.flush(batch);
    }
}
