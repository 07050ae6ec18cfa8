//! Stopping threads.
//!
//! A thread is *running*, and may touch the heap, or *safe*. One coordinator at a time arms threads
//! and waits until they are safe. A running thread notices at its next poll; a safe one is not
//! disturbed, and finds itself armed only if it tries to leave:
//!
//! ```text
//! coordinator            thread leaving a safe region
//! armed = true           safe = false
//! StoreLoad              StoreLoad
//! wait until safe        if armed: safe = true; wait until disarmed; try again
//! ```
//!
//! Without either fence both could read the other's old value, and the thread would run during the
//! pause. A thread that becomes safe has the same race with a coordinator that is going to sleep, and
//! the same fence, so that it cannot miss the need to wake it.

use std::cell::Cell;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::allocator::Allocator;
use crate::collector::HeapFailed;
use crate::memory::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::memory::{Atomic, Memory, Monitor};
use crate::polling::PollingPage;
use crate::roots::RootTable;
use crate::watch::{Watch, Watched};

/// What a thread is attached for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Mutator,
    Collector,
    Timer,
}

impl Kind {
    /// Why such a thread begins a pause, unless it is allocating.
    pub(crate) fn cause(self) -> &'static str {
        match self {
            Self::Mutator => "request",
            Self::Collector => "cycle",
            Self::Timer => "timer",
        }
    }
}

/// What the runtime knows of an attached thread. Aligned so that no two share a cache line.
#[repr(align(128))]
pub(crate) struct Thread<M> {
    armed: Atomic<M, u8>,
    safe: Atomic<M, u8>,
    pub(crate) allocator: Allocator,
    pub(crate) roots: RootTable,
    pub(crate) kind: Kind,
    /// Of a pause that it would begin now. No other thread reads it.
    pub(crate) cause: Cell<&'static str>,
    pub(crate) watched: Watched,
}

// SAFETY: the allocator and roots are used by the thread itself while it is running, and by the
// coordinator while it is armed and safe. This module's protocol keeps those apart and orders them.
unsafe impl<M: Memory> Sync for Thread<M> {}
// SAFETY: the `Rc`s of the root table are never cloned.
unsafe impl<M: Memory> Send for Thread<M> {}

impl<M: Memory> Thread<M> {
    /// The poll. It may be late, which only delays the pause.
    #[inline(always)]
    pub(crate) fn is_armed(&self) -> bool {
        self.armed.load(Relaxed) != 0
    }

    /// For a poll that makes the same load by itself.
    pub(crate) fn flag_address(&self) -> *const u8 {
        std::ptr::from_ref(&self.armed).cast()
    }

    /// Acquires all that the thread did before it became safe.
    fn is_safe(&self) -> bool {
        self.safe.load(Acquire) != 0
    }
}

pub(crate) type Threads<M> = Vec<Arc<Thread<M>>>;

struct State<M> {
    threads: Threads<M>,
    /// Kept only under a model, which knows an atomic by its address and must not see one reused.
    exited: Threads<M>,
    has_coordinator: bool,
    failure: Option<HeapFailed>,
}

impl<M> State<M> {
    /// For [`Monitor::wait`]: ends the wait if `is_ready`, or if the heap has failed.
    fn when(&self, is_ready: bool) -> Option<Result<(), HeapFailed>> {
        self.failure.clone().map(Err).or(is_ready.then_some(Ok(())))
    }
}

fn or_unwind<T>(result: Result<T, HeapFailed>) -> T {
    result.unwrap_or_else(|failure| resume_unwind(Box::new(failure)))
}

pub(crate) struct Safepoints<M: Memory> {
    state: M::Monitor<State<M>>,
    /// The coordinator sleeps here, so that an arrival does not wake the threads already stopped.
    arrivals: M::Monitor<()>,
    /// If mutators poll by page. Whenever one must stop and has not, it is protected.
    pub(crate) page: Option<PollingPage>,
    /// How long a coordinator waits before it names the threads that it waits for.
    pub(crate) timeout: Duration,
    pub(crate) watch: Watch,
}

impl<M: Memory> Safepoints<M> {
    pub(crate) fn new(page: Option<PollingPage>, timeout: Duration) -> Self {
        let state = State { threads: Vec::new(), exited: Vec::new(), has_coordinator: false, failure: None };
        Self {
            state: Monitor::new(state),
            arrivals: Monitor::new(()),
            page,
            timeout,
            watch: Watch::default(),
        }
    }

    /// Adds a running thread, between pauses.
    pub(crate) fn attach(&self, kind: Kind) -> Arc<Thread<M>> {
        let thread = Arc::new(Thread {
            armed: Atomic::default(),
            safe: Atomic::default(),
            allocator: Allocator::default(),
            roots: RootTable::new(),
            kind,
            cause: Cell::new(kind.cause()),
            watched: Watched::this_thread(),
        });
        or_unwind(self.state.wait(|state| {
            let outcome = state.when(!state.has_coordinator)?;
            state.threads.push(thread.clone());
            Some(outcome)
        }));
        thread
    }

