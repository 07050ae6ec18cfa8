//! Turns gclab's records into tables and figures.
//!
//! [`record`], [`trace`], [`folder`] and [`presentation`] define the result folder, which the harness fills.
//! [`write()`] derives everything else in it from those files alone.
//!
//! It uses no other gclab crate and runs no experiment. It touches nothing outside a result folder.

mod activity;
pub mod checksums;
mod distribution;
mod draw;
mod export;
mod figures;
pub mod folder;
mod hdr;
mod html;
mod metric;
mod notes;
mod output;
mod overhead;
pub mod presentation;
pub mod record;
mod results;
mod series;
mod setting;
mod statistics;
mod tables;
pub mod text;
pub mod trace;
mod utilization;

use anyhow::Result;

use crate::folder::Folder;
use crate::output::Output;
use crate::record::Status;
use crate::results::Results;

/// What a result folder comes to.
#[derive(Clone, Debug)]
pub struct Report {
    /// The main tables, as text.
    pub summary: String,
    /// Whether some run succeeded and none crashed, hung or computed a wrong checksum.
    pub succeeded: bool,
}

/// Writes the report of a folder, and leaves its records as they are.
pub fn write(folder: &Folder) -> Result<Report> {
    let output = Output::new(folder);
    let results = Results::read(&output)?;
    let panels = results.panels();
    let tables = tables::all(&results, &panels);
    let summary = tables::plain::summary(&results, &tables);
    output.save("summary.txt", &summary)?;
    tables::write(&results, &tables, &output)?;
    let figures = figures::write(&results, &panels, &output)?;
    output.save("report.html", html::page(&results, &panels, &tables, &figures)?)?;
    let notes = notes::general(&results);
    output.save("report.tex", tables::latex::document(&results.manifest.name, &notes, &tables, &figures))?;
    output.finish()?;
    let mut failures = results.series.iter().flat_map(|series| &series.failures);
    let faulty = failures.any(|record| record.status != Status::OutOfMemory);
    Ok(Report { summary, succeeded: results.series.iter().any(|series| !series.runs.is_empty()) && !faulty })
}
