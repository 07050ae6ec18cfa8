//! A configuration's settings, by the names and in the words of an experiment file.

use std::ops::Range;
use std::time::Duration;

use crate::record::{Scalar, Settings};
use crate::text::{bytes, listed, trimmed};

const COMMON: [&str; 9] =
    ["collector", "label", "workload", "heap", "threads", "gc_threads", "references", "seed", "check_heap"];

/// The value of a setting.
#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    /// As a label shows it.
    pub text: String,
    /// Its place on an axis, unless it is a choice.
    pub number: Option<f64>,
}

/// A setting's name in its usual spelling.
pub fn key(text: &str) -> String {
    text.trim().to_lowercase().replace(['-', ' '], "_")
}

/// A setting's value, if this configuration has it.
pub fn get(settings: &Settings, name: &str) -> Option<Value> {
    let word = |text: &str| Some(Value { text: text.to_owned(), number: None });
    let number = |text: String, number: f64| Some(Value { text, number: Some(number) });
    let count = |count: u64| number(count.to_string(), count as f64);
    let name = key(name);
    match (name.as_str(), settings.heap_multiple, settings.load_fraction) {
        ("collector", ..) => word(&settings.collector),
        ("label", ..) => word(&settings.label),
        ("workload", ..) => word(&settings.workload),
        ("heap", Some(multiple), _) => number(format!("{}x", trimmed(multiple)), multiple),
        ("heap", ..) => number(bytes(settings.heap_bytes), settings.heap_bytes as f64),
        ("rate", _, Some(share)) => number(format!("{}%", trimmed(share * 100.0)), share),
        ("threads", ..) => count(settings.threads as u64),
        ("gc_threads", ..) => count(settings.gc_threads as u64),
        ("seed", ..) => word(&settings.seed.to_string()),
        ("references", ..) => word(&settings.references),
        ("check_heap", ..) => word(&settings.check_heap.to_string()),
        ("measure", ..) => word(settings.rider.as_ref().map_or("none", |rider| &rider.barrier)),
        ("active", ..) if settings.rider.is_some() => word(&settings.rider.as_ref()?.active.to_string()),
        (role, ..) if settings.barriers.contains_key(role) => word(&settings.barriers[role]),
        _ => match settings.workload_options.get(&name).or(settings.collector_options.get(&name))? {
            Scalar::Flag(flag) => word(&flag.to_string()),
            Scalar::Word(text) => word(text),
            Scalar::Fraction(fraction) => number(trimmed(*fraction), *fraction),
            // A record does not say whether a number is a size or a time, but a label shows it.
            Scalar::Number(amount) => {
                let shown = [&settings.label, &settings.workload_label].into_iter().find_map(|label| {
                    Some(label[assignment(label, &name, Some(*amount))?][name.len() + 2..].to_owned())
                });
                number(shown.unwrap_or_else(|| amount.to_string()), *amount as f64)
            }
        },
    }
}

/// Where a label says ` name=value`. Only a time has spaces in its value.
fn assignment(label: &str, name: &str, amount: Option<u64>) -> Option<Range<usize>> {
    let start = label.rfind(&format!(" {name}="))?;
    let value = start + name.len() + 2;
    let time = amount.map(|ns| humantime::format_duration(Duration::from_nanos(ns)).to_string());
    let is_whole = |time: &String| format!("{} ", &label[value..]).starts_with(&format!("{time} "));
    let length = match time.filter(is_whole) {
        Some(time) => time.len(),
        None => label[value..].find(' ').unwrap_or(label.len() - value),
    };
    Some(start..value + length)
}

/// Removes from one of a configuration's labels the words that give this setting, and returns them.
pub fn take(label: &mut String, settings: &Settings, name: &str) -> Option<String> {
    let (name, value) = (key(name), get(settings, name)?);
    let bare = || {
        let sign = if name == "measure" { "+" } else { settings.barriers.get(&name).map(|_| "")? };
        let word = format!(" {sign}{}", value.text);
        let start = format!("{label} ").rfind(&format!("{word} "))?;
        Some(start..start + word.len())
    };
    let words = assignment(label, &name, value.number.map(|number| number as u64)).or_else(bare)?;
    Some(label.drain(words).skip(1).collect())
}

/// Whether a configuration has the value that an experiment file writes as `text`.
pub fn is(settings: &Settings, name: &str, text: &str) -> bool {
    let (name, text) = (key(name), text.trim());
    let Some(value) = get(settings, &name) else { return false };
    let labelled =
        |label: &str| label == text || label.strip_prefix(text).is_some_and(|it| it.starts_with(' '));
    match (name.as_str(), value.number) {
        _ if key(&value.text) == key(text) => true,
        ("collector" | "label", _) => labelled(&settings.label),
        ("workload", _) => labelled(&settings.workload_label),
        (_, Some(number)) => readings(text).any(|reading| (reading - number).abs() <= number * 1e-12),
        (_, None) => flag(text).is_some_and(|flag| flag.to_string() == value.text),
    }
}

/// The numbers that a text may stand for: a count, share, multiple, size or time.
fn readings(text: &str) -> impl Iterator<Item = f64> {
    let text = text.to_lowercase().replace('_', "");
    let plain = |text: &str| text.trim().parse::<f64>().ok();
    let readings = [
        plain(text.trim_end_matches(['x', '×'])),
        text.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok()).map(|it| it as f64),
        text.strip_suffix('%').and_then(plain).map(|percent| percent / 100.0),
        parse_size::Config::new()
            .with_binary()
            .parse_size(&text)
            .ok()
            .filter(|_| plain(&text).is_none())
            .map(|it| it as f64),
        humantime::parse_duration(&text).ok().map(|time| time.as_nanos() as f64),
    ];
    readings.into_iter().flatten()
}

/// A flag in any of its spellings.
pub fn flag(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

/// The names of all the settings that a configuration has.
pub fn names(settings: &Settings) -> impl Iterator<Item = &str> {
    let rider = settings.rider.iter().flat_map(|_| ["measure", "active"]);
    let options = settings.collector_options.keys().chain(settings.workload_options.keys());
    COMMON.into_iter().chain(rider).chain(settings.barriers.keys().chain(options).map(String::as_str))
}

/// Refuses a name that is no setting of any configuration.
pub fn require(name: &str, configurations: &[Settings]) -> Result<(), String> {
    if configurations.iter().any(|settings| get(settings, name).is_some()) {
        return Ok(());
    }
    let known = listed(configurations.iter().flat_map(names));
    Err(format!("no configuration has a setting `{name}` (there are: {known})"))
}
