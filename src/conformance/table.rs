//! Runs cases on all cores, and sums up what happened under each subject.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::Subject;
use super::pressure::is_occurrence;
use super::run::{Tally, Verdict};

/// What happened. It displays as a line per subject, with the collections of its passed cases.
#[derive(Default)]
#[must_use = "a failure shows only in `assert_passed` or `failures`"]
pub struct Table {
    tallies: BTreeMap<String, Tally>,
    failures: Vec<String>,
}

impl Table {
    pub(super) fn of<'s, Case: Sync>(
        cases: &[Case],
        run: impl Fn(&Case) -> (&'s Subject, Verdict) + Sync,
    ) -> Self {
        assert!(!cases.is_empty(), "there is nothing to run");
        let (next, table) = (AtomicUsize::new(0), Mutex::new(Self::default()));
        let work = || {
            while let Some(case) = cases.get(next.fetch_add(1, Relaxed)) {
                let (subject, verdict) = run(case);
                table.lock().expect("adding does not panic").add(subject, verdict);
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
                scope.spawn(work);
            }
        });
        table.into_inner().expect("adding does not panic")
    }

    fn add(&mut self, subject: &Subject, verdict: Verdict) {
        match verdict {
            Ok(tally) => self.tallies.entry(subject.to_string()).or_default().add(tally),
            Err(failure) => self.failures.push(format!("{subject}: {failure}")),
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        other
            .tallies
            .into_iter()
            .for_each(|(subject, tally)| self.tallies.entry(subject).or_default().add(tally));
        self.failures.extend(other.failures);
    }

    /// How many runs passed.
    pub fn runs(&self) -> u64 {
        self.tallies.values().map(|tally| tally.runs).sum()
    }

    /// How many collections in a pause and concurrent cycles those had.
    pub fn collections(&self) -> u64 {
        let counters = self.tallies.values().flat_map(|tally| &tally.counters);
        let counted =
            counters.filter(|(name, _)| name.ends_with("_collections") || name.ends_with("_cycles"));
        counted.map(|(_, count)| count).sum()
    }

    /// Each failed case, with its cause, seed and settings.
    pub fn failures(&self) -> &[String] {
        &self.failures
    }

    /// Prints the table.
    ///
    /// # Panics
    /// If a case failed.
    #[track_caller]
    pub fn assert_passed(&self) {
        println!("{self}");
        assert!(self.failures.is_empty(), "{} failed:\n{}", self.failures.len(), self.failures.join("\n"));
    }
}

impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counters = self.tallies.values().flat_map(|tally| tally.counters.keys());
        let columns: BTreeSet<_> = counters.filter(|name| is_occurrence(name)).collect();
        let width = self.tallies.keys().map(String::len).max().unwrap_or_default();
        write!(formatter, "{:width$}  runs", "")?;
        columns.iter().try_for_each(|name| write!(formatter, " {name}"))?;
        for (subject, tally) in &self.tallies {
            write!(formatter, "\n{subject:width$} {:5}", tally.runs)?;
            for &name in &columns {
                let count = tally.counters.get(name).map_or("-".to_owned(), u64::to_string);
                write!(formatter, " {count:>0$}", name.len())?;
            }
        }
        Ok(())
    }
}
