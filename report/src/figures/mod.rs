//! Which figures a report has, and their files.

mod arrange;
mod distributions;
mod events;
mod metrics;

use std::collections::BTreeSet;

use anyhow::Result;
use rayon::prelude::*;

use self::arrange::{Arrangement, Facet, Member};
use crate::distribution::Distribution;
use crate::draw::axis::Axis;
use crate::draw::canvas::Canvas;
use crate::draw::chart::{Body, Chart, Plot};
use crate::draw::font::Subset;
use crate::draw::{layout, pdf, svg};
use crate::output::Output;
use crate::presentation::{Figure, Kind};
use crate::results::{Panel, Results, stem};
use crate::series::Series;
use crate::setting;
use crate::statistics::Estimate;
use crate::text::{grouped, slug};

const ROWS_IN_A_PLOT: usize = 14;

/// Where a figure belongs in the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Section {
    /// It is one of `figures`.
    Requested,
    /// It follows a workload across heap sizes or rates.
    Sweep,
    /// It shows the panel of this number.
    Panel(usize),
}

/// A figure whose files are written.
pub struct Drawn {
    pub section: Section,
    /// The name of its files, less the folder and the extension.
    pub stem: String,
    /// Without the font.
    pub svg: String,
    pub characters: BTreeSet<char>,
    /// In points.
    pub width: f64,
}

struct Request<'a> {
    section: Section,
    stem: String,
    figure: Figure,
    chosen: Vec<&'a Series>,
}

pub fn write(results: &Results, panels: &[Panel<'_>], output: &Output<'_>) -> Result<Vec<Drawn>> {
    let requested = results.presentation.figures.iter().enumerate().map(|(index, figure)| Request {
        section: Section::Requested,
        stem: figure.stem(index),
        figure: figure.clone(),
        chosen: results.series.iter().filter(|series| figure.only.selects(&series.settings)).collect(),
    });
    let requests: Vec<_> = requested.chain(panels.iter().flat_map(usual)).chain(sweeps(panels)).collect();
    let drawn =
        requests.par_iter().map(|request| request.draw(results, output)).collect::<Result<Vec<_>>>()?;
    Ok(drawn.into_iter().flatten().collect())
}

/// The figures of one panel.
fn usual<'a>(panel: &Panel<'a>) -> Vec<Request<'a>> {
    let runs = || panel.series.iter().flat_map(|series| &series.runs);
    let has = |distribution| panel.series.iter().any(|series| series.merged(distribution).count() > 0);
    let has_events = runs().any(|run| run.digest.is_some());
    let latency = slug(Distribution::Latency.name(panel.settings()));
    let kinds = [
        (Kind::Latency, latency.as_str(), true),
        (Kind::Pause, "pause", true),
        (Kind::Stall, "stall", has(Distribution::Stall)),
        (Kind::Histogram, &format!("{latency}-histogram"), has(Distribution::Latency)),
        (Kind::PauseHistogram, "pause-histogram", has(Distribution::Pause)),
        (Kind::StallHistogram, "stall-histogram", has(Distribution::Stall)),
        (Kind::Utilization, "utilization", has_events),
        (Kind::Phases, "phases", has_events && has(Distribution::Pause)),
        (Kind::Occupancy, "occupancy", runs().any(|run| !run.occupancy.is_empty())),
    ];
    let request = |(kind, name, _)| Request {
        section: Section::Panel(panel.number),
        stem: format!("{}.{name}", panel.stem()),
        figure: Figure::new(kind),
        chosen: panel.series.clone(),
    };
    kinds.into_iter().filter(|kind| kind.2).map(request).collect()
}

