//! A result folder in memory, grouped as tables and figures show it.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use hdrhistogram::Histogram;

use crate::checksums;
use crate::folder::{Folder, Manifest};
use crate::hdr::Interval;
use crate::record::{Metrics, Record, Settings, Status};
use crate::trace::{Histograms, empty_histogram};

/// Every planned configuration, whether or not it ran.
pub struct Results {
    pub manifest: Manifest,
    pub panels: Vec<Panel>,
}

/// The configurations that share a workload label, and so a table and a figure. Never empty.
pub struct Panel {
    pub series: Vec<Series>,
}

/// The invocations of one configuration.
pub struct Series {
    pub settings: Settings,
    pub records: Vec<Record>,
    /// Of the invocations whose status is `ok`.
    pub measured: Vec<(Metrics, Histograms)>,
}

/// The things that have a histogram.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Distribution {
    Latency,
    Pause,
    Stall,
}

impl Results {
    pub fn read(folder: &Folder) -> Result<Self> {
        let manifest = folder.manifest()?;
        let mut records = folder.records()?;
        checksums::judge(&mut records);
        let mut by_configuration = BTreeMap::<usize, Vec<Record>>::new();
        for record in records {
            by_configuration.entry(record.settings.configuration).or_default().push(record);
        }
        let mut panels = Vec::<Panel>::new();
        for settings in &manifest.configurations {
            let records = by_configuration.remove(&settings.configuration).unwrap_or_default();
            let series = Series::read(folder, settings, records)?;
            match panels.iter_mut().find(|panel| panel.takes(settings)) {
                Some(panel) => panel.series.push(series),
                None => panels.push(Panel { series: vec![series] }),
            }
        }
        ensure!(by_configuration.is_empty(), "runs.jsonl has a configuration that manifest.json lacks");
        Ok(Self { manifest, panels })
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.panels.iter().flat_map(|panel| &panel.series).flat_map(|series| &series.records)
    }
}

impl Panel {
    /// Those of its first configuration, which has the workload and rate of them all.
    pub fn settings(&self) -> &Settings {
        &self.series[0].settings
    }

    fn takes(&self, settings: &Settings) -> bool {
        let own = self.settings();
        (&own.workload_label, &own.workload, &own.workload_options)
            == (&settings.workload_label, &settings.workload, &settings.workload_options)
    }
}

impl Series {
    fn read(folder: &Folder, settings: &Settings, mut records: Vec<Record>) -> Result<Self> {
        records.sort_by_key(|record| record.invocation);
        ensure!(
            records.iter().all(|record| record.settings == *settings)
                && records.windows(2).all(|pair| pair[0].invocation != pair[1].invocation),
            "runs.jsonl has runs of configuration {} that are repeated or belong to another campaign",
            settings.configuration
        );
        let mut measured = Vec::new();
        for record in &records {
            if let (Status::Ok, Some(metrics)) = (record.status, &record.metrics) {
                let histograms = Histograms::read(&folder.invocation_stem(settings, record.invocation))?;
                measured.push((metrics.clone(), histograms));
            }
        }
        Ok(Self { settings: settings.clone(), records, measured })
    }

    /// The samples of all successful invocations together.
    pub fn merged(&self, distribution: Distribution) -> Histogram<u64> {
        let mut merged = empty_histogram();
        for (_, histograms) in &self.measured {
            merged += distribution.of(histograms);
        }
        merged
    }

    /// The successful invocations, laid end to end.
    pub fn intervals(&self, distribution: Distribution) -> impl Iterator<Item = Interval> {
        self.measured.iter().scan(Duration::ZERO, move |end, (metrics, histograms)| {
            let (start, length) = (*end, Duration::from_nanos(metrics.wall_ns));
            *end += length;
            Some(Interval { tag: None, start, length, histogram: distribution.of(histograms).clone() })
        })
    }

    /// The planned invocations that did not succeed, as in `2 crashed`.
    pub fn shortfalls(&self) -> Vec<String> {
        let mut failures = BTreeMap::<Status, u64>::new();
        for record in self.records.iter().filter(|record| record.status != Status::Ok) {
            *failures.entry(record.status).or_default() += 1;
        }
        let not_run = self.settings.invocations.saturating_sub(self.records.len() as u64);
        let failures = failures.iter().map(|(status, count)| format!("{count} {status}"));
        failures.chain((not_run > 0).then(|| format!("{not_run} not run"))).collect()
    }
}

impl Distribution {
    pub const ALL: [Self; 3] = [Self::Latency, Self::Pause, Self::Stall];

    /// A closed loop hides the requests that a pause would have delayed, so it measures no latency.
    pub fn name(self, settings: &Settings) -> &'static str {
        match self {
            Self::Latency if settings.rate().is_some() => "latency",
            Self::Latency => "service time",
            Self::Pause => "pause",
            Self::Stall => "stall",
        }
    }

    fn of(self, histograms: &Histograms) -> &Histogram<u64> {
        match self {
            Self::Latency => &histograms.latency,
            Self::Pause => &histograms.pause,
            Self::Stall => &histograms.stall,
        }
    }
}
