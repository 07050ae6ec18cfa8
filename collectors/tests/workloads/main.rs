//! The workloads that have no Java definition to be compared with, under moving and concurrent collectors.

mod deep_stack;
mod synthetic;

use gclab_runtime::collector::{AnyCollector, panic_message};
use gclab_runtime::events::EventKind;
use gclab_runtime::options::Options;
use gclab_runtime::{Barrier, Collector, Heap, HeapConfig};
use gclab_workloads::runner::{self, Outcome};
use gclab_workloads::{Plan, Workload};

/// Runs `W` on three threads, with the heap checker on.
fn run<W: Workload, C: Collector, B: Barrier>(
    heap_bytes: u64,
    collector: Options,
    workload: &Options,
) -> Outcome {
    let config =
        HeapConfig { gc_threads: 2, check_heap: true, options: collector, ..HeapConfig::new(heap_bytes) };
    let heap = Heap::<B>::new(&AnyCollector::of::<C>(), &config).unwrap();
    let outcome = runner::run::<W, B>(&heap, &Plan::new(&W::ABOUT, workload, 3, 7).unwrap());
    heap.shut_down().unwrap();
    outcome
        .unwrap_or_else(|payload| panic!("{} with {workload:?}: {}", C::ABOUT.name, panic_message(&*payload)))
}

fn counter(outcome: &Outcome, name: &str) -> u64 {
    let events = outcome.events.iter().filter(|event| event.name == name);
    events.map(|event| if let EventKind::Count(amount) = event.kind { amount } else { 0 }).sum()
}
