//! The interface of workloads. The borrow checker does the job of a compiler's reference maps.
//!
//! Loads and stores borrow the [`Mutator`] shared. Whatever can reach a safepoint (allocating,
//! polling, blocking) borrows it exclusively. A [`Ref`] borrows the mutator too, so it cannot outlive
//! a safepoint; what must survive one sits in a [`Root`] or a [`Global`].

mod access;
mod frames;
mod fresh;
mod handles;
mod layout;

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

pub use frames::Frames;
pub use fresh::Fresh;
pub use handles::{Global, Ref, Root};
pub use layout::{
    Array, Field, Indexed, MAX_PADDING, Nest, Record, RefPlace, Scalar, ScalarField, ScalarPlace, Scalars,
};

pub use crate::allocator::Allocated;
use crate::arena::Arena;
use crate::barrier::Barrier;
use crate::collector::Request;
use crate::context::Context;
use crate::polling::{BytePoll, PagePoll, Poll};
use crate::safepoint::Thread;
use crate::world::World;

/// One thread's access to a heap, from [`Heap::attach`](crate::Heap::attach).
pub struct Mutator<'h, B: Barrier> {
    arena: Arena<B::Memory>,
    barrier: B,
    local: B::Thread,
    thread: &'h Thread<B::Memory>,
    poll: BytePoll<'h, B::Memory>,
    world: &'h World<B::Memory>,
    /// Ties it to its thread, and makes `'h` name this attachment alone.
    brand: PhantomData<*mut &'h ()>,
}

impl<'h, B: Barrier> Mutator<'h, B> {
    pub(crate) fn new(world: &'h World<B::Memory>, thread: &'h Thread<B::Memory>, mut barrier: B) -> Self {
        barrier.resume();
        let poll = BytePoll::new(thread, world.safepoints.page.as_ref());
        Self {
            arena: world.arena,
            barrier,
            local: B::Thread::default(),
            thread,
            poll,
            world,
            brand: PhantomData,
        }
    }

    /// A safepoint. A loop that neither allocates nor polls holds up every pause.
    #[inline(always)]
    pub fn poll(&mut self) {
        if self.poll.is_due() {
            self.stop();
        }
    }

    /// The first half of [`Mutator::poll`], for a hot loop that holds references.
    pub fn kind_of_poll(&self) -> Poll<'h, B::Memory> {
        self.world
            .safepoints
            .page
            .as_ref()
            .map_or(Poll::Flag(self.poll), |page| Poll::Page(PagePoll::new(page)))
    }

    /// The second half: waits for any pause that wants this thread.
    #[cold]
    #[inline(never)]
    pub fn stop(&mut self) {
        self.in_runtime(|context| context.poll());
    }

    /// Runs `wait` in a safe region, where pauses need not wait for this thread. `Send` keeps the
    /// thread's roots out of it.
    pub fn blocking<R>(&mut self, wait: impl FnOnce() -> R + Send) -> R {
        self.in_runtime(|context| context.blocking(wait))
    }

    /// Runs a collection, and returns when it is complete.
    pub fn collect(&mut self, request: Request) {
        self.in_runtime(|context| context.world.collector.collect(context, request));
    }

    /// What this thread has allocated since it attached.
    pub fn allocated(&self) -> Allocated {
        self.thread.allocator.allocated()
    }

    #[inline(always)]
    fn in_runtime<R>(&mut self, work: impl FnOnce(&Context<'_, B::Memory>) -> R) -> R {
        let flush = &|| self.barrier.flush(&self.local);
        let context = Context { world: self.world, thread: self.thread, flush };
        if const { B::CONTRACT.load.is_none() } {
            return work(&context);
        }
        // A workload may go on after running out of memory.
        let result = catch_unwind(AssertUnwindSafe(|| work(&context)));
        self.barrier.resume();
        result.unwrap_or_else(|payload| resume_unwind(payload))
    }

    pub(crate) fn exit(&self) {
        self.barrier.exit(&self.local);
        self.thread.roots.stack.borrow_mut().clear();
    }
}
