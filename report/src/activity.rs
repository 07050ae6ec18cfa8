//! An invocation's events, sorted into pauses with their phases, concurrent phases, and stalls.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::trace::{Event, EventKind};
use crate::utilization::{self, Utilization};

/// The name of a pause that does no work for the collector.
pub const NOT_A_COLLECTION: &str = "safepoint";
/// The phase in which a pause waits for the threads to stop.
pub const REACH: &str = "safepoint-reach";
/// The phase in which a pause lets them go.
pub const RELEASE: &str = "safepoint-release";
/// The phase from then until one thread runs again.
pub const WAKE: &str = "safepoint-wake";
const HEAP_USED: &str = "heap_used";

/// Each list is in the order of starting.
pub struct Activity<'a> {
    pub pauses: Vec<Pause<'a>>,
    /// The phases that lie within no pause.
    pub concurrent: Vec<Span<'a>>,
    pub stalls: Vec<Span<'a>>,
    /// Times, and the bytes in use then.
    pub occupancy: Vec<(u64, u64)>,
}

pub struct Pause<'a> {
    pub span: Span<'a>,
    pub phases: Vec<Span<'a>>,
}

/// An event that lasts.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub event: &'a Event,
    pub start: u64,
    pub end: u64,
}

/// What tables and figures need of a run's events.
pub struct Digest {
    /// In each of [`utilization::windows`] that fits in the run.
    pub utilization: Vec<Utilization>,
    /// The nanoseconds in pauses, each counted once: by phase, or by pause where there is no phase.
    pub pause_parts: BTreeMap<String, u64>,
    pub levels: BTreeMap<String, Level>,
}

/// The readings of a level, in bytes.
#[derive(Clone, Copy, Default)]
pub struct Level {
    pub count: u64,
    pub sum: f64,
    pub max: u64,
}

impl Span<'_> {
    pub fn length(&self) -> u64 {
        self.end - self.start
    }

    fn range(&self) -> Range<u64> {
        self.start..self.end
    }
}

impl<'a> Activity<'a> {
    pub fn new(events: &'a [Event]) -> Self {
        let (mut pauses, mut phases, mut stalls, mut occupancy) = (vec![], vec![], vec![], vec![]);
        for event in events {
            let start = event.start_ns;
            let span = |length| Span { event, start, end: start.saturating_add(length) };
            match event.kind {
                EventKind::Pause { duration_ns } => pauses.push(span(duration_ns)),
                EventKind::Phase { duration_ns } => phases.push(span(duration_ns)),
                EventKind::Stall { duration_ns } => stalls.push(span(duration_ns)),
                EventKind::Level { bytes } if event.name == HEAP_USED => occupancy.push((start, bytes)),
                EventKind::Level { .. } | EventKind::Count { .. } => {}
            }
        }
        for spans in [&mut pauses, &mut phases, &mut stalls] {
            spans.sort_by_key(|span| (span.start, std::cmp::Reverse(span.end)));
        }
        occupancy.sort_by_key(|&(time, _)| time);
        let mut pauses: Vec<_> = pauses.into_iter().map(|span| Pause { span, phases: Vec::new() }).collect();
        let mut concurrent = Vec::new();
        for phase in phases {
            let begun = pauses.partition_point(|pause| pause.span.start <= phase.start);
            match pauses[..begun].last_mut().filter(|pause| phase.end <= pause.span.end) {
                Some(pause) => pause.phases.push(phase),
                None => concurrent.push(phase),
            }
        }
        Self { pauses, concurrent, stalls, occupancy }
    }

    /// The bytes in use as a pause began and as it ended, if both were noted.
    pub fn occupancy_around(&self, pause: &Pause<'_>) -> Option<(u64, u64)> {
        let from = self.occupancy.partition_point(|&(time, _)| time < pause.span.start);
        let to = self.occupancy.partition_point(|&(time, _)| time <= pause.span.end);
        match self.occupancy[from..to] {
            [(_, before), .., (_, after)] => Some((before, after)),
            _ => None,
        }
    }

    fn pause_parts(&self) -> BTreeMap<String, u64> {
        let (mut phases, mut rests) = (BTreeMap::<&str, u64>::new(), BTreeMap::<&str, u64>::new());
        for Pause { span, phases: own } in &self.pauses {
            let (mut covered, mut rest) = (span.start, span.length());
            for phase in own {
                let fresh = phase.end.saturating_sub(covered.max(phase.start));
                *phases.entry(&phase.event.name).or_default() += fresh;
                (covered, rest) = (covered.max(phase.end), rest - fresh);
            }
            *rests.entry(&span.event.name).or_default() += rest;
        }
        let phases = phases.into_iter().map(|(name, ns)| (name.to_owned(), ns));
        let rests = rests.into_iter().map(|(name, ns)| (format!("rest of {name} pause"), ns));
        phases.chain(rests).filter(|&(_, ns)| ns > 0).collect()
    }
}

impl Digest {
    pub fn new(events: &[Event], activity: &Activity<'_>, run_ns: u64) -> Self {
        let mut levels = BTreeMap::<&str, Level>::new();
        for event in events {
            if let EventKind::Level { bytes } = event.kind {
                let level = levels.entry(&event.name).or_default();
                *level = Level {
                    count: level.count + 1,
                    sum: level.sum + bytes as f64,
                    max: level.max.max(bytes),
                };
            }
        }
        let interruptions = activity.pauses.iter().map(|pause| &pause.span).chain(&activity.stalls);
        Self {
            utilization: utilization::curve(interruptions.map(Span::range), run_ns),
            pause_parts: activity.pause_parts(),
            levels: levels.into_iter().map(|(name, level)| (name.to_owned(), level)).collect(),
        }
    }
}
