//! The quantities that a table or figure can show, and their names.

use std::collections::BTreeMap;

use crate::distribution::Distribution;
use crate::notes::{FAILED, THIN, UNTESTED, WITHIN_NOISE};
use crate::overhead::Clock;
use crate::record::{Settings, Tally};
use crate::results::Results;
use crate::series::{Run, Series};
use crate::setting::key;
use crate::statistics::{Estimate, Mean, Ratio};
use crate::utilization::{self, Utilization};

const GROUPS: &str = "counters, pauses, phases, stalls, levels, profile";

/// A quantity of a run, or the quotient of two.
#[derive(Clone, Debug)]
pub struct Metric {
    top: Quantity,
    bottom: Option<Quantity>,
}

/// What a value is measured in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Nanoseconds,
    Bytes,
    Plain,
    /// Of one thing to another, so 1 is special.
    Factor,
}

/// What a metric comes to for one configuration.
#[derive(Clone, Debug)]
pub struct Reading {
    pub estimate: Estimate,
    /// Those of its marks that the configuration as a whole need not have.
    pub marks: String,
}

#[derive(Clone, Debug)]
enum Quantity {
    Field(&'static Field),
    Overhead(Clock),
    Counter(String),
    Timed(Timed, String, Statistic),
    Level(String, Statistic),
    Profile(String),
}

#[derive(Debug)]
struct Field {
    name: &'static str,
    /// `{}` is `latency` or `service time`.
    title: &'static str,
    unit: Unit,
    read: fn(&Series, &Run) -> Option<f64>,
}

/// The events that last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timed {
    Pause,
    Stall,
    Phase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    Count,
    Total,
    Mean,
    Max,
}

const fn field(
    name: &'static str,
    title: &'static str,
    unit: Unit,
    read: fn(&Series, &Run) -> Option<f64>,
) -> Field {
    Field { name, title, unit, read }
}

#[rustfmt::skip]
static FIELDS: [Field; 30] = {
    use Unit::{Bytes, Nanoseconds as Time, Plain};
    [
        field("wall", "wall time", Time, |_, run| float(run.metrics.wall_ns)),
        field("cpu", "CPU time", Time, |_, run| float(run.metrics.cpu_ns)),
        field("collector_cpu", "collector CPU time", Time, |_, run| float(run.metrics.collector_cpu_ns?)),
        field("operations", "operations", Plain, |_, run| float(run.metrics.operations)),
        field("throughput", "operations a second", Plain, |_, run| Some(1e9 * per(run.metrics.operations, run.metrics.wall_ns)?)),
        field("latency_p50", "{} p50", Time, |_, run| float(run.metrics.latency_p50_ns)),
        field("latency_p99", "{} p99", Time, |_, run| float(run.metrics.latency_p99_ns)),
        field("latency_p999", "{} p99.9", Time, |_, run| float(run.metrics.latency_p999_ns)),
        field("latency_max", "{} max", Time, |_, run| float(run.metrics.latency_max_ns)),
        field("pause_count", "pause count", Plain, |_, run| float(run.metrics.pause_count)),
        field("pause_total", "pause total", Time, |_, run| float(run.metrics.pause_total_ns)),
        field("pause_mean", "pause mean", Time, |_, run| per(run.metrics.pause_total_ns, run.metrics.pause_count)),
        field("pause_p99", "pause p99", Time, |_, run| float(run.pause_p99_ns?)),
        field("pause_max", "pause max", Time, |_, run| float(run.metrics.pause_max_ns)),
        field("stall_count", "stall count", Plain, |_, run| float(run.metrics.stall_count)),
        field("stall_total", "stall total", Time, |_, run| float(run.metrics.stall_total_ns)),
        field("stall_max", "stall max", Time, |_, run| float(run.metrics.stall_max_ns)),
        field("collections", "collections", Plain, |_, run| float(run.collections())),
        field("fallbacks", "fallbacks", Plain, fallbacks),
        field("allocated_objects", "allocated objects", Plain, |_, run| float(run.metrics.allocated_objects?)),
        field("allocated_bytes", "allocated", Bytes, |_, run| float(run.metrics.allocated_bytes)),
        field("metadata_bytes", "metadata", Bytes, |_, run| float(run.metrics.metadata_bytes?)),
        field("peak_rss_bytes", "peak RSS", Bytes, |_, run| float(run.peak_rss_bytes?)),
        field("heap_bytes", "heap", Bytes, |series, _| float(series.settings.heap_bytes)),
        field("mmu_1ms", "MMU 1ms", Plain, |_, run| Some(utilization(run, 1)?.minimum)),
        field("mmu_10ms", "MMU 10ms", Plain, |_, run| Some(utilization(run, 10)?.minimum)),
        field("mmu_100ms", "MMU 100ms", Plain, |_, run| Some(utilization(run, 100)?.minimum)),
        field("bmu_1ms", "BMU 1ms", Plain, |_, run| Some(utilization(run, 1)?.bounded)),
        field("bmu_10ms", "BMU 10ms", Plain, |_, run| Some(utilization(run, 10)?.bounded)),
        field("bmu_100ms", "BMU 100ms", Plain, |_, run| Some(utilization(run, 100)?.bounded)),
    ]
};

