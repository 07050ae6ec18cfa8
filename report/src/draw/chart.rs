//! What a figure shows, in the units of its data.

use std::fmt;

use super::axis::Axis;
use super::canvas::Point;
use crate::statistics::Estimate;

/// One or more plots, with a legend and notes beneath them.
#[derive(Default)]
pub struct Chart {
    pub plots: Vec<Plot>,
    pub legend: Vec<Entry>,
    pub notes: Vec<String>,
}

/// A name, and what a reader should know about it.
pub struct Caption {
    pub name: String,
    pub facts: Vec<String>,
}

impl fmt::Display for Caption {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)?;
        if self.facts.is_empty() { Ok(()) } else { write!(formatter, " ({})", self.facts.join(", ")) }
    }
}

pub struct Entry {
    pub style: usize,
    pub caption: Caption,
    /// Whether it names a fill, as opposed to a curve.
    pub is_fill: bool,
}

pub struct Plot {
    pub title: String,
    pub remarks: Vec<String>,
    pub x: Axis,
    pub body: Body,
}

pub enum Body {
    /// All in one frame.
    Curves(Axis, Vec<Curve>),
    /// Each in a low frame of its own, for shapes that would hide each other.
    Strips(Axis, Vec<Strip>),
    /// Along the horizontal axis.
    Bars(Vec<Bar>),
}

#[derive(Default)]
pub struct Curve {
    pub style: usize,
    pub line: Vec<Point>,
    /// Continues the line where it is not to be trusted.
    pub hairline: Vec<Point>,
    /// Positions, each with the band's lower and upper edge.
    pub band: Vec<(f64, f64, f64)>,
    /// In order along the horizontal axis.
    pub dots: Vec<Dot>,
}

pub struct Dot {
    pub x: f64,
    /// None where there is no result, which breaks the curve.
    pub estimate: Option<Estimate>,
    pub marks: String,
}

pub struct Strip {
    pub style: usize,
    pub caption: Caption,
    /// The upper edge of an area.
    pub outline: Vec<Point>,
    /// A value that gets a dashed line.
    pub limit: Option<f64>,
}

pub struct Bar {
    pub caption: Caption,
    /// Its value in words.
    pub value: String,
    /// Styles, each with the value at which its part ends.
    pub parts: Vec<(usize, f64)>,
    pub interval: Option<(f64, f64)>,
}
