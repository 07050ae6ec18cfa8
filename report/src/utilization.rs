//! Minimum and bounded mutator utilization.
//!
//! Time is lost while there is a pause or any mutator is stalled, so every single mutator had at least the
//! utilization computed here.

use std::ops::Range;

const SHORTEST_WINDOW_NS: u64 = 1000;
const WINDOWS_PER_DECADE: usize = 10;

/// The share of time that the mutators had, at worst.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Utilization {
    /// In any window of one length.
    pub minimum: f64,
    /// In any window of that length or more.
    pub bounded: f64,
}

/// The windows of every curve, in nanoseconds. They include each power of ten.
pub fn windows() -> impl Iterator<Item = u64> {
    let window = |index| SHORTEST_WINDOW_NS as f64 * 10_f64.powf(index as f64 / WINDOWS_PER_DECADE as f64);
    (0..15 * WINDOWS_PER_DECADE).map(move |index| window(index).round() as u64)
}

/// The utilization in each of the [`windows`] that fits in the run.
pub fn curve(interruptions: impl IntoIterator<Item = Range<u64>>, run_ns: u64) -> Vec<Utilization> {
    let losses = Losses::new(interruptions, run_ns);
    windows().take_while(|&window| window <= run_ns).map(|window| losses.utilization(window)).collect()
}

/// The lost stretches of a run, apart and in order.
struct Losses {
    stretches: Vec<Stretch>,
    longest: u64,
    run_ns: u64,
}

struct Stretch {
    start: u64,
    end: u64,
    lost_before: u64,
}

impl Stretch {
    fn lost_by(&self, time: u64) -> u64 {
        self.lost_before + time.clamp(self.start, self.end) - self.start
    }
}

impl Losses {
    fn new(interruptions: impl IntoIterator<Item = Range<u64>>, run_ns: u64) -> Self {
        let mut spans: Vec<_> =
            interruptions.into_iter().map(|span| (span.start, span.end.min(run_ns))).collect();
        spans.sort_unstable();
        let mut stretches = Vec::<Stretch>::new();
        for (start, end) in spans.into_iter().filter(|(start, end)| start < end) {
            match stretches.last_mut() {
                Some(last) if start <= last.end => last.end = last.end.max(end),
                last => {
                    let lost_before = last.map_or(0, |last| last.lost_by(start));
                    stretches.push(Stretch { start, end, lost_before });
                }
            }
        }
        let longest = stretches.iter().map(|stretch| stretch.end - stretch.start).max().unwrap_or(0);
        Self { stretches, longest, run_ns }
    }

    fn utilization(&self, window: u64) -> Utilization {
        if window <= self.longest {
            return Utilization { minimum: 0.0, bounded: 0.0 };
        }
        let exact = self.most_lost(window) as f64 / window as f64;
        let mut share = exact;
        while let Some(higher) = self.denser_than(share, window) {
            share = higher;
        }
        Utilization { minimum: 1.0 - exact, bounded: 1.0 - share }
    }

    /// Some worst window starts with a stretch or ends with the run: any other can slide to such a place
    /// and lose no less.
    fn most_lost(&self, window: u64) -> u64 {
        let (mut first, mut last, mut most) = (0, 0, 0);
        let lost_by = |cursor: &mut usize, time: u64| {
            while self.stretches.get(*cursor + 1).is_some_and(|next| next.start <= time) {
                *cursor += 1;
            }
            self.stretches[*cursor].lost_by(time)
        };
        for stretch in &self.stretches {
            let start = stretch.start.min(self.run_ns - window);
            most = most.max(lost_by(&mut last, start + window) - lost_by(&mut first, start));
        }
        most
    }

    /// One step of Dinkelbach's method: the lost share of the window, at least `shortest` long, whose loss
    /// exceeds `share` of its length by most. Only a window from the start of a stretch to the end of one
    /// can beat all those of exactly that length.
    fn denser_than(&self, share: f64, shortest: u64) -> Option<f64> {
        let excess = |time: u64, lost: u64| lost as f64 - share * time as f64;
        let mut starts = self.stretches.iter().peekable();
        let (mut from, mut least) = (None, f64::INFINITY);
        let (mut best, mut most) = (None, 0.0);
        for to in &self.stretches {
            while let Some(start) = starts.next_if(|it| it.start + shortest <= to.end) {
                if excess(start.start, start.lost_before) < least {
                    (from, least) = (Some(start), excess(start.start, start.lost_before));
                }
            }
            let gain = excess(to.end, to.lost_by(to.end)) - least;
            if gain > most {
                (best, most) = (from.map(|from| (from, to)), gain);
            }
        }
        let (from, to) = best?;
        let found = (to.lost_by(to.end) - from.lost_before) as f64 / (to.end - from.start) as f64;
        (found > share).then_some(found)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn both_agree_with_trying_every_window(
            spans in prop::collection::vec((0..130_u64, 0..14_u64), 0..14),
            run in 1..120_u64,
        ) {
            let spans: Vec<_> = spans.iter().map(|&(start, length)| start..start + length).collect();
            let free: Vec<bool> = (0..run).map(|tick| !spans.iter().any(|span| span.contains(&tick))).collect();
            let (losses, mut bounded) = (Losses::new(spans, run), 1.0_f64);
            for window in (1..=run).rev() {
                let counts = free.windows(window as usize).map(|ticks| ticks.iter().filter(|&&free| free).count());
                let minimum = counts.min().unwrap() as f64 / window as f64;
                bounded = bounded.min(minimum);
                let found = losses.utilization(window);
                prop_assert!((found.minimum - minimum).abs() < 1e-9, "{window}: {found:?}, not {minimum}");
                prop_assert!((found.bounded - bounded).abs() < 1e-9, "{window}: {found:?}, not {bounded}");
            }
        }
    }
}
