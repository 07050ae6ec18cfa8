//! For stress tests: makes real threads meet in orders that a scheduler seldom gives.

use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

/// How many calls of [`with_jitter`] are under way. It is shared by all heaps, as the processors are.
static CALLS: AtomicUsize = AtomicUsize::new(0);

/// Runs `work` while threads are held up at random, in every heap of the process. They yield around a monitor,
/// which each step of a protocol passes. Threads that wake and take a core stop them between any two instructions.
pub fn with_jitter<R>(work: impl FnOnce() -> R) -> R {
    struct Call<'a>(&'a AtomicBool);
    impl Drop for Call<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
            CALLS.fetch_sub(1, Relaxed);
        }
    }
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        CALLS.fetch_add(1, Relaxed);
        let _call = Call(&is_over);
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while !is_over.load(Relaxed) {
                    std::thread::sleep(Duration::from_micros(below(400)));
                    let until = Instant::now() + Duration::from_micros(below(20));
                    while Instant::now() < until {}
                }
            });
        }
        work()
    })
}

#[inline]
pub(super) fn perhaps_yield() {
    if CALLS.load(Relaxed) > 0 && below(16) == 0 {
        std::thread::yield_now();
    }
}

fn below(bound: u64) -> u64 {
    thread_local!(static DRAWS: (RandomState, Cell<u64>) = Default::default());
    DRAWS.with(|(hasher, count)| hasher.hash_one(count.replace(count.get() + 1))) % bound
}
