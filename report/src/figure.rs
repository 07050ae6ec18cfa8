//! The percentile plot: a curve per configuration, with one more nine at each step to the right.

use anyhow::Result;
use hdrhistogram::Histogram;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::results::{Distribution, Panel, Series};
use crate::summary::heading;
use crate::text::{one_line, trimmed};

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
/// The inverse of the share of samples above a percentile, and the milliseconds at it.
type Point = (f64, f64);

const FONT: (&str, u32) = ("sans-serif", 18);
/// An upper estimate, since the viewer chooses the font.
const LETTER_WIDTH: usize = 9;
const MIN_WIDTH: usize = 720;
const CHART_HEIGHT: u32 = 420;
const LEGEND_ROW_HEIGHT: u32 = 22;
const LEGEND_TEXT_LEFT: i32 = 80;
/// Okabe and Ito's palette for color-blind readers, less its yellow.
const COLORS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(0, 0, 0),
    RGBColor(230, 159, 0),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
];
/// The length of a dash and of a gap, or a solid line.
const DASHES: [Option<(u32, u32)>; 3] = [None, Some((9, 4)), Some((3, 3))];

/// The plot, as SVG.
pub fn percentiles(panel: &Panel, distribution: Distribution) -> Result<String> {
    let histograms: Vec<_> = panel.series.iter().map(|series| series.merged(distribution)).collect();
    let curves: Vec<_> = histograms.iter().map(curve).collect();
    let legend: Vec<_> =
        panel.series.iter().zip(&histograms).map(|(series, all)| caption(series, all)).collect();
    let title = heading(panel);
    let letters = legend.iter().chain([&title]).map(|text| text.chars().count()).max().unwrap_or(0);
    let width = MIN_WIDTH.max(letters * LETTER_WIDTH + LEGEND_TEXT_LEFT as usize) as u32;
    let height = CHART_HEIGHT + LEGEND_ROW_HEIGHT * (legend.len() as u32 + 1);
    let mut svg = String::new();
    {
        let page = SVGBackend::with_string(&mut svg, (width, height)).into_drawing_area();
        page.fill(&WHITE)?;
        let (top, bottom) = page.split_vertically(CHART_HEIGHT);
        draw_chart(&top, &title, distribution.name(panel.settings()), &curves)?;
        draw_legend(&bottom, &legend)?;
        page.present()?;
    }
    Ok(svg)
}

fn caption(series: &Series, merged: &Histogram<u64>) -> String {
    let mut facts = series.shortfalls();
    if !series.measured.is_empty() {
        facts.insert(0, format!("n = {}", merged.len()));
    }
    if series.settings.check_heap {
        facts.push("with heap checks".to_owned());
    }
    format!("{} ({})", one_line(&series.settings.label), facts.join(", "))
}

/// The exact staircase of a histogram. The largest sample reaches to 100%, which lies at infinity, so
/// its step ends half a sample short of that.
fn curve(histogram: &Histogram<u64>) -> Vec<Point> {
    let total = histogram.len() as f64;
    let (mut points, mut above) = (Vec::new(), total);
    for step in histogram.iter_recorded() {
        let ms = step.value_iterated_to().max(1) as f64 / 1e6;
        points.push((total / above, ms));
        above -= step.count_at_value() as f64;
        points.push((total / above.max(0.5), ms));
    }
    points
}

fn draw_chart(area: &Area<'_>, title: &str, quantity: &str, curves: &[Vec<Point>]) -> Result<()> {
    let points = || curves.iter().flatten();
    let nines = points().map(|point| point.0).fold(100.0, f64::max).log10().ceil() as i32;
    let low = points().map(|point| point.1).reduce(f64::min).unwrap_or(1.0).log10().floor() as i32;
    let high = points().map(|point| point.1).reduce(f64::max).unwrap_or(1.0).log10().floor() as i32 + 1;
    // A hair wider, or rounding would drop the ticks at the ends.
    let decades = |from, to| (10_f64.powi(from) * 0.9999..10_f64.powi(to) * 1.0001).log_scale();
    let mut chart = ChartBuilder::on(area)
        .caption(title, FONT)
        .margin(12)
        .margin_right(50)
        .x_label_area_size(50)
        .y_label_area_size(85)
        .build_cartesian_2d(decades(0, nines), decades(low, high))?;
    chart
        .configure_mesh()
        .label_style(FONT)
        .light_line_style(TRANSPARENT)
        .x_labels(nines as usize + 1)
        .x_desc("percentile")
        .x_label_formatter(&|inverse| format!("{}%", trimmed(100.0 - 100.0 / inverse)))
        .y_desc(format!("{quantity} (ms)"))
        .y_label_formatter(&|ms| trimmed(*ms))
        .draw()?;
    for (index, curve) in curves.iter().enumerate() {
        let mut pixels: Vec<_> = curve.iter().map(|point| chart.backend_coord(point)).collect();
        pixels.dedup();
        draw_line(area, index, pixels)?;
    }
    Ok(())
}

fn draw_legend(area: &Area<'_>, captions: &[String]) -> Result<()> {
    let style = TextStyle::from(FONT).pos(Pos::new(HPos::Left, VPos::Center));
    for (index, caption) in captions.iter().enumerate() {
        let y = LEGEND_ROW_HEIGHT as i32 * index as i32 + LEGEND_ROW_HEIGHT as i32 / 2;
        draw_line(area, index, vec![(LEGEND_TEXT_LEFT - 50, y), (LEGEND_TEXT_LEFT - 10, y)])?;
        area.draw_text(caption, &style, (LEGEND_TEXT_LEFT, y))?;
    }
    Ok(())
}

/// Colors and dashes cycle with coprime periods, so the first 21 lines all differ.
fn draw_line(area: &Area<'_>, index: usize, pixels: Vec<(i32, i32)>) -> Result<()> {
    let style = COLORS[index % COLORS.len()].stroke_width(2);
    match DASHES[index % DASHES.len()] {
        None => area.draw(&PathElement::new(pixels, style))?,
        Some((dash, gap)) => {
            area.draw(&plotters::element::DashedPathElement::new(pixels, dash, gap, style))?
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_begins_where_the_smaller_samples_end() {
        let mut histogram = crate::trace::empty_histogram();
        histogram.record_n(1000, 99).unwrap();
        histogram.record(2000).unwrap();
        assert_eq!(curve(&histogram), [(1.0, 0.001), (100.0, 0.001), (100.0, 0.002), (200.0, 0.002)]);
    }
}
