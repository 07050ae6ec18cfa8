//! The tables of a report, and their files.

mod build;
pub mod cell;
mod csv;
pub mod latex;
pub mod plain;

use anyhow::Result;
use rayon::prelude::*;

pub use self::build::all;
use self::cell::Column;
use crate::metric::Reading;
use crate::notes::{self, Flags};
use crate::output::Output;
use crate::results::Results;
use crate::series::Series;
use crate::text::{grouped, one_line};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Summary,
    Ratios,
    Overhead,
    Operations,
    Utilization,
    Events,
    Counters,
    Profile,
}

impl Kind {
    /// Whether it is printed, and open on the page.
    pub fn is_main(self) -> bool {
        matches!(self, Self::Summary | Self::Ratios | Self::Overhead | Self::Profile)
    }

    /// In the names of files.
    pub fn name(self) -> &'static str {
        ["summary", "ratios", "overhead", "operations", "utilization", "events", "counters", "profile"]
            [self as usize]
    }
}

pub struct Table<'a> {
    pub kind: Kind,
    /// The number of its panel, or none for geometric means.
    pub panel: Option<usize>,
    /// How the name of its file begins.
    pub stem: String,
    /// The workload's label, or what the geometric means cover.
    pub workload: String,
    pub heading: String,
    /// What its numbers are.
    pub caption: String,
    pub columns: Vec<Column>,
    pub rows: Vec<Row<'a>>,
    pub notes: Vec<String>,
}

pub struct Row<'a> {
    /// One configuration, or those that a geometric mean covers.
    pub series: Vec<&'a Series>,
    /// The event that it is about, in a table that has several rows for a configuration.
    pub subject: Option<String>,
    pub flags: Flags,
    pub cells: Vec<Option<Reading>>,
}

/// A table as it is shown.
pub struct Grid {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// How many of the first columns hold names.
    pub names: usize,
    /// What its marks mean.
    pub key: Option<String>,
}

impl Table<'_> {
    pub fn grid(&self) -> Grid {
        let has_subjects = self.rows.iter().any(|row| row.subject.is_some());
        let names =
            ["collector"].into_iter().chain(has_subjects.then_some("event")).chain(["ok"]).map(str::to_owned);
        let header: Vec<_> = names.chain(self.columns.iter().map(Column::heading)).collect();
        let line = |row: &Row<'_>| -> Vec<String> {
            let label = format!("{} {}", one_line(&row.series[0].settings.label), row.flags.marks())
                .trim_end()
                .to_owned();
            let subject = has_subjects.then(|| one_line(row.subject.as_deref().unwrap_or_default()));
            let cells = self.columns.iter().zip(&row.cells).map(|(column, cell)| column.show(cell));
            let ok = format!("{}/{}", row.flags.succeeded, row.flags.planned);
            [label].into_iter().chain(subject).chain([ok]).chain(cells).collect()
        };
        let marks = |row: &Row<'_>| {
            row.flags.marks() + &row.cells.iter().flatten().map(|it| it.marks.as_str()).collect::<String>()
        };
        let key = notes::key(&self.rows.iter().map(marks).collect::<String>());
        let mut lines: Vec<_> = [header].into_iter().chain(self.rows.iter().map(line)).collect();
        // Many names and few configurations read better with the names down the side.
        if matches!(self.kind, Kind::Counters | Kind::Profile) && self.columns.len() > self.rows.len() {
            lines = (0..lines[0].len())
                .map(|column| lines.iter().map(|line| line[column].clone()).collect())
                .collect();
        }
        Grid { header: lines.remove(0), rows: lines, names: 1 + usize::from(has_subjects), key }
    }
}

/// Each kind as CSV and LaTeX, and each single table as LaTeX.
pub fn write(results: &Results, tables: &[Table<'_>], output: &Output<'_>) -> Result<()> {
    grouped(tables, |table| table.kind).into_par_iter().try_for_each(|(kind, tables)| {
        let mut whole = Vec::new();
        for table in &tables {
            let block = latex::table(table);
            output.save(&format!("tables/{}.{}.tex", table.stem, kind.name()), &block)?;
            whole.push(block);
        }
        output.save(&format!("tables/{}.tex", kind.name()), whole.join("\n"))?;
        output.save(&format!("tables/{}.csv", kind.name()), csv::render(results, &tables)?)
    })
}
