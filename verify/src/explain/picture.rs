//! A counterexample as SVG: one panel for each step that changes the heap or its colors.

use gclab_runtime::side::Color;

use super::Counterexample;
use super::replay::{Drawn, Line};
use crate::scenario::FIELD_NAMES;

const COLUMNS: usize = 3;
const TOP: usize = 64;
const PANEL_HEIGHT: usize = 200;
const SPACING: usize = 96;
const RADIUS: usize = 22;
/// The height of the objects' centres in a panel.
const ROW: usize = 122;
const ALARM: &str = "#c1121f";

pub fn draw(title: &str, counterexample: &Counterexample) -> String {
    let lines = &counterexample.lines;
    let mut panels: Vec<(usize, &Line)> = (1..).zip(lines).collect();
    panels.dedup_by(|(_, later), (_, earlier)| later.heap == earlier.heap);
    let mut names: Vec<&str> = Vec::new();
    for object in lines.iter().flat_map(|line| &line.heap) {
        names.extend(Some(object.name.as_str()).filter(|name| !names.contains(name)));
    }
    let panel_width = (names.len() * SPACING + 24).max(380);
    let (width, height) =
        (COLUMNS * panel_width + 16, TOP + (panels.len() + 1).div_ceil(COLUMNS) * PANEL_HEIGHT);

    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13">
<marker id="head" viewBox="0 0 10 10" refX="9" refY="5" markerWidth="7" markerHeight="7" orient="auto"><path d="M0 0L10 5L0 10z"/></marker>
<rect width="100%" height="100%" fill="#fff"/>
<text x="12" y="26" font-size="18" font-weight="bold">{}</text>
<text x="12" y="48">{}</text>
"##,
        escape(title),
        escape(&counterexample.fault)
    );
    let step = |&(number, line): &(usize, &Line)| {
        panel([&format!("{number}. {}", line.actor), line.text.trim()], &line.heap, &names, None)
    };
    let ending =
        lines.last().map(|last| panel(["The end", ""], &last.heap, &names, counterexample.victim.as_deref()));
    for (index, contents) in panels.iter().map(step).chain(ending).enumerate() {
        let (x, y) = (12 + index % COLUMNS * panel_width, TOP + index / COLUMNS * PANEL_HEIGHT);
        let frame = format!(
            r##"<rect width="{}" height="{}" rx="6" fill="none" stroke="#bbb"/>"##,
            panel_width - 8,
            PANEL_HEIGHT - 8
        );
        svg += &format!("<g transform=\"translate({x} {y})\">{frame}\n{contents}</g>\n");
    }
    svg + "</svg>\n"
}

fn panel(caption: [&str; 2], heap: &[Drawn], names: &[&str], victim: Option<&str>) -> String {
    let centre = |name: &str| names.iter().position(|&known| known == name).map(|index| 56 + index * SPACING);
    let [who, what] = caption.map(escape);
    let mut svg = format!(
        "<text x=\"10\" y=\"20\" font-weight=\"bold\">{who}</text><text x=\"10\" y=\"38\">{what}</text>\n"
    );
    for (object, x) in heap.iter().filter_map(|object| Some((object, centre(&object.name)?))) {
        for (field, target) in object.fields.iter().enumerate() {
            svg.extend(target.as_deref().and_then(centre).map(|to| arrow(x, to, field)));
        }
        svg += &circle(object, x, victim == Some(&object.name));
    }
    svg
}

fn circle(object: &Drawn, x: usize, is_lost: bool) -> String {
    let (fill, ink) = match object.color {
        Color::White => ("#fff", "#000"),
        Color::Grey => ("#aaa", "#000"),
        Color::Black => ("#000", "#fff"),
    };
    let outline =
        if is_lost { format!(r#"stroke="{ALARM}" stroke-width="4""#) } else { r##"stroke="#000""##.into() };
    let label = format!(
        r#"<text x="{}" y="{}" fill="{ALARM}" font-weight="bold">lost</text>"#,
        x + RADIUS + 6,
        ROW + 4
    );
    format!(
        r#"<circle cx="{x}" cy="{ROW}" r="{RADIUS}" fill="{fill}" {outline}/><text x="{x}" y="{}" text-anchor="middle" fill="{ink}">{}</text>{}
"#,
        ROW + 4,
        escape(&object.name),
        if is_lost { &label } else { "" }
    )
}

/// Arrows to the right, and loops, arch over the objects; arrows to the left pass under them.
fn arrow(from: usize, to: usize, field: usize) -> String {
    let side: f64 = if to >= from { -1.0 } else { 1.0 };
    let (from, to, y) = (from as f64, to as f64, ROW as f64 + side * (RADIUS as f64 - 1.0));
    let rise = side * (16.0 + ((to - from).abs() / 9.0).min(26.0) + 9.0 * field as f64);
    let (start, end, bulge) =
        if from == to { (from - 9.0, to + 9.0, 16.0) } else { (from - side * 7.0, to + side * 7.0, 0.0) };
    let (peak, label_y) =
        (y + rise * if from == to { 1.8 } else { 1.0 }, y + rise * if from == to { 1.35 } else { 0.75 });
    format!(
        r##"<path d="M{start} {y}C{} {peak} {} {peak} {end} {y}" fill="none" stroke="#000" marker-end="url(#head)"/><text x="{}" y="{}" text-anchor="middle" font-style="italic" font-size="11">{}</text>
"##,
        start - bulge,
        end + bulge,
        (from + to) / 2.0,
        label_y + if side < 0.0 { -3.0 } else { 11.0 },
        FIELD_NAMES[field]
    )
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