    /// Removes a running thread. A coordinator that still lists it finds it safe for ever.
    pub(crate) fn detach(&self, thread: &Arc<Thread<M>>) {
        self.state.with(|state| {
            state.threads.retain(|other| !Arc::ptr_eq(other, thread));
            state.exited.extend(M::IS_MODEL.then(|| thread.clone()));
        });
        self.enter(thread);
    }

    pub(crate) fn threads(&self) -> Threads<M> {
        self.state.with(|state| state.threads.clone())
    }

    /// Makes the calling thread safe.
    pub(crate) fn enter(&self, thread: &Thread<M>) {
        if !M::IS_MODEL && thread.is_armed() {
            self.watch.arrive(&thread.watched);
        }
        self.become_safe(thread);
    }

    fn become_safe(&self, thread: &Thread<M>) {
        thread.safe.store(1, Release);
        M::fence(SeqCst);
        if thread.is_armed() {
            self.arrivals.signal(|()| ());
        }
    }

    /// Makes the calling thread run again, once it is not armed.
    pub(crate) fn leave(&self, thread: &Thread<M>) {
        loop {
            thread.safe.store(0, Relaxed);
            M::fence(SeqCst);
            // Acquires all that the pause did.
            if thread.armed.load(Acquire) == 0 {
                return;
            }
            self.watch.hold(&thread.watched);
            self.become_safe(thread);
            self.await_release(thread);
        }
    }

    pub(crate) fn await_release(&self, thread: &Thread<M>) {
        if !M::spin_until(|| !thread.is_armed()) {
            or_unwind(self.state.wait(|state| state.when(!thread.is_armed())));
        }
    }

    /// Makes the caller the coordinator, unless there is one, and returns the attached threads.
    pub(crate) fn try_coordinate(&self) -> Option<Threads<M>> {
        self.state.with(|state| {
            let is_free = !state.has_coordinator && state.failure.is_none();
            state.has_coordinator |= is_free;
            is_free.then(|| state.threads.clone())
        })
    }

    pub(crate) fn await_no_coordinator(&self) {
        or_unwind(self.state.wait(|state| state.when(!state.has_coordinator)));
    }

    /// For the coordinator: returns when all of `threads` are safe and will stay so, with the name of the last.
    /// Those that are not by the time-out are shown to `overdue`.
    pub(crate) fn stop(&self, threads: &[&Thread<M>], overdue: impl Fn(&Thread<M>)) -> Option<Arc<str>> {
        let (mut race, mut deadline) = (self.watch.race(), Some(Instant::now() + self.timeout));
        for thread in threads {
            thread.armed.store(1, Relaxed);
        }
        M::fence(SeqCst);
        self.page.iter().for_each(PollingPage::protect);
        for (index, thread) in threads.iter().enumerate() {
            let mut looks = 0;
            let is_safe = || {
                looks += 1;
                thread.is_safe()
            };
            let has_arrived = M::spin_until(is_safe);
            while !has_arrived && !self.await_arrival(thread, deadline) {
                deadline = None;
                threads[index..].iter().filter(|thread| !thread.is_safe()).for_each(|thread| overdue(thread));
            }
            race.finish(&thread.watched, looks > 1 || !has_arrived);
        }
        race.slowest
    }

    fn await_arrival(&self, thread: &Thread<M>, deadline: Option<Instant>) -> bool {
        let patience =
            deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
        self.arrivals.wait_for(patience, |()| thread.is_safe().then_some(())).is_some()
    }

    /// For a coordinator that has stopped one thread: spares the others any more faults.
    pub(crate) fn unprotect_page(&self) {
        if let Some(page) = &self.page {
            self.state.with(|state| state.failure.is_none().then(|| page.unprotect()));
        }
    }

    /// For the coordinator: lets `threads` run again, and gives up the role. `then` runs before any
    /// sleeper is woken, and before there can be another coordinator.
    pub(crate) fn release(&self, threads: &[&Thread<M>], then: impl FnOnce()) {
        self.state.signal(|state| {
            state.has_coordinator = false;
            if state.failure.is_none() {
                self.page.iter().for_each(PollingPage::unprotect);
                threads.iter().for_each(|thread| thread.armed.store(0, Release));
            }
            then();
        });
    }

    /// Arms every thread for good, so that none runs past its next safepoint.
    pub(crate) fn fail(&self, message: &str) {
        self.state.signal(|state| {
            state.failure.get_or_insert_with(|| HeapFailed(message.to_owned()));
            state.threads.iter().for_each(|thread| thread.armed.store(1, Relaxed));
            self.page.iter().for_each(PollingPage::protect);
        });
    }

    pub(crate) fn failure(&self) -> Option<HeapFailed> {
        self.state.with(|state| state.failure.clone())
    }
}
