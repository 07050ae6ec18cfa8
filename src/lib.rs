//! A testbed for concurrent garbage collection.
//!
//! This crate is the front door: it gathers the others, and [`builtin`] registers all that they
//! hold. A crate of your own can add a barrier, collector or workload to that registry.

pub mod cli;
pub mod conformance;
mod invocation;
mod profile;
mod registry;

pub use registry::{BarrierList, Registry, WorkloadList};
pub use {
    gclab_barriers as barriers, gclab_collectors as collectors, gclab_harness as harness,
    gclab_runtime as runtime, gclab_verify as verify, gclab_workloads as workloads,
};

/// Every built-in collector, barrier and workload.
// Not inlined, so that these combinations are compiled here and not again in each user's crate.
#[inline(never)]
pub fn builtin() -> Registry<impl BarrierList, impl WorkloadList> {
    Registry::default()
        .collector::<collectors::Serial>()
        .collector::<collectors::Parallel>()
        .collector::<collectors::Cms>()
        .collector::<collectors::G1>()
        .collector::<collectors::Zgc>()
        .collector::<collectors::Shenandoah>()
        .collector::<collectors::MarkCompact>()
        .collector::<collectors::MarkSweep>()
        .collector::<collectors::NoCollector>()
        .barrier::<barriers::Card>()
        .barrier::<barriers::CardConditional>()
        .barrier::<barriers::CardOldToYoung>()
        .barrier::<barriers::CardObject>()
        .barrier::<barriers::CardInitializing>()
        .barrier::<barriers::ObjectLogging>()
        .barrier::<barriers::SlotLogging>()
        .barrier::<barriers::G1Queue>()
        .barrier::<barriers::G1TwoTables>()
        .barrier::<barriers::Satb>()
        .barrier::<barriers::IncrementalUpdate>()
        .barrier::<barriers::IncrementalUpdateConditional>()
        .barrier::<barriers::Steele>()
        .barrier::<barriers::Dijkstra>()
        .barrier::<barriers::Hybrid>()
        .barrier::<barriers::Colored>()
        .barrier::<barriers::LoadReference>()
        .workload::<workloads::Trees>()
        .workload::<workloads::Cache>()
        .workload::<workloads::Ring>()
        .workload::<workloads::Graph>()
        .workload::<workloads::Splay>()
        .workload::<workloads::Handoff>()
        .workload::<workloads::CountedLoop>()
        .workload::<workloads::Sleepers>()
        .workload::<workloads::Synthetic>()
        .workload::<workloads::DeepStack>()
}
