//! gclab's mutator programs, and the loop that times them.
//!
//! A workload knows only the runtime's [`Mutator`], and is compiled once for each barrier set. It names no
//! barrier or collector, and has no unsafe code. [`java`] holds the sources of the Java twins.

#![forbid(unsafe_code)]

mod cache;
mod counted_loop;
mod deep_stack;
mod driver;
mod gate;
mod graph;
mod handoff;
pub mod java;
mod plan;
mod random;
mod ring;
mod rng;
pub mod runner;
mod sleepers;
mod splay;
mod synthetic;
mod trees;

pub use cache::Cache;
pub use counted_loop::CountedLoop;
pub use deep_stack::DeepStack;
pub use driver::{Checksum, Driver};
use gclab_runtime::plugin::About;
use gclab_runtime::{Barrier, Mutator};
pub use graph::Graph;
pub use handoff::Handoff;
pub use plan::{Part, Plan, standard_settings};
pub use random::RandomProgram;
pub use ring::Ring;
pub use rng::Rng;
pub use sleepers::Sleepers;
pub use splay::Splay;
pub use synthetic::Synthetic;
pub use trees::Trees;

/// A program that some threads run together. Its checksum must depend on neither the collector nor
/// the schedule.
pub trait Workload: 'static {
    /// Name, summary and settings, which begin with the [`standard_settings`].
    const ABOUT: About;

    /// What the threads have in common, such as global roots.
    type Shared: Sync;

    /// Builds that, before the threads start.
    fn share<B: Barrier>(m: &mut Mutator<'_, B>, plan: &Plan) -> Self::Shared;

    /// One thread's part: it builds its data, gives its operation to [`Driver::operate`], and adds
    /// a last walk of the data to the checksum.
    fn run<B: Barrier>(
        m: &mut Mutator<'_, B>,
        shared: &Self::Shared,
        part: Part<'_>,
        driver: Driver<'_, B>,
    ) -> Checksum;
}
