//! Snapshot at the beginning: Yuasa's deletion barrier.
//!
//! Invariant: every object that was reachable when marking began stays reachable from a grey or
//! logged one, until it is marked. New objects are born black, and a mutator can get no others.
//!
//! ```text
//! if marking { log(*slot) }
//! *slot = value
//! ```
//!
//! It reads no color, so it has no race with the marker and needs no fence. Nor must the load and the
//! store be one step: of several threads that overwrite a slot, the first to store has read the value
//! of the snapshot. The same argument covers swap and compare-and-swap.
//!
//! The snapshot must be of one instant. If roots were scanned thread by thread, one not yet scanned
//! could move its only reference to an object into a black one, which deletes nothing.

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

/// The `satb` barrier.
#[derive(Clone, Copy)]
pub struct Satb<M: Memory = Native> {
    arena: Arena<M>,
    marks: Marks<M>,
    log: GreyLog<M>,
}

impl<M: Memory> Satb<M> {
    #[cold]
    #[inline(never)]
    fn log_overwritten(&self, batch: &Batch<Object>, slot: Slot) {
        count_slow_path(Role::Marking);
        self.log.shade(batch, self.arena.load(slot));
    }
}

// SAFETY: every write logs the value that it is about to overwrite.
unsafe impl<M: Memory> Barrier for Satb<M> {
    type Memory = M;
    type On<N: Memory> = Satb<N>;
    type Thread = Batch<Object>;

    const ABOUT: About = About {
        name: "satb",
        summary: "logs the overwritten reference (snapshot at the beginning)",
        settings: &[LOG_BATCH],
    };
    const CONTRACT: Contract = Contract::marking(MarkingNeeds::SNAPSHOT);

    fn new(setup: &mut BarrierSetup<'_, '_, M>) -> Self {
        Self { arena: setup.arena(), marks: setup.marks(), log: GreyLog::new(setup) }
    }

    fn roles(self) -> Roles {
        Roles::marking(self.log)
    }

    #[inline(always)]
    fn write<R>(&self, batch: &Batch<Object>, write: Write, commit: impl FnOnce() -> R) -> R {
        if self.marks.in_progress() {
            self.log_overwritten(batch, write.slot);
        }
        commit()
    }

    fn copy<R>(&self, batch: &Batch<Object>, copy: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        if self.marks.in_progress() {
            copy.targets.iter().for_each(|slot| self.log_overwritten(batch, slot));
        }
        commit()
    }

    fn flush(&self, batch: &Batch<Object>) {
        self.log.flush(batch);
    }
}
