//! All of a heap that does not depend on the barrier's type.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;

use crate::arena::Arena;
use crate::check::Checker;
use crate::collector::{Instance, panic_message};
use crate::context::Context;
use crate::cpu::CpuAccount;
use crate::events::Events;
use crate::memory::Memory;
use crate::roots::Globals;
use crate::safepoint::{Kind, Safepoints, Thread};
use crate::setup::Resource;
use crate::side::Shared;

pub(crate) struct World<M: Memory> {
    pub(crate) collector: Box<dyn Instance<M>>,
    pub(crate) arena: Arena<M>,
    pub(crate) safepoints: Safepoints<M>,
    pub(crate) globals: Globals<M>,
    pub(crate) events: Shared<Events>,
    pub(crate) cpu: CpuAccount,
    pub(crate) check_heap: bool,
    /// Used only in pauses.
    pub(crate) checker: Mutex<Checker>,
    // Last, so that the collector is dropped before the memory that it points to.
    pub(crate) resources: Vec<Resource>,
    pub(crate) _objects: M::Mapping,
}

impl<M: Memory> World<M> {
    pub(crate) fn retire_buffers(&self, thread: &Thread<M>) {
        thread.allocator.retire(|buffers| self.collector.retire(buffers));
    }

    /// Attaches the calling thread as the collector's own, so that pauses stop it too.
    pub(crate) fn as_collector<R>(&self, work: impl FnOnce(&Context<'_, M>) -> R) -> R {
        self.attached(Kind::Collector, work)
    }

    /// Attaches the calling thread, which is no mutator.
    pub(crate) fn attached<R>(&self, kind: Kind, work: impl FnOnce(&Context<'_, M>) -> R) -> R {
        let thread = self.safepoints.attach(kind);
        let context = Context { world: self, thread: &thread, flush: &|| () };
        let result = catch_unwind(AssertUnwindSafe(|| self.or_fail(|| work(&context))));
        self.safepoints.detach(&thread);
        result.unwrap_or_else(|payload| resume_unwind(payload))
    }

    /// Runs collector code. If it panics the heap may be half collected, so no mutator may go on.
    pub(crate) fn or_fail<R>(&self, work: impl FnOnce() -> R) -> R {
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
            self.safepoints.fail(panic_message(&*payload));
            self.collector.shut_down();
            resume_unwind(payload)
        })
    }
}
