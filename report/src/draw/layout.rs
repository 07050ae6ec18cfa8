//! Places the parts of a chart from top to bottom, at the size at which a paper prints them.

use super::axis::Axis;
use super::canvas::{Anchor, Canvas, Color, LEADING, Pen, Point, SMALL, TEXT};
use super::chart::{Bar, Body, Caption, Chart, Curve, Entry, Plot, Strip};
use super::font;
use super::marks::Frame;
use super::style::Style;

/// One column of a two-column paper.
const COLUMN: f64 = 240.0;
const GUTTER: f64 = 14.0;
const MARGIN: f64 = 2.0;
const TITLE: f64 = 8.0;
/// More plots than this stand in two columns.
const PLOTS_IN_A_COLUMN: usize = 2;
const PAGE_HEIGHT: f64 = 720.0;
const FRAME_HEIGHT: f64 = 125.0;
const STRIP_HEIGHT: f64 = 26.0;
const BAR_HEIGHT: f64 = 6.5;
const SWATCH: f64 = 24.0;
const GRID: Pen = Pen::solid(Color::LIGHT, 0.4);
const EDGE: Pen = Pen::solid(Color::DARK, 0.5);

/// One canvas, or several if the plots would not fit a page. Each has the legend and the notes.
pub fn pages(chart: &Chart) -> Vec<Canvas> {
    let columns = if chart.plots.len() > PLOTS_IN_A_COLUMN { 2 } else { 1 };
    let (mut rows, mut pages) = (chart.plots.chunks(columns).peekable(), Vec::new());
    while rows.peek().is_some() {
        let mut canvas = Canvas { width: columns as f64 * (COLUMN + GUTTER) - GUTTER, ..Canvas::default() };
        let (mut top, mut above) = (MARGIN, None);
        while let Some(&plots) = rows.peek() {
            let drawn = canvas.shapes.len();
            let bottom = row(&mut canvas, plots, above.filter(|_| columns == 1), top);
            if bottom > PAGE_HEIGHT && above.is_some() {
                canvas.shapes.truncate(drawn);
                break;
            }
            (top, above) = (bottom + 5.0, rows.next().map(|plots| &plots[0]));
        }
        top = legend(&mut canvas, &chart.legend, top);
        let width = canvas.width - 2.0 * MARGIN;
        top = canvas.paragraph(&chart.notes.join(" "), (MARGIN, top), Anchor::Start, width, SMALL);
        pages.push(Canvas { height: (top + MARGIN).ceil(), ..canvas });
    }
    pages
}

/// Plots side by side. Returns where they end.
fn row(canvas: &mut Canvas, plots: &[Plot], above: Option<&Plot>, top: f64) -> f64 {
    let lefts = || plots.iter().zip([0.0, COLUMN + GUTTER]);
    let start = lefts().map(|(plot, left)| heading(canvas, plot, above, (left, top))).fold(top, f64::max);
    lefts().map(|(plot, left)| body(canvas, plot, (left, start))).fold(start, f64::max)
}

/// It is left out if the plot above has the same.
fn heading(canvas: &mut Canvas, plot: &Plot, above: Option<&Plot>, (left, top): Point) -> f64 {
    if above.is_some_and(|above| above.title == plot.title && above.remarks == plot.remarks) {
        return top;
    }
    let (left, width) = (left + MARGIN, COLUMN - 2.0 * MARGIN);
    let top = canvas.paragraph(&plot.title, (left, top), Anchor::Start, width, TITLE);
    plot.remarks
        .iter()
        .fold(top, |top, remark| canvas.paragraph(remark, (left, top), Anchor::Start, width, SMALL))
}

