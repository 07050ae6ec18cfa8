//! The heap checker names the parent and slot of a lost object. Each program also runs with a real
//! barrier, which shows that the idle one is the cause.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use gclab::barriers::{Card, Dijkstra};
use gclab::collectors::mark_sweep::Concurrent;
use gclab::collectors::parts::steps::Steps;
use gclab::collectors::{MarkSweep, Serial};
use gclab::runtime::collector::{AnyCollector, HeapFailed, Request};
use gclab::runtime::memory::Native;
use gclab::runtime::mutator::{Array, Global, Scalars};
use gclab::runtime::options::Options;
use gclab::runtime::{Barrier, Collector, Heap, HeapConfig};

use crate::idle::{IdleMarking, IdleRemembering};

type Parent = Global<Array<Scalars<u8>>>;

const SLOT: usize = 3;

/// Runs `program` on a heap with one old parent. Returns the start of a message about that parent's
/// slot, and how the heap ended.
fn run<C: Collector, B: Barrier<Memory = Native>>(
    options: Options,
    program: impl FnOnce(&Heap<B>, &Parent),
) -> (String, Result<(), HeapFailed>) {
    let config = HeapConfig { check_heap: true, options, ..HeapConfig::new(1 << 20) };
    let heap = Heap::<B>::new(&AnyCollector::of::<C>(), &config).unwrap();
    let (parent, address) = heap.attach(|m| {
        let parent = m.alloc_array(6).1.into_root();
        m.collect(Request::Full);
        (m.share(m.get(&parent)), m.get(&parent).object())
    });
    let unwound = catch_unwind(AssertUnwindSafe(|| program(&heap, &parent))).is_err();
    let ending = heap.shut_down();
    assert_eq!(unwound, ending.is_err(), "the program unwinds exactly if the heap fails");
    (format!("slot {SLOT} of the 32-byte array at {address} refers to"), ending)
}

fn store_a_new_child<B: Barrier>(heap: &Heap<B>, parent: &Parent) {
    heap.attach(|m| {
        let (m, child) = m.alloc_scalars(10);
        m.store(m.shared(parent), SLOT, child.publish());
    });
}

fn store_before_a_young_collection<B: Barrier<Memory = Native>>() -> (String, Result<(), HeapFailed>) {
    run::<Serial, B>(Options::default(), |heap, parent| {
        store_a_new_child(heap, parent);
        heap.attach(|m| m.collect(Request::Young));
    })
}

/// Steps through a cycle, so that the store surely comes when the parent is black.
fn store_before_remark<B: Barrier<Memory = Native>>() -> (String, Result<(), HeapFailed>) {
    let options =
        Options::default().with("concurrent", true).with("born", "white").with("start_occupancy", 1.0);
    // SAFETY: the steps run in their order, and the collector's own thread has no reason to start.
    run::<MarkSweep, B>(options, |heap, parent| unsafe {
        heap.as_collector(|instance, context| {
            let collector: &Concurrent<Native> = (instance as &dyn Any).downcast_ref().unwrap();
            let cycle = collector.controller().cycle(context);
            let mut marker = collector.initial_mark(&cycle).unwrap();
            collector.concurrent_mark(&cycle, &mut marker).unwrap();
            context.blocking(|| store_a_new_child(heap, parent));
            collector.pause_remark(&cycle, &mut marker).unwrap();
        });
    })
}

#[track_caller]
fn assert_caught((place, ending): (String, Result<(), HeapFailed>), fault: &str) {
    let HeapFailed(message) = ending.expect_err("the checker saw nothing");
    assert!(message.contains(&place) && message.contains(fault), "no {place:?} and {fault:?} in {message:?}");
}

#[test]
fn it_catches_a_remembering_barrier_that_does_nothing() {
    assert_eq!(store_before_a_young_collection::<Card>().1, Ok(()));
    assert_caught(store_before_a_young_collection::<IdleRemembering>(), "is freed memory");
}

#[test]
fn it_catches_a_marking_barrier_that_does_nothing() {
    assert_eq!(store_before_remark::<Dijkstra>().1, Ok(()));
    assert_caught(store_before_remark::<IdleMarking>(), "is reachable but not marked");
}
