//! Result folders with made-up runs.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use gclab_report::folder::{Folder, Host, Manifest};
use gclab_report::presentation::Presentation;
use gclab_report::record::{FORMAT, Metrics, Record, Settings, Status};
use gclab_report::trace::{self, Event, EventKind, Histograms, empty_histogram};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const MS: u64 = 1_000_000;

/// One invocation.
#[derive(Clone)]
pub struct Run {
    pub status: Status,
    pub metrics: Metrics,
    /// Nanoseconds, and how many operations took that long.
    pub latencies: Vec<(u64, u64)>,
    pub events: Vec<Event>,
}

impl Run {
    /// A run that took this many milliseconds.
    pub fn taking(ms: f64) -> Self {
        let ns = (ms * 1e6).round() as u64;
        let metrics = Metrics { wall_ns: ns, cpu_ns: ns, ..Metrics::default() };
        Self { status: Status::Ok, metrics, latencies: vec![(1000, 100_000)], events: Vec::new() }
    }

    pub fn failed(status: Status) -> Self {
        Self { status, ..Self::taking(0.0) }
    }

    pub fn counting(mut self, name: &str, amount: u64) -> Self {
        self.metrics.counters.insert(name.to_owned(), amount);
        self
    }

    pub fn with(mut self, name: &str, start_ns: u64, kind: EventKind) -> Self {
        self.events.push(Event { name: name.to_owned(), start_ns, kind, cause: None, slowest: None });
        self
    }

    pub fn pausing(self, name: &str, start_ns: u64, duration_ns: u64) -> Self {
        self.with(name, start_ns, EventKind::Pause { duration_ns })
    }

    /// Its histograms, and the metrics that derive from its events.
    fn measure(&self) -> (Metrics, Histograms) {
        let (mut metrics, [mut latency, mut pause, mut stall]) =
            (self.metrics.clone(), [(); 3].map(|()| empty_histogram()));
        self.latencies.iter().for_each(|&(ns, count)| latency.record_n(ns, count).unwrap());
        for event in &self.events {
            let (tallies, histogram, ns) = match event.kind {
                EventKind::Pause { duration_ns } => (&mut metrics.pauses, Some(&mut pause), duration_ns),
                EventKind::Stall { duration_ns } => (&mut metrics.stalls, Some(&mut stall), duration_ns),
                EventKind::Phase { duration_ns } => (&mut metrics.phases, None, duration_ns),
                _ => continue,
            };
            tallies.entry(event.name.clone()).or_default().add(ns);
            histogram.into_iter().for_each(|histogram| histogram.record(ns).unwrap());
        }
        metrics.pause_total_ns = metrics.pauses.values().map(|tally| tally.total_ns).sum();
        metrics.stall_total_ns = metrics.stalls.values().map(|tally| tally.total_ns).sum();
        (metrics.pause_count, metrics.pause_max_ns) = (pause.len(), pause.max());
        (metrics.stall_count, metrics.stall_max_ns) = (stall.len(), stall.max());
        (metrics.operations, metrics.latency_p99_ns) = (latency.len(), latency.value_at_quantile(0.99));
        (metrics, Histograms { latency, pause, stall })
    }
}

/// Runs that took these numbers of milliseconds.
pub fn runs(times: &[f64]) -> Vec<Run> {
    times.iter().copied().map(Run::taking).collect()
}

/// The first word of each label is the plug-in's name.
pub fn settings(label: &str, workload_label: &str) -> Settings {
    let name = |label: &str| label.split(' ').next().unwrap().to_owned();
    Settings {
        label: label.to_owned(),
        workload_label: workload_label.to_owned(),
        collector: name(label),
        workload: name(workload_label),
        heap_bytes: 64 << 20,
        threads: 1,
        gc_threads: 1,
        ..Settings::default()
    }
}

pub struct Results {
    pub folder: Folder,
    _directory: TempDir,
}

