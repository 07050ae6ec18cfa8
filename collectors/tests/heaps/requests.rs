use gclab_barriers::{Card, IncrementalUpdate, Satb};
use gclab_collectors::counters::{CONCURRENT_CYCLES, FULL_COLLECTIONS, YOUNG_COLLECTIONS};
use gclab_collectors::{Cms, MarkCompact, MarkSweep, NoCollector, Parallel, Serial};
use gclab_runtime::barrier::{NoBarrier, Pair};
use gclab_runtime::collector::Request;
use gclab_runtime::options::Options;
use gclab_runtime::{Barrier, Collector};

use crate::{assert_list, heap, list};

const YOUNG: &[&str] = &[YOUNG_COLLECTIONS];
const FULL: &[&str] = &[FULL_COLLECTIONS];
const CYCLE: &[&str] = &[CONCURRENT_CYCLES];

/// Which collections have been counted when a young, a full and a concurrent request returns.
fn answers<C: Collector, B: Barrier>(options: Options) -> [Vec<&'static str>; 3] {
    [Request::Young, Request::Full, Request::Concurrent].map(|request| {
        let heap = heap::<C, B>(options.clone());
        let events = heap.attach(|m| {
            let kept = list(m, 0..100);
            m.collect(request);
            assert_list(m, &kept, 0..100);
            heap.events().snapshot()
        });
        let mut names: Vec<_> = events.iter().map(|event| event.name).collect();
        names.retain(|name| [YOUNG_COLLECTIONS, FULL_COLLECTIONS, CONCURRENT_CYCLES].contains(name));
        names
    })
}

/// No cycle starts by itself.
fn only_on_request() -> Options {
    Options::default().with("start_occupancy", 1.0)
}

#[test]
fn a_collector_without_a_kind_of_collection_does_a_full_one() {
    assert_eq!(answers::<MarkCompact, NoBarrier>(Options::default()), [FULL; 3]);
    assert_eq!(answers::<MarkSweep, NoBarrier>(Options::default()), [FULL; 3]);
    assert_eq!(answers::<MarkSweep, Satb>(only_on_request().with("concurrent", true)), [FULL, FULL, CYCLE]);
    assert_eq!(answers::<Serial, Card>(Options::default()), [YOUNG, FULL, FULL]);
    assert_eq!(answers::<Parallel, Card>(Options::default()), [YOUNG, FULL, FULL]);
}

#[test]
fn cms_has_every_kind() {
    let [young, full, mut concurrent] = answers::<Cms, Pair<IncrementalUpdate, Card>>(only_on_request());
    // The pauses of a cycle may collect the young generation.
    concurrent.retain(|&name| name != YOUNG_COLLECTIONS);
    assert_eq!([young, full, concurrent], [YOUNG, FULL, CYCLE]);
}

#[test]
fn none_ignores_requests() {
    assert!(answers::<NoCollector, NoBarrier>(Options::default()).iter().all(Vec::is_empty));
}