fn body(canvas: &mut Canvas, plot: &Plot, (left, top): Point) -> f64 {
    let overhang = |tick: Option<&(f64, String)>| match tick {
        Some((_, text)) if !plot.x.is_choice => (font::width(text, TEXT) / 2.0).min(30.0) + 1.0,
        _ => 0.0,
    };
    let indent = match &plot.body {
        Body::Curves(y, _) | Body::Strips(y, _) => {
            y.ticks.iter().map(|tick| font::width(&tick.1, TEXT)).fold(16.0, f64::max) + 2.0 * TEXT + 1.0
        }
        Body::Bars(_) => overhang(plot.x.ticks.first()) + MARGIN,
    };
    let right = left + COLUMN - overhang(plot.x.ticks.last()).max(6.0);
    let mut frame = Frame { left: left + indent, right, top, bottom: top, x: &plot.x };
    match &plot.body {
        Body::Curves(y, curves) => {
            curves_frame(canvas, &mut frame, y, curves);
            vertical_label(canvas, y, left, frame.top, frame.bottom);
        }
        Body::Strips(y, strips) => {
            let height = STRIP_HEIGHT.max(0.8 * FRAME_HEIGHT / strips.len() as f64);
            strips.iter().for_each(|strip| strip_frame(canvas, &mut frame, y, strip, height));
            if strips.iter().any(|strip| !strip.outline.is_empty()) {
                vertical_label(canvas, y, left, top, frame.bottom);
            }
        }
        Body::Bars(bars) => {
            bars.iter().for_each(|bar| bar_frame(canvas, &mut frame, bar));
            frame.bottom += 3.0;
            canvas.line([(frame.left, frame.bottom), (frame.right, frame.bottom)], EDGE);
        }
    }
    horizontal_axis(canvas, &frame)
}

/// Facts that do not fit beside the name go beneath it, in small print. Each has its own width.
fn caption(canvas: &mut Canvas, caption: &Caption, at: Point, widths: [f64; 2]) -> f64 {
    if font::width(&caption.to_string(), TEXT) <= widths[0] {
        return canvas.paragraph(&caption.to_string(), at, Anchor::Start, widths[0], TEXT);
    }
    let top = canvas.paragraph(&caption.name, at, Anchor::Start, widths[0], TEXT);
    canvas.paragraph(&caption.facts.join(", "), (at.0, top), Anchor::Start, widths[1], SMALL)
}

fn curves_frame(canvas: &mut Canvas, frame: &mut Frame<'_>, y: &Axis, curves: &[Curve]) {
    (frame.top, frame.bottom) = (frame.top + 5.0, frame.top + 5.0 + FRAME_HEIGHT);
    grid(canvas, frame, y, TEXT);
    frame.curves(canvas, y, curves);
}

/// Moves the frame down to the next strip.
fn strip_frame(canvas: &mut Canvas, frame: &mut Frame<'_>, y: &Axis, strip: &Strip, height: f64) {
    let at = (frame.left + 1.0, frame.bottom + 2.0);
    frame.top = caption(canvas, &strip.caption, at, [frame.right - at.0; 2]);
    if strip.outline.is_empty() {
        frame.bottom = frame.top + 1.0;
        return canvas.line([(frame.left, frame.bottom), (frame.right, frame.bottom)], EDGE);
    }
    frame.bottom = frame.top + height;
    grid(canvas, frame, y, SMALL);
    frame.strip(canvas, y, strip);
}

/// Moves the frame down to the next bar.
fn bar_frame(canvas: &mut Canvas, frame: &mut Frame<'_>, bar: &Bar) {
    let (at, room) =
        ((frame.left, frame.bottom + 2.5), frame.right - frame.left - font::width(&bar.value, TEXT) - 6.0);
    canvas.paragraph(&bar.value, (frame.right, at.1), Anchor::End, COLUMN, TEXT);
    frame.top = caption(canvas, &bar.caption, at, [room, frame.right - frame.left]);
    frame.bottom = frame.top + BAR_HEIGHT;
    upright_grid(canvas, frame);
    frame.bar(canvas, bar);
    if let Some(x) = frame.x.reference.map(|value| frame.across(value)) {
        canvas.line([(x, frame.top - 1.0), (x, frame.bottom + 1.0)], EDGE);
    }
    frame.bottom += 2.5;
}

fn upright_grid(canvas: &mut Canvas, frame: &Frame<'_>) {
    for &(value, _) in &frame.x.ticks {
        let x = frame.across(if frame.x.is_choice { value + 0.5 } else { value });
        canvas.line([(x, frame.top), (x, frame.bottom)], GRID);
    }
}