impl Results {
    pub fn empty() -> Self {
        let directory = TempDir::new().unwrap();
        Self { folder: Folder::at(directory.path()), _directory: directory }
    }

    /// Of a host with two cores.
    pub fn new(configurations: impl IntoIterator<Item = (Settings, Vec<Run>)>) -> Self {
        let numbered = (1..).zip(configurations).map(|(configuration, (settings, runs))| {
            (Settings { configuration, invocations: runs.len() as u64, ..settings }, runs)
        });
        let (results, all): (_, Vec<_>) = (Self::empty(), numbered.collect());
        let (host, configurations) =
            (Host { cores: 2, ..Host::default() }, all.iter().map(|it| it.0.clone()).collect());
        let manifest = Manifest {
            format: FORMAT,
            name: "test".to_owned(),
            build: Default::default(),
            host,
            configurations,
        };
        results.write("manifest.json", &serde_json::to_string(&manifest).unwrap());
        fs::create_dir(results.folder.path().join("invocations")).unwrap();
        let lines = all.iter().flat_map(|(settings, runs)| {
            (1..).zip(runs).map(|(number, run)| results.line(settings, number, run))
        });
        results.write("runs.jsonl", &lines.collect::<String>());
        results
    }

    fn line(&self, settings: &Settings, invocation: u64, run: &Run) -> String {
        let ((metrics, histograms), stem) =
            (run.measure(), self.folder.invocation_stem(settings, invocation));
        histograms.write(&stem, Duration::from_nanos(metrics.wall_ns)).unwrap();
        trace::write_events(&stem, run.events.clone()).unwrap();
        let record = Record {
            format: FORMAT,
            settings: settings.clone(),
            invocation,
            started: String::new(),
            host: None,
            status: run.status,
            message: None,
            peak_rss_bytes: None,
            metrics: (run.status == Status::Ok).then_some(metrics),
        };
        record.to_line().unwrap()
    }

    /// Writes the report with these keys of an experiment file, and returns its summary.
    pub fn present(&self, keys: Value) -> String {
        serde_json::from_value::<Presentation>(keys).unwrap().save(&self.folder).unwrap();
        gclab_report::write(&self.folder).unwrap().summary
    }

    pub fn report(&self) -> String {
        self.present(json!({}))
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.path().join(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// The names of the files in a subfolder that end like this.
    pub fn files(&self, subfolder: &str, ending: &str) -> Vec<String> {
        let entries = fs::read_dir(self.folder.path().join(subfolder)).unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<_> = names.filter(|name| name.ends_with(ending)).collect();
        names.sort();
        names
    }

    /// A column of a CSV table.
    pub fn column(&self, table: &str, name: &str) -> Vec<String> {
        let text = self.read(&format!("tables/{table}.csv"));
        let rows = csv::Reader::from_reader(text.as_bytes()).into_deserialize::<BTreeMap<String, String>>();
        rows.map(|row| row.unwrap().remove(name).unwrap_or_else(|| panic!("no {name} in {text}"))).collect()
    }

    /// A column of numbers, to three decimals.
    pub fn numbers(&self, table: &str, name: &str) -> Vec<String> {
        let rounded = |field: String| field.parse::<f64>().map_or(field, |number| format!("{number:.3}"));
        self.column(table, name).into_iter().map(rounded).collect()
    }

    /// The texts of a figure, as they are written in its SVG.
    pub fn texts(&self, figure: &str) -> Vec<String> {
        let svg = self.read(&format!("figures/{figure}.svg"));
        let elements = svg
            .lines()
            .filter_map(|line| line.strip_prefix("<text ")?.strip_suffix("</text>")?.split_once('>'));
        elements.map(|(_, text)| text.replace('\u{a0}', " ")).collect()
    }

    /// The same as one line.
    pub fn prose(&self, figure: &str) -> String {
        self.texts(figure).join(" ").replace("- ", "-")
    }
}
