//! How the members of a legend differ. Color never does so alone: a curve also has its dashes and its marker,
//! and a fill its hatching, so that a figure can be read in grey.

use std::f64::consts::TAU;

use super::canvas::{Canvas, Color, Pen, Point, Shape, rectangle};

/// Okabe and Ito's palette for color-blind readers, less its yellow.
const COLORS: [Color; 7] = [
    Color(0, 114, 178),
    Color(213, 94, 0),
    Color(0, 158, 115),
    Color::BLACK,
    Color(230, 159, 0),
    Color(204, 121, 167),
    Color(86, 180, 233),
];
const DASHES: [&[f64]; 5] = [&[], &[4.0, 1.5], &[1.2, 1.2], &[5.0, 1.2, 1.2, 1.2], &[2.5, 2.0]];
/// Regular polygons and stars: corners, turn of the first, outer radius, and that of every second corner.
const MARKERS: [(u32, f64, f64, f64); 6] = [
    (12, 0.0, 1.9, 1.9),
    (4, 0.125, 2.4, 2.4),
    (3, 0.0, 2.6, 2.6),
    (4, 0.0, 2.5, 2.5),
    (3, 0.5, 2.6, 2.6),
    (10, 0.0, 3.0, 1.4),
];
/// The slopes of a fill's lines, where 0 is upright.
const HATCHES: [&[f64]; 5] = [&[], &[1.0], &[-1.0], &[1.0, -1.0], &[0.0]];
const HATCH_SPACING: f64 = 2.8;

/// Colors, dashes and markers cycle with coprime periods, so the first 420 styles all differ.
#[derive(Clone, Copy)]
pub struct Style(pub usize);

impl Style {
    pub fn color(self) -> Color {
        COLORS[self.0 % COLORS.len()]
    }

    pub fn pen(self) -> Pen {
        Pen { color: self.color(), width: 1.1, dashes: DASHES[self.0 % DASHES.len()] }
    }

    pub fn hairline(self) -> Pen {
        Pen::solid(self.color(), 0.35)
    }

    pub fn marker(self, canvas: &mut Canvas, (x, y): Point) {
        let (corners, turn, outer, inner) = MARKERS[self.0 % MARKERS.len()];
        let corner = |index: u32| {
            let (sine, cosine) = ((turn + f64::from(index) / f64::from(corners)) * TAU).sin_cos();
            let radius = if index.is_multiple_of(2) { outer } else { inner };
            (x + radius * sine, y - radius * cosine)
        };
        // Neighbors alternate, and each shape comes once filled and once hollow.
        let is_hollow = !(self.0 + self.0 / MARKERS.len()).is_multiple_of(2);
        let fill = if is_hollow { Color::WHITE } else { self.color() };
        canvas.shapes.push(Shape::Polygon(
            (0..corners).map(corner).collect(),
            fill,
            Some(Pen::solid(self.color(), 0.7)),
        ));
    }

    pub fn block(self, canvas: &mut Canvas, (left, top): Point, (right, bottom): Point) {
        // Rounding can turn a block of no width inside out.
        let (left, right) = (left.min(right), left.max(right));
        let color = if self.color() == Color::BLACK { Color::BLACK.paler(0.5) } else { self.color() };
        let fill = color.paler(if self.0 % 10 < 5 { 0.3 } else { 0.75 });
        canvas.shapes.push(Shape::Polygon(
            rectangle((left, top), (right, bottom)),
            fill,
            Some(Pen::solid(Color::BLACK, 0.3)),
        ));
        let height = bottom - top;
        for &slope in HATCHES[self.0 % HATCHES.len()] {
            let starts = (0..).map(|index| left - height + HATCH_SPACING * f64::from(index));
            for start in starts.take_while(|&start| start < right + height) {
                let [from, to] = [start, start + slope * height].map(|x| x.clamp(left, right));
                let y = |x: f64| bottom - (x - start) * slope;
                if from != to || (slope == 0.0 && from == start) {
                    let ends = if slope == 0.0 {
                        [(from, bottom), (to, top)]
                    } else {
                        [(from, y(from)), (to, y(to))]
                    };
                    canvas.line(ends, Pen::solid(Color::BLACK, 0.3));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_that_rounding_has_turned_inside_out_is_drawn() {
        for style in (0..HATCHES.len()).map(Style) {
            let mut canvas = Canvas::default();
            style.block(&mut canvas, (5.0_f64.next_up(), 0.0), (5.0, 10.0));
            assert!(matches!(canvas.shapes[0], Shape::Polygon(..)));
        }
    }
}