/// With the vertical axis' ticks, of which every so many are named.
fn grid(canvas: &mut Canvas, frame: &Frame<'_>, y: &Axis, size: f64) {
    upright_grid(canvas, frame);
    let stride = (size * 1.2 * (y.ticks.len() - 1) as f64 / (frame.bottom - frame.top)).ceil() as usize;
    for (value, text) in y.ticks.iter().step_by(stride.max(1)) {
        let height = frame.up(y, *value);
        canvas.line([(frame.left, height), (frame.right, height)], GRID);
        canvas.text(text, (frame.left - 2.5, height + size * 0.35), Anchor::End, size, Color::BLACK);
    }
    if let Some(height) = y.reference.map(|value| frame.up(y, value)) {
        canvas.line([(frame.left, height), (frame.right, height)], EDGE);
    }
    canvas.line([(frame.left, frame.top), (frame.left, frame.bottom), (frame.right, frame.bottom)], EDGE);
}

/// A label that is longer than its frame shrinks.
fn vertical_label(canvas: &mut Canvas, y: &Axis, left: f64, top: f64, bottom: f64) {
    let size = TEXT.min((bottom - top + 24.0) / font::width(&y.label, 1.0));
    canvas.text(&y.label, (left + TEXT + 1.0, (top + bottom) / 2.0), Anchor::Upright, size, Color::BLACK);
}

/// Numbers that would collide are left out, and choices wrap. Returns where the axis' label ends.
fn horizontal_axis(canvas: &mut Canvas, frame: &Frame<'_>) -> f64 {
    let (top, width) = (frame.bottom + 3.0, frame.right - frame.left);
    let room = if frame.x.is_choice { width / frame.x.ticks.len() as f64 - 1.5 } else { COLUMN };
    let mut words = frame.x.ticks.iter().flat_map(|tick| tick.1.split_inclusive([' ', '-']));
    let size = if words.all(|word| font::width(word, TEXT) <= room) { TEXT } else { SMALL - 0.5 };
    let (mut bottom, mut taken) = (top, f64::NEG_INFINITY);
    for (value, text) in &frame.x.ticks {
        let (x, half) = (frame.across(*value), font::width(text, size) / 2.0);
        canvas.line([(x, frame.bottom), (x, frame.bottom + 2.0)], EDGE);
        if frame.x.is_choice || x - half > taken + 2.5 {
            bottom = bottom.max(canvas.paragraph(text, (x, top), Anchor::Middle, room, size));
            taken = x + half;
        }
    }
    canvas.paragraph(&frame.x.label, (frame.left + width / 2.0, bottom + 0.5), Anchor::Middle, width, TEXT)
}

/// In as many columns as its longest caption allows. Returns where it ends.
fn legend(canvas: &mut Canvas, entries: &[Entry], mut top: f64) -> f64 {
    let width = canvas.width - 2.0 * MARGIN;
    let widest =
        entries.iter().map(|entry| font::width(&entry.caption.to_string(), TEXT)).fold(0.0, f64::max)
            + SWATCH
            + 6.0;
    let columns = ((width / widest) as usize).max((width / COLUMN) as usize).max(1);
    let step = width / columns as f64;
    for row in entries.chunks(columns) {
        let (start, middle) = (top, top + TEXT * LEADING / 2.0 - 0.4);
        for (index, entry) in row.iter().enumerate() {
            let (left, style) = (MARGIN + step * index as f64, Style(entry.style));
            if entry.is_fill {
                style.block(canvas, (left + 4.0, middle - 3.2), (left + SWATCH - 4.0, middle + 3.2));
            } else {
                canvas.line([(left, middle), (left + SWATCH - 3.0, middle)], style.pen());
                style.marker(canvas, (left + (SWATCH - 3.0) / 2.0, middle));
            }
            top = top.max(caption(canvas, &entry.caption, (left + SWATCH, start), [step - SWATCH - 2.0; 2]));
        }
    }
    top + if entries.is_empty() { 0.0 } else { 3.0 }
}
