//! Pairs collectors with workloads, and checks that each pair can run.

use std::collections::BTreeSet;
use std::time::Duration;

use gclab_report::folder::Host;
use gclab_report::record::{Scalar, Settings};
use gclab_runtime::options::{Options, Setting, Value};

use super::common::{
    self, CHECK_HEAP, DEFAULT_TIMEOUT, HEAP, INVOCATIONS, MIN_HEAP_COLLECTOR, PROFILE, RATE, REFERENCES,
    SEED, THREADS, TIMEOUT,
};
use super::error::{Mistake, Result};
use super::labels::{self, Draft};
use super::minimum::Finder;
use super::pairing::{Pairing, is_partial};
use super::scope::{Scope, Section};
use super::sweep::{self, Variant};
use super::{Runs, fit, stray, value};
use crate::hotspot;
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
    finder: &'a Finder,
    label: Draft,
    workload_label: Draft,
    any_width: bool,
    profile: bool,
}

impl Plan<'_> {
    pub fn runs(&self) -> Result<Runs> {
        let finders = self.finders()?;
        let mut candidates = self.candidates(&finders)?;
        // First, since a misspelt key can be why a configuration fails its check.
        self.refuse_strays()?;
        let mut seen = BTreeSet::new();
        candidates
            .retain(|candidate| seen.insert((candidate.label.clone(), candidate.workload_label.clone())));
        candidates.iter().try_for_each(|candidate| self.check(candidate))?;
        let labels = labels::finish(&candidates.iter().map(|candidate| &candidate.label).collect::<Vec<_>>());
        let workload_labels =
            labels::finish(&candidates.iter().map(|candidate| &candidate.workload_label).collect::<Vec<_>>());
        let (mut runs, asks_for_profile) = (Runs::default(), candidates.iter().any(|it| it.profile));
        let finders: Vec<_> = candidates.iter().map(|candidate| candidate.finder).collect();
        let labelled = candidates.into_iter().zip(labels.into_iter().zip(workload_labels));
        for (configuration, (candidate, (label, workload_label))) in (1..).zip(labelled) {
            if candidate.any_width {
                runs.any_width.insert(configuration);
            }
            if candidate.profile && candidate.settings.collector != hotspot::NAME {
                runs.profiled.insert(configuration);
            }
            let settings = Settings { configuration, label, workload_label, ..candidate.settings };
            runs.configurations.push(self.with_versions(settings));
        }
        if asks_for_profile && runs.profiled.is_empty() {
            let line = self.top.peek(PROFILE.name).map_or(self.top.line, |field| field.line);
            return Err(Mistake::at(
                line,
                "`profile` needs one of gclab's own collectors: a JVM counts nothing",
            ));
        }
        self.add_heap_searches(&mut runs, &finders)?;
        Ok(runs)
    }

    fn candidates<'a>(&'a self, finders: &'a [Finder]) -> Result<Vec<Candidate<'a>>> {
        let (mut candidates, mut runs) = (Vec::new(), 0);
        let (row_keys, pairing) = (self.row_keys()?, Pairing::new(&self.collectors, &self.workloads)?);
        for (_, workload_entry, workload) in variants(self.workloads.iter().enumerate()) {
            let collectors = pairing.collectors(workload).map(|index| (index, &self.collectors[index]));
            for (origin, collector_entry, collector) in variants(collectors) {
                let (entries, finder) = ([collector_entry, workload_entry], &finders[origin]);
                let scope = Scope { entries: &entries, top: self.top };
                let timeout_ns = nanoseconds(timeout(scope)?);
                let invocations = single(scope, &INVOCATIONS)?.number(&INVOCATIONS);
                let profile = single(scope, &PROFILE)?.flag(&PROFILE);
                let any_width = scope.line(REFERENCES.name).is_none();
                for mut shared in sweep::options(Variant::default(), &common::settings(self.host), scope)? {
                    runs += invocations as usize;
                    sweep::limit(runs, scope.line(INVOCATIONS.name).unwrap_or(collector_entry.line))?;
                    let mut settings =
                        Settings { timeout_ns, invocations, ..self.settings(collector, workload, &shared) };
                    if any_width {
                        fit::widen(self.lab, &mut settings);
                        shared.restate(REFERENCES.name, &settings.references);
                    }
                    let (mut row, panel): (Vec<_>, _) =
                        shared.facts.into_iter().partition(|(key, _)| row_keys.contains(key));
                    let found_by = |_| (MIN_HEAP_COLLECTOR, format!("{MIN_HEAP_COLLECTOR}={}", finder.label));
                    row.extend(settings.heap_multiple.map(found_by));
                    let group = is_partial(collector_entry).then_some(origin);
                    let (label, workload_label) =
                        (Draft { group, ..draft(collector, row) }, draft(workload, panel));
                    candidates.push(Candidate {
                        settings,
                        entries,
                        finder,
                        label,
                        workload_label,
                        any_width,
                        profile,
                    });
                }
            }
        }
        Ok(candidates)
    }

    /// The common settings that go into a collector's label, and so are compared within one table. The
    /// others go into the workload's label.
    fn row_keys(&self) -> Result<Vec<&'static str>> {
        let mut keys = Vec::new();
        for key in [HEAP.name, THREADS.name, SEED.name] {
            let [collector, workload] = [&self.collectors, &self.workloads]
                .map(|entries| entries.iter().map(|it| &it.section).find(|it| it.peek(key).is_some()));
            // It may not stand in both kinds of entry, even if those two are never paired.
            let entries: Vec<_> = collector.into_iter().chain(workload).collect();
            Scope { entries: &entries, top: self.top }.read(key, |_| Ok(()))?;
            keys.extend(collector.map(|_| key));
        }
        keys.extend([common::gc_threads(self.host).name, REFERENCES.name, CHECK_HEAP.name]);
        Ok(keys)
    }

    fn settings(&self, collector: &Variant, workload: &Variant, shared: &Variant) -> Settings {
        let relative = |variant: &Variant, key| match variant.options.0.get(key) {
            Some(&Value::Fraction(factor)) => Some(factor),
            _ => None,
        };
        let (heap_multiple, load_fraction) = (relative(shared, HEAP.name), relative(workload, RATE));
        let mut workload_options = scalars(&workload.options);
        workload_options.extend(load_fraction.map(|_| (RATE.to_owned(), Scalar::Number(0))));
        let rest = Settings {
            workload: workload.name.to_owned(),
            workload_options,
            load_fraction,
            heap_bytes: if heap_multiple.is_some() { 0 } else { shared.options.number(&HEAP) },
            heap_multiple,
            references: shared.options.word(&REFERENCES).into_owned(),
            threads: shared.options.number(&THREADS) as usize,
            gc_threads: shared.options.number(&common::gc_threads(self.host)) as usize,
            seed: shared.options.number(&SEED),
            check_heap: shared.options.flag(&CHECK_HEAP),
            ..Settings::default()
        };
        under(collector, rest)
    }

    pub fn with_versions(&self, mut settings: Settings) -> Settings {
        let versions = self.lab.versions(&configuration(&settings));
        settings.collector_options.extend(versions.into_iter().map(|(name, it)| (name, Scalar::Word(it))));
        settings
    }

    fn refuse_strays(&self) -> Result<()> {
        for entry in &self.collectors {
            stray::refuse(self.lab, &entry.section, &entry.variants.iter().collect::<Vec<_>>())?;
        }
        for entry in &self.workloads {
            stray::refuse(self.lab, &entry.section, &[])?;
        }
        let collectors: Vec<_> = self.collectors.iter().flat_map(|entry| &entry.variants).collect();
        stray::refuse(self.lab, self.top, &collectors)
    }

    fn check(&self, candidate: &Candidate<'_>) -> Result<()> {
        let settings = &candidate.settings;
        fit::check(self.lab, self.host, settings).map_err(|refusal| {
            let scope = Scope { entries: &candidate.entries, top: self.top };
            let entry = candidate.entries[usize::from(settings.workload_options.contains_key(refusal.key))];
            let message =
                format!("{refusal} (in {} on {})", candidate.label.base, candidate.workload_label.base);
            Mistake::at(scope.line(refusal.key).unwrap_or(entry.line), message)
        })
    }
}

