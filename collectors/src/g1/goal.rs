//! The pause goal. Unless the experiment gives one, it is the shortest that leaves mutators most of the time.

use std::ops::RangeInclusive;
use std::time::Duration;

use gclab_runtime::options::Options;

use super::settings::PAUSE_GOAL;
use crate::parts::estimate::Estimate;

/// In nanoseconds. The longest is HotSpot's default.
const ADAPTIVE: RangeInclusive<f64> = 5e6..=200e6;
const FIRST: f64 = 20e6;
/// Of all time, what pauses should take. Beyond it requests queue up, however short each pause is.
const SHARE: f64 = 0.2;
/// The same for the work in pauses that is not copying. Short intervals multiply it, and the barrier's too.
const OVERHEAD_SHARE: f64 = 0.05;

pub struct Goal {
    nanos: f64,
    is_adaptive: bool,
    last_end: Duration,
    paused: Estimate,
    overhead: Estimate,
    elapsed: Estimate,
}

impl Goal {
    pub fn new(options: &Options) -> Self {
        let given = options.number(&PAUSE_GOAL);
        Self {
            nanos: if given == 0 { FIRST } else { given as f64 },
            is_adaptive: given == 0,
            last_end: Duration::ZERO,
            paused: Estimate::new(0.0),
            overhead: Estimate::new(0.0),
            elapsed: Estimate::new(0.0),
        }
    }

    pub fn nanos(&self) -> f64 {
        self.nanos
    }

    /// Learns from an evacuation of those two parts, which has just ended at `end`.
    pub fn learn(&mut self, copying: Duration, overhead: Duration, end: Duration) {
        self.paused.add((copying + overhead).as_secs_f64());
        self.overhead.add(overhead.as_secs_f64());
        self.elapsed.add((end - std::mem::replace(&mut self.last_end, end)).as_secs_f64());
        if self.is_adaptive && self.elapsed.mean > 0.0 {
            let wanted = (self.paused.mean / SHARE).max(self.overhead.mean / OVERHEAD_SHARE);
            let change = (wanted / self.elapsed.mean).clamp(0.5, 1.5);
            self.nanos = (self.nanos * change).clamp(*ADAPTIVE.start(), *ADAPTIVE.end());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_pauses(options: &Options, [copying, overhead]: [u64; 2], period: u64) -> f64 {
        let (mut goal, millis) = (Goal::new(options), Duration::from_millis);
        (1..=20).for_each(|turn| goal.learn(millis(copying), millis(overhead), millis(turn * period)));
        goal.nanos()
    }

    #[test]
    fn it_follows_the_share_of_pauses_unless_it_is_given() {
        assert_eq!(after_pauses(&Options::default(), [10, 0], 20), *ADAPTIVE.end());
        assert_eq!(after_pauses(&Options::default(), [10, 0], 100), *ADAPTIVE.start());
        assert_eq!(after_pauses(&Options::default().with("pause_goal", 7_000_000), [10, 0], 20), 7e6);
    }

    #[test]
    fn it_grows_when_cards_take_the_time() {
        assert_eq!(after_pauses(&Options::default(), [2, 8], 100), *ADAPTIVE.end());
    }
}
