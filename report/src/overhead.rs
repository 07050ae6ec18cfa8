//! Lower-bound overhead, after Cai, Blackburn, Bond and Maas.
//!
//! A run without any cost of collection cannot be had, but a run less its explicit collector cost took at
//! least that long. So a total, divided by the smallest such remainder on the same work, is a lower bound on
//! the factor that collection costs.

use std::collections::BTreeMap;

use crate::activity::NOT_A_COLLECTION;
use crate::checksums::Work;
use crate::record::Metrics;
use crate::series::Series;
use crate::statistics::{Mean, Ratio};

/// The kinds of time that have an overhead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    Wall,
    Cpu,
}

/// One configuration's overhead on one clock.
#[derive(Clone, Copy, Debug)]
pub struct Overhead {
    pub ratio: Ratio,
    /// The smallest remainder, in nanoseconds.
    pub floor: f64,
    /// The index of the configuration that had it.
    pub floor_from: usize,
}

impl Clock {
    pub const ALL: [Self; 2] = [Self::Wall, Self::Cpu];

    pub fn total(self, metrics: &Metrics) -> f64 {
        (if self == Self::Wall { metrics.wall_ns } else { metrics.cpu_ns }) as f64
    }

    /// Subtracting too little only loosens the bound, so a cost that is unknown counts as none. So do
    /// stalls, during which other mutators work on.
    fn remainder(self, metrics: &Metrics) -> f64 {
        let other_pauses = metrics.pauses.get(NOT_A_COLLECTION).map_or(0, |tally| tally.total_ns);
        let cost = match self {
            Self::Wall => metrics.pause_total_ns.saturating_sub(other_pauses),
            Self::Cpu => metrics.collector_cpu_ns.unwrap_or(0),
        };
        self.total(metrics) - cost as f64
    }
}

/// The overhead of each configuration that has a successful closed-loop run.
pub fn of(all: &[Series], clock: Clock) -> Vec<Option<Overhead>> {
    let values = |series: &Series, value: fn(Clock, &Metrics) -> f64| -> Vec<f64> {
        series.runs.iter().map(|run| value(clock, &run.metrics)).collect()
    };
    // A JVM runs another program, whose speed says nothing about the floor of this one.
    let work = |series: &Series| (!series.is_open()).then(|| (Work::of(&series.settings), series.is_jvm()));
    let mut floors = BTreeMap::<_, (Mean, usize)>::new();
    for (index, series) in all.iter().enumerate() {
        if let (Some(work), Some(remainder)) = (work(series), Mean::of(&values(series, Clock::remainder))) {
            let floor = floors.entry(work).or_insert((remainder, index));
            if remainder.value < floor.0.value {
                *floor = (remainder, index);
            }
        }
    }
    let overhead = |(index, series): (usize, &Series)| {
        let (&(floor, floor_from), totals) = (floors.get(&work(series)?)?, values(series, Clock::total));
        let ratio = if index == floor_from {
            Ratio::paired(&totals, &values(series, Clock::remainder))
        } else {
            Ratio::of(Mean::of(&totals)?, floor)
        };
        Some(Overhead { ratio: ratio?, floor: floor.value, floor_from })
    };
    all.iter().enumerate().map(overhead).collect()
}
