//! What the runtime does for a collector: pauses, handshakes, roots and events.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::PoisonError;

use crate::address::{Address, Area, Object};
use crate::check::Checker;
use crate::collector::OutOfMemory;
use crate::events::{EventKind, Events};
use crate::memory::Memory;
use crate::safepoint::{Thread, Threads};
use crate::world::World;

/// A thread that is in collector code: a mutator on a slow path, or one of the collector's own.
pub struct Context<'a, M: Memory> {
    pub(crate) world: &'a World<M>,
    pub(crate) thread: &'a Thread<M>,
    /// Flushes the thread's barrier.
    pub(crate) flush: &'a dyn Fn(),
}

impl<'a, M: Memory> Context<'a, M> {
    /// The heap's event stream.
    pub fn events(&self) -> &'a Events {
        &self.world.events
    }

    /// Stops every thread and runs `work`. If another pause comes first it waits for that instead,
    /// and returns `None`: the reason for this one has probably gone.
    pub fn try_pause<R>(&self, name: &'static str, work: impl FnOnce(&Stopped<'_, M>) -> R) -> Option<R> {
        let (mut work, mut result) = (Some(work), None);
        self.try_pause_erased(name, &mut |stopped| result = work.take().map(|work| work(stopped)));
        result
    }

    #[inline(never)]
    fn try_pause_erased(&self, name: &'static str, work: &mut dyn FnMut(&Stopped<'_, M>)) {
        let Some(threads) = self.try_coordinate() else { return };
        let stopped = Stopped { context: self, threads: &threads, name: Cell::new(name) };
        self.hold_world(&threads, || {
            stopped.checked(work);
            self.note_heap_used();
            stopped.name.get()
        });
    }

    /// Stops every thread and runs `work`, after any other pause.
    pub fn pause<R>(&self, name: &'static str, work: impl FnOnce(&Stopped<'_, M>) -> R) -> R {
        let mut work = Some(work);
        loop {
            if let Some(result) =
                self.try_pause(name, |stopped| work.take().map(|work| work(stopped))).flatten()
            {
                return result;
            }
        }
    }

    /// The other threads that are attached now. One that attaches later sees all that the caller has done.
    pub fn other_threads(&self) -> Vec<OtherThread<M>> {
        let threads = self.world.safepoints.threads().into_iter();
        threads.filter(|thread| !std::ptr::eq(&**thread, self.thread)).map(OtherThread).collect()
    }

    /// Stops one thread alone and runs `work`. The time for which it holds the thread is a stall.
    pub fn handshake(&self, name: &'static str, thread: &OtherThread<M>, work: impl FnOnce(&Held<'_, M>)) {
        while self.try_coordinate().is_none() {}
        let (world, thread) = (self.world, &*thread.0);
        self.stop(&[thread]);
        world.safepoints.unprotect_page();
        world.events.timed(name, EventKind::Stall, || {
            world.or_fail(|| {
                world.retire_buffers(thread);
                work(&Held(thread));
            });
        });
        world.safepoints.release(&[thread], || ());
    }

    /// Returns when every other thread has passed a safepoint, and so sees all that the caller has done.
    pub fn handshake_all(&self, name: &'static str) {
        self.other_threads().iter().for_each(|thread| self.handshake(name, thread, |_| ()));
    }

    /// Shows the global roots to `visit` while mutators run. The caller must keep moving pauses out.
    /// A root made later is reported to [`Instance::rooted_globally`](crate::collector::Instance).
    pub fn visit_globals(&self, mut visit: impl FnMut(Object)) {
        self.world.globals.update(&mut in_place(&mut visit));
    }

    /// Waits for the collector in a safe region, and records that as a stall.
    pub fn stall<R>(&self, cause: &'static str, wait: impl FnOnce() -> R) -> R {
        self.events().stall(cause, || self.blocking(wait))
    }

    /// Runs `wait`, which must not touch the heap, in a safe region.
    pub fn blocking<R>(&self, wait: impl FnOnce() -> R) -> R {
        (self.flush)();
        self.world.safepoints.enter(self.thread);
        let result = catch_unwind(AssertUnwindSafe(wait));
        self.world.safepoints.leave(self.thread);
        self.note_resumed();
        result.unwrap_or_else(|payload| resume_unwind(payload))
    }

    /// Stops here if a pause is waiting for this thread.
    pub fn poll(&self) {
        if self.thread.is_armed() {
            self.held(|| self.world.safepoints.await_release(self.thread));
        }
    }

    /// Waits for a coordinator.
    fn held(&self, wait: impl FnOnce()) {
        self.world.safepoints.watch.hold(&self.thread.watched);
        self.blocking(wait);
    }

    /// Lets this thread's helpers ask whether it should [`poll`](Context::poll).
    pub fn is_awaited(&self) -> impl Fn() -> bool + Sync + use<'a, M> {
        let thread = self.thread;
        move || thread.is_armed()
    }

    /// The slow path of allocation.
    pub(crate) fn allocate(&self, granules: usize) -> Object {
        let (world, allocator) = (self.world, &self.thread.allocator);
        self.poll();
        if !allocator.prepare(&world.arena, granules) {
            let mut buffers = allocator.retire(|buffers| world.collector.retire(buffers));
            let cause = self.thread.cause.replace("allocation");
            let refilled = world.collector.refill(self, allocator.need(granules), &mut buffers);
            self.thread.cause.set(cause);
            if refilled.is_err() {
                resume_unwind(Box::new(OutOfMemory));
            }
            allocator.adopt(buffers);
            allocator.prepare(&world.arena, granules);
        }
        allocator.bump(granules).expect("the collector's buffer is too small")
    }

    /// The coordinator stays running, so no other pause can begin before it has used its result.
    pub(crate) fn try_coordinate(&self) -> Option<Threads<M>> {
        let threads = self.world.safepoints.try_coordinate();
        match threads {
            Some(_) => (self.flush)(),
            None => self.held(|| self.world.safepoints.await_no_coordinator()),
        }
        threads
    }
}

