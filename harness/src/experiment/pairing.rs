//! Which entries of `collectors` run which workloads.

use std::collections::{BTreeMap, BTreeSet};

use super::common::WORKLOADS;
use super::error::{Mistake, Result, quote, unknown};
use super::plan::Entry;
use super::scope::Section;
use super::sweep::Variant;
use super::value::plain;
use super::yaml::Node;

/// In the order of their first entries, so that every table has the same order and default baseline.
pub struct Pairing<'a>(Vec<Row<'a>>);

/// What runs every workload. Entries are given by their index.
enum Row<'a> {
    Whole(usize),
    /// The entries that share a label, by the titles of the workloads that each runs.
    Divided(BTreeMap<&'a str, usize>),
}

impl<'a> Pairing<'a> {
    pub fn new(collectors: &'a [Entry], workloads: &'a [Entry]) -> Result<Self> {
        let titles = Titles::of(workloads);
        let mut labelled = BTreeMap::<_, Vec<_>>::new();
        for (index, entry) in collectors.iter().enumerate() {
            labelled.entry(entry.variants[0].title()).or_default().push(index);
            if entry.section.get(WORKLOADS).is_some() && entry.section.peek("label").is_none() {
                let message =
                    format!("an entry with `{WORKLOADS}` needs a `label`, which those for the others share");
                return Err(Mistake::at(entry.section.line, message));
            }
        }
        let mut rows = BTreeMap::new();
        for (label, indices) in labelled {
            if indices.iter().any(|&index| is_partial(&collectors[index].section)) {
                rows.insert(indices[0], Row::Divided(divide(label, &indices, collectors, &titles)?));
            } else {
                rows.extend(indices.into_iter().map(|index| (index, Row::Whole(index))));
            }
        }
        Ok(Self(rows.into_values().collect()))
    }

    /// The indices of the entries that run this workload.
    pub fn collectors(&self, workload: &Variant) -> impl Iterator<Item = usize> {
        self.0.iter().map(|row| match row {
            Row::Whole(index) => *index,
            Row::Divided(entries) => entries[workload.title()],
        })
    }
}

/// Whether this entry of `collectors` names the workloads that it runs.
pub fn is_partial(entry: &Section) -> bool {
    entry.peek(WORKLOADS).is_some()
}

/// A label must mean one thing on each workload, or its geometric mean would not compare with the others'.
fn divide<'a>(
    label: &str,
    indices: &[usize],
    collectors: &[Entry],
    titles: &Titles<'a>,
) -> Result<BTreeMap<&'a str, usize>> {
    let (label, line) = (quote(label), |index: usize| collectors[index].section.line);
    let mut entries = BTreeMap::new();
    for &index in indices {
        let field = collectors[index].section.peek(WORKLOADS).ok_or_else(|| {
            Mistake::at(
                line(index),
                format!("another entry {label} names its `{WORKLOADS}`, so this one must too"),
            )
        })?;
        for item in field.items()? {
            let title = titles.find(item)?;
            if let Some(first) = entries.insert(title, index) {
                let message = format!("{label} already runs {}, on line {}", quote(title), line(first));
                return Err(Mistake::at(item.line, message));
            }
        }
    }
    if let Some(left) = titles.exact.iter().find(|title| !entries.contains_key(*title)) {
        let message = format!("no entry {label} has {} among its `{WORKLOADS}`", quote(left));
        return Err(Mistake::at(line(indices[0]), message));
    }
    Ok(entries)
}

/// The labels of the workloads, or the names of those that have none.
struct Titles<'a> {
    exact: BTreeSet<&'a str>,
    plain: BTreeMap<String, &'a str>,
}

impl<'a> Titles<'a> {
    fn of(workloads: &'a [Entry]) -> Self {
        let exact: BTreeSet<_> =
            workloads.iter().flat_map(|entry| &entry.variants).map(Variant::title).collect();
        Self { plain: exact.iter().map(|&title| (plain(title), title)).collect(), exact }
    }

    fn find(&self, item: &Node) -> Result<&'a str> {
        let text = item.text(WORKLOADS)?;
        // Labels may differ in nothing but their case.
        self.exact.get(text).or_else(|| self.plain.get(&plain(text))).copied().ok_or_else(|| {
            let valid: Vec<_> = self.exact.iter().copied().collect();
            Mistake::at(item.line, unknown("workload of this experiment", text, &valid))
        })
    }
}
