//! Curves, dots, areas and bars within a frame.

use super::axis::Axis;
use super::canvas::{Anchor, Canvas, Color, Pen, Point, SMALL, Shape};
use super::chart::{Bar, Curve, Strip};
use super::style::Style;

/// Points closer than this along the horizontal axis are drawn as their extremes.
const RESOLUTION: f64 = 0.3;
const MARKERS_PER_CURVE: usize = 3;
const CAP: f64 = 1.5;

/// A rectangle of the canvas, with the axes that run along it.
pub struct Frame<'a> {
    pub left: f64,
    pub right: f64,
    pub top: f64,
    pub bottom: f64,
    pub x: &'a Axis,
}

impl Frame<'_> {
    pub fn across(&self, value: f64) -> f64 {
        self.left + self.x.share(value) * (self.right - self.left)
    }

    pub fn up(&self, y: &Axis, value: f64) -> f64 {
        self.bottom - y.share(value) * (self.bottom - self.top)
    }

    fn place(&self, y: &Axis, points: impl IntoIterator<Item = Point>) -> Vec<Point> {
        simplified(
            &points.into_iter().map(|point| (self.across(point.0), self.up(y, point.1))).collect::<Vec<_>>(),
        )
    }

    /// Bands go beneath all lines, and markers above them.
    pub fn curves(&self, canvas: &mut Canvas, y: &Axis, curves: &[Curve]) {
        let opacity = (0.3 / (curves.len() as f64).sqrt()).max(0.05);
        for curve in curves.iter().filter(|curve| curve.band.iter().any(|&(_, low, high)| low < high)) {
            let lower = self.place(y, curve.band.iter().map(|&(x, low, _)| (x, low)));
            let upper = self.place(y, curve.band.iter().map(|&(x, _, high)| (x, high)));
            let outline = lower.into_iter().chain(upper.into_iter().rev()).collect();
            canvas.shapes.push(Shape::Veil(outline, Style(curve.style).color(), opacity));
        }
        let mut markers = Vec::new();
        for (index, curve) in curves.iter().enumerate() {
            let (style, turn) = (Style(curve.style), (index as f64 + 0.5) / curves.len() as f64);
            let [line, hairline] =
                [&curve.line, &curve.hairline].map(|points| self.place(y, points.iter().copied()));
            markers
                .extend(along(&[&line[..], &hairline[..]].concat(), turn).into_iter().map(|at| (style, at)));
            canvas.line(hairline, style.hairline());
            canvas.line(line, style.pen());
            markers.extend(self.dots(canvas, y, curve, turn, curves.len()).into_iter().map(|at| (style, at)));
        }
        markers.into_iter().for_each(|(style, at)| style.marker(canvas, at));
    }

    /// Returns where their markers go. The curves' dots stand a little apart, so that no interval hides another.
    /// No line joins choices.
    fn dots(&self, canvas: &mut Canvas, y: &Axis, curve: &Curve, turn: f64, curves: usize) -> Vec<Point> {
        let style = Style(curve.style);
        let choice = (self.right - self.left) / (self.x.high - self.x.low);
        let spread = if self.x.is_choice { 0.8 * choice } else { (1.5 * curves as f64).min(7.0) };
        let mut places = Vec::new();
        for dot in &curve.dots {
            let x = self.across(dot.x) + (turn - 0.5) * spread;
            let Some(estimate) = dot.estimate else {
                canvas.text("×", (x, self.top + SMALL), Anchor::Middle, SMALL + 2.0, style.color());
                places.push(None);
                continue;
            };
            if let Some((low, high)) = estimate.interval {
                let pen = Pen::solid(style.color(), 0.5);
                canvas.line([(x, self.up(y, low)), (x, self.up(y, high))], pen);
                for end in [low, high].into_iter().filter(|end| (y.low..=y.high).contains(end)) {
                    canvas.line([(x - CAP, self.up(y, end)), (x + CAP, self.up(y, end))], pen);
                }
            }
            let at = (x, self.up(y, estimate.value));
            canvas.text(&dot.marks, (x + 2.2, at.1 - 2.2), Anchor::Start, SMALL, style.color());
            places.push(Some(at));
        }
        for run in places.split(Option::is_none).filter(|_| !self.x.is_choice) {
            canvas.line(run.iter().flatten().copied().collect::<Vec<_>>(), style.pen());
        }
        places.into_iter().flatten().collect()
    }

    pub fn strip(&self, canvas: &mut Canvas, y: &Axis, strip: &Strip) {
        let (color, outline) = (Style(strip.style).color(), self.place(y, strip.outline.iter().copied()));
        if let (Some(first), Some(last)) = (outline.first(), outline.last()) {
            let base = [(last.0, self.bottom), (first.0, self.bottom)];
            canvas.shapes.push(Shape::Polygon([&outline[..], &base].concat(), color.paler(0.65), None));
            canvas.line(outline, Pen::solid(color, 0.5));
        }
        if let Some(height) = strip.limit.map(|limit| self.up(y, limit)) {
            canvas.line(
                [(self.left, height), (self.right, height)],
                Pen { color: Color::DARK, width: 0.5, dashes: &[2.0, 1.5] },
            );
        }
    }

    /// The frame is as high as the bar.
    pub fn bar(&self, canvas: &mut Canvas, bar: &Bar) {
        let mut left = self.left;
        for &(style, end) in &bar.parts {
            let right = self.across(end);
            Style(style).block(canvas, (left, self.top), (right, self.bottom));
            left = right;
        }
        if let Some((low, high)) = bar.interval {
            // Beneath the bar, where no hatching hides it.
            let (middle, pen) = (self.bottom + 2.0, Pen::solid(Color::BLACK, 0.6));
            canvas.line([(self.across(low), middle), (self.across(high), middle)], pen);
            for end in [low, high].into_iter().filter(|end| (self.x.low..=self.x.high).contains(end)) {
                canvas.line([(self.across(end), middle - CAP), (self.across(end), middle + CAP)], pen);
            }
        }
    }
}

/// Of the points in each narrow column the first, lowest, highest and last, which look the same as all.
fn simplified(points: &[Point]) -> Vec<Point> {
    let mut kept = Vec::new();
    for column in points.chunk_by(|one, other| (one.0 / RESOLUTION) as i64 == (other.0 / RESOLUTION) as i64) {
        let by_height = |&one: &usize, &other: &usize| column[one].1.total_cmp(&column[other].1);
        let extremes = [(0..column.len()).min_by(by_height), (0..column.len()).max_by(by_height)];
        let mut indices: Vec<_> = extremes.into_iter().flatten().chain([0, column.len() - 1]).collect();
        indices.sort_unstable();
        kept.extend(indices.into_iter().map(|index| column[index]));
    }
    kept.dedup_by(|one, other| (one.0 - other.0).abs() + (one.1 - other.1).abs() < RESOLUTION / 2.0);
    kept
}

/// Places for markers on a line. Each curve has its own `turn`, from 0 to 1, so that they do not pile up.
fn along(line: &[Point], turn: f64) -> Vec<Point> {
    let (Some(first), Some(last)) = (line.first(), line.last()) else { return Vec::new() };
    let place = |index: usize| {
        let x = first.0 + (last.0 - first.0) * (index as f64 + turn) / MARKERS_PER_CURVE as f64;
        let pair = line.array_windows().find(|[from, to]| from.0 <= x && x < to.0);
        pair.map_or(*last, |[from, to]| (x, from.1 + (to.1 - from.1) * (x - from.0) / (to.0 - from.0)))
    };
    (0..MARKERS_PER_CURVE).map(place).collect()
}
