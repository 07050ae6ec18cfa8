//! A canvas as a PDF of one page, with its font embedded.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::Result;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use pdf_writer::types::{CidFontType, FontFlags, LineJoinStyle, SystemInfo, UnicodeCmap};
use pdf_writer::{Content, Filter, Finish, Name, Pdf, Rect, Ref, Str};

use super::canvas::{Anchor, Canvas, Color, Pen, Point, Shape, Text};
use super::font::{self, FACE, Subset};

const FONT: Name<'_> = Name(b"F");
const GLYPH_ORDER: SystemInfo<'_> =
    SystemInfo { registry: Str(b"Adobe"), ordering: Str(b"Identity"), supplement: 0 };

pub fn document(canvas: &Canvas, subset: &Subset) -> Result<Vec<u8>> {
    let (mut pdf, mut next) = (Pdf::new(), Ref::new(1));
    // Older pdfTeX warns of any figure that is newer than this.
    pdf.set_version(1, 5);
    let [catalog, pages, page, contents, font] = [(); 5].map(|()| next.bump());
    pdf.catalog(catalog).pages(pages);
    pdf.pages(pages).kids([page]).count(1);
    let mut drawing = Drawing { content: Content::new(), subset, percentages: BTreeSet::new() };
    drawing
        .content
        .transform([1.0, 0.0, 0.0, -1.0, 0.0, canvas.height as f32])
        .set_line_join(LineJoinStyle::RoundJoin);
    canvas.shapes.iter().for_each(|shape| drawing.shape(shape));
    pdf.stream(contents, &deflated(&drawing.content.finish())?).filter(Filter::FlateDecode);
    let veils: Vec<_> = drawing.percentages.into_iter().map(|percent| (percent, next.bump())).collect();
    for &(percent, state) in &veils {
        pdf.ext_graphics(state).non_stroking_alpha(f32::from(percent) / 100.0);
    }
    let mut sheet = pdf.page(page);
    sheet
        .parent(pages)
        .media_box(Rect::new(0.0, 0.0, canvas.width as f32, canvas.height as f32))
        .contents(contents);
    let mut resources = sheet.resources();
    resources.fonts().pair(FONT, font);
    let mut states = resources.ext_g_states();
    for (percent, state) in veils {
        states.pair(Name(veil_name(percent).as_bytes()), state);
    }
    states.finish();
    resources.finish();
    sheet.finish();
    embed(&mut pdf, font, &mut next, subset)?;
    Ok(pdf.finish())
}

fn veil_name(percent: u8) -> String {
    format!("V{percent}")
}

fn embed(pdf: &mut Pdf, id: Ref, next: &mut Ref, subset: &Subset) -> Result<()> {
    let [glyphs, descriptor, file, unicode] = [(); 4].map(|()| next.bump());
    let name = format!("{}+{}", subset_tag(subset), font::NAME);
    let name = Name(name.as_bytes());
    pdf.type0_font(id)
        .base_font(name)
        .encoding_predefined(Name(b"Identity-H"))
        .descendant_font(glyphs)
        .to_unicode(unicode);
    let mut font = pdf.cid_font(glyphs);
    font.subtype(CidFontType::Type2).base_font(name).system_info(GLYPH_ORDER).font_descriptor(descriptor);
    font.cid_to_gid_map_predefined(Name(b"Identity"));
    let (mut widths, mut characters) = (font.widths(), UnicodeCmap::new(Name(b"Custom"), GLYPH_ORDER));
    for (&character, &glyph) in &subset.glyphs {
        widths.consecutive(glyph, [font::advance(character) as f32 * 1000.0]);
        characters.pair(glyph, character);
    }
    widths.finish();
    font.finish();
    pdf.stream(unicode, &deflated(&characters.finish())?).filter(Filter::FlateDecode);
    let scaled = |units: i16| f32::from(units) * 1000.0 / f32::from(FACE.units_per_em());
    let bounds = FACE.global_bounding_box();
    pdf.font_descriptor(descriptor)
        .name(name)
        .flags(FontFlags::SYMBOLIC)
        .bbox(Rect::new(
            scaled(bounds.x_min),
            scaled(bounds.y_min),
            scaled(bounds.x_max),
            scaled(bounds.y_max),
        ))
        .italic_angle(0.0)
        .ascent(scaled(FACE.ascender()))
        .descent(scaled(FACE.descender()))
        .cap_height(scaled(FACE.capital_height().unwrap_or(FACE.ascender())))
        .stem_v(80.0)
        .font_file2(file);
    pdf.stream(file, &deflated(&subset.data)?)
        .filter(Filter::FlateDecode)
        .pair(Name(b"Length1"), subset.data.len() as i32);
    Ok(())
}

