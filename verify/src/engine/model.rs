//! The `Memory` that both engines share: it turns each call into a request, or runs it directly.

use std::alloc::{self, Layout};
use std::io;
use std::marker::PhantomData;
use std::panic::Location;
use std::ptr::NonNull;

use gclab_runtime::memory::Ordering::{self, Relaxed};
use gclab_runtime::memory::{Gang, Mapping, Memory, Narrow, Update, Word};

use super::deque::ModelDeque;
use super::fiber::{self, Job};
use super::monitor::{self, ModelMonitor};
use super::request::{Access, Caller, Operation, RealCell, Reply, Request};
use super::world::{self, Route};
use super::{Kind, Place, Site, Step};

/// A modelled machine: [`Tso`](super::Tso) or [`Loom`](super::Loom). Outside an exploration it is plain
/// memory for one thread.
#[derive(Clone, Copy, Debug)]
pub struct Model<B>(PhantomData<B>);

// SAFETY: on one OS thread, which is all that a model runs, each operation has its documented effect.
// Mutators share that thread, so `claim_thread` cannot refuse: only the checker's scenarios use a model.
unsafe impl<B: Copy + Send + Sync + 'static> Memory for Model<B> {
    type Width = Narrow;
    type Mapping = Allocation;
    type Monitor<T: Send> = ModelMonitor<T>;
    type Deque<T: Send> = ModelDeque<T>;
    type Gang = ModelGang;

    const IS_MODEL: bool = true;

    #[inline]
    fn load<W: Word>(cell: &W::Cell, order: Ordering) -> W {
        if world::go_direct() {
            return W::raw_load(cell, order);
        }
        access(cell, Operation::Load, [order; 2], None)
    }

    #[inline]
    fn store<W: Word>(cell: &W::Cell, value: W, order: Ordering) {
        if world::go_direct() {
            return W::raw_store(cell, value, order);
        }
        access::<W>(cell, Operation::Store(value.to_u64()), [order; 2], None);
    }

    #[inline]
    fn update<W: Word>(cell: &W::Cell, update: Update, operand: W, order: Ordering) -> W {
        if world::go_direct() {
            return W::raw_update(cell, update, operand, order);
        }
        access(cell, Operation::Update(update, operand.to_u64()), [order; 2], None)
    }

    #[inline]
    fn compare_exchange<W: Word>(
        cell: &W::Cell,
        expected: W,
        value: W,
        success: Ordering,
        failure: Ordering,
    ) -> Result<W, W> {
        if world::go_direct() {
            return W::raw_compare_exchange(cell, expected, value, success, failure);
        }
        let operation = Operation::CompareExchange { expected: expected.to_u64(), value: value.to_u64() };
        let found = access(cell, operation, [success, failure], None);
        if found == expected { Ok(found) } else { Err(found) }
    }

    #[inline]
    fn fence(order: Ordering) {
        assert!(order != Relaxed, "there is no relaxed fence");
        if !world::go_direct() {
            fence(order, None);
        }
    }

    unsafe fn claim_thread(_claimed: bool) -> bool {
        false
    }

    fn cover(path: &'static str, ran: bool) {
        world::with(|world| world.cover(path, ran));
    }
}

/// An access with its orderings on success and on failure. `internal` names the place of one that belongs
/// to the model's own deque, and cannot be weakened.
#[inline]
#[track_caller]
pub fn access<W: Word>(
    cell: &W::Cell,
    operation: Operation,
    orders: [Ordering; 2],
    internal: Option<Place>,
) -> W {
    // SAFETY: the cell is borrowed throughout.
    W::from_u64(unsafe {
        access_real(RealCell::of::<W>(cell), operation, orders, internal, Location::caller())
    })
}

