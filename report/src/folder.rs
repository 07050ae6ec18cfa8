//! Where things are in a result folder, and how its records are read and written.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::record::{FORMAT, Noise, Profile, Record, Settings, Status};

const RUNS: &str = "runs.jsonl";
const MANIFEST: &str = "manifest.json";
const PROFILES: &str = "profiles.jsonl";
const NOISE: &str = "noise.jsonl";
const INVOCATIONS: &str = "invocations";

/// What was planned, and where it ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// See [`FORMAT`].
    pub format: u32,
    /// The experiment's name.
    pub name: String,
    /// The program.
    pub build: Build,
    /// The machine.
    pub host: Host,
    /// The resolved experiment.
    pub configurations: Vec<Settings>,
}

/// The program that ran an experiment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Build {
    /// gclab's version.
    pub version: String,
    /// gclab's commit, ending in `-dirty` if files differed from it. None outside a checkout.
    pub commit: Option<String>,
    /// As `rustc --version` has it.
    pub compiler: String,
    /// The target triple.
    pub target: String,
    /// Cargo's `opt-level`.
    pub opt_level: String,
    /// Extra flags of the compiler.
    pub rustflags: String,
    /// Tells apart any two builds, even of one commit or of a user's own crate.
    #[serde(default)]
    pub fingerprint: Option<String>,
}

/// The machine that ran an experiment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Host {
    /// Its host name.
    pub name: Option<String>,
    /// The operating system.
    pub system: Option<String>,
    /// The kernel's version.
    pub kernel: Option<String>,
    /// The processor's model.
    pub processor: Option<String>,
    /// The cores that the process could use.
    pub cores: usize,
    /// The memory that the process could use.
    pub memory_bytes: u64,
}

/// A result folder.
#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

impl Folder {
    /// The folder at `path`, which need not exist yet.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Whether something is there that [`create`](Self::create) would not touch.
    pub fn is_taken(&self) -> bool {
        fs::read_dir(&self.0).map_or_else(|_| self.0.exists(), |mut entries| entries.next().is_some())
    }

    /// Starts a campaign in a new or empty folder. `source` is the experiment file's text.
    pub fn create(&self, manifest: &Manifest, source: &str) -> Result<()> {
        let path = self.0.display();
        ensure!(!self.is_taken(), "{path} is not an empty folder, and results are never overwritten");
        let fill = || -> Result<()> {
            fs::create_dir_all(&self.0)?;
            // Of two campaigns that race for a folder, only one creates this file.
            File::create_new(self.0.join(RUNS))?;
            fs::create_dir(self.0.join(INVOCATIONS))?;
            fs::write(self.0.join("experiment.yaml"), source)?;
            Ok(fs::write(self.0.join(MANIFEST), serde_json::to_string_pretty(manifest)? + "\n")?)
        };
        fill().with_context(|| format!("cannot create results in {path}"))
    }

    /// The path, less the extension, of one invocation's own files.
    pub fn invocation_stem(&self, settings: &Settings, invocation: u64) -> PathBuf {
        self.0.join(INVOCATIONS).join(format!("{:03}-{invocation:02}", settings.configuration))
    }

    /// Adds a line to `runs.jsonl`.
    pub fn append(&self, record: &Record) -> Result<()> {
        self.append_line(RUNS, &record.to_line()?)
    }

    /// Adds a line to `profiles.jsonl`.
    pub fn append_profile(&self, profile: &Profile) -> Result<()> {
        self.append_line(PROFILES, &(serde_json::to_string(profile)? + "\n"))
    }

    fn append_line(&self, name: &str, line: &str) -> Result<()> {
        let path = self.0.join(name);
        let file = File::options().create(true).append(true).open(&path);
        file.and_then(|mut file| file.write_all(line.as_bytes()))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Replaces `runs.jsonl` in one step, so that an interruption leaves the old lines or the new.
    pub fn replace(&self, records: &[Record]) -> Result<()> {
        let lines: String = records.iter().map(Record::to_line).collect::<Result<_, _>>()?;
        let (path, draft) = (self.0.join(RUNS), self.0.join("runs.jsonl.new"));
        fs::write(&draft, lines)
            .and_then(|()| File::open(&draft)?.sync_all())
            .and_then(|()| fs::rename(&draft, &path))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Reads `manifest.json`.
    pub fn manifest(&self) -> Result<Manifest> {
        parse(&self.read(MANIFEST)?).with_context(|| self.0.join(MANIFEST).display().to_string())
    }

    /// Reads `runs.jsonl`, less a last line that an interruption cut short.
    pub fn records(&self) -> Result<Vec<Record>> {
        self.lines(RUNS, parse_record)
    }

    /// Reads `profiles.jsonl`, which is there only with `profile: true`.
    pub fn profiles(&self) -> Result<Vec<Profile>> {
        self.optional_lines(PROFILES)
    }

    /// Reads `noise.jsonl`, the idle controls. Older folders have none.
    pub fn noise(&self) -> Result<Vec<Noise>> {
        self.optional_lines(NOISE)
    }

    fn optional_lines<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>> {
        if !self.0.join(name).exists() {
            return Ok(Vec::new());
        }
        self.lines(name, |line| Ok(serde_json::from_str(line)?))
    }

    fn lines<T>(&self, name: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
        let mut values = Vec::new();
        for (index, line) in self.read(name)?.split_inclusive('\n').enumerate() {
            match parse(line) {
                Ok(value) => values.push(value),
                Err(_) if !line.ends_with('\n') || line.trim().is_empty() => {}
                Err(error) => {
                    return Err(error.context(format!("{}:{}", self.0.join(name).display(), index + 1)));
                }
            }
        }
        Ok(values)
    }

    fn read(&self, name: &str) -> Result<String> {
        fs::read_to_string(self.0.join(name))
            .with_context(|| format!("{} is not a result folder: cannot read {name}", self.0.display()))
    }
}

fn parse_record(line: &str) -> Result<Record> {
    let record: Record = parse(line)?;
    ensure!(
        record.status != Status::Ok || record.metrics.is_some(),
        "the run is `ok` but lacks a measurement"
    );
    Ok(record)
}

fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let Versioned { format } = serde_json::from_str(json)?;
    ensure!(format <= FORMAT, "format {format} needs a newer gclab; this one reads up to format {FORMAT}");
    Ok(serde_json::from_str(json)?)
}
