//! From a [`chart::Chart`] to SVG and PDF.
//!
//! [`layout`] turns a chart into the paths and texts of a [`canvas::Canvas`], and each format writes those
//! alone. So both look the same, and neither needs a font or library of the system.

pub mod axis;
pub mod canvas;
pub mod chart;
pub mod font;
pub mod layout;
mod marks;
pub mod pdf;
mod style;
pub mod svg;
