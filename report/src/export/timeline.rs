//! A timeline in the Trace Event Format, which Perfetto opens.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::activity::{Activity, Span};
use crate::record::Record;
use crate::trace::{Event, EventKind};

pub fn render(record: &Record, events: &[Event], activity: &Activity<'_>) -> String {
    let settings = &record.settings;
    let name = format!("{}, {}, invocation {}", settings.workload_label, settings.label, record.invocation);
    let mut entries = vec![json!({"ph": "M", "pid": 1, "name": "process_name", "args": {"name": name}})];
    let mut tracks = vec![("pauses".to_owned(), Vec::new())];
    for pause in &activity.pauses {
        tracks[0].1.push(("pause", pause.span));
        tracks[0].1.extend(pause.phases.iter().map(|&phase| ("phase", phase)));
    }
    for (title, category, spans) in
        [("between pauses", "phase", &activity.concurrent), ("stalls", "stall", &activity.stalls)]
    {
        for (number, lane) in (1..).zip(lanes(spans)) {
            tracks
                .push((format!("{title} {number}"), lane.into_iter().map(|span| (category, span)).collect()));
        }
    }
    // A thread whose number is that of its process would be shown as its main thread.
    for (track, (title, spans)) in (2..).zip(tracks) {
        entries
            .push(json!({"ph": "M", "pid": 1, "tid": track, "name": "thread_name", "args": {"name": title}}));
        entries.extend(spans.into_iter().map(|(category, span)| slice(track, category, span)));
    }
    entries.extend(counters(events));
    let lines: Vec<_> = entries.iter().map(Value::to_string).collect();
    format!("{{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n{}\n]}}\n", lines.join(",\n"))
}

fn microseconds(ns: u64) -> f64 {
    ns as f64 / 1e3
}

fn slice(track: u32, category: &str, span: Span<'_>) -> Value {
    let details = [("cause", &span.event.cause), ("slowest thread", &span.event.slowest)].into_iter();
    let details: Map<_, _> =
        details.filter_map(|(key, text)| Some((key.to_owned(), json!(text.as_ref()?)))).collect();
    json!({
        "ph": "X", "pid": 1, "tid": track, "cat": category, "name": span.event.name,
        "ts": microseconds(span.start), "dur": microseconds(span.length()), "args": details,
    })
}

/// Slices of one track must nest, so those that overlap go to different tracks.
fn lanes<'a>(spans: &[Span<'a>]) -> Vec<Vec<Span<'a>>> {
    let mut lanes = Vec::<Vec<Span<'a>>>::new();
    for &span in spans {
        match lanes.iter_mut().find(|lane| lane.last().is_some_and(|last| last.end <= span.start)) {
            Some(lane) => lane.push(span),
            None => lanes.push(vec![span]),
        }
    }
    lanes
}

/// Levels as they stood, and counters as their running sums.
fn counters(events: &[Event]) -> Vec<Value> {
    let mut in_order: Vec<_> = events.iter().collect();
    in_order.sort_by_key(|event| event.start_ns);
    let mut sums = BTreeMap::<&str, u64>::new();
    let entries = in_order.into_iter().filter_map(|event| {
        let values = match event.kind {
            EventKind::Level { bytes } => json!({"bytes": bytes}),
            EventKind::Count { amount } => {
                let sum = sums.entry(&event.name).or_default();
                *sum = sum.saturating_add(amount);
                json!({"total": sum})
            }
            _ => return None,
        };
        Some(json!({"ph": "C", "pid": 1, "name": event.name, "ts": microseconds(event.start_ns), "args": values}))
    });
    entries.collect()
}
