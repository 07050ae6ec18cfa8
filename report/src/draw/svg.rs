//! A canvas as SVG, in which texts stay text.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};

use super::canvas::{Anchor, Canvas, Color, Pen, Point, Shape, Text};
use super::font::Subset;
use crate::text::markup;

const FAMILY: &str = "gclab";

/// The style sheet that embeds a font.
pub fn font_face(subset: &Subset) -> Result<String> {
    let data = BASE64_STANDARD.encode(subset.for_browsers()?);
    Ok(format!("@font-face{{font-family:{FAMILY};src:url(data:font/ttf;base64,{data})}}"))
}

/// The elements that draw a canvas.
pub fn body(canvas: &Canvas) -> String {
    canvas.shapes.iter().map(|shape| element(shape) + "\n").collect()
}

/// An `svg` element around a [`body`]. Within a page, `style` may be left to that.
pub fn document(canvas: &Canvas, title: &str, style: &str, body: &str) -> String {
    let (width, height) = (number(canvas.width), number(canvas.height));
    let style = if style.is_empty() { String::new() } else { format!("<style>{style}</style>\n") };
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}pt\" height=\"{height}pt\" \
         viewBox=\"0 0 {width} {height}\" font-family=\"{FAMILY},'DejaVu Sans Condensed',Arial,sans-serif\" \
         text-rendering=\"geometricPrecision\" stroke-linejoin=\"round\" role=\"img\">\n<title>{}</title>\n{style}\
         <rect width=\"{width}\" height=\"{height}\" fill=\"#fff\"/>\n{body}</svg>\n",
        markup(title)
    )
}

fn element(shape: &Shape) -> String {
    match shape {
        Shape::Line(points, pen) => format!("<path d=\"{}\" fill=\"none\"{}/>", path(points), stroke(pen)),
        Shape::Polygon(points, fill, outline) => {
            let outline = outline.as_ref().map(stroke).unwrap_or_default();
            format!("<path d=\"{}z\" fill=\"{}\"{outline}/>", path(points), color(*fill))
        }
        Shape::Veil(points, fill, opacity) => {
            format!(
                "<path d=\"{}z\" fill=\"{}\" fill-opacity=\"{}\"/>",
                path(points),
                color(*fill),
                number(*opacity)
            )
        }
        Shape::Text(Text { text, at, anchor, size, color: fill }) => {
            let (x, y) = (number(at.0), number(at.1));
            let placing = match anchor {
                Anchor::Start => String::new(),
                Anchor::Middle => " text-anchor=\"middle\"".to_owned(),
                Anchor::End => " text-anchor=\"end\"".to_owned(),
                Anchor::Upright => format!(" text-anchor=\"middle\" transform=\"rotate(-90 {x} {y})\""),
            };
            let (fill, text) = (color(*fill), markup(text));
            format!("<text x=\"{x}\" y=\"{y}\" font-size=\"{size}\" fill=\"{fill}\"{placing}>{text}</text>")
        }
    }
}

fn path(points: &[Point]) -> String {
    let pairs: Vec<_> = points.iter().map(|&(x, y)| format!("{} {}", number(x), number(y))).collect();
    format!("M{}", pairs.join(" "))
}

fn stroke(pen: &Pen) -> String {
    let dashes: Vec<_> = pen.dashes.iter().map(f64::to_string).collect();
    let dashes =
        if dashes.is_empty() { String::new() } else { format!(" stroke-dasharray=\"{}\"", dashes.join(" ")) };
    format!(" stroke=\"{}\" stroke-width=\"{}\"{dashes}", color(pen.color), pen.width)
}

fn color(Color(red, green, blue): Color) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

fn number(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}
