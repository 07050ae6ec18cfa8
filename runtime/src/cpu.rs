//! The processor time that goes to collection.

use std::cell::RefCell;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// The processor time of one thread. Any thread can read it while that one lives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct CpuClock(libc::clockid_t);

impl CpuClock {
    pub(crate) fn of_this_thread() -> Self {
        let mut clock = 0;
        // SAFETY: the calling thread is alive, and `clock` can be written.
        let error = unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
        assert_eq!(error, 0, "this system has no clock for a thread's processor time");
        Self(clock)
    }

    /// Zero if the thread has ended.
    fn read(self) -> Duration {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` can be written, and the call checks the clock.
        unsafe { libc::clock_gettime(self.0, &mut time) };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }
}

thread_local!(static HELPERS: RefCell<Option<Vec<CpuClock>>> = const { RefCell::new(None) });

/// Adds a new gang's threads to the account of the collector that this thread is building.
pub(crate) fn enlist(helpers: Vec<CpuClock>) {
    HELPERS.with_borrow_mut(|enlisted| enlisted.iter_mut().for_each(|enlisted| enlisted.extend(&helpers)));
}

/// One collector's processor time.
pub(crate) struct CpuAccount(Mutex<Entries>);

struct Entries {
    /// Of the threads that are collecting now.
    running: Vec<(CpuClock, Duration)>,
    settled: Duration,
}

impl CpuAccount {
    /// Runs `build`, and opens an account for the gangs that it starts.
    pub(crate) fn open<R>(build: impl FnOnce() -> R) -> (R, Self) {
        HELPERS.set(Some(Vec::new()));
        let built = build();
        let running = HELPERS.take().into_iter().flatten().map(|clock| (clock, Duration::ZERO)).collect();
        (built, Self(Mutex::new(Entries { running, settled: Duration::ZERO })))
    }

    /// Counts the calling thread's time until the result is dropped.
    pub(crate) fn charge(&self) -> Charge<'_> {
        let clock = CpuClock::of_this_thread();
        self.entries().running.push((clock, clock.read()));
        Charge(self, clock)
    }

    pub(crate) fn total(&self) -> Duration {
        let Entries { running, settled } = &*self.entries();
        *settled + running.iter().map(|&(clock, since)| clock.read().saturating_sub(since)).sum::<Duration>()
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) struct Charge<'a>(&'a CpuAccount, CpuClock);

impl Drop for Charge<'_> {
    fn drop(&mut self) {
        let Entries { running, settled } = &mut *self.0.entries();
        for (clock, since) in running.extract_if(.., |&mut (clock, _)| clock == self.1) {
            *settled += clock.read() - since;
        }
    }
}
