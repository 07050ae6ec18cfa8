//! Random programs in small heaps, under random settings.

use std::ops::{Range, RangeInclusive};

use gclab_harness::lab::{Configuration, Failure, Lab};
use gclab_runtime::options::{Kind, Value};
use gclab_runtime::pause::SAFEPOINT_TIMEOUT;
use gclab_workloads::{RandomProgram, Rng, Workload};

use super::run::{GC_THREADS, Tally, Verdict, describe, invoke};
use super::subject::{try_change, try_option};
use super::{Subject, Table};

/// These hold about what a program keeps alive.
const SMALLEST_HEAPS: RangeInclusive<u64> = 128 << 10..=512 << 10;
/// Out of memory is a fault in a heap of this size for every four threads.
const AMPLE_HEAP: u64 = 4 << 20;
const HEAP_FOR_EVERYTHING: u64 = 64 << 20;
pub(super) const FEW_THREADS: RangeInclusive<u64> = 2..=4;

pub(super) fn run_all(
    lab: &dyn Lab,
    subjects: &[Subject],
    seeds: Range<u64>,
    threads: RangeInclusive<u64>,
) -> Table {
    let cases: Vec<_> =
        subjects.iter().flat_map(|subject| seeds.clone().map(move |seed| (subject, seed))).collect();
    Table::of(&cases, |&(subject, seed)| {
        (subject, run(lab, draw_configuration(lab, subject, seed, &threads)))
    })
}

/// Grows the heap until the program fits, so that it runs where the fallbacks are.
fn run(lab: &dyn Lab, mut configuration: Configuration) -> Verdict {
    let ample = AMPLE_HEAP * configuration.threads.div_ceil(4) as u64;
    loop {
        match invoke(lab, &configuration) {
            Err(Failure::OutOfMemory) if configuration.heap_bytes < ample => {
                configuration.heap_bytes += configuration.heap_bytes / 2
            }
            ended => return ended.map(Tally::of).map_err(|failure| describe(&failure, &configuration)),
        }
    }
}

fn draw_configuration(
    lab: &dyn Lab,
    subject: &Subject,
    seed: u64,
    threads: &RangeInclusive<u64>,
) -> Configuration {
    // Subjects draw differently, so that a few seeds cover many settings.
    let stream =
        subject.to_string().bytes().fold(0usize, |hash, byte| hash.wrapping_mul(31) ^ usize::from(byte));
    let rng = &mut Rng::new(seed, stream);
    let mut heap = if subject.collects() {
        between(rng, *SMALLEST_HEAPS.start(), *SMALLEST_HEAPS.end())
    } else {
        HEAP_FOR_EVERYTHING
    };
    while heap < AMPLE_HEAP
        && lab.check(&subject.configuration(lab, RandomProgram::ABOUT.name, heap)).is_err()
    {
        heap *= 2;
    }
    let mut configuration = Configuration {
        seed,
        threads: between(rng, *threads.start(), *threads.end()) as usize,
        ..subject.configuration(lab, RandomProgram::ABOUT.name, heap)
    };
    try_change(lab, &mut configuration, |changed| {
        changed.gc_threads = GC_THREADS[rng.below(GC_THREADS.len())]
    });
    try_change(lab, &mut configuration, |changed| changed.wide_references = rng.below(2) == 0);
    for setting in subject.settings(lab) {
        // A short time-out would only fill standard error.
        if !subject.options.0.contains_key(setting.name) && *setting != SAFEPOINT_TIMEOUT && rng.below(3) > 0
        {
            try_option(lab, &mut configuration, setting.name, draw(rng, &setting.kind));
        }
    }
    configuration
}

fn draw(rng: &mut Rng, kind: &Kind) -> Value {
    match *kind {
        Kind::Flag { .. } => (rng.below(2) == 0).into(),
        Kind::Choice(words) => words[rng.below(words.len())].into(),
        Kind::Line => kind.default_value(),
        // A count may be one of threads, so it stays near its default. Half the draws are tiny.
        Kind::Count { default, min, max } => {
            let usual = if rng.below(2) == 0 { default } else { 0 };
            between(rng, min, usual.max(8).saturating_mul(2).clamp(min, max)).into()
        }
        Kind::Bytes { min, max, power_of_two, .. } => {
            let power = 1 << between(rng, min.max(1).ilog2().into(), max.max(1).ilog2().into());
            let bytes = if power_of_two { power } else { power + rng.bits() % power };
            bytes.clamp(min, max).into()
        }
        Kind::Time { min, max, .. } => {
            (max >> between(rng, 0, (max / min.max(1)).max(1).ilog2().into())).into()
        }
        // A tenth of the draws land on each end.
        Kind::Fraction { min, max, .. } => {
            (min + (max - min) * (rng.below(1250) as f64 - 125.0) / 1000.0).clamp(min, max).into()
        }
    }
}

fn between(rng: &mut Rng, min: u64, max: u64) -> u64 {
    min + rng.bits() % (max - min).saturating_add(1)
}
