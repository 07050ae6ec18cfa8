//! A log of slots, with a bit for each that keeps it from being logged twice between two collections.

use gclab_runtime::address::{Area, Position, Slot};
use gclab_runtime::memory::Ordering::Relaxed;
use gclab_runtime::memory::{Atomic, Memory, Word};
use gclab_runtime::roles::{Remembered, Remembering};
use gclab_runtime::setup::Setup;
use gclab_runtime::side::Table;

use crate::log::{Batch, Log};

/// All that the collector needs of a barrier that remembers slots.
#[derive(Clone, Copy)]
pub struct SlotLog<M: Memory> {
    logged: Table<M, u8>,
    log: Log<M, Slot>,
}

impl<M: Memory> SlotLog<M> {
    /// An empty log.
    pub fn new(setup: &mut Setup<'_, M>) -> Self {
        Self { logged: setup.table("logged slots", 8 * M::Width::BYTES), log: Log::new(setup) }
    }

    /// Whether some thread has logged the slot. That one flushes before any pause begins.
    #[inline(always)]
    pub fn has(&self, slot: Slot) -> bool {
        let (byte, bit) = self.bit(slot);
        byte.load(Relaxed) & bit != 0
    }

    /// Logs the slot unless it is logged, and returns whether it did.
    #[inline]
    pub fn add(&self, batch: &Batch<Slot>, slot: Slot) -> bool {
        self.claim(slot).then(|| self.log.push(batch, slot)).is_some()
    }

    /// Hands over this thread's batch.
    pub fn flush(&self, batch: &Batch<Slot>) {
        self.log.flush(batch);
    }

    /// Atomic, or two threads could erase each other's bit in a shared byte.
    fn claim(&self, slot: Slot) -> bool {
        let (byte, bit) = self.bit(slot);
        !self.has(slot) && byte.fetch_or(bit, Relaxed) & bit == 0
    }

    #[inline(always)]
    fn bit(&self, slot: Slot) -> (&Atomic<M, u8>, u8) {
        (self.logged.at(slot), 1 << (slot.offset() / M::Width::BYTES % 8))
    }
}

impl<M: Memory> Remembering for SlotLog<M> {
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
