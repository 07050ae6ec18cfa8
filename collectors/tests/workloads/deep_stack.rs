use gclab_barriers::{Card, Colored, Dijkstra, G1Queue, Hybrid, IncrementalUpdate, LoadReference, Satb};
use gclab_collectors::{Cms, G1, MarkSweep, NoCollector, Shenandoah, Zgc};
use gclab_runtime::barrier::{NoBarrier, Pair};
use gclab_runtime::memory::{Native, Wide};
use gclab_runtime::options::Options;
use gclab_workloads::DeepStack;

use crate::{counter, run};

fn work() -> Options {
    Options::default().with("size", 1_500).with("ops", 9_000).with("warmup", 300).with("lookalikes", 0.5)
}

#[test]
fn the_checksum_is_that_of_a_heap_that_is_never_collected() {
    // Sparse survivors all through the run give a collector that chooses its regions some to move.
    let (options, none) =
        (work().with("dead", 0.75).with("swing", 100).with("ops", 900).with("warmup", 30), Options::default);
    let expected = run::<DeepStack, NoCollector, NoBarrier>(32 << 20, none(), &options).checksum;
    let conservative = || none().with("roots", "conservative");
    let concurrent = || conservative().with("concurrent", true);
    let (white, on_the_fly) =
        (concurrent().with("born", "white"), concurrent().with("root_scan", "handshake"));
    for (index, (outcome, work)) in [
        (run::<DeepStack, Cms, Pair<IncrementalUpdate, Card>>(2 << 20, none(), &options), "relocated_bytes"),
        (run::<DeepStack, G1, Pair<Satb, G1Queue>>(4 << 20, none(), &options), "relocated_bytes"),
        (run::<DeepStack, MarkSweep, NoBarrier>(1 << 20, conservative(), &options), "full_collections"),
        (
            run::<DeepStack, MarkSweep, Satb<Native<Wide>>>(2 << 20, concurrent(), &options),
            "concurrent_cycles",
        ),
        (run::<DeepStack, MarkSweep, Dijkstra>(2 << 20, white, &options), "concurrent_cycles"),
        (run::<DeepStack, MarkSweep, Hybrid>(2 << 20, on_the_fly, &options), "concurrent_cycles"),
        (run::<DeepStack, Zgc, Colored<Native<Wide>>>(2 << 20, none(), &options), "relocated_bytes"),
        (
            run::<DeepStack, Shenandoah, Pair<Satb, LoadReference>>(2 << 20, none(), &options),
            "relocated_bytes",
        ),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(outcome.checksum, expected, "in run {index}");
        assert!(counter(&outcome, work) > 0, "no {work} in run {index}");
        assert_eq!(counter(&outcome, "map_sites"), 256 * 5);
        assert!(counter(&outcome, "map_bytes") < counter(&outcome, "unshared_map_bytes"));
    }
}

#[test]
fn a_conservative_scan_keeps_the_dead_slots() {
    let retained_share = |roots, dead| {
        let collector = Options::default().with("roots", roots).with("floating_garbage", true);
        let options = work().with("lookalikes", 0.0).with("frame_spare", 0).with("dead", dead);
        let outcome = run::<DeepStack, MarkSweep, NoBarrier>(2 << 20, collector, &options);
        counter(&outcome, "floating_garbage_bytes") as f64 / counter(&outcome, "marked_bytes") as f64
    };
    assert_eq!(retained_share("precise", 1.0), 0.0);
    assert!(retained_share("conservative", 0.0) < 0.01);
    assert!((retained_share("conservative", 1.0) - 0.75).abs() < 0.01);
}
