//! The run that describes a workload apart from any configured collector.

use std::collections::BTreeMap;

use gclab_collectors::counters::{PROMOTED_BYTES, YOUNG_COLLECTIONS};
use gclab_harness::lab::{Configuration, Failure};
use gclab_runtime::collector::AnyCollector;
use gclab_runtime::memory::{Narrow, Native, Wide, Width};
use gclab_runtime::options::Options;
use gclab_runtime::plugin::Refusal;
use gclab_runtime::profile::Tally;
use gclab_runtime::{Heap, HeapConfig};
use gclab_workloads::runner::{self, Outcome};
use gclab_workloads::{Plan, Workload};

use super::counting::Counting;
use super::surveyor::{LIVE, Surveyor};
use super::{Figures, amounts};
use crate::invocation::outcome_or_failure;

/// What survives a collection of a nursery of this size is old.
const NURSERY_BYTES: u64 = 4 << 20;
/// `serial` allows no smaller share.
const MAX_NURSERIES_PER_HEAP: u64 = 1000;

pub(crate) struct Taken {
    pub(super) checksum: u64,
    pub(super) figures: Figures,
}

pub(crate) type TakeCensus = fn(&Configuration) -> Result<Taken, Failure>;

pub(crate) fn take_census<W: Workload>(configuration: &Configuration) -> Result<Taken, Failure> {
    if configuration.wide_references {
        take::<W, Wide>(configuration)
    } else {
        take::<W, Narrow>(configuration)
    }
}

fn take<W: Workload, S: Width>(configuration: &Configuration) -> Result<Taken, Failure> {
    let refused = |refusal: Refusal| Failure::Crashed(refusal.to_string());
    let Configuration { workload_options, threads, seed, heap_bytes, .. } = configuration;
    let plan =
        Plan::new(&W::ABOUT, &workload_options.clone().with("rate", 0), *threads, *seed).map_err(refused)?;
    let bytes = (heap_bytes + heap_bytes / 8 + 2 * NURSERY_BYTES).min(S::REACH);
    let young = (NURSERY_BYTES as f64 / bytes as f64).max(1.0 / MAX_NURSERIES_PER_HEAP as f64);
    let options = Options::default().with("young", young).with("survivor", 0.0).with("max_age", 0);
    let config = HeapConfig { options, ..HeapConfig::new(bytes) };
    let heap = Heap::<Counting<Native<S>>>::new(&AnyCollector::of::<Surveyor>(), &config).map_err(refused)?;
    let outcome = outcome_or_failure(runner::run::<W, _>(&heap, &plan), heap.shut_down())?;
    Ok(Taken {
        checksum: outcome.checksum,
        figures: figures(&outcome, (young * bytes as f64).round() as u64),
    })
}

fn figures(outcome: &Outcome, nursery_bytes: u64) -> Figures {
    let Outcome { allocated, events, counts, .. } = outcome;
    let (mut figures, census) = (Figures::default(), &counts.census);
    let (loads, stores) = (census[Tally::Load] - census[Tally::CopiedSlot], census[Tally::Store]);
    for (name, count) in [
        ("allocated_bytes_per_op", allocated.bytes),
        ("allocated_objects_per_op", allocated.objects),
        ("loads_per_op", loads),
        ("stores_per_op", stores),
        ("initializing_stores_per_op", census[Tally::InitializingStore]),
        ("copies_per_op", census[Tally::Copy]),
        ("copied_slots_per_op", census[Tally::CopiedSlot]),
    ] {
        figures.add_ratio(name, count, outcome.latencies.len());
    }
    figures.add_ratio("loads_per_store", loads, stores);
    figures.add_ratio("old_to_young_share", census[Tally::OldToYoung], stores);
    figures.add_ratio("old_to_old_share", census[Tally::OldToOld], stores);
    figures.add_ratio("shared_line_share", census[Tally::SharedLine], stores);

    figures.add_ratio("object_mean_bytes", allocated.bytes, allocated.objects);
    for percent in [10, 50, 90, 99].into_iter().filter(|_| allocated.objects > 0) {
        if let Some(bytes) = percentile(&census.sizes, percent) {
            figures.add(&format!("object_p{percent}_bytes"), bytes as f64);
        }
    }

    let total = |name| amounts(events, name).iter().sum::<u64>();
    figures.add("nursery_bytes", nursery_bytes as f64);
    figures.add_ratio("survival_share", total(PROMOTED_BYTES), total(YOUNG_COLLECTIONS) * nursery_bytes);
    let live = amounts(events, LIVE);
    figures.add_ratio("live_mean_bytes", live.iter().sum(), live.len() as u64);
    if let Some(&most) = live.iter().max() {
        figures.add("live_max_bytes", most as f64);
    }
    figures
}

fn percentile(sizes: &BTreeMap<usize, u64>, percent: u64) -> Option<usize> {
    let (all, mut seen) = (sizes.values().sum::<u64>(), 0);
    let reaches = |&(_, objects): &(_, &u64)| {
        seen += objects;
        seen * 100 >= all * percent
    };
    sizes.iter().find(reaches).map(|(&bytes, _)| bytes)
}
