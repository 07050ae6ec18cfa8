//! The real machine.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, fence};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crossbeam_deque::{Steal, Worker};
use memmap2::{MmapMut, MmapRaw};

use super::jitter::perhaps_yield;
use super::{Deque, Gang, Mapping, Memory, Monitor, Narrow, Ordering, Stealer, Update, Width, Word};
use crate::cpu::{self, CpuClock};

/// The hardware, with reference slots of width `W`.
#[derive(Clone, Copy, Debug)]
pub struct Native<W = Narrow>(PhantomData<W>);

/// Some tens of microseconds: about what going to sleep and being woken would cost.
const SPINS: usize = 1000;

thread_local!(static HAS_MUTATOR: Cell<bool> = const { Cell::new(false) });

// SAFETY: each operation is the standard library's, and `claim_thread` keeps a flag per thread.
unsafe impl<S: Width> Memory for Native<S> {
    type Width = S;
    type Mapping = Pages;
    type Monitor<T: Send> = Lock<T>;
    type Deque<T: Send> = WorkList<T>;
    type Gang = Pool;

    const IS_MODEL: bool = false;

    #[inline(always)]
    fn load<W: Word>(cell: &W::Cell, order: Ordering) -> W {
        W::raw_load(cell, order)
    }

    #[inline(always)]
    fn store<W: Word>(cell: &W::Cell, value: W, order: Ordering) {
        W::raw_store(cell, value, order);
    }

    #[inline(always)]
    fn update<W: Word>(cell: &W::Cell, update: Update, operand: W, order: Ordering) -> W {
        W::raw_update(cell, update, operand, order)
    }

    #[inline(always)]
    fn compare_exchange<W: Word>(
        cell: &W::Cell,
        expected: W,
        value: W,
        success: Ordering,
        failure: Ordering,
    ) -> Result<W, W> {
        W::raw_compare_exchange(cell, expected, value, success, failure)
    }

    #[inline(always)]
    fn fence(order: Ordering) {
        fence(order);
    }

    #[inline(always)]
    unsafe fn store_unshared<W: Word>(cell: &W::Cell, value: W) {
        // SAFETY: an atomic is an `UnsafeCell` of its integer, and the caller has it alone.
        unsafe { std::ptr::from_ref(cell).cast::<W>().cast_mut().write(value) }
    }

    #[inline(always)]
    unsafe fn zero<W: Word>(cells: &[W::Cell]) {
        // SAFETY: as above.
        unsafe { cells.as_ptr().cast_mut().write_bytes(0, cells.len()) }
    }

    #[inline(always)]
    unsafe fn copy<W: Word>(from: &[W::Cell], to: &[W::Cell]) {
        let bytes = size_of_val(from).min(size_of_val(to));
        // SAFETY: both slices have that many bytes, and the caller keeps other threads away.
        unsafe { copy_bytes(from.as_ptr().cast(), to.as_ptr().cast_mut().cast(), bytes) }
    }

    #[inline]
    fn find_nonzero<W: Word>(cells: &[W::Cell]) -> Option<usize> {
        let is_set = |cell| W::raw_load(cell, Ordering::Relaxed) != W::ZERO;
        // SAFETY: any bits are an `AtomicU64`, and it is only read. Reading several cells in one
        // access is outside Rust's memory model; x86-64 and AArch64 both define it.
        let (head, words, _) = unsafe { cells.align_to::<AtomicU64>() };
        head.iter().position(is_set).or_else(|| {
            let clear = words.iter().take_while(|word| word.load(Ordering::Relaxed) == 0).count();
            let skipped = head.len() + clear * (8 / W::BYTES);
            Some(skipped + cells[skipped..].iter().position(is_set)?)
        })
    }

    fn spin_until(mut ready: impl FnMut() -> bool) -> bool {
        ready()
            || (0..SPINS).any(|_| {
                std::hint::spin_loop();
                ready()
            })
    }

    #[inline(always)]
    fn prefetch(_address: *const u8) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch never faults, and SSE is part of x86-64.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn with_bit_instructions<R>(work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "popcnt,bmi1,bmi2")]
        fn faster<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        if is_x86_feature_detected!("popcnt")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
        {
            // SAFETY: the processor has those features.
            unsafe { faster(work) }
        } else {
            work()
        }
    }

    unsafe fn claim_thread(claimed: bool) -> bool {
        HAS_MUTATOR.replace(claimed)
    }
}

