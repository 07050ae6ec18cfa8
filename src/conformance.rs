//! Tests a registry's collectors and barriers on real heaps, with the heap checker on.
//!
//! ```no_run
//! # fn registry() -> gclab::Registry { unimplemented!() }
//! // In a test of your crate, where `registry` adds your plug-ins to `gclab::builtin()`:
//! gclab::conformance::check(registry());
//! ```
//!
//! Two kinds of program run under every [`Subject`]: the core workloads, whose checksums must be those
//! that their Java definition gives on HotSpot, and [`RandomProgram`], which compares the heap with a
//! model. A pass covers the schedules that happened to occur; `gclab verify` explores the others.

mod checksums;
mod pressure;
mod random;
mod run;
mod subject;
mod table;

use std::ops::Range;

use gclab_harness::lab::Lab;
use gclab_workloads::{RandomProgram, Workload};

pub use checksums::Coverage;
pub use subject::Subject;
pub use table::Table;

use crate::{BarrierList, Registry, WorkloadList};

/// Runs a [rotation](Coverage::Rotation) of the checksums and a few random programs under every subject.
///
/// # Panics
/// If any run fails, with the seed and settings of each that did.
pub fn check<B: BarrierList + 'static, W: WorkloadList + 'static>(registry: Registry<B, W>) {
    let suite = Suite::new(registry);
    suite.random_programs(0..8).assert_passed();
    suite.checksums(Coverage::Rotation).assert_passed();
}

/// The parts of [`check`], for running more of them or fewer.
pub struct Suite {
    lab: Box<dyn Lab>,
    subjects: Vec<Subject>,
}

impl Suite {
    /// The checksums need a registry that has the six core workloads.
    ///
    /// # Panics
    /// If a collector or barrier can run in no combination, since it would pass untested.
    pub fn new<B: BarrierList + 'static, W: WorkloadList + 'static>(registry: Registry<B, W>) -> Self {
        let is_registered = registry.workloads().iter().any(|about| about.name == RandomProgram::ABOUT.name);
        let lab: Box<dyn Lab> =
            if is_registered { Box::new(registry) } else { Box::new(registry.workload::<RandomProgram>()) };
        Self { subjects: subject::all(&*lab), lab }
    }

    /// Keeps the subjects that have a collector or barrier of this name.
    ///
    /// # Panics
    /// If there is none.
    #[must_use]
    pub fn only(mut self, name: &str) -> Self {
        self.subjects.retain(|subject| subject.has(name));
        assert!(!self.subjects.is_empty(), "there is no collector or barrier `{name}`");
        self
    }

    /// The registry.
    pub fn lab(&self) -> &dyn Lab {
        &*self.lab
    }

    /// What is tested.
    pub fn subjects(&self) -> &[Subject] {
        &self.subjects
    }

    /// Compares checksums in 48 MiB, twice that with wide references, and then in smaller heaps until
    /// each kind of collection and fallback has happened. Those kinds are the collector's counters
    /// whose names end in `_collections`, `_cycles`, `_failures` or `_stalls`.
    pub fn checksums(&self, coverage: Coverage) -> Table {
        Table::of(&checksums::cases(&self.subjects, coverage), |case| (case.subject, case.run(self.lab())))
    }

    /// Runs a random program for each seed under each subject. The seed also chooses the heap, the
    /// threads and the settings.
    pub fn random_programs(&self, seeds: Range<u64>) -> Table {
        let cases: Vec<_> =
            self.subjects.iter().flat_map(|subject| seeds.clone().map(move |seed| (subject, seed))).collect();
        Table::of(&cases, |&(subject, seed)| (subject, random::run(self.lab(), subject, seed)))
    }
}