/// For each closed-loop workload its overhead, against the heap's size if that is swept. For each open-loop
/// one whose rate is swept, its latency against that.
fn sweeps<'a>(panels: &[Panel<'a>]) -> Vec<Request<'a>> {
    let swept = |series: &Series| if series.is_open() { "rate" } else { "heap" };
    let members = panels.iter().flat_map(|panel| panel.series.iter().map(|&series| (panel.number, series)));
    let workloads = grouped(members, |(_, series)| {
        let mut label = series.settings.workload_label.clone();
        setting::take(&mut label, &series.settings, swept(series));
        (label, series.is_open())
    });
    let request = |((label, is_open), members): ((String, bool), Vec<(usize, &'a Series)>)| {
        let (number, key) = (members[0].0, swept(members[0].1));
        let chosen: Vec<_> = members.into_iter().map(|(_, series)| series).collect();
        let line = Figure { x: Some(key.to_owned()), ..Figure::new(Kind::Line) };
        let is_swept = arrange::has_curve(&line, &chosen);
        let (name, y) = match is_open {
            true => is_swept.then_some(("load", ["latency_p50", "latency_p99"]))?,
            false => ("overhead", ["wall_overhead", "cpu_overhead"]),
        };
        let figure = Figure {
            y: y.map(str::to_owned).to_vec(),
            ..if is_swept { line } else { Figure::new(Kind::Bar) }
        };
        let section = if is_swept { Section::Sweep } else { Section::Panel(number) };
        Some(Request { section, stem: format!("{}.{name}", stem(number, &label)), figure, chosen })
    };
    workloads.into_iter().filter_map(request).collect()
}

impl Request<'_> {
    fn chart(&self, results: &Results) -> Chart {
        let arrangement = &Arrangement::new(results, &self.figure, &self.chosen);
        match self.figure.kind {
            Kind::Latency => distributions::percentiles(arrangement, Distribution::Latency),
            Kind::Pause => distributions::percentiles(arrangement, Distribution::Pause),
            Kind::Stall => distributions::percentiles(arrangement, Distribution::Stall),
            Kind::Histogram => distributions::histograms(arrangement, Distribution::Latency),
            Kind::PauseHistogram => distributions::histograms(arrangement, Distribution::Pause),
            Kind::StallHistogram => distributions::histograms(arrangement, Distribution::Stall),
            Kind::Utilization => events::utilization(arrangement),
            Kind::Phases => events::phases(arrangement),
            Kind::Occupancy => events::occupancy(arrangement),
            Kind::Line | Kind::Bar => metrics::chart(results, &self.figure, arrangement),
        }
    }

    fn draw(&self, results: &Results, output: &Output<'_>) -> Result<Vec<Drawn>> {
        let page = |(number, canvas): (usize, Canvas)| {
            let stem = if number == 1 { self.stem.clone() } else { format!("{}.page-{number}", self.stem) };
            let characters = canvas.characters();
            let (subset, body) = (Subset::new(characters.clone())?, svg::body(&canvas));
            output.save(
                &format!("figures/{stem}.svg"),
                svg::document(&canvas, &stem, &svg::font_face(&subset)?, &body),
            )?;
            output.save(&format!("figures/{stem}.pdf"), pdf::document(&canvas, &subset)?)?;
            let svg = svg::document(&canvas, &stem, "", &body);
            Ok(Drawn { section: self.section, stem, svg, characters, width: canvas.width })
        };
        (1..).zip(layout::pages(&self.chart(results))).map(page).collect()
    }
}

/// A row for each member, over as many plots as that takes.
fn rows(facet: &Facet<'_>, x: &Axis, body: impl Fn(&[Member<'_>]) -> Body) -> Vec<Plot> {
    let plot =
        |members| Plot { title: facet.title(), remarks: Vec::new(), x: x.clone(), body: body(members) };
    facet.members.chunks(ROWS_IN_A_PLOT).map(plot).collect()
}

/// What an axis must hold. An interval of few runs can be vast, so it may run off at twice the largest value.
fn extent(estimates: impl Iterator<Item = Estimate> + Clone) -> impl Iterator<Item = f64> {
    let limit = 2.0 * estimates.clone().map(|estimate| estimate.value).fold(0.0, f64::max);
    let ends = |Estimate { value, interval }| interval.map_or([value; 3], |(low, high)| [low, value, high]);
    estimates.flat_map(ends).map(move |value| value.clamp(0.0, limit))
}
