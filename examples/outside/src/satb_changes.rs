//! Snapshot at the beginning, without logging a write that changes nothing.
//!
//! ```text
//! if marking and *slot != value { log(*slot) }
//! *slot = value
//! ```
//!
//! The first write to change a slot has read the value of the snapshot, and logs it.

use gclab::barriers::grey_log::GreyLog;
use gclab::barriers::log::Batch;
use gclab::runtime::address::Object;
use gclab::runtime::arena::Arena;
use gclab::runtime::barrier::{ArrayCopy, Barrier, Write};
use gclab::runtime::memory::{Memory, Native};
use gclab::runtime::plugin::About;
use gclab::runtime::roles::{Contract, MarkingNeeds, Roles};
use gclab::runtime::setup::BarrierSetup;
use gclab::runtime::side::Marks;

#[derive(Clone, Copy)]
pub struct SatbChanges<M: Memory = Native> {
    arena: Arena<M>,
    marks: Marks<M>,
    log: GreyLog<M>,
}

// SAFETY: every write that removes a reference logs it first.
unsafe impl<M: Memory> Barrier for SatbChanges<M> {
    type Memory = M;
    type On<N: Memory> = SatbChanges<N>;
    type Thread = Batch<Object>;

    const ABOUT: About = About {
        name: "satb-changes",
        summary: "logs the overwritten reference if it differs",
        settings: &[],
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
            self.log.shade(batch, self.arena.load(write.slot).filter(|&old| Some(old) != write.value));
        }
        commit()
    }

    fn copy<R>(&self, batch: &Batch<Object>, copy: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        if self.marks.in_progress() {
            copy.targets.iter().for_each(|slot| self.log.shade(batch, self.arena.load(slot)));
        }
        commit()
    }

    fn flush(&self, batch: &Batch<Object>) {
        self.log.flush(batch);
    }
}
