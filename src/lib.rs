//! A testbed for concurrent garbage collection.
//!
//! This crate is the front door, and the only one that a user's crate names. Four things make its interface:
//!
//! | | |
//! |---|---|
//! | [`extend`] | all that a barrier, collector or workload of your own is written with |
//! | [`builtin`] | the [`Registry`] to add it to |
//! | [`cli::main`] | the whole `gclab` command, over that registry |
//! | [`conformance::check_added`] | its tests |
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     gclab::cli::main(&gclab::builtin() /* .barrier::<Mine>() */)
//! }
//! ```
//!
//! The crates behind those are here too, for work that goes deeper. This one alone uses them all.

pub mod cli;
pub mod conformance;
pub mod extend;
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
        .built_in_collector::<collectors::Serial>()
        .built_in_collector::<collectors::Parallel>()
        .built_in_collector::<collectors::Cms>()
        .built_in_collector::<collectors::G1>()
        .built_in_collector::<collectors::Zgc>()
        .built_in_collector::<collectors::Shenandoah>()
        .built_in_collector::<collectors::MarkCompact>()
        .built_in_collector::<collectors::MarkSweep>()
        .built_in_collector::<collectors::NoCollector>()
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
        .workload::<workloads::RandomProgram>()
}
