//! Pairs every collector with every workload, and checks that each pair can run.

use std::collections::BTreeSet;
use std::time::Duration;

use gclab_report::folder::Host;
use gclab_report::record::{Scalar, Settings};
use gclab_report::text::bytes;
use gclab_runtime::options::Options;
use gclab_runtime::plugin::Refusal;

use super::common::{
    self, CHECK_HEAP, DEFAULT_TIMEOUT, HEAP, INVOCATIONS, REFERENCES, SEED, THREADS, TIMEOUT,
};
use super::error::{Mistake, Result};
use super::labels::{self, Draft};
use super::scope::{Scope, Section};
use super::sweep::{self, Variant};
use super::{stray, value};
use crate::lab::Lab;
use crate::metrics::nanoseconds;
use crate::settings::{configuration, scalars};

/// An item of `collectors` or `workloads`.
pub struct Entry {
    pub section: Section,
    pub variants: Vec<Variant>,
}

/// An experiment whose entries are swept but not yet paired.
pub struct Plan<'a> {
    pub lab: &'a dyn Lab,
    pub host: &'a Host,
    pub top: &'a Section,
    pub collectors: Vec<Entry>,
    pub workloads: Vec<Entry>,
}

/// A configuration that still lacks its number and labels.
struct Candidate<'a> {
    settings: Settings,
    entries: [&'a Section; 2],
    label: Draft,
    workload_label: Draft,
}

impl Plan<'_> {
    pub fn configurations(&self) -> Result<Vec<Settings>> {
        let mut candidates = self.candidates()?;
        // First, since a misspelt key can be why a configuration fails its check.
        self.refuse_strays()?;
        let mut seen = BTreeSet::new();
        candidates
            .retain(|candidate| seen.insert((candidate.label.clone(), candidate.workload_label.clone())));
        candidates.iter().try_for_each(|candidate| self.check(candidate))?;
        let labels = labels::finish(&candidates.iter().map(|candidate| &candidate.label).collect::<Vec<_>>());
        let workload_labels =
            labels::finish(&candidates.iter().map(|candidate| &candidate.workload_label).collect::<Vec<_>>());
        let labelled = candidates.into_iter().zip(labels.into_iter().zip(workload_labels));
        let finish = |(configuration, (candidate, (label, workload_label))): (_, (Candidate<'_>, _))| {
            Settings { configuration, label, workload_label, ..candidate.settings }
        };
        Ok((1..).zip(labelled).map(finish).collect())
    }

    fn candidates(&self) -> Result<Vec<Candidate<'_>>> {
        let (mut candidates, mut runs) = (Vec::new(), 0);
        let row_keys = self.row_keys();
        for (workload_entry, workload) in variants(&self.workloads) {
            for (collector_entry, collector) in variants(&self.collectors) {
                let entries = [collector_entry, workload_entry];
                let scope = Scope { entries: &entries, top: self.top };
                let (timeout_ns, invocations) = (nanoseconds(timeout(scope)?), invocations(scope)?);
                for shared in sweep::options(Variant::default(), &common::settings(self.host), scope)? {
                    runs += invocations as usize;
                    sweep::limit(runs, scope.line(INVOCATIONS.name).unwrap_or(collector_entry.line))?;
                    let settings =
                        Settings { timeout_ns, invocations, ..self.settings(collector, workload, &shared) };
                    let (row, panel) = shared.facts.into_iter().partition(|(key, _)| row_keys.contains(key));
                    let (label, workload_label) = (draft(collector, row), draft(workload, panel));
                    candidates.push(Candidate { settings, entries, label, workload_label });
                }
            }
        }
        Ok(candidates)
    }

    /// The common settings that go into a collector's label, and so are compared within one table. The
    /// others go into the workload's label.
    fn row_keys(&self) -> Vec<&'static str> {
        let per_collector =
            |key: &&str| self.collectors.iter().any(|entry| entry.section.peek(key).is_some());
        let moved = [HEAP.name, THREADS.name, SEED.name].into_iter().filter(per_collector);
        moved.chain([common::gc_threads(self.host).name, REFERENCES.name, CHECK_HEAP.name]).collect()
    }

    fn settings(&self, collector: &Variant, workload: &Variant, shared: &Variant) -> Settings {
        Settings {
            collector: collector.name.to_owned(),
            barriers: collector
                .barriers
                .iter()
                .map(|(role, name)| (role.key().to_owned(), name.clone()))
                .collect(),
            collector_options: scalars(&collector.options),
            workload: workload.name.to_owned(),
            workload_options: scalars(&workload.options),
            heap_bytes: shared.options.number(&HEAP),
            references: shared.options.word(&REFERENCES).into_owned(),
            threads: shared.options.number(&THREADS) as usize,
            gc_threads: shared.options.number(&common::gc_threads(self.host)) as usize,
            seed: shared.options.number(&SEED),
            check_heap: shared.options.flag(&CHECK_HEAP),
            ..Settings::default()
        }
    }

    fn refuse_strays(&self) -> Result<()> {
        for entry in &self.collectors {
            stray::refuse(self.lab, &entry.section, &entry.variants.iter().collect::<Vec<_>>())?;
        }
        for entry in &self.workloads {
            stray::refuse(self.lab, &entry.section, &[])?;
        }
        let collectors: Vec<_> = variants(&self.collectors).map(|(_, variant)| variant).collect();
        stray::refuse(self.lab, self.top, &collectors)
    }

    fn check(&self, candidate: &Candidate<'_>) -> Result<()> {
        let settings = &candidate.settings;
        let verdict = fits_in_memory(settings, self.host)
            .and_then(|()| self.lab.check(&configuration(settings)))
            .and_then(|()| ends_in_time(settings));
        verdict.map_err(|refusal| {
            let scope = Scope { entries: &candidate.entries, top: self.top };
            let entry = candidate.entries[usize::from(settings.workload_options.contains_key(refusal.key))];
            let message =
                format!("{refusal} (in {} on {})", candidate.label.base, candidate.workload_label.base);
            Mistake::at(scope.line(refusal.key).unwrap_or(entry.line), message)
        })
    }
}

