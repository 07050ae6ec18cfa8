//! One invocation: a heap, a workload on it, and what they measured.

use std::collections::BTreeMap;

use gclab_harness::lab::{self, Configuration, Failure, Measurement};
use gclab_runtime::collector::{AnyCollector, HeapFailed, OutOfMemory, panic_message};
use gclab_runtime::plugin::{About, Refusal};
use gclab_runtime::{Barrier, Heap, HeapConfig};
use gclab_workloads::runner::{self, Outcome, Payload};
use gclab_workloads::{Plan, Workload};

pub(crate) fn heap_config(configuration: &Configuration) -> HeapConfig {
    HeapConfig {
        bytes: configuration.heap_bytes,
        gc_threads: configuration.gc_threads,
        check_heap: configuration.check_heap,
        options: configuration.collector_options.clone(),
    }
}

pub(crate) fn invoke<W: Workload, B: Barrier>(
    collector: &AnyCollector<B::Memory>,
    configuration: &Configuration,
) -> Result<Measurement, Failure> {
    invoke_erased::<B>(collector, configuration, &W::ABOUT, runner::run::<W, B>)
}

/// Compiled once for each barrier set, and not again for each workload.
#[inline(never)]
fn invoke_erased<B: Barrier>(
    collector: &AnyCollector<B::Memory>,
    configuration: &Configuration,
    workload: &About,
    run: fn(&Heap<B>, &Plan) -> Result<Outcome, Payload>,
) -> Result<Measurement, Failure> {
    let refused = |refusal: Refusal| Failure::Crashed(refusal.to_string());
    let Configuration { workload_options, threads, seed, .. } = configuration;
    let plan = Plan::new(workload, workload_options, *threads, *seed).map_err(refused)?;
    let heap = Heap::<B>::new(collector, &heap_config(configuration)).map_err(refused)?;
    let outcome = run(&heap, &plan);
    let metadata_bytes = heap.metadata_bytes();
    let [marking, other] = B::counters();
    let counters = [collector.counters(), marking, other];
    measurement(outcome, heap.shut_down(), &counters, metadata_bytes, configuration.profile)
}

fn measurement(
    outcome: Result<Outcome, Payload>,
    heap: Result<(), HeapFailed>,
    counters: &[&[&str]],
    metadata_bytes: u64,
    is_profiled: bool,
) -> Result<Measurement, Failure> {
    let Outcome { checksum, wall, cpu, collector_cpu, latencies, allocated, counts, events } =
        outcome_or_failure(outcome, heap)?;
    let profile =
        if is_profiled { crate::profile::slow_paths(&counts, latencies.len()) } else { BTreeMap::new() };
    let counters = lab::counters(counters.concat(), &events);
    let (allocated_objects, allocated_bytes) = (allocated.objects, allocated.bytes);
    Ok(Measurement {
        checksum,
        wall,
        cpu,
        collector_cpu: Some(collector_cpu),
        latencies,
        events,
        counters,
        allocated_objects,
        allocated_bytes,
        metadata_bytes,
        profile,
    })
}

pub(crate) fn outcome_or_failure(
    outcome: Result<Outcome, Payload>,
    heap: Result<(), HeapFailed>,
) -> Result<Outcome, Failure> {
    heap.map_err(|HeapFailed(message)| Failure::Crashed(message))?;
    outcome.map_err(|payload| {
        if payload.is::<OutOfMemory>() {
            Failure::OutOfMemory
        } else {
            Failure::Crashed(panic_message(&*payload).into())
        }
    })
}
