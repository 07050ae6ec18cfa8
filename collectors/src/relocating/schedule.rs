//! When a cycle starts, and how much a mutator is slowed so that it ends in time. Any answer is safe.
//!
//! ```text
//! start when  available memory < allocation rate * length of a cycle * caution
//!         or  available memory < two fifths of what the last cycle left
//! ```

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use gclab_runtime::options::Options;

use crate::parts::estimate::Estimate;
use crate::parts::trigger::fixed_headroom;

/// A cycle that comes too late raises the caution by half, and each other one lowers it by a tenth.
const CAUTION: RangeInclusive<f64> = 1.25..=8.0;
/// Of what a cycle leaves, the share that is kept for a sudden rise in the rate.
const MARGIN: f64 = 0.4;
/// The rate is sampled this many times while the heap fills once.
const SAMPLES: usize = 32;
/// The share of its budget that a cycle's mutators may take at once.
const UNPACED: f64 = 0.3;
/// A shorter wait would be mostly the cost of going to sleep.
const DELAY: RangeInclusive<Duration> = Duration::from_millis(1)..=Duration::from_millis(10);

/// The cycle under way.
struct Running {
    began: Instant,
    /// What mutators could take when it began, and what it has freed since.
    budget: usize,
    allocated: usize,
}

/// Sizes are in granules, and times in seconds.
pub struct Schedule {
    capacity: usize,
    fixed_headroom: Option<usize>,
    rate: Option<Estimate>,
    /// When the present sample of the rate began, and what has been allocated since.
    sample: (Instant, usize),
    length: Option<Estimate>,
    /// What was available when the last cycle ended.
    left: usize,
    caution: f64,
    was_late: bool,
    running: Option<Running>,
}

impl Schedule {
    pub fn new(capacity: usize, options: &Options) -> Self {
        Self {
            capacity,
            fixed_headroom: fixed_headroom(capacity, options),
            rate: None,
            sample: (Instant::now(), 0),
            length: None,
            left: 0,
            caution: *CAUTION.start(),
            was_late: false,
            running: None,
        }
    }

    pub fn allocated(&mut self, granules: usize) {
        self.running.iter_mut().for_each(|running| running.allocated += granules);
        self.sample.1 += granules;
        if self.sample.1 >= self.capacity / SAMPLES {
            let (since, granules) = std::mem::replace(&mut self.sample, (Instant::now(), 0));
            learn(&mut self.rate, granules as f64 / since.elapsed().as_secs_f64().max(1e-9));
        }
    }

    pub fn gave_back(&mut self, granules: usize) {
        self.sample.1 = self.sample.1.saturating_sub(granules);
    }

    pub fn freed(&mut self, granules: usize) {
        self.running.iter_mut().for_each(|running| running.budget += granules);
    }

    /// The first cycle, whose length is unknown, starts when half the heap is in use.
    pub fn is_due(&self, available: usize) -> bool {
        let predicted = || {
            // Samples of the rate are short, and their noise averages out over a cycle.
            let consumed = self.rate?.mean * self.length?.get() * self.caution;
            Some(consumed.max(self.left as f64 * MARGIN) as usize)
        };
        available < self.fixed_headroom.or_else(predicted).unwrap_or(self.capacity / 2)
    }

    pub fn begin(&mut self, available: usize) {
        self.running = Some(Running { began: Instant::now(), budget: available, allocated: 0 });
    }

    /// A mutator found no memory.
    pub fn note_late(&mut self) {
        self.was_late = true;
    }

    pub fn end(&mut self, available: usize) {
        self.left = available;
        if let Some(running) = self.running.take() {
            learn(&mut self.length, running.began.elapsed().as_secs_f64());
        }
        let change = if std::mem::take(&mut self.was_late) { 1.5 } else { 0.9 };
        self.caution = (self.caution * change).clamp(*CAUTION.start(), *CAUTION.end());
    }

    /// How far mutators are ahead of a pace at which the budget lasts for the cycle.
    pub fn delay(&self) -> Option<Duration> {
        let Running { began, budget, allocated } = *self.running.as_ref()?;
        let spent = (allocated as f64 / budget.max(1) as f64).min(1.0);
        let due = self.length?.get() * ((spent - UNPACED) / (1.0 - UNPACED)).max(0.0);
        let ahead = Duration::from_secs_f64(due).saturating_sub(began.elapsed());
        (ahead >= *DELAY.start()).then(|| ahead.min(*DELAY.end()))
    }
}

fn learn(estimate: &mut Option<Estimate>, sample: f64) {
    estimate.get_or_insert(Estimate::new(sample)).add(sample);
}

#[cfg(test)]
mod tests {
    use super::*;

    const CAPACITY: usize = 16_000;

    fn knowing(rate: f64, length: f64) -> Schedule {
        let (rate, length) = (Some(Estimate::new(rate)), Some(Estimate::new(length)));
        Schedule { rate, length, ..Schedule::new(CAPACITY, &Options::default()) }
    }

    #[test]
    fn a_faster_mutator_starts_the_cycle_earlier() {
        for (rate, headroom) in [(100.0, 250), (1_000.0, 2_500)] {
            assert!(knowing(rate, 2.0).is_due(headroom - 1));
            assert!(!knowing(rate, 2.0).is_due(headroom));
        }
    }

    #[test]
    fn a_late_cycle_makes_the_next_start_earlier() {
        let mut schedule = knowing(1_000.0, 2.0);
        schedule.note_late();
        schedule.end(0);
        assert!(schedule.is_due(3_500));
    }

    #[test]
    fn a_slow_mutator_still_has_a_margin() {
        let mut schedule = knowing(1.0, 2.0);
        schedule.end(10_000);
        assert!(schedule.is_due(3_999) && !schedule.is_due(4_000));
    }

    #[test]
    fn pacing_waits_only_for_a_mutator_that_is_ahead() {
        let mut schedule = knowing(1.0, 1e6);
        schedule.begin(1_000);
        schedule.allocated(200);
        assert_eq!(schedule.delay(), None);
        schedule.allocated(200);
        assert_eq!(schedule.delay(), Some(*DELAY.end()));
        schedule.freed(1_000);
        assert_eq!(schedule.delay(), None);
    }
}
