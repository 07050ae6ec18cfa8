//! Which minimum heaps must be found, and under which collectors.

use std::collections::{BTreeMap, BTreeSet};

use gclab_report::checksums::Work;
use gclab_report::record::Settings;

use super::common::MIN_HEAP_COLLECTOR;
use super::error::{Mistake, Result};
use super::plan::{Plan, draft, under};
use super::scope::Scope;
use super::sweep::{self, Variant};
use super::{Runs, fit, labels};
use crate::settings::closed_loop;

/// A `min_heap_collector`.
pub struct Finder {
    collector: Variant,
    /// It tells the experiment's finders apart.
    pub label: String,
    line: usize,
}

impl Plan<'_> {
    /// That of each entry of `collectors`.
    pub fn finders(&self) -> Result<Vec<Finder>> {
        let sections = || self.collectors.iter().map(|entry| &entry.section);
        let read = |section| sweep::min_heap_collector(self.lab, section, self.top);
        let collectors: Vec<_> = sections().map(read).collect::<Result<_>>()?;
        let drafts: Vec<_> = collectors.iter().map(|collector| draft(collector, Vec::new())).collect();
        let labels = labels::finish(&drafts.iter().collect::<Vec<_>>());
        let finder = |((collector, label), section)| {
            let line = Scope { entries: &[section], top: self.top }.line(MIN_HEAP_COLLECTOR);
            Finder { collector, label, line: line.unwrap_or(self.top.line) }
        };
        Ok(collectors.into_iter().zip(labels).zip(sections()).map(finder).collect())
    }

    /// Adds a search for each work and finder that has a heap multiple. `finders` has one for each configuration.
    pub fn add_heap_searches(&self, runs: &mut Runs, finders: &[&Finder]) -> Result<()> {
        let Runs { configurations, any_width, heap_searches, search_of, .. } = runs;
        let relative = || configurations.iter().zip(finders).filter(|(it, _)| it.heap_multiple.is_some());
        let key = |settings, finder: &Finder| (Work::of(settings), finder.label.clone());
        // What a collector needs for itself must not change the bytes that the others get.
        let narrow: BTreeSet<_> = relative()
            .filter(|(it, _)| it.references == "narrow" || any_width.contains(&it.configuration))
            .map(|(settings, finder)| key(settings, finder))
            .collect();
        let mut indices = BTreeMap::new();
        for (settings, finder) in relative() {
            let index = *indices.entry(key(settings, finder)).or_insert(heap_searches.len());
            if index == heap_searches.len() {
                heap_searches.push(self.search(settings, finder, narrow.contains(&key(settings, finder)))?);
            }
            search_of.insert(settings.configuration, index);
        }
        Ok(())
    }

    fn search(&self, settings: &Settings, finder: &Finder, is_narrow: bool) -> Result<Settings> {
        let references = if is_narrow { "narrow" } else { "wide" }.to_owned();
        let label = finder.label.clone();
        let search = Settings { label, references, check_heap: false, ..closed_loop(settings) };
        let mut search = under(&finder.collector, search);
        fit::widen(self.lab, &mut search);
        fit::check(self.lab, self.host, &search).map_err(|refusal| {
            let Settings { collector, workload, .. } = &search;
            let message = format!("{refusal} (in the `{MIN_HEAP_COLLECTOR}`, {collector}, on {workload})");
            Mistake::at(finder.line, message)
        })?;
        Ok(self.with_versions(search))
    }
}