/// The fields that are a percentile, and so may lie in a thin tail.
const PERCENTILES: [(&str, Distribution, f64); 4] = [
    ("latency_p50", Distribution::Latency, 0.5),
    ("latency_p99", Distribution::Latency, 0.99),
    ("latency_p999", Distribution::Latency, 0.999),
    ("pause_p99", Distribution::Pause, 0.99),
];

fn float(number: u64) -> Option<f64> {
    Some(number as f64)
}

fn per(top: u64, bottom: u64) -> Option<f64> {
    (bottom > 0).then(|| top as f64 / bottom as f64)
}

fn fallbacks(series: &Series, run: &Run) -> Option<f64> {
    let counters =
        run.metrics.counters.iter().filter(|&(name, &amount)| amount > 0 && series.is_fallback(name));
    Some(counters.fold(0.0, |sum, (_, &amount)| sum + amount as f64))
}

fn utilization(run: &Run, window_ms: u64) -> Option<Utilization> {
    let index = utilization::windows().position(|ns| ns == window_ms * 1_000_000)?;
    run.digest.as_ref()?.utilization.get(index).copied()
}

/// An entry by its name, in any spelling.
fn find<'a, T>(entries: &'a BTreeMap<String, T>, name: &str) -> Option<&'a T> {
    entries.get(name).or_else(|| {
        let wanted = key(name);
        entries
            .iter()
            .find(|(own, _)| own.len() == wanted.len() && key(own) == wanted)
            .map(|(_, value)| value)
    })
}

impl Timed {
    pub const ALL: [Self; 3] = [Self::Pause, Self::Stall, Self::Phase];

    pub fn name(self) -> &'static str {
        ["pause", "stall", "phase"][self as usize]
    }

    pub fn of(self, run: &Run) -> &BTreeMap<String, Tally> {
        [&run.metrics.pauses, &run.metrics.stalls, &run.metrics.phases][self as usize]
    }
}

impl Statistic {
    pub const ALL: [Self; 4] = [Self::Count, Self::Total, Self::Mean, Self::Max];

    pub fn name(self) -> &'static str {
        ["count", "total", "mean", "max"][self as usize]
    }
}

impl Quantity {
    fn parse(text: &str) -> Result<Self, String> {
        let unknown = || {
            let fields = FIELDS.iter().map(|field| field.name).collect::<Vec<_>>().join(", ");
            format!(
                "unknown metric `{text}`: write a name after one of {GROUPS}, as in `counters.full_collections` \
                 or `phases.mark.max`, or one of {fields}, wall_overhead, cpu_overhead"
            )
        };
        let Some((group, rest)) = text.split_once('.').filter(|(_, rest)| !rest.is_empty()) else {
            let name = key(text).replace("service_time", "latency");
            return match name.trim_end_matches("_ns") {
                "wall_overhead" => Ok(Self::Overhead(Clock::Wall)),
                "cpu_overhead" => Ok(Self::Overhead(Clock::Cpu)),
                name => FIELDS.iter().find(|field| field.name == name).map(Self::Field).ok_or_else(unknown),
            };
        };
        let (name, statistic) = match rest.rsplit_once('.') {
            Some((name, last)) => {
                let found =
                    Statistic::ALL.into_iter().find(|it| it.name() == key(last).trim_end_matches("_ns"));
                (
                    name.to_owned(),
                    found.ok_or_else(|| format!("`{text}` must end in count, total, mean or max")).map(Some),
                )
            }
            None => (rest.to_owned(), Ok(None)),
        };
        let group = key(group);
        match (group.as_str(), Timed::ALL.into_iter().find(|timed| group == format!("{}s", timed.name()))) {
            ("counters", _) => Ok(Self::Counter(rest.to_owned())),
            ("profile", _) => Ok(Self::Profile(rest.to_owned())),
            ("levels", _) => Ok(Self::Level(name, statistic?.unwrap_or(Statistic::Mean))),
            (_, Some(timed)) => Ok(Self::Timed(timed, name, statistic?.unwrap_or(Statistic::Total))),
            _ => Err(unknown()),
        }
    }

