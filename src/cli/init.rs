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

/// The name and contents of each bundled study.
pub fn studies() -> impl Iterator<Item = (&'static str, &'static [u8])> {
    EXPERIMENTS
        .files()
        .filter_map(|file| Some((file.path().to_str()?.strip_suffix(".yaml")?, file.contents())))
}

fn bundled(study: &str) -> Result<(&'static str, &'static [u8])> {
    let wanted = study.to_lowercase().replace('_', "-");
    let found = studies().find(|(name, _)| name.replace('_', "-") == wanted.trim_end_matches(".yaml"));
    found.with_context(|| unknown("study", study, &studies().map(|(name, _)| name).collect::<Vec<_>>()))
}
