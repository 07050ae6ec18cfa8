//! Paths and texts, in points from the top left corner.

use std::collections::BTreeSet;

use super::font;

pub type Point = (f64, f64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Color(pub u8, pub u8, pub u8);

impl Color {
    pub const BLACK: Self = Self(0, 0, 0);
    pub const DARK: Self = Self(70, 70, 70);
    pub const LIGHT: Self = Self(224, 224, 224);
    pub const WHITE: Self = Self(255, 255, 255);

    /// Mixed with this share of white.
    pub fn paler(self, share: f64) -> Self {
        let mix = |own: u8| (f64::from(own) + f64::from(255 - own) * share) as u8;
        Self(mix(self.0), mix(self.1), mix(self.2))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Pen {
    pub color: Color,
    pub width: f64,
    /// The lengths of dashes and gaps in turn, or none for a solid line.
    pub dashes: &'static [f64],
}

impl Pen {
    pub const fn solid(color: Color, width: f64) -> Self {
        Self { color, width, dashes: &[] }
    }
}

/// Which part of a text stands at its position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    Start,
    Middle,
    End,
    /// The middle, of a text that reads upwards.
    Upright,
}

pub enum Shape {
    Line(Vec<Point>, Pen),
    /// With its fill and its outline.
    Polygon(Vec<Point>, Color, Option<Pen>),
    /// A polygon that lets others show through, with its opacity.
    Veil(Vec<Point>, Color, f64),
    Text(Text),
}

pub struct Text {
    pub text: String,
    /// On its baseline.
    pub at: Point,
    pub anchor: Anchor,
    pub size: f64,
    pub color: Color,
}

#[derive(Default)]
pub struct Canvas {
    pub width: f64,
    pub height: f64,
    pub shapes: Vec<Shape>,
}

/// The size of ticks, labels and legends.
pub const TEXT: f64 = 7.5;
/// The size of remarks.
pub const SMALL: f64 = 6.5;
/// The distance between lines, as a multiple of their size.
pub const LEADING: f64 = 1.25;

impl Canvas {
    pub fn line(&mut self, points: impl Into<Vec<Point>>, pen: Pen) {
        let points = points.into();
        if points.len() > 1 {
            self.shapes.push(Shape::Line(points, pen));
        }
    }

    pub fn text(&mut self, text: &str, at: Point, anchor: Anchor, size: f64, color: Color) {
        if !text.is_empty() {
            self.shapes.push(Shape::Text(Text { text: text.to_owned(), at, anchor, size, color }));
        }
    }

    /// Wraps a text below `at`, and returns where it ends.
    pub fn paragraph(&mut self, text: &str, at: Point, anchor: Anchor, width: f64, size: f64) -> f64 {
        let color = if size <= SMALL { Color::DARK } else { Color::BLACK };
        let mut top = at.1;
        for line in font::wrap(text, width, size) {
            self.text(&line, (at.0, top + size * 0.9), anchor, size, color);
            top += size * LEADING;
        }
        top
    }

    /// The characters of all its texts.
    pub fn characters(&self) -> BTreeSet<char> {
        let texts = self
            .shapes
            .iter()
            .filter_map(|shape| if let Shape::Text(text) = shape { Some(text) } else { None });
        texts.flat_map(|text| font::printable(&text.text).chars().collect::<Vec<_>>()).collect()
    }
}

pub fn rectangle((left, top): Point, (right, bottom): Point) -> Vec<Point> {
    vec![(left, top), (right, top), (right, bottom), (left, bottom)]
}
