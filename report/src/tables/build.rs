//! What each kind of table holds.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::cell::{Column, Form};
use super::{Kind, Row, Table};
use crate::distribution::Distribution;
use crate::metric::{Metric, Reading, Statistic, Timed, Unit};
use crate::notes::{self, Flags, THIN};
use crate::overhead::Clock;
use crate::record::{Metrics, Status};
use crate::results::{Panel, Results};
use crate::series::Series;
use crate::statistics::Estimate;
use crate::text::{grouped, listed, one_line};

/// A column, and how to get a row's cell from its configurations.
type Source<'a> = (Column, Box<dyn Fn(&[&Series]) -> Option<Reading> + 'a>);

/// The configurations of a table, by row.
struct Scope<'a> {
    results: &'a Results,
    panel: Option<usize>,
    stem: String,
    workload: String,
    heading: String,
    rows: Vec<Vec<&'a Series>>,
    /// How many configurations a row needs. Fewer would make a geometric mean of other workloads.
    needed: usize,
}

/// Each panel's tables, and then the geometric means.
pub fn all<'a>(results: &'a Results, panels: &[Panel<'a>]) -> Vec<Table<'a>> {
    let own = panels.par_iter().flat_map_iter(|panel| {
        let (workload, rows) =
            (panel.settings().workload_label.clone(), panel.series.iter().map(|&it| vec![it]).collect());
        let scope = Scope {
            results,
            panel: Some(panel.number),
            stem: panel.stem(),
            workload,
            heading: panel.heading(),
            rows,
            needed: 1,
        };
        let comparisons = [Some(scope.summary()), scope.ratios(), scope.overhead()];
        let details =
            [scope.operations(), scope.utilization(), scope.events(), scope.counters(), scope.profile()];
        comparisons.into_iter().chain(details).flatten()
    });
    let mut tables: Vec<_> = own.collect();
    let suites =
        grouped(panels, |panel| results.suite(panel.series[0])).into_iter().filter(|(_, it)| it.len() > 1);
    for (number, (suite, panels)) in (1..).zip(suites) {
        let rows =
            grouped(panels.iter().flat_map(|panel| panel.series.clone()), |series| &series.settings.label);
        let covered = listed(panels.iter().map(|panel| one_line(&panel.settings().workload_label)));
        let scope = Scope {
            results,
            panel: None,
            stem: format!("geomean-{number}"),
            workload: ["geometric mean".to_owned()]
                .into_iter()
                .chain(suite.conditions)
                .collect::<Vec<_>>()
                .join(" "),
            heading: format!("geometric mean of {covered}"),
            rows: rows.into_iter().map(|(_, row)| row).collect(),
            needed: panels.len(),
        };
        tables.extend([scope.ratios(), scope.overhead()].into_iter().flatten());
    }
    tables
}

fn exactly(value: f64, marks: &str) -> Reading {
    Reading { estimate: Estimate { value, interval: None }, marks: marks.to_owned() }
}

impl<'a> Scope<'a> {
    fn first(&self) -> &Series {
        self.rows[0][0]
    }

    fn series(&self) -> impl Iterator<Item = &'a Series> {
        self.rows.iter().flatten().copied()
    }

    fn table(&self, kind: Kind, caption: &str, sources: Vec<Source<'_>>) -> Table<'a> {
        let row = |series: &Vec<&'a Series>| {
            let cells = sources.iter().map(|(_, cell)| cell(series).filter(|_| series.len() == self.needed));
            Row {
                series: series.clone(),
                subject: None,
                flags: Flags::of(series.iter().copied()),
                cells: cells.collect(),
            }
        };
        let rows: Vec<_> = self.rows.iter().map(row).collect();
        let troubles = rows.iter().flat_map(|row| {
            let absent =
                (row.series.len() < self.needed).then(|| "does not run all these workloads".to_owned());
            let words = [row.flags.words(), absent.into_iter().collect()].concat();
            (!words.is_empty())
                .then(|| format!("{}: {}", one_line(&row.series[0].settings.label), words.join(", ")))
        });
        Table {
            kind,
            panel: self.panel,
            stem: self.stem.clone(),
            workload: self.workload.clone(),
            heading: self.heading.clone(),
            caption: caption.to_owned(),
            notes: troubles.collect(),
            columns: sources.into_iter().map(|(column, _)| column).collect(),
            rows,
        }
    }

    /// None if it has no value at all.
    fn filled(&self, kind: Kind, caption: &str, sources: Vec<Source<'_>>) -> Option<Table<'a>> {
        Some(self.table(kind, caption, sources))
            .filter(|it| it.rows.iter().flat_map(|row| &row.cells).any(Option::is_some))
    }

    fn mean_of(&self, metric: Metric, unit: Unit) -> Source<'a> {
        let (column, results) =
            (Column::new(&metric.title(&self.first().settings), Form::Mean, unit), self.results);
        (column, Box::new(move |row| metric.reading(results, row[0])))
    }

    fn mean(&self, name: &str) -> Source<'a> {
        self.mean_of(Metric::named(name), Metric::named(name).unit())
    }

    fn summary(&self) -> Table<'a> {
        let latency = Distribution::Latency;
        let percentile = |(name, quantile): (&str, f64)| -> Source<'a> {
            let cell = move |row: &[&Series]| {
                let is_thin = quantile < 1.0 && quantile > row[0].supported(latency);
                Some(exactly(
                    row[0].merged(latency).at(quantile)? as f64,
                    &String::from_iter(is_thin.then_some(THIN)),
                ))
            };
            let title = format!("{} {name}", latency.name(&self.first().settings));
            (Column::new(&title, Form::Number, Unit::Nanoseconds), Box::new(cell))
        };
        let longest = |title: &str, field: fn(&Metrics) -> u64| -> Source<'a> {
            let cell = move |row: &[&Series]| {
                Some(exactly(row[0].runs.iter().map(|run| field(&run.metrics)).max()? as f64, ""))
            };
            (Column::new(title, Form::Number, Unit::Nanoseconds), Box::new(cell))
        };
        let mut sources = vec![self.mean("wall"), self.mean("cpu")];
        sources.extend([("p50", 0.5), ("p99", 0.99), ("p99.9", 0.999), ("max", 1.0)].map(percentile));
        sources.extend([
            self.mean("pause_count"),
            self.mean("pause_total"),
            longest("pause max", |it| it.pause_max_ns),
        ]);
        sources.extend([
            self.mean("stall_count"),
            self.mean("stall_total"),
            longest("stall max", |it| it.stall_max_ns),
        ]);
        let caption = "Summary. Percentiles and maxima are over the samples of all runs that are ok; the rest are their \
                       means ± half a 95% interval.";
        let notes = notes::merged(self.results, &self.series().collect::<Vec<_>>());
        Table { notes, ..self.table(Kind::Summary, caption, sources) }
    }

    /// In an open loop the schedule sets the wall time, and waiting for it takes CPU time.
    fn ratios(&self) -> Option<Table<'a>> {
        let results = self.results;
        let pairs: Vec<_> =
            self.series().filter_map(|series| Some((series, results.baseline(series)?))).collect();
        pairs.iter().find(|(series, baseline)| series.index != baseline.index)?;
        let times = if self.first().is_open() { &["latency_p50"][..] } else { &["wall", "cpu"] };
        let source = |name: &&str| -> Source<'a> {
            let metric = Metric::named(name);
            let column = Column::new(&metric.title(&self.first().settings), Form::Ratio, Unit::Factor);
            (column, Box::new(move |row| metric.relative(results, row)))
        };
        let sources =
            times.iter().chain(&["latency_p99", "latency_p999", "pause_total", "pause_max"]).map(source);
        let baselines = self.named(pairs.iter().map(|pair| pair.1));
        let caption = format!("Ratios of means to {baselines}, with 95% intervals.");
        self.filled(Kind::Ratios, &caption, sources.collect())
    }

    fn overhead(&self) -> Option<Table<'a>> {
        let results = self.results;
        let source = |name: &str| -> Source<'a> {
            let metric = Metric::named(name);
            let column = Column::new(&metric.title(&self.first().settings), Form::Ratio, Unit::Factor);
            (column, Box::new(move |row| metric.overheads(results, row)))
        };
        let [wall, cpu] = Clock::ALL.map(|clock| {
            let floors = self.series().filter_map(|series| results.overhead(series, clock));
            self.named(floors.map(|overhead| &results.series[overhead.floor_from]))
        });
        let mut caption = "Lower-bound overhead, with 95% intervals.".to_owned();
        if self.panel.is_some() {
            caption += &format!(
                " The least wall time outside collection is that of {wall}, and the least CPU time that of {cpu}."
            );
        }
        if self.series().flat_map(|series| &series.runs).any(|run| run.metrics.collector_cpu_ns.is_none()) {
            caption += " Where a collector's CPU time is unknown, none is subtracted.";
        }
        self.filled(Kind::Overhead, &caption, vec![source("wall_overhead"), source("cpu_overhead")])
    }

    /// Names configurations. One that has no row here is given with its workload and its flags.
    fn named(&self, all: impl Iterator<Item = &'a Series>) -> String {
        let own: BTreeSet<_> = self.series().map(|series| series.index).collect();
        let name = |(_, same): (usize, Vec<&Series>)| match same[0] {
            series if own.contains(&series.index) => one_line(&series.settings.label),
            series => {
                let facts =
                    [vec![series.settings.workload_label.clone()], Flags::of([series]).words()].concat();
                one_line(&format!("{} (on {})", series.settings.label, facts.join(", ")))
            }
        };
        listed(grouped(all, |series| series.index).into_iter().map(name))
    }

    fn operations(&self) -> Option<Table<'a>> {
        let names = ["throughput", "latency_p50", "latency_p99", "latency_p999", "latency_max"];
        let caption = "Operations. Each run's own figures, as means ± half a 95% interval.";
        self.filled(Kind::Operations, caption, names.map(|name| self.mean(name)).into())
    }

    fn utilization(&self) -> Option<Table<'a>> {
        let names = ["mmu_1ms", "mmu_10ms", "mmu_100ms", "bmu_1ms", "bmu_10ms", "bmu_100ms"];
        let caption = "Minimum and bounded mutator utilization by window, counting stalls, as means ± half a 95% interval.";
        self.filled(Kind::Utilization, caption, names.map(|name| self.mean(name)).into())
    }

    /// A row for each kind of pause, stall and phase that a configuration had.
    fn events(&self) -> Option<Table<'a>> {
        let caption = "Pauses, stalls and phases. Each run's own figures, as means ± half a 95% interval.";
        let mut table = self.table(Kind::Events, caption, Vec::new());
        let unit = |statistic| if statistic == Statistic::Count { Unit::Plain } else { Unit::Nanoseconds };
        table.columns = Statistic::ALL.map(|it| Column::new(it.name(), Form::Mean, unit(it))).into();
        for row in std::mem::take(&mut table.rows) {
            let (series, before) = (row.series[0], table.rows.len());
            for timed in Timed::ALL {
                for name in series.runs.iter().flat_map(|run| timed.of(run).keys()).collect::<BTreeSet<_>>() {
                    let cells =
                        Statistic::ALL.map(|it| Metric::timed(timed, name, it).reading(self.results, series));
                    let subject = Some(format!("{} {name}", timed.name()));
                    table.rows.push(Row {
                        series: vec![series],
                        subject,
                        flags: row.flags.clone(),
                        cells: cells.into(),
                    });
                }
            }
            if table.rows.len() == before {
                table.rows.push(Row { cells: vec![None; table.columns.len()], ..row });
            }
        }
        table.rows.iter().any(|row| row.subject.is_some()).then_some(table)
    }

    fn counters(&self) -> Option<Table<'a>> {
        let counters = self.series().flat_map(|series| &series.runs).flat_map(|run| &run.metrics.counters);
        let names: BTreeSet<_> = counters.filter(|(_, amount)| **amount > 0).map(|(name, _)| name).collect();
        let memory = ["allocated_bytes", "metadata_bytes", "peak_rss_bytes"].map(|name| self.mean(name));
        let counters = names.into_iter().map(|name| self.mean_of(Metric::counter(name), Unit::Plain));
        let caption = "Memory and counters, as means ± half a 95% interval.";
        self.filled(Kind::Counters, caption, memory.into_iter().chain(counters).collect())
    }

    /// Its rows are the untimed runs, so they have those runs' failures.
    fn profile(&self) -> Option<Table<'a>> {
        let profiles = self.series().filter_map(|series| series.profile.as_ref());
        let source = |name: &'a String| -> Source<'a> {
            let cell = move |row: &[&Series]| Some(exactly(*row[0].profile.as_ref()?.figures.get(name)?, ""));
            (Column::new(name, Form::Number, Unit::Plain), Box::new(cell))
        };
        let names: BTreeSet<_> = profiles.flat_map(|profile| profile.figures.keys()).collect();
        let caption = "The workload's profile, counted in one untimed run.";
        let mut table = Table {
            notes: Vec::new(),
            ..self.table(Kind::Profile, caption, names.into_iter().map(source).collect())
        };
        table.rows.retain_mut(|row| {
            let Some(profile) = &row.series[0].profile else { return false };
            row.flags = Flags { succeeded: 1, planned: 1, ..Flags::default() };
            if profile.status != Status::Ok {
                (row.flags.succeeded, row.flags.failures) = (0, vec![format!("1 {}", profile.status)]);
                let message = notes::excerpt(profile.message.as_deref());
                table.notes.push(format!(
                    "{}: {}: {message}",
                    one_line(&profile.settings.label),
                    profile.status
                ));
            }
            true
        });
        (!table.rows.is_empty()).then_some(table)
    }
}
