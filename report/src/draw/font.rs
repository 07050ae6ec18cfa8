//! The one font of all figures: its measures, and the parts of it that a file embeds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use subsetter::GlyphRemapper;
use ttf_parser::{Face, RawFace, Tag};

use crate::text::{code_point, one_line};

pub const NAME: &str = "DejaVuSansCondensed";
pub static FACE: LazyLock<Face<'static>> =
    LazyLock::new(|| Face::parse(dejavu::sans_condensed::regular(), 0).expect("the bundled font is valid"));
/// Looking a character up in the font takes long enough to slow a report of many figures.
static ASCII: LazyLock<Vec<f64>> = LazyLock::new(|| (0..128_u8).map(|byte| advance(byte.into())).collect());

/// The text with code points for the characters that the font lacks, so that labels stay distinct.
pub fn printable(text: &str) -> String {
    let shown = |it: char| {
        if it.is_ascii() || FACE.glyph_index(it).is_some() { it.to_string() } else { code_point(it) }
    };
    if text.is_ascii() { one_line(text) } else { one_line(text).chars().map(shown).collect() }
}

/// In units of the font's size.
pub fn advance(character: char) -> f64 {
    let units = FACE.glyph_index(character).and_then(|glyph| FACE.glyph_hor_advance(glyph));
    f64::from(units.unwrap_or(0)) / f64::from(FACE.units_per_em())
}

pub fn width(text: &str, size: f64) -> f64 {
    let advance =
        |character: char| ASCII.get(character as usize).copied().unwrap_or_else(|| advance(character));
    printable(text).chars().map(advance).sum::<f64>() * size
}

/// Breaks lines after spaces and hyphens, and within a word that is wider than a line.
pub fn wrap(text: &str, limit: f64, size: f64) -> Vec<String> {
    let (mut lines, mut line, mut used) = (Vec::new(), String::new(), 0.0);
    let mut add = |piece: &str| {
        if !line.is_empty() && used + width(piece.trim_end_matches(' '), size) > limit {
            lines.push(std::mem::take(&mut line).trim_end().to_owned());
            used = 0.0;
        }
        line += piece;
        used += width(piece, size);
    };
    for word in one_line(text).split_inclusive([' ', '-']) {
        if width(word.trim_end(), size) <= limit {
            add(word);
        } else {
            word.split_inclusive(|_| true).for_each(&mut add);
        }
    }
    lines.extend((!line.is_empty()).then_some(line));
    lines
}

/// The font, with only some characters.
pub struct Subset {
    /// Each character's glyph in the subset.
    pub glyphs: BTreeMap<char, u16>,
    /// As TrueType, less the tables that a PDF does not need.
    pub data: Vec<u8>,
}

impl Subset {
    pub fn new(characters: BTreeSet<char>) -> Result<Self> {
        let mut mapper = GlyphRemapper::new();
        let glyph = |character| Some((character, mapper.remap(FACE.glyph_index(character)?.0)));
        let glyphs = characters.into_iter().filter_map(glyph).collect();
        Ok(Self { glyphs, data: subsetter::subset(FACE.raw_face().data, 0, &mapper)? })
    }

    /// As TrueType with the two further tables that a browser insists on.
    pub fn for_browsers(&self) -> Result<Vec<u8>> {
        let (subset, characters) = (RawFace::parse(&self.data, 0)?, self.character_map());
        let records = subset.table_records.into_iter();
        let mut tables: BTreeMap<_, _> =
            records.filter_map(|it| Some((it.tag, subset.table(it.tag)?))).collect();
        let metrics = Tag::from_bytes(b"OS/2");
        tables.insert(metrics, FACE.raw_face().table(metrics).context("the font has no metrics")?);
        tables.insert(Tag::from_bytes(b"cmap"), &characters);
        Ok(truetype(&tables))
    }

    /// A `cmap` table with one subtable: for Windows, all of Unicode, in format 12.
    fn character_map(&self) -> Vec<u8> {
        let count = self.glyphs.len() as u32;
        let header = [1, 3 << 16 | 10, 12, 12 << 16, 16 + 12 * count, 0, count];
        let groups = self
            .glyphs
            .iter()
            .flat_map(|(&character, &glyph)| [character.into(), character.into(), glyph.into()]);
        header.into_iter().chain(groups).flat_map(u32::to_be_bytes).collect()
    }
}

/// A font file: a directory of the tables, and then each, padded to whole words.
fn truetype(tables: &BTreeMap<Tag, &[u8]>) -> Vec<u8> {
    let count = tables.len() as u32;
    let range = 16 << count.ilog2();
    let (mut directory, mut body) =
        (vec![1 << 16, count << 16 | range, count.ilog2() << 16 | (16 * count - range)], vec![]);
    for (tag, table) in tables {
        let start = body.len();
        body.extend_from_slice(table);
        body.resize(body.len().next_multiple_of(4), 0);
        let checksum = body[start..]
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_be_bytes(word))
            .fold(0, u32::wrapping_add);
        directory.extend([tag.0, checksum, 12 + 16 * count + start as u32, table.len() as u32]);
    }
    directory.into_iter().flat_map(u32::to_be_bytes).chain(body).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_browsers_subset_maps_its_characters_to_their_own_glyphs() {
        let file = Subset::new("Wi†é".chars().collect()).unwrap().for_browsers().unwrap();
        let face = Face::parse(&file, 0).unwrap();
        for character in "Wi†é".chars() {
            let bounds = |face: &Face<'_>| face.glyph_bounding_box(face.glyph_index(character).unwrap());
            assert_eq!(bounds(&face), bounds(&FACE));
        }
        assert_eq!(face.glyph_index('x'), None);
    }

    #[test]
    fn wrapping_keeps_every_letter_within_the_limit() {
        let text = format!("incremental-update {} 中文 end", "w".repeat(40));
        let lines = wrap(&text, 50.0, 7.0);
        assert!(lines.iter().all(|line| width(line, 7.0) <= 50.0), "{lines:?}");
        assert_eq!(lines.concat().replace(' ', ""), text.replace(' ', ""));
    }
}
