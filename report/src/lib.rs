//! Turns gclab's records into tables and figures.
//!
//! [`record`], [`trace`] and [`folder`] define the result folder, which the harness fills. [`write()`]
//! derives everything else in it from those files alone.

pub mod checksums;
mod figure;
pub mod folder;
mod hdr;
mod metric;
pub mod presentation;
pub mod record;
mod results;
mod setting;
mod summary;
pub mod text;
pub mod trace;

use std::fs;

use anyhow::{Context, Result};

use crate::folder::Folder;
use crate::record::Status;
use crate::results::{Distribution, Panel, Results, Series};

/// What a result folder comes to.
#[derive(Clone, Debug)]
pub struct Report {
    /// The tables, as text.
    pub summary: String,
    /// Whether some run succeeded and none crashed, hung or computed a wrong checksum.
    pub succeeded: bool,
}

/// Writes the summary, histograms and figures of a folder, and leaves its records as they are.
pub fn write(folder: &Folder) -> Result<Report> {
    let results = Results::read(folder)?;
    for (index, panel) in results.panels.iter().enumerate() {
        for distribution in Distribution::ALL {
            write_distribution(folder, index + 1, panel, distribution)?;
        }
    }
    let summary = summary::render(&results);
    save(folder, "summary.txt", summary.as_bytes())?;
    let any = |status| results.records().any(|record| record.status == status);
    let faulty = any(Status::Crashed) || any(Status::Timeout) || any(Status::WrongChecksum);
    Ok(Report { summary, succeeded: any(Status::Ok) && !faulty })
}

fn write_distribution(
    folder: &Folder,
    number: usize,
    panel: &Panel,
    distribution: Distribution,
) -> Result<()> {
    let has_samples = |series: &Series| !series.merged(distribution).is_empty();
    if distribution == Distribution::Stall && !panel.series.iter().any(has_samples) {
        return Ok(());
    }
    let kind = text::slug(distribution.name(panel.settings()));
    for series in panel.series.iter().filter(|series| !series.measured.is_empty()) {
        let settings = &series.settings;
        let name = text::slug(&format!("{} {}", settings.workload_label, settings.label));
        let stem = format!("histograms/{:03}-{name}.{kind}", settings.configuration);
        save(folder, &format!("{stem}.hlog"), &hdr::log(series.intervals(distribution))?)?;
        save(folder, &format!("{stem}.hgrm"), hdr::percentiles(&series.merged(distribution)).as_bytes())?;
    }
    let name = text::slug(&panel.settings().workload_label);
    let figure = figure::percentiles(panel, distribution)?;
    save(folder, &format!("figures/{number:02}-{name}.{kind}.svg"), figure.as_bytes())
}

fn save(folder: &Folder, name: &str, contents: &[u8]) -> Result<()> {
    let path = folder.path().join(name);
    fs::create_dir_all(path.parent().unwrap_or(folder.path()))
        .and_then(|()| fs::write(&path, contents))
        .with_context(|| format!("cannot write {}", path.display()))
}
