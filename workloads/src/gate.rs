//! Where the threads meet between set-up, warm-up, measurement and the last walk.

use std::panic::resume_unwind;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use gclab_runtime::events::Events;
use rustix::time::{ClockId, clock_gettime};

/// The clocks when the last thread reached a gate.
#[derive(Clone, Copy)]
pub(crate) struct Clocks {
    instant: Instant,
    pub(crate) wall: Duration,
    pub(crate) cpu: Duration,
    pub(crate) collector_cpu: Duration,
}

/// Reads [`Heap::collector_cpu`](gclab_runtime::Heap::collector_cpu).
pub(crate) type CollectorCpu<'a> = dyn Fn() -> Duration + Sync + 'a;

/// The payload with which a thread unwinds because another has failed.
pub(crate) struct Abandoned;

#[derive(Default)]
struct State {
    waiting: usize,
    passages: Vec<Clocks>,
}

pub(crate) struct Gate<'a> {
    threads: usize,
    events: &'a Events,
    collector_cpu: &'a CollectorCpu<'a>,
    state: Mutex<State>,
    opened: Condvar,
    is_abandoned: AtomicBool,
}

impl<'a> Gate<'a> {
    pub(crate) fn new(threads: usize, events: &'a Events, collector_cpu: &'a CollectorCpu<'a>) -> Self {
        Self {
            threads,
            events,
            collector_cpu,
            state: Mutex::default(),
            opened: Condvar::new(),
            is_abandoned: false.into(),
        }
    }

    /// Waits for the other threads, and returns when the last one came.
    pub(crate) fn pass(&self) -> Instant {
        let mut state = self.state();
        let passed = state.passages.len();
        state.waiting += 1;
        if state.waiting == self.threads {
            // First, since it brings the kernel's account of those threads up to date.
            let collector_cpu = (self.collector_cpu)();
            let cpu = clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default();
            state.passages.push(Clocks {
                instant: Instant::now(),
                wall: self.events.now(),
                cpu,
                collector_cpu,
            });
            state.waiting = 0;
            self.opened.notify_all();
        }
        drop(
            self.opened.wait_while(state, |state| {
                state.passages.len() == passed && !self.is_abandoned.load(Relaxed)
            }),
        );
        self.leave_if_abandoned();
        self.state().passages[passed].instant
    }

    pub(crate) fn abandon(&self) {
        let _state = self.state();
        self.is_abandoned.store(true, Relaxed);
        self.opened.notify_all();
    }

    #[inline]
    pub(crate) fn leave_if_abandoned(&self) {
        if self.is_abandoned.load(Relaxed) {
            resume_unwind(Box::new(Abandoned));
        }
    }

    pub(crate) fn passages(&self) -> Vec<Clocks> {
        self.state().passages.clone()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
