//! What a reader must know before trusting a number: failed runs, fallbacks and doubtful conditions.

use std::collections::BTreeMap;

use crate::distribution::ENOUGH;
use crate::record::{Noise, Scalar, Status};
use crate::results::Results;
use crate::series::{Run, Series};
use crate::text::{counted, grouped, listed, milliseconds, one_line, significant};

pub const FAILED: char = '†';
pub const FELL_BACK: char = '‡';
pub const OVERLOADED: char = '§';
pub const THIN: char = '*';
pub const WITHIN_NOISE: char = '~';
pub const UNTESTED: char = '?';
const MEANINGS: [(char, &str); 6] = [
    (FAILED, "some runs failed, did not run or lack this value"),
    (FELL_BACK, "the collector fell back"),
    (OVERLOADED, "the rate was not sustained"),
    (THIN, "rests on too few samples or collections"),
    (WITHIN_NOISE, "within the noise of the baseline"),
    (UNTESTED, "a single run cannot tell a difference from noise"),
];

const MAX_MESSAGE_CHARACTERS: usize = 300;
/// An idle control is noisy if it lost this share of its time, or this long at once.
const NOISY_SHARE: f64 = 0.01;
const NOISY_GAP_NS: u64 = 1_000_000;

/// What went wrong in one or more configurations. It goes with them into every table and figure.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub succeeded: u64,
    pub planned: u64,
    /// As in `2 crashed`.
    pub failures: Vec<String>,
    /// As in `full_collections 2 per run`.
    pub fallbacks: Vec<String>,
    pub is_overloaded: bool,
    pub checks_heap: bool,
}

impl Flags {
    pub fn of<'a>(all: impl IntoIterator<Item = &'a Series>) -> Self {
        let (mut flags, mut not_run) = (Self::default(), 0);
        let (mut failures, mut fallbacks) = (BTreeMap::<Status, u64>::new(), BTreeMap::<&str, f64>::new());
        for series in all {
            let ended = (series.runs.len() + series.failures.len()) as u64;
            flags.succeeded += series.runs.len() as u64;
            flags.planned += series.settings.invocations.max(ended);
            not_run += series.settings.invocations.saturating_sub(ended);
            series.failures.iter().for_each(|record| *failures.entry(record.status).or_default() += 1);
            for (name, sum) in fallback_sums(series) {
                *fallbacks.entry(name).or_default() += sum;
            }
            flags.is_overloaded |= overloaded(series).next().is_some();
            flags.checks_heap |= series.settings.check_heap;
        }
        let failures = failures.iter().map(|(status, count)| format!("{count} {status}"));
        let per_run = |(name, sum)| format!("{name} {} per run", count(sum / flags.succeeded as f64));
        let fallbacks = fallbacks.into_iter().map(|fallback: (&str, f64)| per_run(fallback)).collect();
        Self {
            failures: failures.chain((not_run > 0).then(|| format!("{not_run} not run"))).collect(),
            fallbacks,
            ..flags
        }
    }

    pub fn marks(&self) -> String {
        let raised = [!self.failures.is_empty(), !self.fallbacks.is_empty(), self.is_overloaded];
        [FAILED, FELL_BACK, OVERLOADED].into_iter().zip(raised).filter(|it| it.1).map(|it| it.0).collect()
    }

    pub fn words(&self) -> Vec<String> {
        let others = [(self.is_overloaded, "rate not sustained"), (self.checks_heap, "with heap checks")];
        let others = others.into_iter().filter(|other| other.0).map(|other| other.1.to_owned());
        self.failures.iter().chain(&self.fallbacks).cloned().chain(others).collect()
    }
}

/// Explains those marks that are among `used`.
pub fn key(used: &str) -> Option<String> {
    let meanings = MEANINGS.iter().filter(|(mark, _)| used.contains(*mark));
    let meanings: Vec<_> = meanings.map(|(mark, meaning)| format!("{mark}\u{a0}{meaning}")).collect();
    (!meanings.is_empty()).then(|| meanings.join("; ") + ".")
}

/// A mean count, which never rounds a rare event to zero.
fn count(mean: f64) -> String {
    match mean {
        _ if mean.fract() == 0.0 => mean.to_string(),
        ..0.1 => "<0.1".to_owned(),
        _ => format!("{mean:.1}"),
    }
}

fn fallback_sums(series: &Series) -> BTreeMap<&str, f64> {
    let mut sums = BTreeMap::<&str, f64>::new();
    for (name, &amount) in series.runs.iter().flat_map(|run| &run.metrics.counters) {
        *sums.entry(name).or_default() += amount as f64;
    }
    sums.retain(|name, sum| *sum > 0.0 && series.is_fallback(name));
    sums
}

/// The runs that ended 5% further behind their schedule than one interruption explains. So did those that
/// ended 1% behind, if the median operation already waited in that backlog.
fn overloaded(series: &Series) -> impl Iterator<Item = &Run> {
    series.runs.iter().filter(|Run { metrics, .. }| {
        series.settings.rate().is_some_and(|rate| {
            let schedule = metrics.operations as f64 / rate as f64 * 1e9;
            let late =
                metrics.wall_ns as f64 - schedule - metrics.pause_max_ns.max(metrics.stall_max_ns) as f64;
            late > schedule * if metrics.latency_p50_ns as f64 > late / 4.0 { 0.01 } else { 0.05 }
        })
    })
}

