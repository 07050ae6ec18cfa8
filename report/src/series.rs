//! The invocations of one configuration.

use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::activity::{Activity, Digest, NOT_A_COLLECTION};
use crate::distribution::{Distribution, ENOUGH, Samples};
use crate::export::{gc_log, timeline};
use crate::hdr::{self, Interval};
use crate::output::Output;
use crate::presentation::Presentation;
use crate::record::{Metrics, Profile, Record, Scalar, Settings, Status};
use crate::text::slug;
use crate::trace::{self, Histograms, empty_histogram};

/// Where the tail begins, for a configuration that hardly collected at all.
const TAIL: f64 = 0.9;

pub struct Series {
    /// Its place among all configurations, from 0.
    pub index: usize,
    pub settings: Settings,
    /// Those whose status is `ok`.
    pub runs: Vec<Run>,
    /// The other records.
    pub failures: Vec<Record>,
    pub profile: Option<Profile>,
    merged: [Samples; 3],
    supported: [f64; 3],
}

/// A successful invocation.
pub struct Run {
    pub invocation: u64,
    pub metrics: Metrics,
    pub peak_rss_bytes: Option<u64>,
    pub pause_p99_ns: Option<u64>,
    /// [`Samples::outline`], for each distribution.
    pub outlines: [Vec<u64>; 3],
    /// None if its events were deleted.
    pub digest: Option<Digest>,
    /// Times, and the bytes in use then. Kept only for a configuration's first run.
    pub occupancy: Vec<(u64, u64)>,
}

impl Series {
    /// Reads the traces of these records, and writes their histograms, logs and timelines.
    pub fn read(
        output: &Output<'_>,
        presentation: &Presentation,
        index: usize,
        settings: &Settings,
        mut records: Vec<Record>,
        profile: Option<Profile>,
    ) -> Result<Self> {
        records.sort_by_key(|record| record.invocation);
        ensure!(
            records.iter().all(|record| record.settings == *settings)
                && records.array_windows().all(|[one, next]| one.invocation != next.invocation),
            "runs.jsonl has runs of configuration {} that are repeated or belong to another campaign",
            settings.configuration
        );
        let (successes, failures): (Vec<_>, _) = records.into_iter().partition(|it| it.status == Status::Ok);
        // A configuration's interval log lays its runs end to end.
        let timed = successes.into_iter().scan(Duration::ZERO, |end, mut record| {
            let (start, metrics) = (*end, record.metrics.take()?);
            *end += Duration::from_nanos(metrics.wall_ns);
            Some((record, metrics, start))
        });
        let merged = Mutex::new(Distribution::ALL.map(|_| empty_histogram()));
        let read = |(place, (record, metrics, start)): (usize, (Record, Metrics, Duration))| {
            let histograms = Histograms::read(&output.folder().invocation_stem(settings, record.invocation))?;
            let (length, mut lines) = (Duration::from_nanos(metrics.wall_ns), Vec::new());
            for distribution in Distribution::ALL {
                let histogram = distribution.of(&histograms);
                merged.lock().expect("no merge panics")[distribution as usize].add(histogram)?;
                lines.push(hdr::lines([Interval {
                    tag: None,
                    start,
                    length,
                    histogram: histogram.clone(),
                }])?);
            }
            Ok((Run::read(output, presentation, &record, metrics, &histograms, place == 0)?, lines))
        };
        let runs =
            timed.collect::<Vec<_>>().into_par_iter().enumerate().map(read).collect::<Result<Vec<_>>>()?;
        let (runs, lines): (Vec<Run>, Vec<Vec<Vec<u8>>>) = runs.into_iter().unzip();
        let merged = merged.into_inner().expect("no merge panics");
        for distribution in Distribution::ALL.into_iter().filter(|_| !runs.is_empty()) {
            let name = slug(&format!("{} {}", settings.workload_label, settings.label));
            let kind = slug(distribution.name(settings));
            let stem = format!("histograms/{:03}-{name}.{kind}", settings.configuration);
            let lines = lines.iter().flat_map(|lines| &lines[distribution as usize]);
            output.save(
                &format!("{stem}.hlog"),
                hdr::HEADER.as_bytes().iter().chain(lines).copied().collect::<Vec<_>>(),
            )?;
            output.save(&format!("{stem}.hgrm"), hdr::percentiles(&merged[distribution as usize]))?;
        }
        let (settings, merged) = (settings.clone(), merged.each_ref().map(Samples::new));
        let series = Self { index, settings, runs, failures, profile, merged, supported: [0.0; 3] };
        Ok(Self { supported: Distribution::ALL.map(|it| series.find_support(it)), ..series })
    }

