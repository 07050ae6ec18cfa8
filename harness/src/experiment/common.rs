//! The settings that belong to no plug-in.

use std::time::Duration;

use gclab_report::folder::Host;
use gclab_runtime::options::{Kind, Setting};

/// The most invocations that one experiment may have, over all its configurations.
pub const MAX_RUNS: usize = 100_000;
const MAX_THREADS: u64 = 1024;

/// The key of the time that an invocation's process may live.
pub const TIMEOUT: &str = "timeout";
/// That time, unless it is given.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

pub(crate) const HEAP: Setting = Setting {
    name: "heap",
    help: "all object memory, copy reserves included",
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
pub(super) const REFERENCES: Setting =
    Setting { name: "references", help: "32-bit or 64-bit slots", kind: Kind::Choice(&["narrow", "wide"]) };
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
