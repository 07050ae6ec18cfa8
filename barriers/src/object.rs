//! Object logging: remembering at the precision of an object.
//!
//! Invariant: at a pause, an old slot that refers to a young object belongs to a logged object, or
//! was recorded by the collector.
//!
//! ```text
//! if holder is old and not logged[holder] { if test_and_set(logged[holder]) { log(holder) } }
//! *slot = value
//! ```
//!
//! Only the first write to an object between two collections takes the slow path. The price is that
//! the collector scans all of the object, however long an array it is. The atomic test-and-set keeps
//! two threads from erasing each other's bit in a shared word. A thread that loses the race, or sees
//! the bit set, can rely on the winner: that one flushes its log before any pause begins.

use gclab_runtime::address::{Address, Area, Object, Position, Slot};
use gclab_runtime::barrier::{ArrayCopy, Barrier, Write};
use gclab_runtime::memory::{Memory, Native};
use gclab_runtime::plugin::{About, Role};
use gclab_runtime::profile::count_slow_path;
use gclab_runtime::roles::{Contract, Precision, Remembered, Remembering, Roles};
use gclab_runtime::setup::BarrierSetup;
use gclab_runtime::side::{Bitmap, Queue};

use crate::log::{Batch, LOG_BATCH, Log};

/// The `object` barrier.
#[derive(Clone, Copy)]
pub struct ObjectLogging<M: Memory = Native> {
    young_start: Address,
    logged: Bitmap<M>,
    log: Log<M, Object>,
    /// The collector knows the slots that it writes, but not their objects.
    recorded: Queue<M, Slot>,
}

impl<M: Memory> ObjectLogging<M> {
    #[inline(always)]
    fn remember(&self, batch: &Batch<Object>, holder: Object) {
        if holder.address() < self.young_start && !self.logged.get(holder) {
            self.log_once(batch, holder);
        }
    }

    #[cold]
    fn log_once(&self, batch: &Batch<Object>, holder: Object) {
        count_slow_path(Role::Remembering);
        if self.logged.set::<true>(holder) {
            self.log.push(batch, holder);
        }
    }
}

// SAFETY: a written old object has its bit set and is in the log, and `take` removes both together.
unsafe impl<M: Memory> Barrier for ObjectLogging<M> {
    type Memory = M;
    type On<N: Memory> = ObjectLogging<N>;
    type Thread = Batch<Object>;

    const ABOUT: About =
        About { name: "object", summary: "logs each old object on its first write", settings: &[LOG_BATCH] };
    const CONTRACT: Contract = Contract::remembering(Precision::Object);

    fn new(setup: &mut BarrierSetup<'_, '_, M>) -> Self {
        Self {
            young_start: setup.young_start(),
            logged: setup.bitmap("logged objects"),
            log: Log::new(setup),
            recorded: setup.queue(),
        }
    }

    fn roles(self) -> Roles {
        Roles::remembering(self)
    }

    #[inline(always)]
    fn write<R>(&self, batch: &Batch<Object>, write: Write, commit: impl FnOnce() -> R) -> R {
        self.remember(batch, write.holder);
        commit()
    }

    fn copy<R>(&self, batch: &Batch<Object>, copy: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        self.remember(batch, copy.holder);
        commit()
    }

    fn flush(&self, batch: &Batch<Object>) {
        self.log.flush(batch);
    }
}

impl<M: Memory> Remembering for ObjectLogging<M> {
    fn take(&self, _: Area, into: &mut dyn Remembered) {
        self.log.drain(|objects| {
            objects.iter().for_each(|&object| self.logged.clear::<false>(object));
            into.objects(objects);
        });
        self.recorded.take().iter().for_each(|slots| into.slots(slots));
    }

    fn record(&self, slots: &[Slot]) {
        self.recorded.push(slots.to_vec());
    }
}
