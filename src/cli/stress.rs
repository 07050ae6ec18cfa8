//! `gclab stress`.

use std::process::ExitCode;

use anyhow::anyhow;
use clap::value_parser;
use gclab_harness::lab::Lab;
use gclab_report::text::counted;
use indicatif::{ProgressBar, ProgressStyle};

use super::{Error, print};
use crate::conformance::stress;

/// After this many runs without a collection, none is expected.
const PATIENCE: u64 = 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the combinations that have all of these collectors and barriers
    names: Vec<String>,
    /// Stop after the seed with which this many collections are reached
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = value_parser!(u64).range(1..))]
    collections: u64,
    /// The first seed. Each chooses a program, a heap, threads and settings, but not the schedule
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u32,
}

pub fn stress(arguments: &Arguments, lab: &dyn Lab) -> Result<ExitCode, Error> {
    let subjects = stress::subjects(lab, &arguments.names).map_err(Error::BadInput)?;
    let style =
        ProgressStyle::with_template("[{bar:24}] {human_pos}/{human_len} collections, {eta} left, {msg}");
    let bar = ProgressBar::new(arguments.collections).with_style(style.expect("the template is valid"));
    let table = stress::run(lab, &subjects, arguments.seed.into(), |seed, table| {
        bar.set_position(table.collections());
        bar.set_message(format!("seed {seed}"));
        table.collections() < arguments.collections && (table.runs() < PATIENCE || table.collections() > 0)
    });
    bar.finish_and_clear();
    let (collections, runs) = (counted(table.collections(), "collection"), counted(table.runs(), "run"));
    print(&format!("{table}\n\n{collections} in {runs} that passed.\n"))?;
    table.failures().iter().try_for_each(|failure| print(&format!("FAILED {failure}\n")))?;
    if table.failures().is_empty() && table.collections() == 0 {
        return Err(Error::Failed(anyhow!("no counter that ends in `_collections` or `_cycles` has grown")));
    }
    Ok(if table.failures().is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
