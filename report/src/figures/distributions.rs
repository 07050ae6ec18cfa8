//! Percentile curves and histograms.

use super::arrange::{Arrangement, Member};
use crate::distribution::{Distribution, STEPS_PER_NINE, Samples};
use crate::draw::axis::Axis;
use crate::draw::canvas::Point;
use crate::draw::chart::{Body, Chart, Curve, Plot, Strip};
use crate::metric::Unit;
use crate::series::Series;
use crate::text::{counted, milliseconds};

const BINS_PER_DECADE: f64 = 10.0;

/// How many samples there are, unless no run succeeded.
fn size(series: &Series, distribution: Distribution) -> Option<String> {
    (!series.runs.is_empty()).then(|| format!("n\u{a0}=\u{a0}{}", series.merged(distribution).count()))
}

/// A collector must not look good for its pauses if it stalls instead.
fn stalls_beside(series: &Series, distribution: Distribution) -> Option<String> {
    let stalls = series.merged(Distribution::Stall);
    let longest = stalls.at(1.0).filter(|_| distribution == Distribution::Pause)?;
    Some(format!(
        "also {} of up to {}\u{a0}ms",
        counted(stalls.count(), "stall"),
        milliseconds(longest as f64)
    ))
}

fn facts(series: &Series, distribution: Distribution) -> Vec<String> {
    size(series, distribution).into_iter().chain(stalls_beside(series, distribution)).collect()
}

pub fn percentiles(arrangement: &Arrangement<'_>, distribution: Distribution) -> Chart {
    let samples = || arrangement.members().map(|member| member.series.merged(distribution));
    let x = Axis::nines(samples().map(|samples| (2.0 * samples.count() as f64).log10()).fold(1.0, f64::max));
    let extremes = samples().flat_map(|samples| [samples.at(0.0), samples.at(1.0)]).flatten();
    let y = Axis::log("", Unit::Nanoseconds, extremes.map(|ns| ns.max(1) as f64));
    let plots = arrangement.facets.iter().map(|facet| {
        let y = Axis { label: distribution.name(&facet.first().settings).to_owned(), ..y.clone() };
        let curves = facet.members.iter().map(|member| curve(member, distribution)).collect();
        let remarks =
            arrangement.remarks(facet, |series| stalls_beside(series, distribution).into_iter().collect());
        Plot { title: facet.title(), remarks, x: x.clone(), body: Body::Curves(y, curves) }
    });
    let note = "All runs merged. Band: from the lowest run to the highest. Hairline: too few samples or collections.";
    let legend = arrangement.legend(|series| facts(series, distribution));
    Chart { plots: plots.collect(), legend, notes: vec![note.to_owned()] }
}

fn curve(member: &Member<'_>, distribution: Distribution) -> Curve {
    let series = member.series;
    let mut line = staircase(series.merged(distribution));
    let limit = -(1.0 - series.supported(distribution)).log10();
    let mut hairline = line.split_off(line.partition_point(|point| point.0 < limit));
    if let (Some(&(_, height)), false) = (line.last(), hairline.is_empty()) {
        line.push((limit, height));
        hairline.insert(0, (limit, height));
    }
    let outlines =
        || series.runs.iter().map(|run| &run.outlines[distribution as usize]).filter(|it| !it.is_empty());
    let end = hairline.last().or(line.last()).map_or(0.0, |point| point.0);
    let edge = |step: usize| {
        // Beyond its largest sample, a run stays at that.
        let values = || outlines().map(|outline| outline[step.min(outline.len() - 1)]);
        Some(((step as f64 / STEPS_PER_NINE).min(end), values().min()? as f64, values().max()? as f64))
    };
    let band = (0..=(end * STEPS_PER_NINE).ceil() as usize).filter_map(edge).collect();
    Curve { style: member.style, line, hairline, band, dots: Vec::new() }
}

/// The exact percentiles, as nines and nanoseconds. The largest sample reaches to 100%, which lies at
/// infinity, so its step ends half a sample short of that.
fn staircase(samples: &Samples) -> Vec<Point> {
    let nines = |above: u64| (samples.count() as f64 / (above as f64).max(0.5)).log10();
    let steps = samples.steps().iter();
    steps
        .flat_map(|step| [step.above + step.count, step.above].map(|it| (nines(it), step.value as f64)))
        .collect()
}

pub fn histograms(arrangement: &Arrangement<'_>, distribution: Distribution) -> Chart {
    let outline = |member: &Member<'_>| bins(member.series.merged(distribution), member.series.runs.len());
    let points: Vec<Point> = arrangement.members().flat_map(outline).collect();
    let x = Axis::log("", Unit::Nanoseconds, points.iter().map(|point| point.0));
    // A bin with the least count must still stand above the axis.
    let y = Axis::log("count per run", Unit::Plain, points.iter().flat_map(|point| [point.1 / 3.0, point.1]));
    let plots = arrangement.facets.iter().flat_map(|facet| {
        let x = Axis { label: distribution.name(&facet.first().settings).to_owned(), ..x.clone() };
        let strip = |member: &Member<'_>| {
            let caption = member.caption(facts(member.series, distribution));
            Strip { style: member.style, caption, outline: outline(member), limit: None }
        };
        super::rows(facet, &x, |members| Body::Strips(y.clone(), members.iter().map(strip).collect()))
    });
    Chart { plots: plots.collect(), ..Chart::default() }
}

/// The upper edge of bins that are equally wide on a logarithmic axis.
fn bins(samples: &Samples, runs: usize) -> Vec<Point> {
    let bin = |ns: u64| ((ns.max(1) as f64).log10() * BINS_PER_DECADE).floor();
    let mut outline = Vec::new();
    for steps in samples.steps().chunk_by(|one, other| bin(one.value) == bin(other.value)) {
        let [left, right] =
            [0.0, 1.0].map(|side| 10_f64.powf((bin(steps[0].value) + side) / BINS_PER_DECADE));
        let height = steps.iter().map(|step| step.count).sum::<u64>() as f64 / runs as f64;
        if outline.pop_if(|last: &mut Point| last.0 == left).is_none() {
            outline.push((left, 0.0));
        }
        outline.extend([(left, height), (right, height), (right, 0.0)]);
    }
    outline
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples() -> Samples {
        let mut histogram = crate::trace::empty_histogram();
        histogram.record_n(1100, 99).unwrap();
        histogram.record(2000).unwrap();
        Samples::new(&histogram)
    }

    #[test]
    fn a_step_begins_where_the_smaller_samples_end() {
        assert_eq!(
            staircase(&samples()),
            [(0.0, 1100.0), (2.0, 1100.0), (2.0, 2000.0), (200_f64.log10(), 2000.0)]
        );
    }

    #[test]
    fn a_bin_holds_its_samples_per_run() {
        let outline: Vec<_> =
            bins(&samples(), 2).into_iter().map(|(ns, count)| (ns.round() as u64, count)).collect();
        let first = [(1000, 0.0), (1000, 49.5), (1259, 49.5), (1259, 0.0)];
        assert_eq!(outline, [first, [(1995, 0.0), (1995, 0.5), (2512, 0.5), (2512, 0.0)]].concat());
    }
}
