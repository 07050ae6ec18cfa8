//! What a mutator's fast paths cost: `cargo bench -p gclab-collectors`.
//!
//! Each figure is for one operation on cached memory, with the loop around it. Compare a barrier with
//! `store/none`.

use std::any::Any;
use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::Criterion;
use gclab_barriers::{
    Card, CardConditional, Dijkstra, Hybrid, IncrementalUpdate, IncrementalUpdateConditional, ObjectLogging,
    Satb, SlotLogging, Steele,
};
use gclab_collectors::mark_sweep::Concurrent;
use gclab_collectors::parts::steps::Steps;
use gclab_collectors::{MarkCompact, MarkSweep, Serial};
use gclab_runtime::barrier::NoBarrier;
use gclab_runtime::collector::{AnyCollector, Request};
use gclab_runtime::memory::Native;
use gclab_runtime::mutator::Global;
use gclab_runtime::options::Options;
use gclab_runtime::{Barrier, Collector, Heap, HeapConfig, Mutator, object};

object! {
    struct Node { references { NEXT: Node } scalars { VALUE: u64 } }
}

/// While marking, a barrier's log is emptied after this many stores, outside the measured time.
const STORES_PER_ROUND: u64 = 1 << 16;

fn heap<C: Collector, B: Barrier>(options: Options) -> Heap<B> {
    Heap::new(&AnyCollector::of::<C>(), &HeapConfig { options, ..HeapConfig::new(32 << 20) }).unwrap()
}

fn new_node<B: Barrier>(m: &mut Mutator<'_, B>) -> Global<Node> {
    let (m, node) = m.alloc::<Node>();
    m.share(node.publish())
}

/// An old holder, and a value that is young where there are generations.
fn holder_and_value<B: Barrier>(heap: &Heap<B>) -> [Global<Node>; 2] {
    heap.attach(|m| {
        let holder = new_node(m);
        m.collect(Request::Full);
        [holder, new_node(m)]
    })
}

fn time_stores<B: Barrier>(heap: &Heap<B>, nodes: &[Global<Node>; 2], count: u64) -> Duration {
    heap.attach(|m| {
        let [holder, value] = nodes.each_ref().map(|node| m.shared(node));
        let start = Instant::now();
        (0..count).for_each(|_| m.store(black_box(holder), Node::NEXT, black_box(value)));
        start.elapsed()
    })
}

/// The same slot each time, so a barrier that logs a place once has already done so.
fn store<C: Collector, B: Barrier>(criterion: &mut Criterion, options: Options) {
    let heap = heap::<C, B>(options);
    let nodes = holder_and_value(&heap);
    criterion.bench_function(&format!("store/{}", B::ABOUT.name), |bencher| {
        bencher.iter_custom(|count| time_stores(&heap, &nodes, count));
    });
}

/// Idle, and then held in the middle of a marking, with holder and value black.
fn marking<B: Barrier<Memory = Native>>(criterion: &mut Criterion) {
    let options = Options::default().with("concurrent", true).with("start_occupancy", 1.0);
    store::<MarkSweep, B>(criterion, options.clone());
    let heap = heap::<MarkSweep, B>(options);
    let nodes = holder_and_value(&heap);
    // SAFETY: this marking is never finished, so nothing is freed.
    unsafe {
        heap.as_collector(|instance, context| {
            let collector: &Concurrent<Native> = (instance as &dyn Any).downcast_ref().unwrap();
            let cycle = collector.controller().cycle(context);
            let mut marker = collector.initial_mark(&cycle).unwrap();
            let mut round = |count| {
                collector.concurrent_mark(&cycle, &mut marker).unwrap();
                context.blocking(|| time_stores(&heap, &nodes, count))
            };
            criterion.bench_function(&format!("store while marking/{}", B::ABOUT.name), |bencher| {
                bencher.iter_custom(|count| {
                    let starts = (0..count).step_by(STORES_PER_ROUND as usize);
                    starts.map(|done| round(STORES_PER_ROUND.min(count - done))).sum()
                });
            });
        });
    }
}

/// With zeroing, and the young collections of an empty heap.
fn allocation(criterion: &mut Criterion, m: &mut Mutator<'_, Card>) {
    criterion.bench_function("allocate/16-byte record", |bencher| {
        bencher.iter(|| m.alloc::<Node>().1.with(Node::VALUE, 1).publish().object());
    });
    criterion.bench_function("allocate/array of 1 KiB", |bencher| {
        bencher.iter(|| m.alloc_scalars::<u64>(black_box(128)).1.publish().object());
    });
}

fn rooting_and_polling(criterion: &mut Criterion, m: &mut Mutator<'_, Card>) {
    let root = m.alloc::<Node>().1.into_root();
    let node = m.get(&root);
    criterion.bench_function("root/make and drop", |bencher| bencher.iter(|| m.root(black_box(node))));
    criterion.bench_function("root/get", |bencher| bencher.iter(|| m.get(black_box(&root))));
    criterion.bench_function("root/share and drop", |bencher| bencher.iter(|| m.share(black_box(node))));
    criterion.bench_function("safepoint/poll", |bencher| bencher.iter(|| m.poll()));
    criterion.bench_function("safepoint/safe region", |bencher| bencher.iter(|| m.blocking(|| ())));
}

fn main() {
    let criterion = &mut Criterion::default().configure_from_args();
    heap::<Serial, Card>(Options::default()).attach(|m| {
        allocation(criterion, m);
        rooting_and_polling(criterion, m);
    });
    store::<MarkCompact, NoBarrier>(criterion, Options::default());
    store::<Serial, Card>(criterion, Options::default());
    store::<Serial, CardConditional>(criterion, Options::default());
    store::<Serial, ObjectLogging>(criterion, Options::default());
    store::<Serial, SlotLogging>(criterion, Options::default());
    marking::<Satb>(criterion);
    marking::<Steele>(criterion);
    marking::<Dijkstra>(criterion);
    marking::<Hybrid>(criterion);
    marking::<IncrementalUpdate>(criterion);
    marking::<IncrementalUpdateConditional>(criterion);
    criterion.final_summary();
}
