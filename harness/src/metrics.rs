//! From a lab's measurement to the figures, histograms and events that are kept.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use gclab_report::record::{Metrics, Tally};
use gclab_report::trace::{self, Event, EventKind, Histograms, empty_histogram};
use gclab_runtime::events as runtime;
use hdrhistogram::Histogram;

use crate::lab::Measurement;

/// Writes an invocation's histograms and events beside `stem`, and returns its figures.
pub fn save(measurement: Measurement, stem: &Path) -> Result<Metrics> {
    let events = || measurement.events.iter().map(event);
    let [mut pauses, mut phases, mut stalls] = [(); 3].map(|()| Durations::new());
    for Event { name, kind, .. } in events() {
        match kind {
            EventKind::Pause { duration_ns } => pauses.add(&name, duration_ns)?,
            EventKind::Phase { duration_ns } => phases.add(&name, duration_ns)?,
            EventKind::Stall { duration_ns } => stalls.add(&name, duration_ns)?,
            EventKind::Count { .. } | EventKind::Level { .. } => {}
        }
    }
    let latency = measurement.latencies;
    let metrics = Metrics {
        checksum: format!("{:016x}", measurement.checksum),
        wall_ns: nanoseconds(measurement.wall),
        cpu_ns: nanoseconds(measurement.cpu),
        collector_cpu_ns: measurement.collector_cpu.map(nanoseconds),
        operations: latency.len(),
        latency_p50_ns: latency.value_at_quantile(0.5),
        latency_p99_ns: latency.value_at_quantile(0.99),
        latency_p999_ns: latency.value_at_quantile(0.999),
        latency_max_ns: latency.max(),
        pause_count: pauses.all.count,
        pause_total_ns: pauses.all.total_ns,
        pause_max_ns: pauses.all.max_ns,
        stall_count: stalls.all.count,
        stall_total_ns: stalls.all.total_ns,
        stall_max_ns: stalls.all.max_ns,
        allocated_objects: Some(measurement.allocated_objects),
        allocated_bytes: measurement.allocated_bytes,
        metadata_bytes: Some(measurement.metadata_bytes),
        counters: measurement.counters,
        pauses: pauses.by_name,
        phases: phases.by_name,
        stalls: stalls.by_name,
    };
    Histograms { latency, pause: pauses.histogram, stall: stalls.histogram }.write(stem, measurement.wall)?;
    trace::write_events(stem, events())?;
    Ok(metrics)
}

/// The events of one kind.
struct Durations {
    all: Tally,
    by_name: BTreeMap<String, Tally>,
    histogram: Histogram<u64>,
}

impl Durations {
    fn new() -> Self {
        Self { all: Tally::default(), by_name: BTreeMap::new(), histogram: empty_histogram() }
    }

    fn add(&mut self, name: &str, duration_ns: u64) -> Result<()> {
        self.all.add(duration_ns);
        self.by_name.entry(name.to_owned()).or_default().add(duration_ns);
        Ok(self.histogram.record(duration_ns)?)
    }
}

fn event(event: runtime::Event) -> Event {
    let kind = match event.kind {
        runtime::EventKind::Pause(duration) => EventKind::Pause { duration_ns: nanoseconds(duration) },
        runtime::EventKind::Phase(duration) => EventKind::Phase { duration_ns: nanoseconds(duration) },
        runtime::EventKind::Stall(duration) => EventKind::Stall { duration_ns: nanoseconds(duration) },
        runtime::EventKind::Count(amount) => EventKind::Count { amount },
        runtime::EventKind::Level(bytes) => EventKind::Level { bytes },
    };
    let (cause, slowest) = (event.cause.map(str::to_owned), event.slowest.as_deref().map(str::to_owned));
    Event { name: event.name.to_owned(), start_ns: nanoseconds(event.start), kind, cause, slowest }
}

pub fn nanoseconds(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}
