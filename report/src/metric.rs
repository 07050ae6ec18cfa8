//! The names of the quantities that a table or figure can show.

use crate::setting;

const FIELDS: [&str; 24] = [
    "wall",
    "cpu",
    "collector_cpu",
    "throughput",
    "latency_p50",
    "latency_p99",
    "latency_p999",
    "latency_max",
    "pause_count",
    "pause_total",
    "pause_mean",
    "pause_p99",
    "pause_max",
    "stall_count",
    "stall_total",
    "stall_max",
    "allocated_objects",
    "allocated_bytes",
    "metadata_bytes",
    "peak_rss_bytes",
    "operations",
    "wall_overhead",
    "cpu_overhead",
    "fallbacks",
];
const GROUPS: [&str; 6] = ["counters", "pauses", "phases", "stalls", "levels", "profile"];

/// A quantity, or the quotient of two.
pub struct Metric;

impl Metric {
    pub fn parse(text: &str) -> Result<Self, String> {
        for name in text.split('/').map(setting::key) {
            let known = match name.split_once('.') {
                Some((group, _)) => GROUPS.contains(&group),
                None => FIELDS.contains(&name.trim_end_matches("_ns")),
            };
            if !known {
                return Err(format!(
                    "unknown metric `{name}`: write one of {}, or a name after one of {}, as in `counters.full_collections`",
                    FIELDS.join(", "),
                    GROUPS.join(", ")
                ));
            }
        }
        Ok(Self)
    }
}
