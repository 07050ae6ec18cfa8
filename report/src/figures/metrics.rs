//! Any metric, as lines against a setting or as a bar for each configuration.

use std::collections::{BTreeMap, BTreeSet};

use super::arrange::{Arrangement, Facet, Member, caption, footnotes, remarks};
use crate::draw::axis::{Axis, unit_of};
use crate::draw::chart::{Bar, Body, Chart, Curve, Dot, Plot};
use crate::metric::{Metric, Reading, Unit};
use crate::notes::Flags;
use crate::presentation::{Figure, Scale};
use crate::results::Results;
use crate::series::Series;

use crate::setting::{self, Value};
use crate::statistics::Estimate;
use crate::tables::cell::{bracketed, plus_minus};
use crate::text::{grouped, listed};

/// Values that span more than this factor get a logarithmic axis.
const WIDE_RANGE: f64 = 10.0;

/// A dot or a bar: one configuration, or a geometric mean over several.
struct Datum<'a> {
    member: &'a Member<'a>,
    flags: Flags,
    reading: Option<Reading>,
}

/// The data of one plot.
struct Sheet<'a> {
    title: String,
    quantity: String,
    unit: Unit,
    data: Vec<Datum<'a>>,
}

impl Datum<'_> {
    fn estimate(&self) -> Option<Estimate> {
        self.reading.as_ref().map(|reading| reading.estimate)
    }

    fn marks(&self) -> String {
        let own = self.reading.iter().flat_map(|reading| reading.marks.chars());
        self.flags.marks().chars().chain(own).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

pub fn chart(results: &Results, figure: &Figure, arrangement: &Arrangement<'_>) -> Chart {
    let metrics: Vec<_> = figure.y.iter().map(|name| Metric::named(name)).collect();
    let own = arrangement.facets.iter().flat_map(|facet| {
        let cells = || facet.members.iter().map(|member| vec![member]).collect();
        metrics.iter().map(move |metric| sheet(results, figure, metric, facet.title(), cells()))
    });
    let means =
        metrics.iter().filter(|metric| figure.relative || metric.overhead().is_some()).filter_map(|metric| {
            let title =
                format!("geometric mean of {}", listed(arrangement.facets.iter().map(|facet| &facet.name)));
            Some(sheet(results, figure, metric, title, across_workloads(results, &arrangement.facets)?))
        });
    let sheets: Vec<_> = own.chain(means).collect();
    let marks: String = sheets.iter().flat_map(|sheet| &sheet.data).map(Datum::marks).collect();
    let mut chart =
        Chart { notes: footnotes("Means of the runs, with 95% intervals.", &marks), ..Chart::default() };
    match &figure.x {
        Some(x) => {
            chart.plots = sheets.iter().map(|sheet| lines(sheet, x, figure.scale)).collect();
            chart.legend = arrangement.legend(|_| Vec::new());
        }
        None => chart.plots = sheets.iter().flat_map(|sheet| bars(sheet, figure.scale)).collect(),
    }
    chart.notes.extend(figure.relative.then(|| baselines(results, arrangement)));
    let unheard_of = metrics.iter().filter_map(|metric| metric.unheard_of(results));
    chart.notes.extend(unheard_of.map(|name| format!("No run has `{name}`: is it misspelt?")));
    chart
}

/// The members that each geometric mean covers, if the panels are workloads under equal conditions.
fn across_workloads<'a>(results: &Results, facets: &'a [Facet<'a>]) -> Option<Vec<Vec<&'a Member<'a>>>> {
    let members = facets.iter().flat_map(|facet| &facet.members);
    let cells = grouped(members, |member| (member.name.clone(), member.x.as_ref().map(|x| x.text.clone())));
    let is_comparable = |cell: &[&Member<'_>]| {
        let kinds: BTreeSet<_> =
            cell.iter().map(|it| (results.suite(it.series), &it.series.settings.label)).collect();
        cell.len() == facets.len() && kinds.len() == 1
    };
    let cells: Vec<_> = cells.into_iter().map(|(_, cell)| cell).collect();
    (facets.len() > 1 && cells.iter().all(|cell| is_comparable(cell))).then_some(cells)
}

fn sheet<'a>(
    results: &Results,
    figure: &Figure,
    metric: &Metric,
    title: String,
    cells: Vec<Vec<&'a Member<'a>>>,
) -> Sheet<'a> {
    let datum = |cell: Vec<&'a Member<'a>>| {
        let all: Vec<_> = cell.iter().map(|member| member.series).collect();
        let reading = match metric.overhead() {
            _ if figure.relative => metric.relative(results, &all),
            Some(_) => metric.overheads(results, &all),
            None => metric.reading(results, all[0]),
        };
        Datum { member: cell[0], flags: Flags::of(all), reading }
    };
    let quantity = metric.title(&cells[0][0].series.settings);
    let (quantity, unit) = match metric.unit() {
        _ if figure.relative => (format!("{quantity} / baseline"), Unit::Factor),
        Unit::Factor => (format!("{quantity} (lower bound)"), Unit::Factor),
        unit => (quantity, unit),
    };
    Sheet { title, quantity, unit, data: cells.into_iter().map(datum).collect() }
}

