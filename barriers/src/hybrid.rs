//! The hybrid barrier of Go: deletion and insertion together.
//!
//! Invariant: a white object that a black object or a scanned thread refers to is reachable from a
//! grey or logged one, or from a thread that is not yet scanned.
//!
//! ```text
//! if marking { log(*slot); log(value) }
//! *slot = value
//! ```
//!
//! The deletion half keeps a scanned thread from hiding an object in its roots, so they need no second
//! scan. The insertion half keeps a thread that is not yet scanned from hiding one in a black object,
//! so the threads can be scanned one at a time, with no pause.
//!
//! A value must be logged before it is stored. Read back afterwards it may be gone, swapped into the
//! roots of a scanned thread whose own barrier read the slot too early.

use gclab_runtime::address::{Object, Slot};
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

/// The `hybrid` barrier.
#[derive(Clone, Copy)]
pub struct Hybrid<M: Memory = Native> {
    arena: Arena<M>,
    marks: Marks<M>,
    log: GreyLog<M>,
}

impl<M: Memory> Hybrid<M> {
    #[inline(never)]
    fn log_both(&self, batch: &Batch<Object>, slot: Slot, value: Option<Object>) {
        count_slow_path(Role::Marking);
        self.log.shade(batch, self.arena.load(slot));
        self.log.shade(batch, value);
    }
}

// SAFETY: every write logs both the value overwritten and the value written.
unsafe impl<M: Memory> Barrier for Hybrid<M> {
    type Memory = M;
    type On<N: Memory> = Hybrid<N>;
    type Thread = Batch<Object>;

    const ABOUT: About = About {
        name: "hybrid",
        summary: "shades the overwritten and the stored reference, as Go does",
        settings: &[LOG_BATCH],
    };
    const CONTRACT: Contract =
        Contract::marking(MarkingNeeds { roots_in_one_pause: false, ..MarkingNeeds::SNAPSHOT });

    fn new(setup: &mut BarrierSetup<'_, '_, M>) -> Self {
        Self { arena: setup.arena(), marks: setup.marks(), log: GreyLog::new(setup) }
    }

    fn roles(self) -> Roles {
        Roles::marking(self.log)
    }

    #[inline(always)]
    fn write<R>(&self, batch: &Batch<Object>, write: Write, commit: impl FnOnce() -> R) -> R {
        if self.marks.in_progress() {
            self.log_both(batch, write.slot, write.value);
        }
        commit()
    }

    fn copy<R>(&self, batch: &Batch<Object>, copy: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        if self.marks.in_progress() {
            // A source that changes before it is copied gets its new value logged by the thread that writes it.
            for (source, target) in copy.sources.iter().zip(copy.targets.iter()) {
                self.log_both(batch, target, self.arena.load(source));
            }
        }
        commit()
    }

    fn flush(&self, batch: &Batch<Object>) {
        self.log.flush(batch);
    }
}
