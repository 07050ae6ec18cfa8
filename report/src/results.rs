//! A result folder in memory, grouped as tables and figures show it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::folder::Manifest;
use crate::output::Output;
use crate::overhead::{self, Clock, Overhead};
use crate::presentation::{Presentation, Selector};
use crate::record::{Noise, Record, Settings};
use crate::series::Series;
use crate::text::{bytes, grouped, one_line, slug};
use crate::{checksums, setting};

/// The settings that describe how a workload is run, as opposed to which it is.
const CONDITIONS: [&str; 4] = ["heap", "rate", "threads", "seed"];

/// Every planned configuration, whether or not it ran.
pub struct Results {
    pub manifest: Manifest,
    pub presentation: Presentation,
    pub noise: Vec<Noise>,
    pub series: Vec<Series>,
    /// For each series, the index of its baseline.
    baselines: Vec<Option<usize>>,
    /// For each clock and series.
    overheads: [Vec<Option<Overhead>>; 2],
    /// Each collector's label has a number, so that it looks the same in all figures.
    styles: BTreeMap<String, usize>,
}

/// The configurations that share a workload label, and so a table and a figure. Never empty.
pub struct Panel<'a> {
    /// From 1.
    pub number: usize,
    pub series: Vec<&'a Series>,
}

/// Equal for the workloads that one geometric mean covers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Suite {
    pub is_open: bool,
    /// What their labels say about heap, rate and the like.
    pub conditions: Vec<String>,
    /// The label of what their ratios refer to.
    pub baseline: Option<String>,
}

impl Results {
    /// Also writes the files that derive from a single configuration's traces, which are read only once.
    pub fn read(output: &Output<'_>) -> Result<Self> {
        let folder = output.folder();
        let (manifest, presentation) = (folder.manifest()?, Presentation::load(folder)?);
        presentation
            .check(&manifest.configurations)
            .context("presentation.json does not suit these results")?;
        let mut records = folder.records()?;
        checksums::judge(&mut records);
        let mut by_configuration = BTreeMap::<usize, Vec<Record>>::new();
        for record in records {
            by_configuration.entry(record.settings.configuration).or_default().push(record);
        }
        let mut profiles: BTreeMap<_, _> =
            folder.profiles()?.into_iter().map(|profile| (profile.settings.configuration, profile)).collect();
        let inputs = manifest.configurations.iter().map(|settings| {
            let number = &settings.configuration;
            (settings, by_configuration.remove(number).unwrap_or_default(), profiles.remove(number))
        });
        let inputs: Vec<_> = inputs.collect();
        ensure!(by_configuration.is_empty(), "runs.jsonl has a configuration that manifest.json lacks");
        let series = inputs.into_par_iter().enumerate().map(|(index, (settings, records, profile))| {
            Series::read(output, &presentation, index, settings, records, profile)
        });
        let series = series.collect::<Result<Vec<_>>>()?;
        let labels = grouped(&series, |series| series.settings.label.clone());
        Ok(Self {
            baselines: baselines(&series, &presentation.baseline),
            overheads: Clock::ALL.map(|clock| overhead::of(&series, clock)),
            styles: labels.into_iter().map(|(label, _)| label).zip(0..).collect(),
            noise: folder.noise()?,
            manifest,
            presentation,
            series,
        })
    }