/// Lines of ratios need not start at zero, but bars must.
fn value_axis(sheet: &Sheet<'_>, scale: Option<Scale>, is_bar: bool) -> Axis {
    let estimates = || sheet.data.iter().filter_map(Datum::estimate);
    let (low, high) =
        estimates().fold((f64::INFINITY, 0.0_f64), |(low, high), it| (low.min(it.value), high.max(it.value)));
    let is_wide = !is_bar && low > 0.0 && high / low > WIDE_RANGE;
    let reference = (sheet.unit == Unit::Factor).then_some(1.0);
    let axis = match scale.unwrap_or(if is_wide { Scale::Log } else { Scale::Linear }) {
        Scale::Log => {
            let values = super::extent(estimates()).filter(|&value| value >= low / 3.0 && value > 0.0);
            Axis::log(&sheet.quantity, sheet.unit, values.chain(reference).chain(is_bar.then_some(low / 1.5)))
        }
        Scale::Linear => {
            let origin = reference.filter(|_| !is_bar).unwrap_or(0.0);
            Axis::linear(
                &sheet.quantity,
                sheet.unit,
                super::extent(estimates()).chain([origin]).chain(reference),
            )
        }
    };
    axis.with_reference(reference)
}

fn bars(sheet: &Sheet<'_>, scale: Option<Scale>) -> Vec<Plot> {
    let x = value_axis(sheet, scale, true);
    let bar = |datum: &Datum<'_>| {
        let value = datum.reading.as_ref().map_or("no value".to_owned(), |Reading { estimate, marks }| {
            let (size, unit) = unit_of(sheet.unit, x.high);
            let text =
                if sheet.unit == Unit::Factor { bracketed(*estimate) } else { plus_minus(*estimate, size) };
            format!("{text} {unit}").trim_end().to_owned() + marks
        });
        Bar {
            caption: caption(&datum.member.name, datum.flags.words()),
            value,
            parts: datum.estimate().map(|estimate| (0, estimate.value)).into_iter().collect(),
            interval: datum.estimate().and_then(|estimate| estimate.interval),
        }
    };
    let plot = |data: &[Datum<'_>]| Plot {
        title: sheet.title.clone(),
        remarks: Vec::new(),
        x: x.clone(),
        body: Body::Bars(data.iter().map(bar).collect()),
    };
    sheet.data.chunks(super::ROWS_IN_A_PLOT).map(plot).collect()
}

fn setting_axis(name: &str, values: Vec<&Value>) -> Axis {
    let values: Vec<_> =
        grouped(values, |value| value.text.clone()).into_iter().map(|(_, same)| same[0]).collect();
    // A multiple or a share has no place among sizes or rates.
    let shares: BTreeSet<_> = values.iter().map(|value| value.text.ends_with(['x', '%'])).collect();
    let label = match (setting::key(name).as_str(), shares.contains(&true)) {
        ("heap", true) if shares.len() == 1 => "heap (multiple of the minimum)",
        ("rate", true) => "offered load",
        ("rate", false) => "offered load (ops/s)",
        _ => name,
    };
    match values.iter().map(|value| Some((value.number?, value.text.clone()))).collect::<Option<Vec<_>>>() {
        Some(mut ticks) if shares.len() == 1 => {
            ticks.sort_by(|one, other| one.0.total_cmp(&other.0));
            Axis::swept(label, ticks)
        }
        _ => Axis::choices(label, values.into_iter().map(|value| value.text.clone()).collect()),
    }
}

