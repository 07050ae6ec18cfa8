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

use gclab_runtime::address::{Address, Area, Object, Position, Slot};
use gclab_runtime::arena::Arena;
use gclab_runtime::barrier::{ArrayCopy, Barrier, Write};
use gclab_runtime::memory::Ordering::Relaxed;
use gclab_runtime::memory::{Atomic, Memory, Native, Word};
use gclab_runtime::plugin::{About, Role};
use gclab_runtime::profile::count_slow_path;
use gclab_runtime::roles::{Contract, Precision, Remembered, Remembering, Roles};
use gclab_runtime::setup::BarrierSetup;
use gclab_runtime::side::Table;

use crate::log::{Batch, Log};

/// The `slot` barrier.
#[derive(Clone, Copy)]
pub struct SlotLogging<M: Memory = Native> {
    arena: Arena<M>,
    young_start: Address,
    logged: Table<M, u8>,
    log: Log<M, Slot>,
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
        if self.claim(slot) {
            self.log.push(batch, slot);
        }
    }

    /// Sets the slot's bit, and returns whether it was clear.
    fn claim(&self, slot: Slot) -> bool {
        let (byte, bit) = self.bit(slot);
        byte.load(Relaxed) & bit == 0 && byte.fetch_or(bit, Relaxed) & bit == 0
    }

    fn bit(&self, slot: Slot) -> (&Atomic<M, u8>, u8) {
        (self.logged.at(slot), 1 << (slot.offset() / M::Width::BYTES % 8))
    }
}

// SAFETY: an old slot given a young value has its bit set and is in the log, and `take` removes both.
unsafe impl<M: Memory> Barrier for SlotLogging<M> {
    type Memory = M;
    type On<N: Memory> = SlotLogging<N>;
    type Thread = Batch<Slot>;

    const ABOUT: About =
        About { name: "slot", summary: "logs each old slot that is given a young object", settings: &[] };
    const CONTRACT: Contract = Contract::remembering(Precision::Slot);

    fn new(setup: &mut BarrierSetup<'_, '_, M>) -> Self {
        Self {
            arena: setup.arena(),
            young_start: setup.young_start(),
            logged: setup.table("logged slots", 8 * M::Width::BYTES),
            log: Log::new(setup),
        }
    }

    fn roles(self) -> Roles {
        Roles::remembering(self)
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

impl<M: Memory> Remembering for SlotLogging<M> {
    fn take(&self, _: Area, into: &mut dyn Remembered) {
        self.log.drain(|slots| {
            // The slots that share a byte are all in the log, so the whole byte can go.
            slots.iter().for_each(|&slot| self.logged.at(slot).store(0, Relaxed));
            into.slots(slots);
        });
    }

    fn record(&self, slots: &[Slot]) {
        self.log.extend(&slots.iter().copied().filter(|&slot| self.claim(slot)).collect::<Vec<_>>());
    }
}