    /// The samples of all successful invocations together.
    pub fn merged(&self, distribution: Distribution) -> &Samples {
        &self.merged[distribution as usize]
    }

    /// The quantile above which the tail rests on too few samples or collections.
    pub fn supported(&self, distribution: Distribution) -> f64 {
        self.supported[distribution as usize]
    }

    fn find_support(&self, distribution: Distribution) -> f64 {
        let samples = self.merged(distribution);
        if distribution != Distribution::Latency {
            return samples.supported_by_samples();
        }
        let interruptions = [Distribution::Pause, Distribution::Stall].map(|it| self.merged(it));
        let hardly_collected =
            self.collects() && self.runs.iter().map(Run::collections).sum::<u64>() < ENOUGH;
        let limit = if hardly_collected { TAIL } else { 1.0 };
        samples.supported_by_samples().min(samples.supported_by(interruptions, &self.settings)).min(limit)
    }

    pub fn is_open(&self) -> bool {
        self.settings.rate().is_some()
    }

    pub fn is_jvm(&self) -> bool {
        self.settings.collector == "hotspot"
    }

    /// The collector's name, or that of the one that a JVM ran.
    pub fn algorithm(&self) -> &str {
        match self.settings.collector_options.get("gc") {
            Some(Scalar::Word(name)) if self.is_jvm() => name,
            _ => &self.settings.collector,
        }
    }

    /// Whether the collector is meant to collect.
    pub fn collects(&self) -> bool {
        !matches!(self.algorithm(), "none" | "epsilon")
    }

    /// Whether the collector has threads that work beside the mutators.
    pub fn is_concurrent(&self) -> bool {
        match self.settings.collector_options.get("concurrent") {
            Some(&Scalar::Flag(flag)) => flag,
            _ => {
                matches!(self.algorithm(), "cms" | "g1" | "z" | "zgc" | "shenandoah")
                    || self.counts("concurrent_cycles")
            }
        }
    }

    /// Whether a counter says that the collector left its usual path. A full collection does so only where
    /// there is another way to reclaim old objects.
    pub fn is_fallback(&self, counter: &str) -> bool {
        match counter {
            "full_collections" => {
                self.is_concurrent() || self.algorithm() == "g1" || self.counts("mixed_collections")
            }
            "allocation_stalls" | "degenerated_collections" => true,
            _ => counter.ends_with("_failures"),
        }
    }

    fn counts(&self, counter: &str) -> bool {
        self.runs.iter().any(|run| run.metrics.counters.get(counter).is_some_and(|&amount| amount > 0))
    }
}

impl Run {
    fn read(
        output: &Output<'_>,
        presentation: &Presentation,
        record: &Record,
        metrics: Metrics,
        histograms: &Histograms,
        is_first: bool,
    ) -> Result<Self> {
        let samples = Distribution::ALL.map(|distribution| Samples::new(distribution.of(histograms)));
        let mut run = Self {
            invocation: record.invocation,
            peak_rss_bytes: record.peak_rss_bytes,
            pause_p99_ns: samples[Distribution::Pause as usize].at(0.99),
            outlines: samples.each_ref().map(Samples::outline),
            digest: None,
            occupancy: Vec::new(),
            metrics,
        };
        let stem = output.folder().invocation_stem(&record.settings, record.invocation);
        if !stem.with_extension("events.jsonl").exists() {
            return Ok(run);
        }
        let events = trace::read_events(&stem)?;
        let activity = Activity::new(&events);
        let name = stem.file_name().unwrap_or_default().display();
        if presentation.logs {
            output.save(&format!("logs/{name}.gc.log"), gc_log::render(&record.settings, &activity))?;
        }
        if presentation.timelines {
            output.save(
                &format!("timelines/{name}.trace.json"),
                timeline::render(record, &events, &activity),
            )?;
        }
        run.digest = Some(Digest::new(&events, &activity, run.metrics.wall_ns));
        if is_first {
            run.occupancy = activity.occupancy;
        }
        Ok(run)
    }

    /// By the collector's counters, or by its pauses if it has no such counters.
    pub fn collections(&self) -> u64 {
        let Metrics { counters, pauses, pause_count, .. } = &self.metrics;
        let counted =
            counters.iter().filter(|(name, _)| name.ends_with("_collections") || name.ends_with("_cycles"));
        let other_pauses = pauses.get(NOT_A_COLLECTION).map_or(0, |tally| tally.count);
        let counted = counted.map(|(_, &amount)| amount).reduce(u64::saturating_add);
        counted.unwrap_or(pause_count.saturating_sub(other_pauses))
    }
}
