//! Reads an experiment file into configurations that are known to be able to run.
//!
//! `yaml` builds a tree with lines; `sweep` multiplies the lists of each collector and workload; `plan`
//! pairs those as `pairing` says, labels them and has `fit` check them; `stray` explains any key that
//! nothing read.

pub mod common;
mod error;
pub(crate) mod fit;
mod labels;
mod minimum;
mod pairing;
mod plan;
mod presentation;
mod schema;
mod scope;
mod stray;
mod sweep;
mod value;
mod yaml;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, ensure};
use gclab_report::folder::Host;
use gclab_report::presentation::Presentation;
use gclab_report::record::Settings;
use serde::{Deserialize, Serialize};

use self::error::Result;
pub use self::error::{Mistake, unknown};
use self::plan::{Entry, Plan};
pub use self::schema::schema;
use self::scope::Section;
use self::sweep::Variant;
use self::yaml::Content;
use crate::lab::Lab;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// An experiment, resolved.
#[derive(Clone, Debug, PartialEq)]
pub struct Experiment {
    /// As the file gives it, or the file's stem.
    pub name: String,
    /// The file's text.
    pub source: String,
    /// What is to run.
    pub runs: Runs,
    /// What its report is to show.
    pub presentation: Presentation,
}

/// What an experiment runs, before calibration.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Runs {
    /// Numbered from 1, and never empty. A heap or rate that is yet to be calibrated is zero.
    pub configurations: Vec<Settings>,
    /// The numbers of those that also get a profiling run.
    pub profiled: BTreeSet<usize>,
    /// The numbers of those that leave the width of references open.
    pub any_width: BTreeSet<usize>,
    /// The runs whose minimum heap must be found.
    pub heap_searches: Vec<Settings>,
    /// For the number of each configuration whose heap is a multiple, the index of its search.
    #[serde(default)]
    pub search_of: BTreeMap<usize, usize>,
}

impl Runs {
    /// Whether some heap or rate is relative.
    pub fn needs_calibration(&self) -> bool {
        self.configurations.iter().any(|settings| settings.heap_multiple.or(settings.load_fraction).is_some())
    }
}

impl Experiment {
    /// Reads a file. An error names it, and the line.
    pub fn load(path: &Path, lab: &dyn Lab, host: &Host) -> anyhow::Result<Self> {
        let source = read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        Self::parse(&source, &stem, lab, host).map_err(|mistake| mistake.in_file(path))
    }

    /// Reads a file's text.
    pub fn parse(source: &str, default_name: &str, lab: &dyn Lab, host: &Host) -> Result<Self> {
        let document = yaml::parse(source)?;
        let Content::Mapping(fields) = document.content else {
            return Err(Mistake::at(document.line, "expected a mapping with `collectors:` and `workloads:`"));
        };
        let top = &Section::new(document.line, fields);
        let name = top.get("name").map(|field| value::caption(&field.value, "name")).transpose()?;
        let collectors = entries(top, "collectors", |entry| sweep::collectors(lab, entry, top))?;
        let workloads = entries(top, common::WORKLOADS, |entry| sweep::workloads(lab, entry, top))?;
        let presentation = presentation::read(top)?;
        let runs = Plan { lab, host, top, collectors, workloads }.runs()?;
        presentation::check(&presentation, top, &runs.configurations)?;
        Ok(Self {
            name: name.unwrap_or_else(|| default_name.to_owned()),
            source: source.to_owned(),
            runs,
            presentation,
        })
    }
}

fn read(path: &Path) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "it is larger than the limit of 1MiB");
    String::from_utf8(bytes).context("it must be saved as UTF-8")
}

fn entries(
    top: &Section,
    key: &'static str,
    sweep: impl Fn(&Section) -> Result<Vec<Variant>>,
) -> Result<Vec<Entry>> {
    let (mut entries, mut count) = (Vec::new(), 0);
    for item in top.get(key).ok_or_else(|| missing(top, key))?.items()? {
        let section = Section::entry(item);
        let variants = sweep(&section)?;
        count += variants.len();
        sweep::limit(count, section.line)?;
        entries.push(Entry { section, variants });
    }
    Ok(entries)
}

fn missing(top: &Section, key: &str) -> Mistake {
    match top.fields().iter().find(|field| strsim::damerau_levenshtein(&field.key, key) <= 3) {
        Some(typo) => Mistake::at(typo.line, unknown("key", &typo.key, &[key])),
        None => Mistake::at(top.line, format!("`{key}` is missing; `gclab list` shows the choices")),
    }
}
