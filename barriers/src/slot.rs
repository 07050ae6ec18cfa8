//! Slot logging: remembering at the precision of a slot.
//!
//! Invariant: at a pause, an old slot that refers to a young object is in the log.
//!
//! ```text
//! *slot = value
//! if value is young and holder is old and not logged[slot] { if test_and_set(logged[slot]) { log(slot) } }
//! ```
//!
//! The collector scans nothing in vain, and the mutator pays for that with two comparisons on every
//! store and a slow path for every new old-to-young pointer. The bit per slot keeps the log from
//! growing without bound in a loop that stores and never allocates.

use gclab_runtime::address::{Address, Object, Position, Slot};
use gclab_runtime::arena::Arena;
use gclab_runtime::barrier::{ArrayCopy, Barrier, Write};
use gclab_runtime::memory::{Memory, Native};
use gclab_runtime::plugin::{About, Role};
use gclab_runtime::profile::count_slow_path;
use gclab_runtime::roles::{Contract, Precision, Roles};
use gclab_runtime::setup::BarrierSetup;

use crate::log::{Batch, LOG_BATCH};
use crate::slot_log::SlotLog;

/// The `slot` barrier.
#[derive(Clone, Copy)]
pub struct SlotLogging<M: Memory = Native> {
    arena: Arena<M>,
    young_start: Address,
    log: SlotLog<M>,
}

impl<M: Memory> SlotLogging<M> {
    #[inline(always)]
    fn remember(&self, batch: &Batch<Slot>, slot: Slot, value: Option<Object>) {
        if value.is_some_and(|value| value.address() >= self.young_start) && slot.address() < self.young_start
        {
            self.log_once(batch, slot);
        }
    }

    #[inline(never)]
    fn log_once(&self, batch: &Batch<Slot>, slot: Slot) {
        count_slow_path(Role::Remembering);
        self.log.add(batch, slot);
    }
}

// SAFETY: an old slot given a young value has its bit set and is in the log, and `take` removes both.
unsafe impl<M: Memory> Barrier for SlotLogging<M> {
    type Memory = M;
    type On<N: Memory> = SlotLogging<N>;
    type Thread = Batch<Slot>;

    const ABOUT: About = About {
        name: "slot",
        summary: "logs each old slot that is given a young object",
        settings: &[LOG_BATCH],
    };
    const CONTRACT: Contract = Contract::remembering(Precision::Slot);

    fn new(setup: &mut BarrierSetup<'_, '_, M>) -> Self {
        Self { arena: setup.arena(), young_start: setup.young_start(), log: SlotLog::new(setup) }
    }

    fn roles(self) -> Roles {
        Roles::remembering(self.log)
    }

    #[inline(always)]
    fn write<R>(&self, batch: &Batch<Slot>, write: Write, commit: impl FnOnce() -> R) -> R {
        let result = commit();
        self.remember(batch, write.slot, write.value);
        result
    }

    fn copy<R>(&self, batch: &Batch<Slot>, copy: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        let result = commit();
        // If another thread has overwritten a slot since, its own barrier covers the new value.
        copy.targets.iter().for_each(|slot| self.remember(batch, slot, self.arena.load(slot)));
        result
    }

    fn flush(&self, batch: &Batch<Slot>) {
        self.log.flush(batch);
    }
}