    /// What a collector never counted or timed is zero, except that a JVM may simply not tell.
    fn of(&self, results: &Results, series: &Series, run: &Run) -> Option<f64> {
        match self {
            Self::Field(field) => (field.read)(series, run),
            Self::Overhead(clock) => {
                Some(clock.total(&run.metrics) / results.overhead(series, *clock)?.floor)
            }
            Self::Counter(name) => {
                float(find(&run.metrics.counters, name).copied().or((!series.is_jvm()).then_some(0))?)
            }
            Self::Timed(timed, name, statistic) => {
                let is_told = !series.is_jvm() || *timed == Timed::Pause;
                let tally = find(timed.of(run), name).copied().or(is_told.then(Tally::default))?;
                match statistic {
                    Statistic::Count => float(tally.count),
                    Statistic::Total => float(tally.total_ns),
                    Statistic::Mean => per(tally.total_ns, tally.count),
                    Statistic::Max => float(tally.max_ns),
                }
            }
            Self::Level(name, statistic) => {
                let level = find(&run.digest.as_ref()?.levels, name)?;
                Some(
                    [level.count as f64, level.sum, level.sum / level.count as f64, level.max as f64]
                        [*statistic as usize],
                )
            }
            Self::Profile(name) => find(&series.profile.as_ref()?.figures, name).copied(),
        }
    }

    /// Its name, if no run has an entry of that name.
    fn unheard_of(&self, results: &Results) -> Option<&str> {
        let mut runs =
            results.series.iter().flat_map(|series| series.runs.iter().map(move |run| (series, run)));
        let (name, is_known) = match self {
            Self::Field(_) | Self::Overhead(_) => return None,
            Self::Counter(name) => (name, runs.any(|(_, run)| find(&run.metrics.counters, name).is_some())),
            Self::Timed(timed, name, _) => (name, runs.any(|(_, run)| find(timed.of(run), name).is_some())),
            Self::Level(name, _) | Self::Profile(name) => {
                (name, runs.any(|(series, run)| self.of(results, series, run).is_some()))
            }
        };
        (!is_known).then_some(name)
    }

    fn unit(&self) -> Unit {
        match self {
            Self::Field(field) => field.unit,
            Self::Overhead(_) => Unit::Factor,
            Self::Timed(.., Statistic::Count) | Self::Level(_, Statistic::Count) => Unit::Plain,
            Self::Timed(..) => Unit::Nanoseconds,
            Self::Level(..) => Unit::Bytes,
            Self::Counter(name) | Self::Profile(name) => match key(name).rsplit('_').next() {
                Some("bytes") => Unit::Bytes,
                Some("ns") => Unit::Nanoseconds,
                _ => Unit::Plain,
            },
        }
    }

    fn title(&self, settings: &Settings) -> String {
        match self {
            Self::Field(field) => field.title.replace("{}", Distribution::Latency.name(settings)),
            Self::Overhead(Clock::Wall) => "wall overhead".to_owned(),
            Self::Overhead(Clock::Cpu) => "CPU overhead".to_owned(),
            Self::Counter(name) | Self::Profile(name) => name.clone(),
            Self::Timed(timed, name, statistic) => format!("{name} {} {}", timed.name(), statistic.name()),
            Self::Level(name, statistic) => format!("{name} {}", statistic.name()),
        }
    }
}