/// `memmove`, without the call for the sizes that most objects have.
///
/// # Safety
/// As for [`std::ptr::copy`].
#[inline(always)]
unsafe fn copy_bytes(from: *const u8, to: *mut u8, bytes: usize) {
    if !(16..=32).contains(&bytes) {
        // SAFETY: the caller's promise.
        return unsafe { std::ptr::copy(from, to, bytes) };
    }
    // SAFETY: both blocks lie within `bytes`, and both are read before either is written.
    unsafe {
        let first = from.cast::<u128>().read_unaligned();
        let last = from.add(bytes - 16).cast::<u128>().read_unaligned();
        to.cast::<u128>().write_unaligned(first);
        to.add(bytes - 16).cast::<u128>().write_unaligned(last);
    }
}

/// Anonymous memory, on huge pages where the system offers them.
pub struct Pages {
    map: MmapRaw,
    offset: usize,
}

const PAGE: usize = 4 << 10;
const HUGE_PAGE: usize = 2 << 20;

// SAFETY: the mapping is page-aligned and has `bytes` bytes after `offset`.
unsafe impl Mapping for Pages {
    fn new(_name: &'static str, bytes: usize) -> std::io::Result<Self> {
        let alignment = if bytes >= HUGE_PAGE { HUGE_PAGE } else { PAGE };
        let mut map = MmapMut::map_anon(bytes + alignment)?;
        let offset = map.as_ptr().align_offset(alignment);
        // A system without huge pages refuses the advice, and the heap works all the same.
        #[cfg(target_os = "linux")]
        let _ = map.advise_range(memmap2::Advice::HugePage, offset, bytes);
        // Touched now, so that no page fault is timed.
        for byte in map[offset..][..bytes].iter_mut().step_by(PAGE) {
            *byte = std::hint::black_box(0);
        }
        Ok(Self { map: map.into(), offset })
    }

    fn base(&self) -> NonNull<u8> {
        NonNull::new(self.map.as_mut_ptr().wrapping_add(self.offset)).expect("a mapping is never at null")
    }
}

/// A mutex and its condition variable.
pub struct Lock<T>(Mutex<T>, Condvar);

impl<T> Lock<T> {
    /// Ignores poison: after a panic the other threads need these locks to learn of it and leave.
    fn lock(&self) -> MutexGuard<'_, T> {
        perhaps_yield();
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Send> Monitor<T> for Lock<T> {
    fn new(value: T) -> Self {
        Self(Mutex::new(value), Condvar::new())
    }

    fn with<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        let result = action(&mut self.lock());
        perhaps_yield();
        result
    }

    fn signal<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        let result = self.with(action);
        self.1.notify_all();
        result
    }

    fn wait<R>(&self, mut attempt: impl FnMut(&mut T) -> Option<R>) -> R {
        let mut guard = self.lock();
        loop {
            if let Some(result) = attempt(&mut guard) {
                return result;
            }
            guard = self.1.wait(guard).unwrap_or_else(PoisonError::into_inner);
        }
    }

    fn wait_for<R>(&self, patience: Duration, mut attempt: impl FnMut(&mut T) -> Option<R>) -> Option<R> {
        let mut result = None;
        drop(self.1.wait_timeout_while(self.lock(), patience, |value| {
            result = attempt(value);
            result.is_none()
        }));
        result
    }
}

/// crossbeam's Chase-Lev deque.
pub struct WorkList<T>(Worker<T>);

impl<T> Default for WorkList<T> {
    fn default() -> Self {
        Self(Worker::new_lifo())
    }
}

impl<T: Send> Deque<T> for WorkList<T> {
    type Stealer = crossbeam_deque::Stealer<T>;

    fn stealer(&self) -> Self::Stealer {
        self.0.stealer()
    }

    fn push(&self, item: T) {
        self.0.push(item);
    }

    fn pop(&self) -> Option<T> {
        self.0.pop()
    }
}

impl<T: Send> Stealer<T> for crossbeam_deque::Stealer<T> {
    fn steal(&self) -> Option<T> {
        std::iter::repeat_with(|| self.steal()).find(|attempt| !attempt.is_retry()).and_then(Steal::success)
    }
}

/// The threads that help the caller, if any.
pub struct Pool(Option<rayon::ThreadPool>);

impl Gang for Pool {
    fn new(workers: usize) -> Self {
        Self((workers > 1).then(|| {
            let helpers = rayon::ThreadPoolBuilder::new().num_threads(workers - 1);
            let helpers = helpers.thread_name(|index| format!("gc-{}", index + 1));
            let helpers = helpers.build().expect("cannot start gc threads");
            cpu::enlist(helpers.broadcast(|_| CpuClock::of_this_thread()));
            helpers
        }))
    }

    fn run(&self, task: &(dyn Fn(usize) + Sync)) {
        let Some(helpers) = &self.0 else { return task(0) };
        helpers.in_place_scope(|scope| {
            scope.spawn_broadcast(|_, helper| task(helper.index() + 1));
            task(0);
        });
    }
}
