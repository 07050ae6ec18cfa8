//! The untimed run behind `profile: true`. It runs the workload twice.
//!
//! The first time is as configured, and shows what depends on the collector and its barriers. The second is
//! a [census](census), under one counting barrier and one collector whatever the configuration. So a profile
//! compiles each workload once more, and not once more for every barrier set.

mod census;
mod counting;
mod surveyor;

use std::collections::BTreeMap;
use std::time::Duration;

pub(crate) use census::{TakeCensus, take_census};
use gclab_collectors::counters::{FLOATING_GARBAGE_BYTES, MARKED_BYTES};
use gclab_collectors::parts::marking::{FLOATING_GARBAGE, RETRACE};
use gclab_harness::lab::{Configuration, Failure, Measurement};
use gclab_runtime::events::{Event, EventKind, EventLog};
use gclab_runtime::options::Value;
use gclab_runtime::plugin::Role;
use gclab_runtime::profile::Counts;

/// Figures by name. One that would divide by zero is left out.
#[derive(Default)]
struct Figures(BTreeMap<String, f64>);

impl Figures {
    fn add(&mut self, name: &str, value: f64) {
        if value.is_finite() {
            self.0.insert(name.to_owned(), value);
        }
    }

    fn add_ratio(&mut self, name: &str, part: u64, whole: u64) {
        self.add(name, part as f64 / whole as f64);
    }
}

/// What `invoke` must leave in a profiling run's measurement. A barrier that counts no slow path has no figure.
pub(crate) fn slow_paths(counts: &Counts, operations: u64) -> BTreeMap<String, f64> {
    let mut figures = Figures::default();
    for role in Role::ALL.into_iter().filter(|&role| counts.slow_paths(role) > 0) {
        figures.add_ratio(&slow_paths_name(role), counts.slow_paths(role), operations);
    }
    figures.0
}

fn slow_paths_name(role: Role) -> String {
    format!("{}_slow_paths_per_op", role.key())
}

/// Runs a configuration that is known to work. `works` says whether a variation of it does.
pub(crate) fn run(
    configuration: &Configuration,
    works: &dyn Fn(&Configuration) -> bool,
    invoke: &dyn Fn(&Configuration) -> Result<Measurement, Failure>,
    take_census: TakeCensus,
) -> Result<Measurement, Failure> {
    let collector_options = configuration.collector_options.clone().with(FLOATING_GARBAGE.name, true);
    let retracing = Configuration { collector_options, ..configuration.clone() };
    let mut measurement = invoke(if works(&retracing) { &retracing } else { configuration })?;
    let census = take_census(configuration)?;
    if census.checksum != measurement.checksum {
        let (own, other) = (measurement.checksum, census.checksum);
        return Err(Failure::Crashed(format!("the checksum is {own:016x}, and {other:016x} in the census")));
    }
    let mut figures = census.figures;
    figures.0.append(&mut measurement.profile);
    add_slow_path_shares(&mut figures);
    add_allocation_rate(&mut figures, configuration, &measurement);
    add_floating_garbage(&mut figures, &measurement.events);
    Ok(Measurement { profile: figures.0, ..measurement })
}

fn add_slow_path_shares(figures: &mut Figures) {
    for role in Role::ALL {
        let Some(&slow_paths) = figures.0.get(&slow_paths_name(role)) else { continue };
        let is_on_stores = [Role::Marking, Role::Remembering].contains(&role);
        let accesses = figures.0[if is_on_stores { "stores_per_op" } else { "loads_per_op" }];
        let share = slow_paths / (accesses + figures.0["copied_slots_per_op"]);
        figures.add(&format!("{}_slow_path_share", role.key()), share);
    }
}

fn add_allocation_rate(figures: &mut Figures, configuration: &Configuration, measurement: &Measurement) {
    let retraces = measurement.events.iter().filter_map(|event| match event.kind {
        EventKind::Phase(length) if event.name == RETRACE => Some(length),
        _ => None,
    });
    // An open loop makes up for the time that the retraces took.
    let is_open = matches!(configuration.workload_options.0.get("rate"), Some(Value::Number(1..)));
    let time = measurement.wall.saturating_sub(if is_open { Duration::ZERO } else { retraces.sum() });
    figures.add("allocated_bytes_per_second", measurement.allocated_bytes as f64 / time.as_secs_f64());
}

fn add_floating_garbage(figures: &mut Figures, events: &EventLog) {
    let (floating, marked) = (amounts(events, FLOATING_GARBAGE_BYTES), amounts(events, MARKED_BYTES));
    if !floating.is_empty() {
        figures.add("markings", floating.len() as f64);
        figures.add_ratio("floating_garbage_bytes", floating.iter().sum(), floating.len() as u64);
        figures.add_ratio("floating_garbage_share", floating.iter().sum(), marked.iter().sum());
    }
}

/// Each count or level of that name.
fn amounts(events: &EventLog, name: &str) -> Vec<u64> {
    let amount = |event: Event| match event.kind {
        EventKind::Count(amount) | EventKind::Level(amount) if event.name == name => Some(amount),
        _ => None,
    };
    events.iter().filter_map(amount).collect()
}
