//! Runs of the same work must compute the same checksum. When they do not, this decides whom to blame.
//!
//! Each collector has one vote for each checksum that it computed, so that a faulty collector gains
//! nothing from being swept over many settings. Where only one collector ran, each run has a vote. Without
//! a single winner nothing says which runs are right, and all of them are blamed.

use std::collections::{BTreeMap, BTreeSet};

use crate::record::{Record, Settings, Status};

/// Equal for configurations that must compute the same checksum.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Work(String);

impl Work {
    /// The work of a configuration. Its rate changes only when the operations happen.
    pub fn of(settings: &Settings) -> Self {
        let options: Vec<_> = settings.workload_options.iter().filter(|(name, _)| *name != "rate").collect();
        Self(format!("{:?}", (&settings.workload, options, settings.threads, settings.seed)))
    }
}

/// Sets the status of every run in a dispute to `ok` or `wrong-checksum`. Runs that nothing disputes
/// keep theirs.
pub fn judge(records: &mut [Record]) {
    let mut by_work = BTreeMap::<Work, Vec<&mut Record>>::new();
    for record in records.iter_mut().filter(|record| record.metrics.is_some()) {
        by_work.entry(Work::of(&record.settings)).or_default().push(record);
    }
    for runs in by_work.values_mut() {
        let votes = votes(runs);
        if votes.len() > 1 {
            runs.iter_mut().for_each(|run| sentence(run, &votes));
        }
    }
}

fn checksum(record: &Record) -> &str {
    record.metrics.as_ref().map_or("", |metrics| &metrics.checksum)
}

fn votes(runs: &[&mut Record]) -> BTreeMap<String, usize> {
    let one_collector = runs.iter().all(|run| run.settings.collector == runs[0].settings.collector);
    let (mut votes, mut cast) = (BTreeMap::new(), BTreeSet::new());
    for run in runs {
        if one_collector || cast.insert((&run.settings.collector, checksum(run))) {
            *votes.entry(checksum(run).to_owned()).or_default() += 1;
        }
    }
    votes
}

fn sentence(run: &mut Record, votes: &BTreeMap<String, usize>) {
    let most = votes.values().max();
    let leaders: Vec<&str> = votes
        .iter()
        .filter(|(_, count)| Some(*count) == most)
        .map(|(checksum, _)| checksum.as_str())
        .collect();
    let own = checksum(run);
    run.message = match leaders[..] {
        [winner] if winner == own => None,
        [winner] => Some(format!("computed {own}, but the majority on this work computed {winner}")),
        _ => Some(format!("computed {own}; runs of this work disagree and no checksum has a majority")),
    };
    run.status = if run.message.is_some() { Status::WrongChecksum } else { Status::Ok };
}