/// # Safety
/// The cell must not be freed before this returns.
unsafe fn access_real(
    cell: RealCell,
    operation: Operation,
    [order, failure]: [Ordering; 2],
    internal: Option<Place>,
    location: Caller,
) -> u64 {
    let route = world::route();
    let access = world::with(|world| {
        // SAFETY: the caller's promise.
        unsafe { world.settle(cell) };
        let site =
            Site { kind: operation.kind(), order: if order == Relaxed { failure } else { order }, location };
        let weakened =
            site.order != Relaxed && route == Route::Engine && internal.is_none() && world.visit(site);
        let [order, failure] = if weakened { [Relaxed; 2] } else { [order, failure] };
        let place = internal.unwrap_or_else(|| world.place(cell.address));
        Access { cell, operation, order, failure, place, location }
    });
    let reply = if route == Route::Engine {
        fiber::ask(Request::Access(access))
    } else {
        // SAFETY: the caller's promise.
        unsafe {
            let value = cell.read();
            access.written(value).inspect(|&new| cell.write(new));
            Reply { value, ..Reply::default() }
        }
    };
    world::with(|world| world.log(|| access.step(reply)));
    reply.value
}

/// A fence. `internal` is as for [`access`].
#[track_caller]
pub fn fence(order: Ordering, internal: Option<Place>) {
    let location = Location::caller();
    if world::route() == Route::Engine {
        if internal.is_none() && world::with(|world| world.visit(Site { kind: Kind::Fence, order, location }))
        {
            return;
        }
        fiber::ask(Request::Fence(order));
    }
    let place = internal.unwrap_or(Place::Nowhere);
    world::with(|world| world.log(|| Step { place, order: Some(order), ..Step::new(Kind::Fence, location) }));
}

/// Logs a step that has only a kind and a place.
#[track_caller]
pub fn log(kind: Kind, place: Place) {
    let location = Location::caller();
    world::with(|world| world.log(|| Step { place, ..Step::new(kind, location) }));
}

#[track_caller]
pub fn concurrently(threads: &mut [&mut dyn FnMut()]) {
    let Some((first, others)) = threads.split_first_mut() else { return };
    if others.is_empty() {
        return first();
    }
    assert!(world::is_exploring(), "model threads exist only inside `Engine::explore`");
    if world::route() == Route::Bypass {
        return fiber::give_up();
    }
    // SAFETY: once the threads exist nothing unwinds this frame before the join, and a join is answered
    // only when they have ended, even in an execution that is over.
    let jobs: Vec<_> = others.iter_mut().map(|other| unsafe { Job::new(*other) }).collect();
    let was_free = monitor::tell_engine();
    log(Kind::Fork, Place::Nowhere);
    if !fiber::suspend(Request::Fork(&raw const *jobs)).abandon {
        fiber::run_caught(*first);
    }
    fiber::ask(Request::Join);
    world::with(|world| world.entered_alone = was_free.then(Vec::new));
    log(Kind::Join, Place::Nowhere);
}

/// A gang whose helpers are new model threads on each run.
pub struct ModelGang(usize);

impl Gang for ModelGang {
    fn new(workers: usize) -> Self {
        Self(workers)
    }

    #[track_caller]
    fn run(&self, task: &(dyn Fn(usize) + Sync)) {
        if self.0 <= 1 {
            return task(0);
        }
        let mut workers: Vec<_> = (0..self.0).map(|worker| move || task(worker)).collect();
        concurrently(&mut workers.iter_mut().map(|worker| worker as &mut dyn FnMut()).collect::<Vec<_>>());
    }
}

/// A mapping from the allocator: a system call for each execution would cost more than the execution.
pub struct Allocation(NonNull<u8>, Layout);

// SAFETY: it owns its bytes, and gives out only a raw pointer to them.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

// SAFETY: the layout has that size and alignment.
unsafe impl Mapping for Allocation {
    fn new(name: &'static str, bytes: usize) -> io::Result<Self> {
        let layout = Layout::from_size_align(bytes.max(1), 8).map_err(io::Error::other)?;
        // SAFETY: the size is not zero.
        let base = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or(io::ErrorKind::OutOfMemory)?;
        let start = base.as_ptr().expose_provenance();
        world::with(|world| world.map(name, start..start + bytes));
        Ok(Self(base, layout))
    }

    fn base(&self) -> NonNull<u8> {
        self.0
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        world::with(|world| world.unmap(self.0.addr().get()));
        // SAFETY: allocated in `new` with this layout.
        unsafe { alloc::dealloc(self.0.as_ptr(), self.1) }
    }
}
