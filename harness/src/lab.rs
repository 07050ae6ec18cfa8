//! What the harness needs from the registry of collectors, barriers and workloads.

use std::collections::BTreeMap;
use std::time::Duration;

pub use gclab_report::record::Rider;
use gclab_runtime::events::{EventKind, EventLog};
use gclab_runtime::options::Options;
use gclab_runtime::plugin::{About, Refusal, Role};
use hdrhistogram::Histogram;

/// The registry, with its types erased.
pub trait Lab: Sync {
    /// Every collector.
    fn collectors(&self) -> Vec<About>;

    /// Every barrier, with its role.
    fn barriers(&self) -> Vec<(Role, About)>;

    /// Every workload. Its settings begin with `size`, `ops`, `warmup` and `rate` (operations a
    /// second; 0 is a closed loop).
    fn workloads(&self) -> Vec<About>;

    /// The roles that a collector needs filled under these options, each with its default barrier.
    fn default_barriers(&self, collector: &str, options: &Options) -> BTreeMap<Role, String>;

    /// Whether a configuration of known names and values within their ranges can work.
    fn check(&self, configuration: &Configuration) -> Result<(), Refusal>;

    /// Runs one invocation in this process.
    fn invoke(&self, configuration: &Configuration) -> Result<Measurement, Failure>;

    /// The programs that a JVM runs in place of the workloads.
    fn java_twins(&self) -> JavaTwins {
        JavaTwins::default()
    }

    /// The versions of other programs that a configuration's results depend on, by name. They are recorded
    /// among the collector's settings.
    fn versions(&self, _configuration: &Configuration) -> BTreeMap<String, String> {
        BTreeMap::new()
    }
}

/// Java programs that do the work of some workloads.
#[derive(Clone, Copy, Debug, Default)]
pub struct JavaTwins {
    /// The names of those workloads.
    pub workloads: &'static [&'static str],
    /// The name and text of each source file.
    pub sources: &'static [(&'static str, &'static str)],
}

/// Everything that decides what an invocation does.
#[derive(Clone, Debug, PartialEq)]
pub struct Configuration {
    /// The collector's name.
    pub collector: String,
    /// The name of the barrier in each role.
    pub barriers: BTreeMap<Role, String>,
    /// A barrier that the collector does not need, there to have its cost measured. It is not among
    /// `barriers`, and its settings are among `collector_options`.
    pub rider: Option<Rider>,
    /// The settings of the collector and of its barriers, which share a mapping in the file.
    pub collector_options: Options,
    /// The workload's name.
    pub workload: String,
    /// The settings of the workload.
    pub workload_options: Options,
    /// All object memory, copy reserves included.
    pub heap_bytes: u64,
    /// Whether references have 64 bits.
    pub wide_references: bool,
    /// How many mutators run.
    pub threads: usize,
    /// How many threads a parallel or concurrent collector may use.
    pub gc_threads: usize,
    /// The workload's seed.
    pub seed: u64,
    /// Whether to retrace and check the heap around every collection.
    pub check_heap: bool,
    /// Whether to fill [`Measurement::profile`], at any cost in time.
    pub profile: bool,
}

/// What an invocation measured. All but the checksum and the metadata cover the measured
/// operations only.
#[derive(Clone, Debug)]
pub struct Measurement {
    /// Of warm-up, measured operations and the final walk.
    pub checksum: u64,
    /// Elapsed time.
    pub wall: Duration,
    /// Processor time of all threads.
    pub cpu: Duration,
    /// The part of that which went to collector threads and to pauses.
    pub collector_cpu: Option<Duration>,
    /// Nanoseconds per operation, to three significant digits; in an open loop, from its intended start.
    pub latencies: Histogram<u64>,
    /// The collector's events, timed from the first measured operation.
    pub events: EventLog,
    /// The sum of the counts among those events, with zero for the collector's other counters.
    pub counters: BTreeMap<String, u64>,
    /// Objects allocated.
    pub allocated_objects: u64,
    /// Their size, headers included.
    pub allocated_bytes: u64,
    /// The size of the side tables, such as cards and mark bitmaps.
    pub metadata_bytes: u64,
    /// What a profiling run counted, by name. Empty in any other run.
    pub profile: BTreeMap<String, f64>,
}

/// The [`Measurement::counters`] of these events, for a collector that has the counters `names`.
pub fn counters<'a>(names: impl IntoIterator<Item = &'a str>, events: &EventLog) -> BTreeMap<String, u64> {
    let mut counters: BTreeMap<_, _> = names.into_iter().map(|name| (name.to_owned(), 0)).collect();
    for event in events.iter() {
        if let EventKind::Count(amount) = event.kind {
            *counters.entry(event.name.to_owned()).or_default() += amount;
        }
    }
    counters
}

/// Why an invocation has no measurement.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The live data does not fit the heap.
    OutOfMemory,
    /// A thread panicked, or the heap checker found a fault.
    Crashed(String),
}