    pub fn panels(&self) -> Vec<Panel<'_>> {
        let groups = grouped(&self.series, |series| panel_key(&series.settings));
        (1..).zip(groups).map(|(number, (_, series))| Panel { number, series }).collect()
    }

    /// What this configuration's ratios refer to. None if the baseline does not run its workload.
    pub fn baseline(&self, series: &Series) -> Option<&Series> {
        self.baselines[series.index].map(|index| &self.series[index])
    }

    pub fn overhead(&self, series: &Series, clock: Clock) -> Option<Overhead> {
        self.overheads[clock as usize][series.index]
    }

    pub fn style(&self, label: &str) -> Option<usize> {
        self.styles.get(label).copied()
    }

    /// The baseline's own settings set suites apart too, so that no two ratios of one share a baseline.
    pub fn suite(&self, series: &Series) -> Suite {
        let own =
            self.presentation.baseline.0.keys().map(String::as_str).filter(|key| !CONDITIONS.contains(key));
        let mut label = series.settings.workload_label.clone();
        let take = |key| setting::take(&mut label, &series.settings, key);
        Suite {
            is_open: series.is_open(),
            conditions: CONDITIONS.into_iter().chain(own).filter_map(take).collect(),
            baseline: self.baseline(series).map(|baseline| baseline.settings.label.clone()),
        }
    }
}

fn panel_key(settings: &Settings) -> (&str, &str, String) {
    (&settings.workload_label, &settings.workload, format!("{:?}", settings.workload_options))
}

/// A baseline is in the same panel, or else in one that differs only in the settings that select it.
fn baselines(all: &[Series], selector: &Selector) -> Vec<Option<usize>> {
    let wider_key = |settings: &Settings| {
        let mut label = settings.workload_label.clone();
        selector.0.keys().for_each(|key| drop(setting::take(&mut label, settings, key)));
        label
    };
    let mut selected: Vec<_> = all.iter().filter(|series| selector.selects(&series.settings)).collect();
    // A whole label goes before those that merely begin with it.
    selected
        .sort_by_key(|series| !selector.0.values().flatten().any(|value| *value == series.settings.label));
    let (mut near, mut far) = (BTreeMap::new(), BTreeMap::new());
    for series in selected {
        near.entry(panel_key(&series.settings)).or_insert(series.index);
        far.entry(wider_key(&series.settings)).or_insert(series.index);
    }
    let find = |settings| near.get(&panel_key(settings)).or_else(|| far.get(&wider_key(settings))).copied();
    all.iter().map(|series| find(&series.settings)).collect()
}

impl Panel<'_> {
    /// Those of its first configuration, which has the workload and rate of them all.
    pub fn settings(&self) -> &Settings {
        &self.series[0].settings
    }

    /// How the names of its files begin.
    pub fn stem(&self) -> String {
        stem(self.number, &self.settings().workload_label)
    }

    pub fn heading(&self) -> String {
        heading(&self.settings().workload_label, &self.series)
    }
}

/// A number and a name, as they begin a file's name.
pub fn stem(number: usize, name: &str) -> String {
    format!("{number:02}-{}", slug(name))
}

/// A name, and the conditions that these configurations share. They are all open loops or all closed.
pub fn heading(name: &str, series: &[&Series]) -> String {
    let shared = |describe: fn(&Settings) -> String| {
        let first = describe(&series[0].settings);
        series.iter().all(|series| describe(&series.settings) == first).then_some(first)
    };
    let load =
        shared(|it| it.rate().map_or("closed loop".to_owned(), |rate| format!("open loop at {rate} ops/s")));
    let facts = [
        Some(load.unwrap_or_else(|| "open loop".to_owned())),
        shared(|settings| format!("heap {}", bytes(settings.heap_bytes))).or_else(|| own_heaps(series)),
        shared(|settings| format!("threads {}", settings.threads)),
    ];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    if name.is_empty() { facts } else { format!("{}: {facts}", one_line(name)) }
}

/// Where collectors have minimums of their own, one multiple stands for several sizes.
fn own_heaps(series: &[&Series]) -> Option<String> {
    let first = &series[0].settings;
    let is_alike = |it: &Settings| {
        (it.heap_multiple, &it.workload_label) == (first.heap_multiple, &first.workload_label)
    };
    first.heap_multiple.filter(|_| series.iter().all(|series| is_alike(&series.settings)))?;
    let sizes = || series.iter().map(|series| series.settings.heap_bytes);
    Some(format!("heaps {} to {}", bytes(sizes().min()?), bytes(sizes().max()?)))
}
