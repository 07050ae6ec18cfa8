//! The settings that belong to no plug-in.

use std::ops::RangeInclusive;
use std::time::Duration;

use gclab_report::folder::Host;
use gclab_runtime::options::{Kind, Setting};

/// The most invocations that one experiment may have, over all its configurations.
pub(crate) const MAX_RUNS: usize = 100_000;
const MAX_THREADS: u64 = 1024;

/// The key of the time that an invocation's process may live.
pub const TIMEOUT: &str = "timeout";
/// That time, unless it is given.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_mins(10);

/// The workloads' setting that may be a share of what the slowest collector sustains.
pub(crate) const RATE: &str = "rate";
/// What that share may be. Above 1, it overloads that collector.
pub(crate) const LOAD_FRACTIONS: RangeInclusive<f64> = 0.001..=10.0;
/// What a multiple of the minimum heap may be.
pub(crate) const HEAP_MULTIPLES: RangeInclusive<f64> = 0.1..=1000.0;
/// The key of the collector under which the minimum heap is found.
pub const MIN_HEAP_COLLECTOR: &str = "min_heap_collector";
/// That collector, unless it is given.
pub const DEFAULT_MIN_HEAP_COLLECTOR: &str = "serial";

/// The key of the workloads: at the top all of them, and in a collector's entry those that it runs.
pub(crate) const WORKLOADS: &str = "workloads";

/// The key of a barrier that rides on a collector to have its cost measured.
pub const MEASURE: &str = "measure";
/// Stands for no such barrier, so that a sweep can hold its own baseline.
pub const NO_RIDER: &str = "none";
/// Goes with [`MEASURE`].
pub const ACTIVE: Setting = Setting {
    name: "active",
    help: "whether the barrier that `measure` names does its work, or only tests that there is none",
    kind: Kind::Flag { default: true },
};

pub(crate) const HEAP: Setting = Setting {
    name: "heap",
    help: "all object memory, copy reserves included, or a multiple of the minimum such as 3x",
    kind: Kind::Bytes { default: 256 << 20, min: 64 << 10, max: u64::MAX, power_of_two: false },
};
pub(crate) const THREADS: Setting = Setting {
    name: "threads",
    help: "mutator threads",
    kind: Kind::Count { default: 2, min: 1, max: MAX_THREADS },
};
pub(super) const SEED: Setting = Setting {
    name: "seed",
    help: "the workload's seed, the same in every invocation",
    kind: Kind::Count { default: 1, min: 0, max: u64::MAX },
};
pub(crate) const REFERENCES: Setting = Setting {
    name: "references",
    help: "32-bit or 64-bit slots; if not given, wide where narrow cannot work",
    kind: Kind::Choice(&["narrow", "wide"]),
};
pub(super) const CHECK_HEAP: Setting = Setting {
    name: "check_heap",
    help: "retrace and check the heap around every collection; not for timing",
    kind: Kind::Flag { default: false },
};

/// How often each configuration runs. It cannot be swept.
pub const INVOCATIONS: Setting = Setting {
    name: "invocations",
    help: "fresh processes per configuration",
    kind: Kind::Count { default: 3, min: 1, max: MAX_RUNS as u64 },
};

/// Whether to add an untimed run that counts. It cannot be swept.
pub const PROFILE: Setting = Setting {
    name: "profile",
    help: "add an untimed run of each configuration that counts what its workload does",
    kind: Kind::Flag { default: false },
};

pub(super) fn gc_threads(host: &Host) -> Setting {
    Setting {
        name: "gc_threads",
        help: "threads of a parallel or concurrent collector",
        kind: Kind::Count { default: MAX_THREADS.min(host.cores as u64), min: 1, max: MAX_THREADS },
    }
}

/// Those that can be swept.
pub fn settings(host: &Host) -> [Setting; 6] {
    [HEAP, THREADS, SEED, gc_threads(host), REFERENCES, CHECK_HEAP]
}
