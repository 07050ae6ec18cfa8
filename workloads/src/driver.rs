//! The timed loop.

use std::ops::AddAssign;
use std::rc::Rc;
use std::time::{Duration, Instant};

use gclab_runtime::events::{Events, LocalCount};
use gclab_runtime::mutator::Allocated;
use gclab_runtime::profile::Counts;
use gclab_runtime::{Barrier, Heap, Mutator};
use hdrhistogram::Histogram;

use crate::Plan;
use crate::gate::Gate;

/// A wrapping sum of what a thread has computed. Only [`Driver::operate`] makes one.
#[must_use]
pub struct Checksum(pub(crate) u64);

impl AddAssign<u64> for Checksum {
    #[inline]
    fn add_assign(&mut self, value: u64) {
        self.0 = self.0.wrapping_add(value);
    }
}

/// What one thread measured.
pub(crate) struct Tally {
    pub(crate) latencies: Histogram<u64>,
    pub(crate) allocated: Allocated,
    pub(crate) counts: Counts,
}

impl Tally {
    pub(crate) fn new() -> Self {
        let mut latencies = Histogram::new_with_max(3_600_000_000_000, 3).expect("the bounds are valid");
        // An hour is allocated now; a longer latency is still recorded as it is.
        latencies.auto(true);
        Self { latencies, allocated: Allocated::default(), counts: Counts::default() }
    }

    #[inline(never)]
    fn record(&mut self, nanos: u64) {
        self.latencies.record(nanos).expect("the histogram grows");
    }
}

/// One thread's parts of the workload's own counters.
#[derive(Default)]
pub(crate) struct Counters(Vec<(&'static str, Rc<LocalCount>)>);

impl Counters {
    fn flush(&self, events: &Events) {
        for (name, count) in &self.0 {
            // So that the result shows it even at zero.
            events.count(name, 0);
            count.flush(events, name);
        }
    }
}

/// Runs one thread's operations in step with the other threads, and times them.
pub struct Driver<'a, B: Barrier> {
    pub(crate) heap: &'a Heap<B>,
    pub(crate) plan: &'a Plan,
    pub(crate) gate: &'a Gate<'a>,
    pub(crate) tally: &'a mut Tally,
    pub(crate) counters: Counters,
}

/// Runs that many operations, given when the gate opened, and returns the sum of their results.
type Repeat<'r, 'a, 'h, B> = dyn FnMut(&mut Driver<'a, B>, &mut Mutator<'h, B>, u64, Instant) -> u64 + 'r;

impl<'a, B: Barrier> Driver<'a, B> {
    /// The heap, for a workload that starts more threads.
    pub fn heap(&self) -> &'a Heap<B> {
        self.heap
    }

    /// This thread's part of a counter in the result. What the measured operations add to it counts.
    pub fn counter(&mut self, name: &'static str) -> Rc<LocalCount> {
        let count = Rc::<LocalCount>::default();
        self.counters.0.push((name, count.clone()));
        count
    }

    /// Runs the warm-up and then the measured operations, and returns the sum of their results once
    /// all threads have finished theirs.
    pub fn operate<'h>(
        self,
        m: &mut Mutator<'h, B>,
        mut operation: impl FnMut(&mut Mutator<'h, B>) -> u64,
    ) -> Checksum {
        self.warm_up_and_measure(m, &mut |driver, m, count, _| driver.repeat(m, count, &mut operation))
    }

    /// Like [`Driver::operate`], but a thread waits for each start asleep in a safe region, and all threads
    /// have the same starts. In a closed loop it only passes through a safe region.
    pub fn operate_sleeping<'h>(
        self,
        m: &mut Mutator<'h, B>,
        mut operation: impl FnMut(&mut Mutator<'h, B>) -> u64,
    ) -> Checksum {
        self.warm_up_and_measure(m, &mut |driver, m, count, origin| {
            let (gate, interval) = (driver.gate, driver.plan.interval);
            let (mut now, mut sum) = (nanos_since(origin), 0u64);
            // From one, so that the threads have left the gate and sleep before the first start.
            for index in 1..=count {
                let start = interval.map_or(now, |interval| (index as f64 * interval) as u64);
                m.blocking(|| sleep_until(origin + Duration::from_nanos(start), gate));
                sum = sum.wrapping_add(operation(m));
                now = nanos_since(origin);
                driver.tally.record(now - start);
            }
            sum
        })
    }

    #[inline(never)]
    fn warm_up_and_measure<'h>(
        mut self,
        m: &mut Mutator<'h, B>,
        repeat: &mut Repeat<'_, 'a, 'h, B>,
    ) -> Checksum {
        let mut checksum = Checksum(0);
        let mut before = Allocated::default();
        for count in [self.plan.warmup, self.plan.ops] {
            self.tally.latencies.reset();
            Counts::take();
            before = m.allocated();
            let opened = self.pass_gate(m);
            checksum += repeat(&mut self, m, count, opened);
        }
        self.pass_gate(m);
        self.tally.counts = Counts::take();
        let after = m.allocated();
        self.tally.allocated =
            Allocated { objects: after.objects - before.objects, bytes: after.bytes - before.bytes };
        checksum
    }

    fn pass_gate(&self, m: &mut Mutator<'_, B>) -> Instant {
        let gate = self.gate;
        self.counters.flush(self.heap.events());
        m.blocking(|| gate.pass())
    }

    /// One clock read ends an operation and starts the next, so no time goes unrecorded. In an open
    /// loop an operation is timed from when it should have started, however late it does.
    #[inline(never)]
    fn repeat<'h>(
        &mut self,
        m: &mut Mutator<'h, B>,
        count: u64,
        operation: &mut impl FnMut(&mut Mutator<'h, B>) -> u64,
    ) -> u64 {
        let (origin, interval) = (Instant::now(), self.plan.interval);
        let (mut now, mut sum) = (0, 0u64);
        for index in 0..count {
            let start = interval.map_or(now, |interval| (index as f64 * interval) as u64);
            loop {
                m.poll();
                self.gate.leave_if_abandoned();
                if now >= start {
                    break;
                }
                now = nanos_since(origin);
            }
            sum = sum.wrapping_add(operation(m));
            now = nanos_since(origin);
            self.tally.record(now - start);
        }
        sum
    }
}

fn sleep_until(time: Instant, gate: &Gate<'_>) {
    loop {
        gate.leave_if_abandoned();
        let Some(rest) = time.checked_duration_since(Instant::now()) else { return };
        std::thread::sleep(rest.min(Duration::from_secs(1)));
    }
}

#[inline]
fn nanos_since(origin: Instant) -> u64 {
    origin.elapsed().as_nanos() as u64
}
