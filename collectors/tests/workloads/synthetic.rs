use gclab_barriers::{Card, Colored, G1Queue, IncrementalUpdate, LoadReference, Satb};
use gclab_collectors::{Cms, G1, MarkSweep, NoCollector, Shenandoah, Zgc};
use gclab_runtime::barrier::{NoBarrier, Pair};
use gclab_runtime::memory::{Native, Wide};
use gclab_runtime::options::{Kind, Options, Value};
use gclab_workloads::{Rng, Synthetic, Workload};

use crate::{counter, run};

fn every_feature() -> Options {
    let work = Options::default().with("size", 1 << 19).with("ops", 30_000).with("warmup", 1_000);
    let shapes = work.with("sizes", "pareto").with("lifetimes", "pareto").with("survival", 0.3);
    let arrays = shapes.with("copies", 0.1).with("large_objects", 0.002).with("large_size", 40_000);
    arrays.with("cross_thread", 0.4).with("phase_ops", 7_000).with("burst_every", 3_000)
}

fn uncollected(options: &Options) -> u64 {
    run::<Synthetic, NoCollector, NoBarrier>(64 << 20, Options::default(), options).checksum
}

#[test]
fn the_checksum_is_that_of_a_heap_that_is_never_collected() {
    let (options, none) = (every_feature(), Options::default);
    let expected = uncollected(&options);
    let concurrent = none().with("concurrent", true);
    for (index, (outcome, work)) in [
        (run::<Synthetic, Cms, Pair<IncrementalUpdate, Card>>(4 << 20, none(), &options), "relocated_bytes"),
        (run::<Synthetic, G1, Pair<Satb, G1Queue>>(6 << 20, none(), &options), "relocated_bytes"),
        (run::<Synthetic, MarkSweep, Satb<Native<Wide>>>(8 << 20, concurrent, &options), "concurrent_cycles"),
        (run::<Synthetic, Zgc, Colored<Native<Wide>>>(6 << 20, none(), &options), "relocated_bytes"),
        (
            run::<Synthetic, Shenandoah, Pair<Satb, LoadReference>>(6 << 20, none(), &options),
            "relocated_bytes",
        ),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(outcome.checksum, expected, "in run {index}");
        assert!(counter(&outcome, work) > 0, "no {work} in run {index}");
    }
    assert_ne!(uncollected(&options.with("old_to_young", 0.2)), expected);
}

#[test]
fn extreme_settings_run_and_repeat() {
    for seed in 0..40 {
        let mut rng = Rng::new(seed, 0);
        let mut options = Options::default();
        for setting in &Synthetic::ABOUT.settings[4..] {
            let value: Value = match setting.kind {
                Kind::Count { min, .. } => (min + [0, 1, 9][rng.below(3)]).into(),
                Kind::Bytes { min, .. } => (min + [0, 5, 300][rng.below(3)]).into(),
                Kind::Fraction { .. } => [0.0, 0.3, 1.0][rng.below(3)].into(),
                Kind::Choice(words) => words[rng.below(words.len())].into(),
                _ => continue,
            };
            options = options.with(setting.name, value);
        }
        let options = options.with("size", [3, 3_000][rng.below(2)]).with("ops", 600);
        let collected =
            run::<Synthetic, Cms, Pair<IncrementalUpdate, Card>>(1 << 20, Options::default(), &options);
        assert_eq!(collected.checksum, uncollected(&options), "{options:?}");
    }
}
