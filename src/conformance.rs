//! Tests a registry's collectors and barriers on real heaps, with the heap checker on.
//!
//! ```no_run
//! # fn registry() -> gclab::Registry { unimplemented!() }
//! // In a test of your crate, where `registry` adds your plug-ins to `gclab::builtin()`:
//! gclab::conformance::check_added(registry());
//! ```
//!
//! Two kinds of program run under every [`Subject`]: the core workloads, whose checksums must be those
//! that their Java definition gives on HotSpot, and [`RandomProgram`], which compares the heap with a
//! model. A pass covers the schedules that happened to occur; `gclab verify` explores the others.

mod agreement;
mod checksums;
mod pressure;
mod random;
mod run;
pub(crate) mod stress;
mod subject;
mod table;

use std::ops::Range;

use gclab_harness::lab::Lab;
use gclab_workloads::RandomProgram;

pub use checksums::Coverage;
pub use subject::Subject;
pub use table::Table;

use crate::{BarrierList, Registry, WorkloadList};

/// Runs a [rotation](Coverage::Rotation) of the checksums and a few random programs under every subject.
///
/// # Panics
/// If any run fails, with the seed and settings of each that did.
pub fn check<B: BarrierList, W: WorkloadList>(registry: Registry<B, W>) {
    let suite = Suite::new(registry);
    suite.random_programs(0..8).assert_passed();
    suite.checksums(Coverage::Rotation).assert_passed();
}

/// Like [`check`], for what has been added to [`builtin`](crate::builtin). An added workload must give one
/// checksum under every collector.
///
/// # Panics
/// If any run fails, or nothing has been added.
pub fn check_added<B: BarrierList, W: WorkloadList>(registry: Registry<B, W>) {
    Suite::new(registry).check_all_but(&crate::builtin());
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
    pub fn new<B: BarrierList, W: WorkloadList>(registry: Registry<B, W>) -> Self {
        // Chosen within a constant, so that it is not instantiated a second time.
        let complete: fn(Registry<B, W>) -> Box<dyn Lab> = const {
            if W::HAS_RANDOM_PROGRAM {
                |registry| Box::new(registry)
            } else {
                |registry| Box::new(registry.workload::<RandomProgram>())
            }
        };
        let lab = complete(registry);
        Self { subjects: subject::all(&*lab), lab }
    }

    fn check_all_but(mut self, known: &dyn Lab) {
        let mut workloads = self.lab.workloads();
        workloads.retain(|about| known.workloads().iter().all(|other| other.name != about.name));
        workloads
            .iter()
            .for_each(|workload| agreement::run(self.lab(), &self.subjects, workload).assert_passed());

        let known: Vec<_> = subject::all(known).iter().map(Subject::to_string).collect();
        self.subjects.retain(|subject| !known.contains(&subject.to_string()));
        if self.subjects.is_empty() {
            return assert!(!workloads.is_empty(), "nothing has been added to the built-in registry");
        }
        self.random_programs(0..8).assert_passed();
        self.checksums(Coverage::Rotation).assert_passed();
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
        random::run_all(self.lab(), &self.subjects, seeds, random::FEW_THREADS)
    }
}
