//! `report.html`: all tables and figures in one file, which needs no other and runs no script.

use std::collections::HashMap;

use anyhow::Result;

use crate::draw::font::Subset;
use crate::draw::svg;
use crate::figures::{Drawn, Section};
use crate::notes::{self, WITHIN_NOISE};
use crate::results::{Panel, Results};
use crate::tables::{Kind, Table};
use crate::text::{counted, grouped, listed, markup, significant};

const STYLE: &str = include_str!("report.css");
/// Figures are drawn for print, which is small on a screen.
const PIXELS_PER_POINT: f64 = 1.75;

pub fn page(
    results: &Results,
    panels: &[Panel<'_>],
    tables: &[Table<'_>],
    figures: &[Drawn],
) -> Result<String> {
    let font = svg::font_face(&Subset::new(
        figures.iter().flat_map(|figure| figure.characters.iter().copied()).collect(),
    )?)?;
    let tables: HashMap<_, _> = grouped(tables, |table| table.panel).into_iter().collect();
    let figures: HashMap<_, _> = grouped(figures, |figure| figure.section).into_iter().collect();
    let gallery = |section| figures.get(&section).map(|figures| gallery(figures)).unwrap_or_default();
    let means = tables
        .get(&None)
        .into_iter()
        .flatten()
        .map(|it| format!("<h3>{}</h3>\n{}", markup(&it.heading), table(it)));
    let mut sections = vec![
        ("The experiment's figures".to_owned(), gallery(Section::Requested)),
        ("Across heap sizes and loads".to_owned(), gallery(Section::Sweep)),
        ("Geometric means".to_owned(), means.collect()),
    ];
    for panel in panels {
        let own = tables.get(&Some(panel.number)).into_iter().flatten();
        let (main, details): (Vec<&Table<'_>>, _) = own.partition(|table| table.kind.is_main());
        let [main, details] = [main, details].map(|tables| tables.into_iter().map(table).collect::<String>());
        let details = if details.is_empty() {
            details
        } else {
            format!("<details><summary>More tables</summary>\n{details}</details>\n")
        };
        sections.push((panel.heading(), main + &details + &gallery(Section::Panel(panel.number))));
    }
    sections.retain(|(_, body)| !body.is_empty());
    let numbered =
        || sections.iter().enumerate().map(|(index, (title, body))| (index + 1, markup(title), body));
    let links: String =
        numbered().map(|(id, title, _)| format!("<li><a href=\"#s{id}\">{title}</a></li>\n")).collect();
    let body: String = numbered()
        .map(|(id, title, body)| format!("<section id=\"s{id}\">\n<h2>{title}</h2>\n{body}</section>\n"))
        .collect();
    Ok(format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; font-src data:\">\n\
         <title>{name}</title>\n<style>\n{STYLE}{font}\n</style>\n</head>\n<body>\n<h1>{name}</h1>\n{}{}\
         <nav><ul>\n{links}</ul></nav>\n{body}</body>\n</html>\n",
        provenance(results),
        remarks(&notes::general(results)),
        name = markup(&results.manifest.name),
    ))
}

fn provenance(results: &Results) -> String {
    let (build, host) = (&results.manifest.build, &results.manifest.host);
    let flags = notes::Flags::of(&results.series);
    let runs = format!(
        "{} of {} ok, in {}",
        flags.succeeded,
        flags.planned,
        counted(results.series.len() as u64, "configuration")
    );
    let size = format!(
        "{}, {} GiB",
        counted(host.cores as u64, "core"),
        significant(host.memory_bytes as f64 / f64::from(1 << 30))
    );
    let machine = [&host.name, &host.processor, &Some(size), &host.system, &host.kernel]
        .into_iter()
        .flatten()
        .cloned()
        .collect();
    let program = [
        format!("gclab {}", build.version),
        build.commit.clone().unwrap_or_default(),
        build.compiler.clone(),
    ];
    let facts: [(&str, Vec<String>); 4] = [
        ("Runs", [vec![runs], flags.failures].concat()),
        ("Host", machine),
        ("Build", [&program[..], &[build.target.clone(), build.rustflags.clone()]].concat()),
        ("Noise", notes::controls(&results.noise).into_iter().map(|control| control.finding).collect()),
    ];
    let facts = facts.iter().filter(|(_, parts)| !parts.is_empty()).map(|(name, parts)| {
        format!("<dt>{name}</dt><dd>{}</dd>\n", markup(&listed(parts.iter().filter(|part| !part.is_empty()))))
    });
    format!("<dl>\n{}</dl>\n", facts.collect::<String>())
}

fn remarks(notes: &[String]) -> String {
    let items: String = notes.iter().map(|note| format!("<li>{}</li>\n", markup(note))).collect();
    if items.is_empty() { items } else { format!("<ul class=\"notes\">\n{items}</ul>\n") }
}

/// A panel's summary has the notes of all its tables.
fn table(table: &Table<'_>) -> String {
    let grid = table.grid();
    let line = |cells: &[String], tag: &str| {
        let cell = |(column, text): (usize, &String)| match markup(text) {
            text if column < grid.names => format!("<th class=\"name\">{text}</th>"),
            text if tag == "td" && text.contains(WITHIN_NOISE) => format!("<td class=\"noise\">{text}</td>"),
            text => format!("<{tag}>{text}</{tag}>"),
        };
        format!("<tr>{}</tr>\n", cells.iter().enumerate().map(cell).collect::<String>())
    };
    let has_notes = table.panel.is_none() || matches!(table.kind, Kind::Summary | Kind::Profile);
    format!(
        "<p class=\"caption\">{}</p>\n<div class=\"scroll\"><table>\n<thead>{}</thead>\n<tbody>\n{}</tbody></table></div>\n\
         <p class=\"key\">{}</p>\n{}",
        markup(&table.caption),
        line(&grid.header, "th"),
        grid.rows.iter().map(|row| line(row, "td")).collect::<String>(),
        markup(grid.key.as_deref().unwrap_or_default()),
        remarks(if has_notes { &table.notes } else { &[] }),
    )
}

fn gallery(figures: &[&Drawn]) -> String {
    let figure = |figure: &&Drawn| {
        let (width, stem) = ((figure.width * PIXELS_PER_POINT).round(), markup(&figure.stem));
        format!(
            "<figure style=\"width:{width}px\">\n{}<figcaption>figures/{stem}.pdf and .svg</figcaption></figure>\n",
            figure.svg
        )
    };
    format!("<div class=\"figures\">\n{}</div>\n", figures.iter().map(figure).collect::<String>())
}
