//! `gclab init`.

use std::fs::File;
use std::io::Write;

use anyhow::{Context, Result};
use gclab_harness::experiment::unknown;
use include_dir::{Dir, include_dir};

static EXPERIMENTS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/experiments");
const STARTER: (&str, &[u8]) = ("experiment", include_bytes!("starter.yaml"));

/// Writes the file, and returns what to tell the user.
pub fn write(study: Option<&str>) -> Result<String> {
    let (name, contents) = study.map_or(Ok(STARTER), bundled)?;
    let path = format!("{name}.yaml");
    File::create_new(&path)
        .and_then(|mut file| file.write_all(contents))
        .with_context(|| format!("cannot create {path}"))?;
    Ok(format!("Wrote {path}. Run it with: gclab run {path}\n"))
}

fn bundled(study: &str) -> Result<(&'static str, &'static [u8])> {
    let named = |file: &'static include_dir::File<'_>| {
        Some((file.path().to_str()?.strip_suffix(".yaml")?, file.contents()))
    };
    let studies: Vec<_> = EXPERIMENTS.files().filter_map(named).collect();
    let found = studies.iter().find(|(name, _)| name.eq_ignore_ascii_case(study.trim_end_matches(".yaml")));
    found
        .copied()
        .with_context(|| unknown("study", study, &studies.iter().map(|study| study.0).collect::<Vec<_>>()))
}
