//! Between the settings that a record carries and the configuration that a lab runs. A child builds its
//! configuration from the recorded form, so that the two cannot differ.

use std::collections::BTreeMap;
use std::time::Duration;

use gclab_report::record::{Scalar, Settings};
use gclab_report::text;
use gclab_runtime::options::{Kind, Options, Value};
use gclab_runtime::plugin::Role;

use crate::experiment::common::RATE;
use crate::lab::Configuration;

/// What a lab needs of these settings.
pub fn configuration(settings: &Settings) -> Configuration {
    let barrier = |role: Role| Some((role, settings.barriers.get(role.key())?.clone()));
    Configuration {
        collector: settings.collector.clone(),
        barriers: Role::ALL.into_iter().filter_map(barrier).collect(),
        collector_options: options(&settings.collector_options),
        workload: settings.workload.clone(),
        workload_options: options(&settings.workload_options),
        heap_bytes: settings.heap_bytes,
        wide_references: settings.references == "wide",
        threads: settings.threads,
        gc_threads: settings.gc_threads,
        seed: settings.seed,
        check_heap: settings.check_heap,
        rider: settings.rider.clone(),
        profile: settings.profile,
    }
}

/// A run of the same work for calibration, in a closed loop. It belongs to no configuration, and nothing in
/// it changes when invocations are added.
pub(crate) fn closed_loop(settings: &Settings) -> Settings {
    let mut closed = Settings { configuration: 0, invocations: 1, load_fraction: None, ..settings.clone() };
    closed.workload_options.entry(RATE.to_owned()).and_modify(|rate| *rate = Scalar::Number(0));
    closed
}

/// A value as an experiment file would give it.
pub fn show(value: &Value, kind: &Kind) -> String {
    match (value, kind) {
        (Value::Number(size), Kind::Bytes { .. }) => text::bytes(*size),
        (Value::Number(nanos), Kind::Time { .. }) => {
            humantime::format_duration(Duration::from_nanos(*nanos)).to_string()
        }
        (Value::Fraction(multiple), Kind::Bytes { .. }) => format!("{}x", text::trimmed(*multiple)),
        (Value::Fraction(share), Kind::Count { .. }) => format!("{}%", text::trimmed(share * 100.0)),
        (Value::Number(number), _) => number.to_string(),
        (Value::Flag(flag), _) => flag.to_string(),
        (Value::Fraction(fraction), _) => fraction.to_string(),
        (Value::Word(word), _) => word.to_string(),
    }
}

/// The values that a setting takes, in words.
pub fn describe(kind: &Kind) -> String {
    let range = |min: u64, max: u64| {
        let [from, to] = [min, max].map(|bound| show(&bound.into(), kind));
        if max == u64::MAX { format!("from {from}") } else { format!("from {from} to {to}") }
    };
    match *kind {
        Kind::Flag { .. } => "true or false".to_owned(),
        Kind::Count { min, max, .. } => format!("a whole number {}", range(min, max)),
        Kind::Bytes { min, max, power_of_two: true, .. } => format!("a power of two {}", range(min, max)),
        Kind::Bytes { min, max, .. } => format!("a size {}", range(min, max)),
        Kind::Time { min, max, .. } => format!("a time with its unit, {}", range(min, max)),
        Kind::Fraction { min, max, .. } => format!("a fraction from {min} to {max}"),
        Kind::Choice(words) => words.join(" or "),
        Kind::Line => "one line of text".to_owned(),
    }
}

pub(crate) fn scalars(options: &Options) -> BTreeMap<String, Scalar> {
    let scalar = |value: &Value| match value {
        Value::Flag(flag) => Scalar::Flag(*flag),
        Value::Number(number) => Scalar::Number(*number),
        Value::Fraction(fraction) => Scalar::Fraction(*fraction),
        Value::Word(word) => Scalar::Word(word.to_string()),
    };
    options.0.iter().map(|(name, value)| (name.clone(), scalar(value))).collect()
}

fn options(scalars: &BTreeMap<String, Scalar>) -> Options {
    let value = |scalar: &Scalar| match scalar {
        Scalar::Flag(flag) => Value::Flag(*flag),
        Scalar::Number(number) => Value::Number(*number),
        Scalar::Fraction(fraction) => Value::Fraction(*fraction),
        Scalar::Word(word) => Value::Word(word.clone().into()),
    };
    Options(scalars.iter().map(|(name, scalar)| (name.clone(), value(scalar))).collect())
}