impl Metric {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (top, bottom) = text.split_once('/').map_or((text, None), |(top, bottom)| (top, Some(bottom)));
        if bottom.is_some_and(|bottom| bottom.contains('/')) {
            return Err(format!("`{text}` may divide only once"));
        }
        let bottom = bottom.map(|bottom| Quantity::parse(bottom.trim())).transpose()?;
        Ok(Self { top: Quantity::parse(top.trim())?, bottom })
    }

    /// One that the report itself names.
    pub fn named(name: &str) -> Self {
        Self::parse(name).expect("the report names only metrics that exist")
    }

    pub fn counter(name: &str) -> Self {
        Self { top: Quantity::Counter(name.to_owned()), bottom: None }
    }

    pub fn timed(timed: Timed, name: &str, statistic: Statistic) -> Self {
        Self { top: Quantity::Timed(timed, name.to_owned(), statistic), bottom: None }
    }

    fn quantities(&self) -> impl Iterator<Item = &Quantity> {
        std::iter::once(&self.top).chain(&self.bottom)
    }

    pub fn unit(&self) -> Unit {
        match self.bottom.as_ref().map(Quantity::unit) {
            None | Some(Unit::Plain) => self.top.unit(),
            Some(_) => Unit::Plain,
        }
    }

    /// Where the quotient has no [`Unit`], this gives those of its parts.
    pub fn title(&self, settings: &Settings) -> String {
        let is_mixed =
            self.bottom.as_ref().is_some_and(|it| it.unit() != Unit::Plain && it.unit() != self.top.unit());
        let part = |quantity: &Quantity| match quantity.unit() {
            Unit::Nanoseconds if is_mixed => format!("{} (ns)", quantity.title(settings)),
            Unit::Bytes if is_mixed => format!("{} (B)", quantity.title(settings)),
            _ => quantity.title(settings),
        };
        self.quantities().map(part).collect::<Vec<_>>().join(" / ")
    }

    /// The clock, if this is a lower-bound overhead.
    pub fn overhead(&self) -> Option<Clock> {
        match (&self.top, &self.bottom) {
            (Quantity::Overhead(clock), None) => Some(*clock),
            _ => None,
        }
    }

    /// A name in it that no run has, and that may be misspelt.
    pub fn unheard_of(&self, results: &Results) -> Option<&str> {
        self.quantities().find_map(|quantity| quantity.unheard_of(results))
    }

    /// A profile is one run, however many were timed.
    fn runs<'a>(&self, series: &'a Series) -> &'a [Run] {
        let is_profiled = self.quantities().all(|quantity| matches!(quantity, Quantity::Profile(_)));
        &series.runs[..series.runs.len().min(if is_profiled { 1 } else { usize::MAX })]
    }

    fn mean(&self, results: &Results, series: &Series) -> Option<Mean> {
        let value = |run| {
            let bottom = self.bottom.as_ref().map_or(Some(1.0), |bottom| bottom.of(results, series, run))?;
            Some(self.top.of(results, series, run)? / bottom).filter(|value| value.is_finite())
        };
        Mean::of(&self.runs(series).iter().filter_map(value).collect::<Vec<_>>())
    }

    /// The marks of a value that derives from these configurations.
    pub fn marks<'a>(&self, results: &Results, all: impl IntoIterator<Item = &'a Series>) -> String {
        let (mut is_partial, mut is_thin) = (false, false);
        for series in all {
            is_partial |= self.mean(results, series).is_some_and(|mean| mean.count < self.runs(series).len());
            is_thin |= self.quantities().any(|quantity| {
                let is_named = |name| matches!(quantity, Quantity::Field(field) if field.name == name);
                PERCENTILES
                    .iter()
                    .any(|&(name, of, quantile)| is_named(name) && quantile > series.supported(of))
            });
        }
        [(is_partial, FAILED), (is_thin, THIN)].into_iter().filter(|it| it.0).map(|it| it.1).collect()
    }

    /// The mean over a configuration's successful runs.
    pub fn reading(&self, results: &Results, series: &Series) -> Option<Reading> {
        let estimate = self.mean(results, series)?.estimate();
        Some(Reading { estimate, marks: self.marks(results, [series]) })
    }

    /// The ratio to the baseline of one configuration, or the geometric mean of those of several.
    pub fn relative(&self, results: &Results, all: &[&Series]) -> Option<Reading> {
        let pairs = all.iter().map(|&series| Some([series, results.baseline(series)?]));
        let pairs = pairs.collect::<Option<Vec<_>>>()?;
        let ratio = |&[series, baseline]: &[&Series; 2]| {
            let ratio = Ratio::of(self.mean(results, series)?, self.mean(results, baseline)?)?;
            Some(if series.index == baseline.index { Ratio::ONE } else { ratio })
        };
        let estimate = combined(pairs.iter().map(ratio).collect())?;
        let verdict = match estimate.differs_from_one() {
            _ if pairs.iter().all(|[series, baseline]| series.index == baseline.index) => None,
            Some(differs) => (!differs).then_some(WITHIN_NOISE),
            None => Some(UNTESTED),
        };
        let marks = self.marks(results, pairs.into_iter().flatten());
        Some(Reading { estimate, marks: verdict.into_iter().chain(marks.chars()).collect() })
    }

    /// The overhead of one configuration, or the geometric mean of those of several.
    pub fn overheads(&self, results: &Results, all: &[&Series]) -> Option<Reading> {
        let clock = self.overhead()?;
        let overheads =
            all.iter().map(|series| results.overhead(series, clock)).collect::<Option<Vec<_>>>()?;
        let is_floor_partial = overheads.iter().any(|it| !results.series[it.floor_from].failures.is_empty());
        let estimate = combined(overheads.iter().map(|overhead| Some(overhead.ratio)).collect())?;
        Some(Reading { estimate, marks: is_floor_partial.then_some(FAILED).into_iter().collect() })
    }
}

fn combined(ratios: Vec<Option<Ratio>>) -> Option<Estimate> {
    Some(if let [only] = ratios[..] { only } else { Ratio::geometric_mean(ratios) }?.estimate)
}
