//! The summary for a terminal: the main tables, with what went wrong beneath them.

use comfy_table::{CellAlignment, presets};

use super::{Grid, Kind, Table};
use crate::notes;
use crate::results::Results;
use crate::text::one_line;

pub fn summary(results: &Results, tables: &[Table<'_>]) -> String {
    let mut text = format!("{}\n", one_line(&results.manifest.name));
    let (mut marks, mut stem) = (String::new(), "");
    for table in tables.iter().filter(|table| table.kind.is_main()) {
        let (grid, is_first) = (table.grid(), std::mem::replace(&mut stem, &table.stem) != table.stem);
        if is_first {
            text += &format!("\n{}\n", table.heading);
        }
        if table.kind != Kind::Summary {
            text += &format!("{} {}\n", if is_first { "" } else { "\n" }, table.caption);
        }
        marks.extend(grid.key.clone());
        text += &format!("{}\n", aligned(grid));
        if is_first || table.kind == Kind::Profile {
            text.extend(table.notes.iter().map(|note| format!(" ! {note}\n")));
        }
    }
    let caption = tables.first().map(|table| table.caption.trim_start_matches("Summary. ").to_owned());
    let endings = caption.into_iter().chain(notes::key(&marks)).chain(notes::general(results));
    text + "\n" + &endings.map(|line| line + "\n").collect::<String>()
}

fn aligned(grid: Grid) -> String {
    let mut table = comfy_table::Table::new();
    let header = grid.header.iter().map(|title| title.replace(' ', "\n"));
    table.load_style(presets::NOTHING).set_header(header).add_rows(grid.rows);
    for column in table.column_iter_mut().skip(grid.names) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    table.trim_fmt()
}