/// Six capitals, which must differ between the subsets that end up in one paper.
fn subset_tag(subset: &Subset) -> String {
    let mut checksum = flate2::Crc::new();
    checksum.update(&subset.data);
    (0..6).map(|place| char::from(b'A' + (checksum.sum() / 26_u32.pow(place) % 26) as u8)).collect()
}

fn deflated(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}

struct Drawing<'a> {
    content: Content,
    subset: &'a Subset,
    /// The opacities in use.
    percentages: BTreeSet<u8>,
}

impl Drawing<'_> {
    fn shape(&mut self, shape: &Shape) {
        match shape {
            Shape::Line(points, pen) => _ = self.pen(pen).path(points).stroke(),
            Shape::Polygon(points, fill, None) => _ = self.fill(*fill).path(points).fill_nonzero(),
            Shape::Polygon(points, fill, Some(pen)) => {
                self.fill(*fill).pen(pen).path(points).close_path().fill_nonzero_and_stroke();
            }
            Shape::Veil(points, fill, opacity) => {
                let percent = (opacity * 100.0).round() as u8;
                self.percentages.insert(percent);
                self.content.save_state().set_parameters(Name(veil_name(percent).as_bytes()));
                self.fill(*fill).path(points).fill_nonzero().restore_state();
            }
            Shape::Text(text) => self.text(text),
        }
    }

    fn text(&mut self, Text { text, at, anchor, size, color }: &Text) {
        let (width, (x, y)) = (font::width(text, *size) as f32, coordinates(*at));
        let matrix = match anchor {
            Anchor::Start => [1.0, 0.0, 0.0, -1.0, x, y],
            Anchor::Middle => [1.0, 0.0, 0.0, -1.0, x - width / 2.0, y],
            Anchor::End => [1.0, 0.0, 0.0, -1.0, x - width, y],
            Anchor::Upright => [0.0, -1.0, -1.0, 0.0, x, y + width / 2.0],
        };
        let glyphs: Vec<u8> =
            font::printable(text).chars().flat_map(|it| self.subset.glyphs[&it].to_be_bytes()).collect();
        let content = self.fill(*color).content.begin_text();
        content.set_font(FONT, *size as f32).set_text_matrix(matrix).show(Str(&glyphs)).end_text();
    }

    fn fill(&mut self, color: Color) -> &mut Self {
        let [red, green, blue] = shares(color);
        self.content.set_fill_rgb(red, green, blue);
        self
    }

    fn pen(&mut self, pen: &Pen) -> &mut Self {
        let ([red, green, blue], dashes) =
            (shares(pen.color), pen.dashes.iter().map(|&length| length as f32));
        self.content
            .set_stroke_rgb(red, green, blue)
            .set_line_width(pen.width as f32)
            .set_dash_pattern(dashes, 0.0);
        self
    }

    fn path(&mut self, points: &[Point]) -> &mut Content {
        for (index, (x, y)) in points.iter().copied().map(coordinates).enumerate() {
            if index == 0 {
                self.content.move_to(x, y)
            } else {
                self.content.line_to(x, y)
            };
        }
        &mut self.content
    }
}

fn coordinates((x, y): Point) -> (f32, f32) {
    let rounded = |value: f64| ((value * 100.0).round() / 100.0) as f32;
    (rounded(x), rounded(y))
}

fn shares(Color(red, green, blue): Color) -> [f32; 3] {
    [red, green, blue].map(|level| (f32::from(level) / 0.255).round() / 1000.0)
}