pub fn under(collector: &Variant, settings: Settings) -> Settings {
    let barriers = collector.barriers.iter().map(|(role, name)| (role.key().to_owned(), name.clone()));
    Settings {
        collector: collector.name.to_owned(),
        barriers: barriers.collect(),
        rider: collector.rider.clone(),
        collector_options: scalars(&collector.options),
        ..settings
    }
}

fn variants<'a>(
    entries: impl Iterator<Item = (usize, &'a Entry)>,
) -> impl Iterator<Item = (usize, &'a Section, &'a Variant)> {
    entries
        .flat_map(|(index, entry)| entry.variants.iter().map(move |variant| (index, &entry.section, variant)))
}

pub fn draft(variant: &Variant, shared: Vec<(&'static str, String)>) -> Draft {
    Draft { base: variant.title().to_owned(), facts: [variant.facts.clone(), shared].concat(), group: None }
}

fn timeout(scope: Scope<'_>) -> Result<Duration> {
    Ok(scope.read(TIMEOUT, |field| value::duration(&field.value, TIMEOUT))?.unwrap_or(DEFAULT_TIMEOUT))
}

/// The value of a setting that cannot be swept, if it is given.
fn single(scope: Scope<'_>, setting: &Setting) -> Result<Options> {
    let given = scope.read(setting.name, |field| value::read(&field.value, setting))?;
    Ok(Options(given.map(|value| (setting.name.to_owned(), value)).into_iter().collect()))
}
