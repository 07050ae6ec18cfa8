//! The tables of one kind as CSV, with a line for each of their rows and numbers unrounded.

use std::collections::HashMap;

use anyhow::Result;

use super::cell::{Column, Form};
use super::{Kind, Row, Table};
use crate::metric::Reading;
use crate::notes;
use crate::results::Results;
use crate::text::{grouped, one_line};

pub fn render(results: &Results, tables: &[&Table<'_>]) -> Result<Vec<u8>> {
    let columns: Vec<_> = grouped(tables.iter().flat_map(|table| &table.columns), |&it| it)
        .into_iter()
        .map(|it| it.0)
        .collect();
    let mut writer = csv::Writer::from_writer(Vec::new());
    let rows = tables.iter().flat_map(|table| table.rows.iter().map(move |row| (table, row)));
    for (index, (table, row)) in rows.enumerate() {
        let cells: HashMap<_, _> = table.columns.iter().zip(&row.cells).collect();
        let values = columns
            .iter()
            .flat_map(|column| fields(column, cells.get(column).and_then(|cell| cell.as_ref())));
        let [before, after] = context(results, table, row);
        let line: Vec<_> = before.into_iter().chain(values).chain(after).collect();
        if index == 0 {
            writer.write_record(line.iter().map(|(name, _)| text(name)))?;
        }
        writer.write_record(line.iter().map(|(_, value)| value))?;
    }
    Ok(writer.into_inner()?)
}

/// The fields before a row's numbers and after them, each with its name.
fn context(results: &Results, table: &Table<'_>, row: &Row<'_>) -> [Vec<(String, String)>; 2] {
    let series = row.series[0];
    let only = table.panel.is_some().then_some(series);
    let baseline = results.baseline(series).map_or("", |baseline| &baseline.settings.label);
    let before = [
        Some(("configuration", only.map(|it| it.settings.configuration.to_string()).unwrap_or_default())),
        Some(("workload", text(&table.workload))),
        Some(("collector", text(&series.settings.label))),
        (table.kind == Kind::Events).then(|| ("event", text(row.subject.as_deref().unwrap_or_default()))),
        (table.kind == Kind::Ratios).then(|| ("baseline", text(baseline))),
        Some(("ok", row.flags.succeeded.to_string())),
        Some(("planned", row.flags.planned.to_string())),
    ];
    let remarks = only.filter(|_| table.kind == Kind::Summary).map(|series| notes::about(results, series));
    let after = [
        Some(("failures", text(&row.flags.failures.join("; ")))),
        Some(("fallbacks", text(&row.flags.fallbacks.join("; ")))),
        Some(("marks", row.flags.marks())),
        remarks.map(|remarks| ("notes", text(&remarks.join("; ")))),
    ];
    let named = |fields: &[Option<(&str, String)>]| {
        fields.iter().flatten().map(|(name, it)| ((*name).to_owned(), it.clone())).collect()
    };
    [named(&before), named(&after)]
}

fn fields(column: &Column, cell: Option<&Reading>) -> Vec<(String, String)> {
    let number =
        |value: Option<f64>| value.map(|value| (value / column.divisor()).to_string()).unwrap_or_default();
    let interval = cell.and_then(|cell| cell.estimate.interval);
    let mut fields = vec![("", number(cell.map(|cell| cell.estimate.value)))];
    if column.form != Form::Number {
        fields
            .extend([("_low", number(interval.map(|it| it.0))), ("_high", number(interval.map(|it| it.1)))]);
    }
    fields.push(("_marks", cell.map(|cell| cell.marks.clone()).unwrap_or_default()));
    fields.into_iter().map(|(suffix, value)| (format!("{}{suffix}", column.name), value)).collect()
}

/// A spreadsheet would run a field that begins like a formula, unless an apostrophe comes first.
fn text(text: &str) -> String {
    let quote = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{quote}{}", one_line(text))
}
