//! The figures that derive from events: utilization, pauses by phase, and occupancy.

use std::collections::{BTreeMap, BTreeSet};

use super::arrange::{Arrangement, Member, caption};
use crate::activity::{Digest, REACH, RELEASE};
use crate::draw::axis::Axis;
use crate::draw::chart::{Bar, Body, Chart, Curve, Entry, Plot, Strip};
use crate::metric::Unit;
use crate::series::Series;
use crate::statistics::{Estimate, Mean};
use crate::tables::cell::plus_minus;
use crate::text::milliseconds;
use crate::utilization::{self, Utilization};

/// A part of a pause gets its own fill if it has this share of some bar.
const VISIBLE_SHARE: f64 = 0.01;

type Measure = fn(&Utilization) -> f64;

fn digests(series: &Series) -> impl Iterator<Item = &Digest> {
    series.runs.iter().filter_map(|run| run.digest.as_ref())
}

fn missing_events(series: &Series) -> Vec<String> {
    (digests(series).count() < series.runs.len()).then(|| "events missing".to_owned()).into_iter().collect()
}

pub fn utilization(arrangement: &Arrangement<'_>) -> Chart {
    let measures: [(&str, Measure); 2] =
        [("minimum utilization (MMU)", |it| it.minimum), ("bounded utilization (BMU)", |it| it.bounded)];
    let plots = arrangement.facets.iter().flat_map(|facet| {
        let curves = measures
            .map(|(_, measure)| facet.members.iter().map(|it| curve(it, measure)).collect::<Vec<_>>());
        // The windows in which every curve is still at zero say nothing.
        let rises =
            curves[0].iter().filter_map(|curve| curve.band.iter().find(|edge| edge.2 > 0.0 && edge.2 < 1.0));
        let last = curves[0].iter().filter_map(|curve| Some(curve.line.last()?.0)).fold(1e4, f64::max);
        let x = Axis::log(
            "window",
            Unit::Nanoseconds,
            [rises.map(|edge| edge.0 / 1.5).fold(last / 100.0, f64::min), last],
        )
        .up_to(last);
        curves.into_iter().zip(measures).enumerate().map(move |(index, (mut curves, (label, _)))| {
            for curve in &mut curves {
                curve.line.retain(|point| point.0 >= x.low);
                curve.band.retain(|edge| edge.0 >= x.low);
            }
            let remarks = if index == 0 { arrangement.remarks(facet, missing_events) } else { Vec::new() };
            let body = Body::Curves(Axis::linear(label, Unit::Plain, [0.0, 1.0]), curves);
            Plot { title: facet.title(), remarks, x: x.clone(), body }
        })
    });
    let note = "Pauses and stalls count as lost time. Line: the mean of the runs. Band: from the lowest run to the highest.";
    Chart { plots: plots.collect(), legend: arrangement.legend(missing_events), notes: vec![note.to_owned()] }
}

/// Over the windows that fit in every run.
fn curve(member: &Member<'_>, measure: Measure) -> Curve {
    let fitting = digests(member.series).map(|digest| digest.utilization.len()).min().unwrap_or(0);
    let mut curve = Curve { style: member.style, ..Curve::default() };
    for (index, window) in utilization::windows().take(fitting).enumerate() {
        let values: Vec<f64> =
            digests(member.series).map(|digest| measure(&digest.utilization[index])).collect();
        curve.line.push((window as f64, values.iter().sum::<f64>() / values.len() as f64));
        let (low, high) =
            values.iter().fold((1.0_f64, 0.0_f64), |(low, high), &it| (low.min(it), high.max(it)));
        curve.band.push((window as f64, low, high));
    }
    curve
}

/// The mean time per run in each part of a pause, and in all.
fn pause_parts(series: &Series) -> (BTreeMap<&str, f64>, Option<Estimate>) {
    let (mut parts, runs) = (BTreeMap::<&str, f64>::new(), digests(series).count() as f64);
    for (name, &ns) in digests(series).flat_map(|digest| &digest.pause_parts) {
        *parts.entry(name).or_default() += ns as f64 / runs;
    }
    let totals: Vec<_> =
        digests(series).map(|digest| digest.pause_parts.values().sum::<u64>() as f64).collect();
    (parts, Mean::of(&totals).map(Mean::estimate))
}

