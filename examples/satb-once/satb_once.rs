//! Snapshot at the beginning, with each object logged once in a marking.
//!
//! Invariant: before any slot of an object changes, all that it referred to in the snapshot is logged.
//!
//! ```text
//! if marking and not logged[holder] { log(each slot of holder); logged[holder] = true }
//! *slot = value
//! ```
//!
//! The bit is set last. If it came first, another thread could see it and overwrite a slot that the first has
//! yet to read. This way two threads may both log an object, which does no harm.

use gclab::extend::barrier::*;

const MAX_SLOTS: Setting = Setting {
    name: "max_slots",
    help: "an object with more slots has each overwritten one logged, as under `satb`",
    kind: Kind::Count { default: 16, min: 0, max: 1 << 32 },
};
const LOGGED_OBJECTS: &str = "logged_objects";

#[derive(Clone, Copy)]
pub struct SatbOnce<M: Memory = Native, const SETS_BIT_FIRST: bool = false> {
    arena: Arena<M>,
    marks: Marks<M>,
    logged: Bitmap<M>,
    log: GreyLog<M>,
    max_slots: usize,
    events: Shared<Events>,
}

/// It has the race. `verify` refutes it, and an experiment with it can lose objects.
pub type FirstAttempt = SatbOnce<Native, true>;

#[derive(Default)]
pub struct Thread {
    batch: Batch<Object>,
    logged_objects: LocalCount,
}

impl<M: Memory, const SETS_BIT_FIRST: bool> SatbOnce<M, SETS_BIT_FIRST> {
    #[inline(always)]
    fn is_due(&self, holder: Object) -> bool {
        self.marks.in_progress() && !self.logged.get(holder)
    }

    #[inline(never)]
    fn log_before(&self, thread: &Thread, holder: Object, written: impl Iterator<Item = Slot>) {
        count_slow_path(Role::Marking);
        let log = |slot| self.log.shade(&thread.batch, self.arena.load(slot));
        let slots = self.arena.slots(holder, self.arena.header(holder));
        if slots.len() > self.max_slots {
            return written.for_each(log);
        }
        thread.logged_objects.add(1);
        if SETS_BIT_FIRST {
            self.logged.set::<true>(holder);
            slots.iter().for_each(log);
        } else {
            slots.iter().for_each(log);
            self.logged.set::<true>(holder);
        }
    }
}

// SAFETY: a write goes ahead only once the value that its slot had in the snapshot is logged.
unsafe impl<M: Memory, const SETS_BIT_FIRST: bool> Barrier for SatbOnce<M, SETS_BIT_FIRST> {
    type Memory = M;
    type On<N: Memory> = SatbOnce<N, SETS_BIT_FIRST>;
    type Thread = Thread;

    const ABOUT: About = About {
        name: if SETS_BIT_FIRST { "first-attempt" } else { "satb-once" },
        summary: "logs all that an object refers to, on its first write in a marking",
        settings: &[MAX_SLOTS, LOG_BATCH],
    };
    const CONTRACT: Contract = Contract::marking(MarkingNeeds::SNAPSHOT);
    const COUNTERS: &[&str] = &[LOGGED_OBJECTS];

    fn new(setup: &mut BarrierSetup<'_, '_, M>) -> Self {
        Self {
            arena: setup.arena(),
            marks: setup.marks(),
            logged: setup.bitmap("logged objects"),
            log: GreyLog::new(setup),
            // A model's objects have up to three slots, and it must meet both kinds.
            max_slots: if M::IS_MODEL { 2 } else { setup.options().number(&MAX_SLOTS) as usize },
            events: setup.events(),
        }
    }

    fn roles(self) -> Roles {
        Roles::marking(self)
    }

    #[inline(always)]
    fn write<R>(&self, thread: &Thread, write: Write, commit: impl FnOnce() -> R) -> R {
        if self.is_due(write.holder) {
            self.log_before(thread, write.holder, [write.slot].into_iter());
        }
        commit()
    }

    fn copy<R>(&self, thread: &Thread, copy: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        if self.is_due(copy.holder) {
            self.log_before(thread, copy.holder, copy.targets.iter());
        }
        commit()
    }

    fn flush(&self, thread: &Thread) {
        self.log.flush(&thread.batch);
        thread.logged_objects.flush(&self.events, LOGGED_OBJECTS);
    }
}

impl<M: Memory, const SETS_BIT_FIRST: bool> Marking for SatbOnce<M, SETS_BIT_FIRST> {
    fn hand_over(&self, marker: &mut dyn MarkWork) {
        self.log.hand_over(marker);
    }

    fn relieve(&self, marker: &mut dyn MarkWork) {
        self.log.relieve(marker);
    }

    fn reset(&self) {
        self.log.reset();
        self.logged.clear_area(self.arena.whole());
    }
}
