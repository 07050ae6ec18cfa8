//! Everything that threads share goes through [`Memory`], so that the code that is measured is the
//! code that is model-checked. [`Native`] compiles to bare instructions; the model checker's engines
//! implement the same trait and choose the interleaving.

mod atomic;
mod jitter;
mod native;
mod word;

use std::ptr::NonNull;
pub use std::sync::atomic::Ordering;
use std::time::Duration;

pub use atomic::Atomic;
pub use jitter::with_jitter;
pub use native::Native;
pub use word::{Narrow, Update, Wide, Width, Word};

/// A machine, real or modelled, and the width of its reference slots.
///
/// Every access tracks its caller, which is how a counterexample names source lines. The bulk
/// operations default to their word-by-word meaning, which is what a model runs.
///
/// # Safety
/// The operations must do to real memory what their documentation says. If [`Memory::claim_thread`]
/// does not refuse a second mutator, the type must be kept from code that could misuse two.
pub unsafe trait Memory: Copy + Send + Sync + 'static {
    /// The word that holds a reference or an object header.
    type Width: Width;
    /// Zeroed memory.
    type Mapping: Mapping;
    /// A lock with blocking wait and signal.
    type Monitor<T: Send>: Monitor<T>;
    /// One worker's end of a work-stealing list.
    type Deque<T: Send>: Deque<T>;
    /// A gang of collector threads.
    type Gang: Gang;

    /// Whether this is a model. Under a model every address is bounds-checked and buffers shrink;
    /// logic never depends on it.
    const IS_MODEL: bool;

    /// An atomic load.
    #[track_caller]
    fn load<W: Word>(cell: &W::Cell, order: Ordering) -> W;

    /// An atomic store.
    #[track_caller]
    fn store<W: Word>(cell: &W::Cell, value: W, order: Ordering);

    /// An atomic read-modify-write that returns the previous value.
    #[track_caller]
    fn update<W: Word>(cell: &W::Cell, update: Update, operand: W, order: Ordering) -> W;

    /// A strong compare-and-swap.
    #[track_caller]
    fn compare_exchange<W: Word>(
        cell: &W::Cell,
        expected: W,
        value: W,
        success: Ordering,
        failure: Ordering,
    ) -> Result<W, W>;

    /// A fence. StoreLoad ordering is always written as `fence(SeqCst)`, on both sides.
    #[track_caller]
    fn fence(order: Ordering);

    /// A store that the compiler may merge or vectorize.
    ///
    /// # Safety
    /// No other thread may access the cell meanwhile.
    #[track_caller]
    unsafe fn store_unshared<W: Word>(cell: &W::Cell, value: W) {
        Self::store(cell, value, Ordering::Relaxed);
    }

    /// Sets every cell to zero.
    ///
    /// # Safety
    /// No other thread may access the cells meanwhile.
    #[track_caller]
    unsafe fn zero<W: Word>(cells: &[W::Cell]) {
        for cell in cells {
            Self::store(cell, W::ZERO, Ordering::Relaxed);
        }
    }

    /// Copies `from` to the equally long `to`, which may overlap it from below.
    ///
    /// # Safety
    /// No other thread may access `to` meanwhile. If one writes `from`, the words that it wrote
    /// must not be used from the copy.
    #[track_caller]
    unsafe fn copy<W: Word>(from: &[W::Cell], to: &[W::Cell]) {
        for (from, to) in from.iter().zip(to) {
            Self::store(to, Self::load::<W>(from, Ordering::Relaxed), Ordering::Relaxed);
        }
    }

    /// The index of the first cell that is not zero, by relaxed loads.
    #[track_caller]
    fn find_nonzero<W: Word>(cells: &[W::Cell]) -> Option<usize> {
        for (index, cell) in cells.iter().enumerate() {
            if Self::load::<W>(cell, Ordering::Relaxed) != W::ZERO {
                return Some(index);
            }
        }
        None
    }

    /// Tries `ready` for a moment, before the caller blocks. A model tries once.
    fn spin_until(mut ready: impl FnMut() -> bool) -> bool {
        ready()
    }

    /// A hint that the address will be read soon.
    #[inline(always)]
    fn prefetch(_address: *const u8) {}

    /// Runs `work`, compiled for this processor's bit instructions as far as it is inlined. An
    /// installed binary gets no `target-cpu` flag, so the choice is made at run time.
    #[inline(always)]
    fn with_bit_instructions<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    /// Notes whether the calling thread now has a mutator, and returns whether it had one.
    ///
    /// # Safety
    /// A thread that has a mutator must not be noted as having none.
    unsafe fn claim_thread(claimed: bool) -> bool;

    /// Tells a model that a path exists (`false`) or has run (`true`). A check in which a path that
    /// exists never ran is inconclusive.
    #[inline(always)]
    fn cover(_path: &'static str, _ran: bool) {}
}

/// Zeroed memory that stays in place until it is dropped.
///
/// # Safety
/// `base` must be aligned to eight bytes and valid for the size asked for.
pub unsafe trait Mapping: Send + Sync + Sized {
    /// Maps and touches `bytes` bytes. Counterexamples call them `name`.
    fn new(name: &'static str, bytes: usize) -> std::io::Result<Self>;

    /// The first byte.
    fn base(&self) -> NonNull<u8>;
}

/// A value behind a lock. It has no guards, so that no `Drop` touches a model.
pub trait Monitor<T>: Send + Sync {
    /// An unlocked monitor.
    fn new(value: T) -> Self;

    /// Runs `action` under the lock.
    #[track_caller]
    fn with<R>(&self, action: impl FnOnce(&mut T) -> R) -> R;

    /// Runs `action` under the lock, then wakes every waiter.
    #[track_caller]
    fn signal<R>(&self, action: impl FnOnce(&mut T) -> R) -> R;

    /// Runs `attempt` under the lock, and again after each signal, until it gives a result.
    #[track_caller]
    fn wait<R>(&self, attempt: impl FnMut(&mut T) -> Option<R>) -> R;

    /// Like [`Monitor::wait`], but gives up after `patience`. A model has no time, and never does.
    #[track_caller]
    fn wait_for<R>(&self, _patience: Duration, attempt: impl FnMut(&mut T) -> Option<R>) -> Option<R> {
        Some(self.wait(attempt))
    }
}

/// The owner's end of a work-stealing list.
pub trait Deque<T>: Send + Default {
    /// The other end.
    type Stealer: Stealer<T>;

    /// A handle for other workers.
    fn stealer(&self) -> Self::Stealer;

    /// Adds an item.
    #[track_caller]
    fn push(&self, item: T);

    /// Takes the newest item.
    #[track_caller]
    fn pop(&self) -> Option<T>;
}

/// The thieves' end of a work-stealing list.
pub trait Stealer<T>: Send + Sync {
    /// Takes the oldest item.
    #[track_caller]
    fn steal(&self) -> Option<T>;
}

/// Threads that run one task together.
pub trait Gang: Send + Sync {
    /// A gang of `workers`, of which the caller of [`Gang::run`] is one.
    fn new(workers: usize) -> Self;

    /// Runs `task(0)` to `task(workers - 1)` at once, and returns when all have.
    fn run(&self, task: &(dyn Fn(usize) + Sync));
}