fn variants(entries: &[Entry]) -> impl Iterator<Item = (&Section, &Variant)> {
    entries.iter().flat_map(|entry| entry.variants.iter().map(|variant| (&entry.section, variant)))
}

fn draft(variant: &Variant, shared: Vec<(&'static str, String)>) -> Draft {
    let base = variant.label.clone().unwrap_or_else(|| variant.name.to_owned());
    Draft { base, facts: [variant.facts.clone(), shared].concat() }
}

fn timeout(scope: Scope<'_>) -> Result<Duration> {
    Ok(scope.read(TIMEOUT, |field| value::duration(&field.value, TIMEOUT))?.unwrap_or(DEFAULT_TIMEOUT))
}

fn invocations(scope: Scope<'_>) -> Result<u64> {
    let given = scope.read(INVOCATIONS.name, |field| value::read(&field.value, &INVOCATIONS))?;
    let value = given.unwrap_or_else(|| INVOCATIONS.kind.default_value());
    Ok(Options::default().with(INVOCATIONS.name, value).number(&INVOCATIONS))
}

fn fits_in_memory(settings: &Settings, host: &Host) -> std::result::Result<(), Refusal> {
    if settings.heap_bytes <= host.memory_bytes {
        return Ok(());
    }
    let (heap, memory) = (bytes(settings.heap_bytes), host.memory_bytes >> 20);
    Err(Refusal::new(HEAP.name, format!("{heap} is more than this machine's memory of {memory}MiB")))
}

fn ends_in_time(settings: &Settings) -> std::result::Result<(), Refusal> {
    let Some(rate) = settings.rate() else { return Ok(()) };
    let number = |key| match settings.workload_options.get(key) {
        Some(&Scalar::Number(number)) => number,
        _ => 0,
    };
    let ops = number("warmup").saturating_add(number("ops"));
    let (needed, allowed) = (ops as f64 / rate as f64, settings.timeout_ns as f64 / 1e9);
    if needed <= allowed {
        return Ok(());
    }
    let reason =
        format!("{ops} operations at {rate} a second take {needed:.1}s, but `timeout` is {allowed}s");
    Err(Refusal::new("rate", reason))
}