pub fn phases(arrangement: &Arrangement<'_>) -> Chart {
    let visible = arrangement.members().flat_map(|member| {
        let (parts, total) = pause_parts(member.series);
        parts.into_iter().filter(move |&(_, ns)| total.is_some_and(|total| ns >= VISIBLE_SHARE * total.value))
    });
    let mut names: Vec<&str> = visible.map(|(name, _)| name).collect::<BTreeSet<_>>().into_iter().collect();
    names.sort_by_key(|&name| (name != REACH, name == RELEASE, name.starts_with("rest of ")));
    let bar = |member: &Member<'_>| {
        let (parts, total) = pause_parts(member.series);
        let ends = names.iter().enumerate().filter_map(|(style, name)| Some((style, *parts.get(name)?)));
        let ends = ends.scan(0.0, |end, (style, ns)| {
            *end += ns;
            Some((style, *end))
        });
        let stalls = member.series.runs.iter().map(|run| run.metrics.stall_total_ns as f64).sum::<f64>();
        let stalls = (stalls > 0.0).then(|| {
            format!("also {}\u{a0}ms of stalls", milliseconds(stalls / member.series.runs.len() as f64))
        });
        Bar {
            caption: member.caption(stalls.into_iter().chain(missing_events(member.series)).collect()),
            value: total.map_or(String::new(), |total| plus_minus(total, 1e6) + " ms"),
            parts: ends.chain(total.map(|total| (names.len(), total.value))).collect(),
            interval: total.and_then(|total| total.interval),
        }
    };
    let plots = arrangement.facets.iter().flat_map(|facet| {
        let totals = facet.members.iter().filter_map(|member| pause_parts(member.series).1);
        let x = Axis::linear("time in pauses per run", Unit::Nanoseconds, super::extent(totals).chain([0.0]));
        super::rows(facet, &x, |members| Body::Bars(members.iter().map(bar).collect()))
    });
    let legend = names.iter().chain(&["others, each under 1%"]).enumerate().map(|(style, name)| Entry {
        style,
        caption: caption(name, Vec::new()),
        is_fill: true,
    });
    Chart {
        plots: plots.collect(),
        legend: legend.collect(),
        notes: vec!["Means, with the total's 95% interval.".to_owned()],
    }
}

pub fn occupancy(arrangement: &Arrangement<'_>) -> Chart {
    let strip = |member: &Member<'_>| {
        let run = member.series.runs.first();
        let readings = run.iter().flat_map(|run| &run.occupancy);
        let outline: Vec<_> = readings.map(|&(ns, bytes)| (ns as f64, bytes as f64)).collect();
        let fact = match run {
            Some(_) if outline.is_empty() => Some("no readings".to_owned()),
            run => run.filter(|run| run.invocation != 1).map(|run| format!("run {}", run.invocation)),
        };
        let limit = (!outline.is_empty()).then_some(member.series.settings.heap_bytes as f64);
        Strip { style: member.style, caption: member.caption(fact.into_iter().collect()), outline, limit }
    };
    let plots = arrangement.facets.iter().flat_map(|facet| {
        let runs = || facet.members.iter().filter_map(|member| Some((member, member.series.runs.first()?)));
        let read = || runs().filter(|(_, run)| !run.occupancy.is_empty());
        let x = Axis::linear(
            "time",
            Unit::Nanoseconds,
            read().map(|(_, run)| run.metrics.wall_ns as f64).chain([0.0]),
        );
        let y = Axis::linear(
            "in use",
            Unit::Bytes,
            read().map(|(it, _)| it.series.settings.heap_bytes as f64).chain([0.0]),
        );
        super::rows(facet, &x, |members| Body::Strips(y.clone(), members.iter().map(strip).collect()))
    });
    let note = "The first successful run, read at pauses and at the ends of cycles. Dashed: the heap's size.";
    Chart { plots: plots.collect(), legend: Vec::new(), notes: vec![note.to_owned()] }
}
