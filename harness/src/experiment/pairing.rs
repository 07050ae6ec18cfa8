//! Which collectors run which workloads.

use std::collections::{BTreeMap, BTreeSet};

use super::common::WORKLOADS;
use super::error::{Mistake, Result, quote};
use super::plan::Entry;
use super::scope::Section;
use super::sweep::Variant;
use super::value;

/// For each entry of `collectors` that has a `workloads` key, the titles of those that it runs.
pub struct Pairing<'a>(Vec<Option<BTreeSet<&'a str>>>);

impl<'a> Pairing<'a> {
    pub fn new(collectors: &[Entry], workloads: &'a [Entry]) -> Result<Self> {
        let lines = workloads.iter().flat_map(|entry| titles(entry).map(|title| (title, entry.section.line)));
        let lines: BTreeMap<_, _> = lines.collect();
        let all: Vec<_> = lines.keys().copied().collect();
        let chosen = collectors.iter().map(|entry| chosen(&entry.section, &all));
        let pairing = Self(chosen.collect::<Result<_>>()?);
        let is_run = |title| (0..collectors.len()).any(|collector| pairing.pairs(collector, title));
        if let Some((title, &line)) = lines.iter().find(|(title, _)| !is_run(title)) {
            let message = format!("no collector has {} among its `{WORKLOADS}`", quote(title));
            return Err(Mistake::at(line, message));
        }
        pairing.refuse_overlaps(collectors, &all)?;
        Ok(pairing)
    }

    /// Whether the entry of `collectors` with this index runs the workloads of this title.
    pub fn pairs(&self, collector: usize, workload: &str) -> bool {
        self.0[collector].as_ref().is_none_or(|chosen| chosen.contains(workload))
    }

    /// The settings that a label stands for do not show in it, so it must mean one thing on a workload.
    fn refuse_overlaps(&self, collectors: &[Entry], workloads: &[&str]) -> Result<()> {
        let standing = collectors.iter().filter(|entry| label_stands_for_settings(&entry.section));
        let labels: BTreeSet<_> = standing.flat_map(titles).collect();
        let mut lines = BTreeMap::new();
        for (index, entry) in collectors.iter().enumerate() {
            for label in titles(entry).filter(|title| labels.contains(title)).collect::<BTreeSet<_>>() {
                for workload in workloads.iter().filter(|workload| self.pairs(index, workload)) {
                    if let Some(first) = lines.insert((label, workload), entry.section.line) {
                        let (label, workload) = (quote(label), quote(workload));
                        let message = format!(
                            "{label} already runs {workload}, on line {first}; give one of them another label"
                        );
                        return Err(Mistake::at(entry.section.line, message));
                    }
                }
            }
        }
        Ok(())
    }
}

/// Whether this entry of `collectors` may share a row with others that are set up for other workloads.
pub fn label_stands_for_settings(entry: &Section) -> bool {
    entry.peek("label").is_some() && entry.peek(WORKLOADS).is_some()
}

fn titles(entry: &Entry) -> impl Iterator<Item = &str> {
    entry.variants.iter().map(Variant::title)
}

fn chosen<'a>(entry: &Section, titles: &[&'a str]) -> Result<Option<BTreeSet<&'a str>>> {
    let Some(field) = entry.get(WORKLOADS) else { return Ok(None) };
    let title = |item| Ok(titles[value::position(item, WORKLOADS, "workload of this experiment", titles)?]);
    field.items()?.iter().map(title).collect::<Result<_>>().map(Some)
}
