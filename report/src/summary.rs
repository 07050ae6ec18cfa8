//! The summary: a table per workload, with what went wrong beneath it.

use std::collections::{BTreeMap, BTreeSet};

use comfy_table::{CellAlignment, Table, presets};

use crate::record::{Metrics, Settings, Status};
use crate::results::{Distribution, Panel, Results, Series};
use crate::text::{bytes, milliseconds, one_line};

const KEY: &str = "Times are in ms, from the runs that are ok. Percentiles and maxima are over all their samples;\n\
                   the rest are means per run.\n";
const MAX_MESSAGE_CHARACTERS: usize = 300;

pub fn render(results: &Results) -> String {
    let mut text = format!("{}\n", one_line(&results.manifest.name));
    for panel in &results.panels {
        text += &format!("\n{}\n{}\n", heading(panel), table(panel));
        for series in &panel.series {
            for note in notes(series) {
                text += &one_line(&format!(" ! {}: {note}", series.settings.label));
                text += "\n";
            }
        }
    }
    text += &format!("\n{KEY}");
    if results.manifest.build.opt_level == "0" {
        text += "This build was not optimized, so its times mean little: build with --release.\n";
    }
    text
}

/// The workload and the conditions that all of a panel's configurations share.
pub fn heading(panel: &Panel) -> String {
    let shared = |describe: fn(&Settings) -> String| {
        let values: BTreeSet<String> = panel.series.iter().map(|series| describe(&series.settings)).collect();
        values.into_iter().collect::<Vec<_>>().join(" or ")
    };
    let settings = panel.settings();
    let load = settings.rate().map_or("closed loop".to_owned(), |rate| format!("open loop at {rate} ops/s"));
    let heap = shared(|settings| bytes(settings.heap_bytes));
    let threads = shared(|settings| settings.threads.to_string());
    format!("{}: {load}, heap {heap}, threads {threads}", one_line(&settings.workload_label))
}

fn table(panel: &Panel) -> String {
    let latency = Distribution::Latency.name(panel.settings()).replace(' ', "\n");
    let mut header = ["collector", "ok", "wall", "cpu"].map(String::from).to_vec();
    header.extend(["p50", "p99", "p99.9", "max"].map(|point| format!("{latency}\n{point}")));
    for kind in ["pause", "stall"] {
        header.extend(["count", "total", "max"].map(|figure| format!("{kind}\n{figure}")));
    }
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(panel.series.iter().map(row));
    for column in table.column_iter_mut().skip(1) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    table.trim_fmt()
}

fn row(series: &Series) -> Vec<String> {
    let ok = format!("{}/{}", series.measured.len(), series.settings.invocations);
    let mut row = vec![one_line(&series.settings.label), ok];
    if series.measured.is_empty() {
        return row;
    }
    let values = |field: fn(&Metrics) -> u64| series.measured.iter().map(move |(run, _)| field(run) as f64);
    let mean = |field| values(field).sum::<f64>() / series.measured.len() as f64;
    let max = |field| milliseconds(values(field).fold(0.0, f64::max));
    let latency = series.merged(Distribution::Latency);
    row.extend([mean(|run| run.wall_ns), mean(|run| run.cpu_ns)].map(milliseconds));
    row.extend(
        [0.5, 0.99, 0.999, 1.0].map(|quantile| milliseconds(latency.value_at_quantile(quantile) as f64)),
    );
    row.push(count(mean(|run| run.pause_count)));
    row.extend([milliseconds(mean(|run| run.pause_total_ns)), max(|run| run.pause_max_ns)]);
    row.push(count(mean(|run| run.stall_count)));
    row.extend([milliseconds(mean(|run| run.stall_total_ns)), max(|run| run.stall_max_ns)]);
    row
}

/// A mean count, which never rounds a rare event to zero.
fn count(mean: f64) -> String {
    match mean {
        _ if mean.fract() == 0.0 => mean.to_string(),
        ..0.1 => "<0.1".to_owned(),
        _ => format!("{mean:.1}"),
    }
}

fn notes(series: &Series) -> Vec<String> {
    let mut notes = Vec::new();
    let shortfalls = series.shortfalls();
    if !shortfalls.is_empty() {
        notes.push(shortfalls.join(", "));
    }
    let mut told = BTreeSet::new();
    for record in series.records.iter().filter(|record| record.status != Status::Ok) {
        if told.insert(record.status) {
            let message: String =
                record.message.iter().flat_map(|text| text.chars()).take(MAX_MESSAGE_CHARACTERS).collect();
            notes.push(format!("invocation {}: {message}", record.invocation));
        }
    }
    let runs = series.measured.len() as f64;
    notes.extend(
        fallbacks(series).iter().map(|(name, &sum)| format!("{name} {} per run", count(sum as f64 / runs))),
    );
    if series.settings.check_heap {
        notes.push("check_heap is on, and its work is in these times".to_owned());
    }
    notes
}

/// The sums of the counters that say that a collector left its usual path.
fn fallbacks(series: &Series) -> BTreeMap<&str, u64> {
    let is_fallback =
        |name: &str| name.ends_with("_failures") || matches!(name, "full_collections" | "allocation_stalls");
    let mut sums = BTreeMap::new();
    for (name, &amount) in series.measured.iter().flat_map(|(metrics, _)| &metrics.counters) {
        if amount > 0 && is_fallback(name) {
            *sums.entry(name.as_str()).or_default() += amount;
        }
    }
    sums
}
