//! What is recorded of a pause.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use gclab_barriers::{Card, G1Queue, Satb};
use gclab_collectors::{Cms, G1, MarkCompact, MarkSweep, NoCollector, Parallel, Serial};
use gclab_runtime::barrier::{NoBarrier, Pair};
use gclab_runtime::collector::Request;
use gclab_runtime::events::{Event, EventKind};
use gclab_runtime::options::Options;
use gclab_runtime::pause::{HEAP_USED, REACH, RELEASE, WAKE};
use gclab_runtime::{Barrier, Heap};

use crate::{heap, list};

pub fn pauses<B: Barrier>(heap: &Heap<B>) -> Vec<Event> {
    heap.events().snapshot().into_iter().filter(|event| matches!(event.kind, EventKind::Pause(_))).collect()
}

pub fn named<B: Barrier>(heap: &Heap<B>, name: &str) -> Vec<Event> {
    heap.events().snapshot().into_iter().filter(|event| event.name == name).collect()
}

fn end(event: &Event) -> Duration {
    let (EventKind::Pause(length) | EventKind::Phase(length)) = event.kind else { panic!("{event:?}") };
    event.start + length
}

#[test]
fn a_pause_begins_with_its_reach_and_ends_with_its_release() {
    let heap = heap::<MarkSweep, Satb>(Options::default().with("concurrent", true));
    heap.attach(|m| [Request::Full, Request::Concurrent].map(|request| m.collect(request)));
    let (pauses, reaches, releases) = (pauses(&heap), named(&heap, REACH), named(&heap, RELEASE));
    assert_eq!([pauses.len(), reaches.len(), releases.len()], [3; 3]);
    for (pause, (reach, release)) in pauses.iter().zip(reaches.iter().zip(&releases)) {
        assert_eq!((pause.start, end(pause)), (reach.start, end(release)));
        assert!(end(reach) <= release.start);
    }
    let causes: Vec<_> = pauses.iter().filter_map(|pause| pause.cause).collect();
    assert_eq!(causes, ["request", "cycle", "cycle"]);
}

#[test]
fn a_lone_thread_that_allocates_waits_for_none() {
    let heap = heap::<MarkCompact, NoBarrier>(Options::default());
    heap.attach(|m| (0..1000).for_each(|_| drop(list(m, 0..100))));
    let last = pauses(&heap).pop().unwrap();
    assert_eq!(last.cause, Some("allocation"));
    assert!(last.slowest.is_none_or(|name| name.starts_with("gc")));
}

#[test]
fn the_thread_that_stops_last_is_named() {
    let heap = &heap::<MarkCompact, NoBarrier>(Options::default());
    let (attached, is_over) = (&std::sync::Barrier::new(3), &AtomicBool::new(false));
    let poll_every = |gap| {
        move || {
            heap.attach(|m| {
                attached.wait();
                while !is_over.load(SeqCst) {
                    std::thread::sleep(Duration::from_millis(gap));
                    m.poll();
                }
            })
        }
    };
    std::thread::scope(|scope| {
        for (name, gap) in [("late", 300), ("prompt", 1)] {
            std::thread::Builder::new().name(name.into()).spawn_scoped(scope, poll_every(gap)).unwrap();
        }
        attached.wait();
        // On a loaded machine either can be late now and then.
        heap.attach(|m| (0..5).for_each(|_| m.collect(Request::Full)));
        is_over.store(true, SeqCst);
    });
    assert!(pauses(heap).iter().any(|pause| pause.slowest.as_deref() == Some("late")));
    let (wake, release) = (named(heap, WAKE).pop().unwrap(), named(heap, RELEASE).pop().unwrap());
    assert_eq!(wake.start, release.start);
}

/// A list of 1,000 cells lies among as much garbage.
fn assert_levels<B: Barrier>(heap: Heap<B>, request: Request) {
    const LIVE: u64 = 16_000;
    heap.attach(|m| {
        let _kept = list(m, 0..1000);
        m.collect(request);
    });
    let level = |event: &Event| if let EventKind::Level(bytes) = event.kind { bytes } else { 0 };
    let levels: Vec<_> = named(&heap, HEAP_USED).iter().map(level).collect();
    let cycles = usize::from(request == Request::Concurrent);
    assert_eq!(levels.len(), 2 * pauses(&heap).len() + cycles);
    assert_eq!((levels[0], levels[levels.len() - 1]), (2 * LIVE, LIVE), "{levels:?}");
    assert!(levels.is_sorted_by(|earlier, later| earlier >= later), "{levels:?}");
}

#[test]
fn the_heap_is_measured_around_pauses_and_after_cycles() {
    let (defaults, concurrent) = (Options::default, || Options::default().with("concurrent", true));
    assert_levels(heap::<MarkCompact, NoBarrier>(defaults()), Request::Full);
    assert_levels(heap::<MarkSweep, NoBarrier>(defaults()), Request::Full);
    assert_levels(heap::<MarkSweep, Satb>(concurrent()), Request::Concurrent);
    assert_levels(heap::<Serial, Card>(defaults()), Request::Young);
    assert_levels(heap::<Parallel, Card>(defaults()), Request::Full);
    assert_levels(heap::<Cms, Pair<Satb, Card>>(defaults()), Request::Full);
    assert_levels(heap::<G1, Pair<Satb, G1Queue>>(defaults()), Request::Full);
}

#[test]
fn collection_is_charged_whichever_thread_does_it() {
    fn charged<B: Barrier>(heap: &Heap<B>, request: Request) -> Duration {
        let before = heap.collector_cpu();
        heap.attach(|m| {
            let _kept = list(m, 0..10_000);
            (0..20).for_each(|_| m.collect(request));
        });
        heap.collector_cpu() - before
    }
    let concurrent = heap::<MarkSweep, Satb>(Options::default().with("concurrent", true));
    let idle = charged(&heap::<NoCollector, NoBarrier>(Options::default()), Request::Full);
    assert!(charged(&heap::<MarkCompact, NoBarrier>(Options::default()), Request::Full) > idle);
    assert!(charged(&concurrent, Request::Concurrent) > idle);
}
