//! Steele's retreating barrier.
//!
//! Invariant: a black object that refers to a white one is logged, and so will be scanned again.
//!
//! ```text
//! mutator                                     marker
//! *slot = value                               make holder black
//! StoreLoad                                   StoreLoad
//! if holder is black and value is white       read holder's slots
//!     and not regreyed[holder] { log(holder) }
//! ```
//!
//! Of the insertion barriers it keeps the least garbage, since a value that is overwritten again
//! before the rescan is never marked. The store must come before the test, with a fence between: then
//! either the marker reads the new value, or the mutator reads black. The bit that keeps a holder from
//! being logged twice is cleared before the rescan, with the same fence, for the same reason.

use gclab_runtime::address::Object;
use gclab_runtime::barrier::{ArrayCopy, Barrier, Write};
use gclab_runtime::memory::Ordering::SeqCst;
use gclab_runtime::memory::{Memory, Native};
use gclab_runtime::plugin::{About, Role};
use gclab_runtime::profile::count_slow_path;
use gclab_runtime::roles::{Contract, MarkWork, Marking, MarkingNeeds, Roles};
use gclab_runtime::setup::BarrierSetup;
use gclab_runtime::side::{Bitmap, Marks};

use crate::log::{Batch, LOG_BATCH, Log};

/// The `steele` barrier.
#[derive(Clone, Copy)]
pub struct Steele<M: Memory = Native> {
    marks: Marks<M>,
    regreyed: Bitmap<M>,
    log: Log<M, Object>,
}

impl<M: Memory> Steele<M> {
    /// After a store into `holder` of what `may_be_white`.
    #[inline(never)]
    fn retreat(&self, batch: &Batch<Object>, holder: Object, may_be_white: impl FnOnce() -> bool) {
        count_slow_path(Role::Marking);
        M::fence(SeqCst);
        if self.marks.is_black(holder)
            && !self.regreyed.get(holder)
            && may_be_white()
            && self.regreyed.set::<true>(holder)
        {
            self.log.push(batch, holder);
        }
    }
}

// SAFETY: after a write the marker has yet to read the slot, or the holder is logged.
unsafe impl<M: Memory> Barrier for Steele<M> {
    type Memory = M;
    type On<N: Memory> = Steele<N>;
    type Thread = Batch<Object>;

    const ABOUT: About = About {
        name: "steele",
        summary: "makes a black object grey again when it is given a white one",
        settings: &[LOG_BATCH],
    };
    const CONTRACT: Contract =
        Contract::marking(MarkingNeeds { fence_before_scan: true, ..MarkingNeeds::INCREMENTAL });

    fn new(setup: &mut BarrierSetup<'_, '_, M>) -> Self {
        Self { marks: setup.marks(), regreyed: setup.bitmap("regreyed objects"), log: Log::new(setup) }
    }

    fn roles(self) -> Roles {
        Roles::marking(self)
    }

    #[inline(always)]
    fn write<R>(&self, batch: &Batch<Object>, write: Write, commit: impl FnOnce() -> R) -> R {
        let result = commit();
        if let Some(value) = write.value
            && self.marks.in_progress()
        {
            self.retreat(batch, write.holder, move || self.marks.is_white(value));
        }
        result
    }

    fn copy<R>(&self, batch: &Batch<Object>, copy: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        let result = commit();
        if self.marks.in_progress() {
            self.retreat(batch, copy.holder, || true);
        }
        result
    }

    fn flush(&self, batch: &Batch<Object>) {
        self.log.flush(batch);
    }
}

impl<M: Memory> Marking for Steele<M> {
    fn hand_over(&self, marker: &mut dyn MarkWork) {
        self.log.drain(|holders| {
            holders.iter().for_each(|&holder| self.regreyed.clear::<true>(holder));
            M::fence(SeqCst);
            marker.rescan(holders);
        });
    }
}
