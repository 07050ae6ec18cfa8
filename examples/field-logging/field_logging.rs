//! Field logging: each slot of an old object is logged on its first write after a collection.
//!
//! Invariant: at a pause, an old slot that refers to a young object is in the log.
//!
//! ```text
//! if holder is old and not logged[slot] { if test_and_set(logged[slot]) { log(slot) } }
//! *slot = value
//! ```
//!
//! Unlike `slot`, it does not ask what is stored, and it tests the bit inline. So a slot that is written
//! again and again takes the slow path once.

use gclab::extend::barrier::*;

const SKIP_NULL: Setting =
    Setting { name: "skip_null", help: "do not log a write of null", kind: Kind::Flag { default: true } };
const LOGGED_FIELDS: &str = "logged_fields";

#[derive(Clone, Copy)]
pub struct FieldLogging<M: Memory = Native> {
    young_start: Address,
    skips_null: bool,
    log: SlotLog<M>,
    events: Shared<Events>,
}

#[derive(Default)]
pub struct Thread {
    batch: Batch<Slot>,
    logged_fields: LocalCount,
}

impl<M: Memory> FieldLogging<M> {
    #[inline(always)]
    fn remember(&self, thread: &Thread, slot: Slot) {
        if slot.address() < self.young_start && !self.log.has(slot) {
            self.log_once(thread, slot);
        }
    }

    #[inline(never)]
    fn log_once(&self, thread: &Thread, slot: Slot) {
        count_slow_path(Role::Remembering);
        thread.logged_fields.add(self.log.add(&thread.batch, slot).into());
    }
}

// SAFETY: an old slot that is given any object is in the log until the next collection takes it.
unsafe impl<M: Memory> Barrier for FieldLogging<M> {
    type Memory = M;
    type On<N: Memory> = FieldLogging<N>;
    type Thread = Thread;

    const ABOUT: About = About {
        name: "field",
        summary: "logs each old slot on its first write",
        settings: &[SKIP_NULL, LOG_BATCH],
    };
    const CONTRACT: Contract = Contract::remembering(Precision::Slot);
    const COUNTERS: &[&str] = &[LOGGED_FIELDS];

    fn new(setup: &mut BarrierSetup<'_, '_, M>) -> Self {
        Self {
            young_start: setup.young_start(),
            skips_null: setup.options().flag(&SKIP_NULL),
            log: SlotLog::new(setup),
            events: setup.events(),
        }
    }

    fn roles(self) -> Roles {
        Roles::remembering(self.log)
    }

    #[inline(always)]
    fn write<R>(&self, thread: &Thread, write: Write, commit: impl FnOnce() -> R) -> R {
        if write.value.is_some() || !self.skips_null {
            self.remember(thread, write.slot);
        }
        commit()
    }

    fn copy<R>(&self, thread: &Thread, copy: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        copy.targets.iter().for_each(|slot| self.remember(thread, slot));
        commit()
    }

    fn flush(&self, thread: &Thread) {
        self.log.flush(&thread.batch);
        thread.logged_fields.flush(&self.events, LOGGED_FIELDS);
    }
}