fn lines(sheet: &Sheet<'_>, setting: &str, scale: Option<Scale>) -> Plot {
    let x = setting_axis(setting, sheet.data.iter().filter_map(|datum| datum.member.x.as_ref()).collect());
    let curve = |(_, data): (&String, Vec<&Datum<'_>>)| {
        let mut curve = Curve { style: data[0].member.style, ..Curve::default() };
        for datum in data {
            let choice = |own: &Value| x.ticks.iter().find(|tick| tick.1 == own.text).map(|tick| tick.0);
            let place =
                datum.member.x.as_ref().and_then(|own| if x.is_choice { choice(own) } else { own.number });
            match (place, datum.estimate()) {
                (Some(x), estimate) => curve.dots.push(Dot { x, estimate, marks: datum.marks() }),
                // A configuration without the setting is the same at all its values.
                (None, Some(Estimate { value, interval })) => {
                    curve.line = vec![(x.low, value), (x.high, value)];
                    curve.band = interval
                        .iter()
                        .flat_map(|&(low, high)| [(x.low, low, high), (x.high, low, high)])
                        .collect();
                }
                (None, None) => {}
            }
        }
        curve.dots.sort_by(|one, other| one.x.total_cmp(&other.x));
        curve
    };
    let curves = grouped(&sheet.data, |datum| &datum.member.name).into_iter().map(curve).collect();
    let y = value_axis(sheet, scale, false);
    Plot { title: sheet.title.clone(), remarks: unplotted(sheet, &y), x, body: Body::Curves(y, curves) }
}

/// What the dots do not show, or would hide where they crowd.
fn unplotted(sheet: &Sheet<'_>, y: &Axis) -> Vec<String> {
    let words = sheet.data.iter().filter_map(|datum| {
        let is_zero = datum.estimate().is_some_and(|estimate| estimate.value <= 0.0) && y.scale == Scale::Log;
        let words = [
            datum.reading.is_none().then(|| "× no value".to_owned()),
            is_zero.then(|| "zero, drawn at the axis".to_owned()),
            Some(if datum.member.x.is_none() { datum.marks() } else { datum.flags.marks() }),
            datum.flags.checks_heap.then(|| "with heap checks".to_owned()),
        ];
        let words: Vec<_> = words.into_iter().flatten().filter(|words| !words.is_empty()).collect();
        (!words.is_empty())
            .then(|| (caption(&words.join(" "), datum.flags.failures.clone()).to_string(), datum.member))
    });
    let places = grouped(words, |(words, member)| (words.clone(), &member.name)).into_iter();
    remarks(places.map(|((words, name), all)| {
        let places = listed(all.iter().filter_map(|(_, member)| Some(&member.x.as_ref()?.text)));
        (if places.is_empty() { words } else { format!("{words} at {places}") }, name)
    }))
}

/// Names them with their flags, since a figure need not show them.
fn baselines(results: &Results, arrangement: &Arrangement<'_>) -> String {
    let all = arrangement.members().filter_map(|member| results.baseline(member.series));
    let distinct: BTreeMap<_, _> = all.map(|series| (series.index, series)).collect();
    let name = |series: &&Series| {
        let (settings, keys) = (&series.settings, results.presentation.baseline.0.keys());
        let panel = keys.filter_map(|key| setting::take(&mut settings.workload_label.clone(), settings, key));
        [settings.label.clone()].into_iter().chain(panel).collect::<Vec<_>>().join(" ")
    };
    let by_name = grouped(distinct.into_values(), name).into_iter();
    format!(
        "Baseline: {}.",
        listed(by_name.map(|(name, same)| caption(&name, Flags::of(same).words()).to_string()))
    )
}
