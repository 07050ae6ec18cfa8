//! The lines of `runs.jsonl`, `profiles.jsonl` and `noise.jsonl`.
//!
//! Every later release must read what this one writes: add fields with `#[serde(default)]`, and never
//! change what one means.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// The version of the result folder's layout.
pub const FORMAT: u32 = 1;

/// One invocation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// See [`FORMAT`].
    pub format: u32,
    /// What was run.
    #[serde(flatten)]
    pub settings: Settings,
    /// Which repetition this is, from 1.
    pub invocation: u64,
    /// When its process started, in RFC 3339.
    pub started: String,
    /// The name of the machine that ran it. On a cluster that differs from the manifest's.
    #[serde(default)]
    pub host: Option<String>,
    /// How it ended.
    pub status: Status,
    /// What went wrong, unless the status is `ok`.
    pub message: Option<String>,
    /// Of the invocation's process, if it lived to tell.
    pub peak_rss_bytes: Option<u64>,
    /// Present if the workload ran to its end.
    #[serde(flatten)]
    pub metrics: Option<Metrics>,
}

impl Record {
    /// As a line of JSON. A failed run has null metrics, so that all lines have the same fields.
    pub fn to_line(&self) -> serde_json::Result<String> {
        #[derive(Serialize)]
        struct Line<'a> {
            #[serde(flatten)]
            record: &'a Record,
            #[serde(flatten)]
            missing: BTreeMap<String, ()>,
        }
        let mut missing = BTreeMap::new();
        if self.metrics.is_none()
            && let serde_json::Value::Object(fields) = serde_json::to_value(Metrics::default())?
        {
            missing.extend(fields.into_iter().map(|(name, _)| (name, ())));
        }
        Ok(serde_json::to_string(&Line { record: self, missing })? + "\n")
    }
}

/// One configuration, with every default filled in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// Its number in the experiment, from 1.
    pub configuration: usize,
    /// Names its row in a table and its curve in a figure.
    pub label: String,
    /// Names that table and figure.
    pub workload_label: String,
    /// The collector's name.
    pub collector: String,
    /// The barrier in each role.
    pub barriers: BTreeMap<String, String>,
    /// A barrier that the collector does not need, there to have its cost measured.
    #[serde(default)]
    pub rider: Option<Rider>,
    /// The settings of the collector and its barriers.
    pub collector_options: BTreeMap<String, Scalar>,
    /// The workload's name.
    pub workload: String,
    /// The settings of the workload.
    pub workload_options: BTreeMap<String, Scalar>,
    /// With `rate: 50%`, 0.5. The `rate` among the workload's settings is what that came to.
    #[serde(default)]
    pub load_fraction: Option<f64>,
    /// All object memory.
    pub heap_bytes: u64,
    /// With `heap: 3x`, 3. `heap_bytes` is what that came to.
    #[serde(default)]
    pub heap_multiple: Option<f64>,
    /// `narrow` or `wide`.
    pub references: String,
    /// How many mutators run.
    pub threads: usize,
    /// How many threads the collector may use.
    pub gc_threads: usize,
    /// The workload's seed.
    pub seed: u64,
    /// Whether the heap is checked around every collection.
    pub check_heap: bool,
    /// Whether the run counts instead of timing. True only in a [`Profile`].
    #[serde(default)]
    pub profile: bool,
    /// How long an invocation's process may live.
    pub timeout_ns: u64,
    /// How many invocations are planned.
    pub invocations: u64,
}

impl Settings {
    /// Operations a second, if the loop is open.
    pub fn rate(&self) -> Option<u64> {
        match self.workload_options.get("rate") {
            Some(&Scalar::Number(rate)) if rate > 0 => Some(rate),
            _ => None,
        }
    }
}

/// What `measure` and `active` chose.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rider {
    /// The barrier's name.
    pub barrier: String,
    /// Whether it does its work, as opposed to only testing that there is none.
    pub active: bool,
}

/// The value of a plug-in's setting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Scalar {
    /// True or false.
    Flag(bool),
    /// A count, or a size in bytes.
    Number(u64),
    /// A share of a whole.
    Fraction(f64),
    /// A choice.
    Word(String),
}

/// How an invocation ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// Its figures count.
    Ok,
    /// The live data did not fit the heap.
    OutOfMemory,
    /// It was killed for taking too long.
    Timeout,
    /// It panicked, died or failed a heap check.
    Crashed,
    /// Other runs of the same work disagree with it.
    WrongChecksum,
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// What an invocation measured. All but the checksum and the metadata cover the measured operations only.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "docs/results.md defines each field")]
pub struct Metrics {
    pub checksum: String,
    pub wall_ns: u64,
    pub cpu_ns: u64,
    /// The part of `cpu_ns` that went to collector threads and to pauses, where it is known.
    #[serde(default)]
    pub collector_cpu_ns: Option<u64>,
    pub operations: u64,
    pub latency_p50_ns: u64,
    pub latency_p99_ns: u64,
    pub latency_p999_ns: u64,
    pub latency_max_ns: u64,
    pub pause_count: u64,
    pub pause_total_ns: u64,
    pub pause_max_ns: u64,
    pub stall_count: u64,
    pub stall_total_ns: u64,
    pub stall_max_ns: u64,
    /// A JVM does not tell.
    pub allocated_objects: Option<u64>,
    pub allocated_bytes: u64,
    /// A JVM does not tell.
    pub metadata_bytes: Option<u64>,
    pub counters: BTreeMap<String, u64>,
    pub pauses: BTreeMap<String, Tally>,
    pub phases: BTreeMap<String, Tally>,
    pub stalls: BTreeMap<String, Tally>,
}

/// An untimed run that counted what a workload does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// The configuration that it ran under.
    #[serde(flatten)]
    pub settings: Settings,
    /// How it ended.
    pub status: Status,
    /// What went wrong, unless the status is `ok`.
    pub message: Option<String>,
    /// What it counted, by name. Empty unless the status is `ok`.
    pub figures: BTreeMap<String, f64>,
}

/// An idle control: between two runs, threads did nothing but read the clock. Any gap between two
/// readings is time that the host took, and would have taken from a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Noise {
    /// The name of the machine.
    pub host: Option<String>,
    /// When it began, in RFC 3339.
    pub started: String,
    /// How long it watched, summed over its threads.
    pub watched_ns: u64,
    /// The gaps of at least [`Noise::GAP_NS`], over all threads.
    pub gaps: Tally,
}

impl Noise {
    /// A shorter gap is an ordinary interrupt.
    pub const GAP_NS: u64 = 100_000;
}

/// How often something happened and how long it took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// How often.
    pub count: u64,
    /// The sum of the durations.
    pub total_ns: u64,
    /// The longest.
    pub max_ns: u64,
}

impl Tally {
    /// Counts one more.
    pub fn add(&mut self, duration_ns: u64) {
        self.count += 1;
        self.total_ns += duration_ns;
        self.max_ns = self.max_ns.max(duration_ns);
    }
}