fn in_place(visit: &mut impl FnMut(Object)) -> impl FnMut(Object) -> Object {
    |object| {
        visit(object);
        object
    }
}

/// A thread to shake hands with. If it has exited, it has no roots.
pub struct OtherThread<M>(std::sync::Arc<Thread<M>>);

/// The proof that one thread is stopped, with its buffers retired and its barrier flushed.
pub struct Held<'a, M>(&'a Thread<M>);

impl<M: Memory> Held<'_, M> {
    /// Shows the thread's roots to `visit`.
    pub fn visit_roots(&self, mut visit: impl FnMut(Object)) {
        self.0.roots.update(&mut in_place(&mut visit));
    }

    /// See [`Stopped::visit_roots_conservatively`].
    pub fn visit_roots_conservatively(
        &self,
        heap: Area,
        find: &dyn Fn(Address) -> Option<Object>,
        visit: &mut dyn FnMut(Object),
    ) {
        self.0.roots.visit_conservatively(heap, find, visit);
    }
}

/// The proof that the world is stopped, with every buffer retired and every barrier flushed.
pub struct Stopped<'a, M: Memory> {
    context: &'a Context<'a, M>,
    threads: &'a Threads<M>,
    name: Cell<&'static str>,
}

impl<M: Memory> Stopped<'_, M> {
    /// The heap's event stream.
    pub fn events(&self) -> &Events {
        self.context.events()
    }

    /// Changes the name under which this pause is recorded.
    pub fn rename(&self, name: &'static str) {
        self.name.set(name);
    }

    /// Replaces the object in every root, of threads and global, by what `visit` returns.
    pub fn update_roots(&self, mut visit: impl FnMut(Object) -> Object) {
        self.threads.iter().for_each(|thread| thread.roots.update(&mut visit));
        self.context.world.globals.update(&mut visit);
    }

    /// Shows every root to `visit`.
    pub fn visit_roots(&self, mut visit: impl FnMut(Object)) {
        self.update_roots(in_place(&mut visit));
    }

    /// Like [`Stopped::visit_roots`], but ignores the frames' maps. Each of their words that points into `heap`
    /// is a root if `find` knows an object there.
    pub fn visit_roots_conservatively(
        &self,
        heap: Area,
        find: &dyn Fn(Address) -> Option<Object>,
        visit: &mut dyn FnMut(Object),
    ) {
        self.threads.iter().for_each(|thread| thread.roots.visit_conservatively(heap, find, visit));
        self.context.visit_globals(visit);
    }

    /// Whether the experiment asked for `check_heap`.
    pub fn checks_heap(&self) -> bool {
        self.context.world.check_heap
    }

    /// Retraces the heap with the independent checker, and returns the bytes of the reachable objects that `count`.
    ///
    /// # Panics
    /// If a reachable object is not one that the collector `will_keep`, naming its parent.
    pub fn retrace(&self, counts: impl Fn(Object) -> bool, will_keep: impl Fn(Object) -> bool) -> usize {
        self.check("at the end of marking", |checker, roots| {
            checker.reachable_bytes(self.context.world, roots, &counts, &will_keep)
        })
    }

    /// With `check_heap`, panics if a reachable reference leads to no object. A collection that follows another
    /// in one pause calls it first, or it would follow what a faulty barrier has left, and crash. A model cannot.
    pub fn check_references(&self) {
        if self.checks_heap() && !M::IS_MODEL {
            self.check("between collections", |checker, roots| checker.references(self.context.world, roots));
        }
    }

    fn checked<R>(&self, work: impl FnOnce(&Self) -> R) -> R {
        let world = self.context.world;
        self.threads.iter().for_each(|thread| world.retire_buffers(thread));
        self.context.note_heap_used();
        // Any thread may drop a global root at any time, but all passes of a pause must see the same roots.
        let _globals = world.globals.pin();
        if !world.check_heap {
            return work(self);
        }
        let before = self.check("before", |checker, roots| checker.snapshot(world, roots));
        let result = work(self);
        self.check("after", |checker, roots| checker.compare(world, roots, &before));
        result
    }

    fn check<R>(&self, when: &str, check: impl FnOnce(&mut Checker, &[Object]) -> Result<R, String>) -> R {
        let mut roots = Vec::new();
        self.visit_roots(|object| roots.push(object));
        let mut checker = self.context.world.checker.lock().unwrap_or_else(PoisonError::into_inner);
        check(&mut checker, &roots)
            .unwrap_or_else(|fault| panic!("heap check failed {when} (pause `{}`): {fault}", self.name.get()))
    }
}
