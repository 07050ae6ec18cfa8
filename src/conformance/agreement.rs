//! A workload that has no known checksum must at least give the same one under every collector.

use std::sync::OnceLock;

use gclab_harness::lab::{Configuration, Failure, Lab};
use gclab_runtime::options::Options;
use gclab_runtime::plugin::About;

use super::run::{Tally, describe, invoke};
use super::{Subject, Table};

/// The heap checker is slow, so `size` and `ops` are this part of their defaults.
const SHRINKAGE: u64 = 20;
const THREADS: usize = 2;
const HEAPS: std::ops::RangeInclusive<u64> = 1 << 20..=1 << 30;

/// Each collector runs with its default barriers, in the smallest of some heaps that will do.
pub(super) fn run(lab: &dyn Lab, subjects: &[Subject], workload: &About) -> Table {
    let closed_loop = Options::default().with("warmup", 0).with("rate", 0);
    let options = workload.settings[..2].iter().fold(closed_loop, |options, setting| {
        options.with(setting.name, (Options::default().number(setting) / SHRINKAGE).max(THREADS as u64))
    });
    let is_default = |subject: &&Subject| {
        subject.collects()
            && subject.barriers == lab.default_barriers(subject.collector.name, &subject.options)
    };
    let first = OnceLock::new();
    Table::of(&subjects.iter().filter(is_default).collect::<Vec<_>>(), |&subject| {
        let mut configuration = Configuration {
            workload_options: options.clone(),
            threads: THREADS,
            ..subject.configuration(lab, workload.name, *HEAPS.start())
        };
        let ended = loop {
            match invoke(lab, &configuration) {
                Err(Failure::OutOfMemory) if configuration.heap_bytes < *HEAPS.end() => {
                    configuration.heap_bytes *= 2
                }
                ended => break ended,
            }
        };
        let agreed =
            ended.and_then(|measurement| match first.get_or_init(|| (measurement.checksum, subject)) {
                &(checksum, _) if checksum == measurement.checksum => Ok(Tally::of(measurement)),
                (_, other) => Err(Failure::Crashed(format!("the checksum is not the one under {other}"))),
            });
        (subject, agreed.map_err(|failure| describe(&failure, &configuration)))
    })
}