/// Everything that there is to say about one configuration.
pub fn about(results: &Results, series: &Series) -> Vec<String> {
    let flags = Flags::of([series]);
    let failures = (!flags.failures.is_empty()).then(|| flags.failures.join(", "));
    let messages = grouped(&series.failures, |record| record.status as u8).into_iter().map(|(_, records)| {
        format!("invocation {}: {}", records[0].invocation, excerpt(records[0].message.as_deref()))
    });
    let without_events = series.runs.iter().filter(|run| run.digest.is_none()).count() as u64;
    let doubts = [
        unsustained(series),
        few_collections(series),
        crowded(series, results.manifest.host.cores),
        flags.checks_heap.then(|| "check_heap is on, and its work is in these times".to_owned()),
        (without_events > 0).then(|| format!("the events of {} are missing", counted(without_events, "run"))),
        results.baseline(series).is_none().then(|| "the baseline does not run this workload".to_owned()),
    ];
    failures.into_iter().chain(messages).chain(flags.fallbacks).chain(doubts.into_iter().flatten()).collect()
}

/// The start of a failed run's message.
pub fn excerpt(message: Option<&str>) -> String {
    one_line(&message.unwrap_or_default().chars().take(MAX_MESSAGE_CHARACTERS).collect::<String>())
}

fn unsustained(series: &Series) -> Option<String> {
    let rates =
        overloaded(series).map(|run| run.metrics.operations as f64 / run.metrics.wall_ns as f64 * 1e9);
    let (slowest, runs) = (rates.reduce(f64::min)?, counted(overloaded(series).count() as u64, "run"));
    Some(format!(
        "the rate was not sustained in {runs} (down to {slowest:.0} ops/s), so latency depends on a run's length"
    ))
}

fn few_collections(series: &Series) -> Option<String> {
    let fewest =
        series.runs.iter().map(Run::collections).min().filter(|&it| it < ENOUGH && series.collects())?;
    Some(format!("too few collections to mean much ({fewest} in a run): raise ops or shrink the heap"))
}

/// Unless told otherwise, a collector has a quarter of `gc_threads` work beside the mutators.
fn crowded(series: &Series, cores: usize) -> Option<String> {
    let (mutators, workers) = (series.settings.threads, series.settings.gc_threads);
    let in_pauses = if matches!(series.algorithm(), "none" | "epsilon" | "serial" | "mark-compact") {
        1
    } else {
        workers
    };
    let beside = match series.settings.collector_options.get("concurrent_threads") {
        _ if !series.is_concurrent() => 0,
        Some(&Scalar::Number(threads @ 1..)) => threads as usize,
        _ => workers.div_ceil(4),
    };
    let busy = in_pauses.max(mutators + beside);
    (busy > cores && cores > 0 && !series.runs.is_empty()).then(|| {
        format!("more busy threads ({busy}) than cores ({cores}), so times include waiting for a core")
    })
}

/// The notes of some configurations, each once, after the labels that it applies to.
pub fn merged(results: &Results, all: &[&Series]) -> Vec<String> {
    let notes =
        all.iter().flat_map(|series| about(results, series).into_iter().map(move |note| (note, series)));
    let line = |(note, who): (String, Vec<(String, &&Series)>)| {
        format!("{}: {note}", listed(who.iter().map(|(_, series)| one_line(&series.settings.label))))
    };
    grouped(notes, |(note, _)| note.clone()).into_iter().map(line).collect()
}

/// What the idle controls found on one host.
pub struct Control {
    pub finding: String,
    pub is_noisy: bool,
}

pub fn controls(noise: &[Noise]) -> Vec<Control> {
    let control = |(host, controls): (Option<String>, Vec<&Noise>)| {
        let sum =
            |field: fn(&Noise) -> u64| controls.iter().map(|&control| field(control) as f64).sum::<f64>();
        let share = sum(|it| it.gaps.total_ns) / sum(|it| it.watched_ns).max(1.0);
        let longest = controls.iter().map(|control| control.gaps.max_ns).max().unwrap_or(0);
        let finding = format!(
            "{} on {} lost {}% of the time, and up to {} ms at once",
            counted(controls.len() as u64, "idle control"),
            one_line(host.as_deref().unwrap_or("this host")),
            significant(100.0 * share),
            milliseconds(longest as f64)
        );
        Control { finding, is_noisy: share >= NOISY_SHARE || longest >= NOISY_GAP_NS }
    };
    grouped(noise, |control| control.host.clone()).into_iter().map(control).collect()
}

/// The notes that concern a whole experiment.
pub fn general(results: &Results) -> Vec<String> {
    let noisy = controls(&results.noise).into_iter().filter(|control| control.is_noisy);
    let mut notes: Vec<_> = noisy
        .map(|it| {
            format!("The host is noisy: {}. Delays of that size need not be the collector's.", it.finding)
        })
        .collect();
    if results.manifest.build.opt_level == "0" {
        notes
            .push("This build was not optimized, so its times mean little: build with --release.".to_owned());
    }
    if results.series.iter().any(|series| series.runs.len() == 1) {
        notes.push("A single run gives no interval: raise `invocations`.".to_owned());
    }
    notes
}
