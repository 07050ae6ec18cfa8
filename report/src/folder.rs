//! Where things are in a result folder, and how its records are read and written.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::{DeserializeOwned, IgnoredAny};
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
        self.prepare_to_append()?;
        self.write_source(source)?;
        self.write_manifest(manifest)
    }

    /// Creates what records are added to, and removes any last line that an interruption cut short.
    pub fn prepare_to_append(&self) -> Result<()> {
        fs::create_dir_all(self.0.join(INVOCATIONS)).with_context(|| self.cannot_write(INVOCATIONS))?;
        self.append_line(RUNS, "")?;
        [RUNS, PROFILES, NOISE].into_iter().try_for_each(|name| self.drop_torn_line(name))
    }

    /// Cuts a file, if it exists, back to its last line break.
    pub fn drop_torn_line(&self, name: &str) -> Result<()> {
        let path = self.0.join(name);
        let cut = || -> io::Result<()> {
            let bytes = if path.exists() { fs::read(&path)? } else { Vec::new() };
            let whole = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |index| index + 1);
            let last = &bytes[whole..];
            if last.is_empty() {
                return Ok(());
            }
            let mut file = File::options().append(true).open(&path)?;
            // A line that lacks only its break has been read as a record, and stays one.
            match serde_json::from_slice::<IgnoredAny>(last) {
                Ok(_) => file.write_all(b"\n"),
                Err(_) => file.set_len(whole as u64),
            }
        };
        cut().with_context(|| self.cannot_write(name))
    }

    /// Keeps the experiment file's text.
    pub fn write_source(&self, source: &str) -> Result<()> {
        self.write("experiment.yaml", source.as_bytes())
    }

    /// Writes `manifest.json`.
    pub fn write_manifest(&self, manifest: &Manifest) -> Result<()> {
        self.write_json(MANIFEST, manifest)
    }

    /// Like [`write`](Self::write), with a value as JSON.
    pub fn write_json(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.write(name, (serde_json::to_string_pretty(value)? + "\n").as_bytes())
    }

    /// Replaces a file in one step, so that an interruption or a full disk leaves the old one or the new.
    pub fn write(&self, name: &str, contents: &[u8]) -> Result<()> {
        let (path, draft) = (self.0.join(name), self.0.join(format!("{name}.new")));
        fs::write(&draft, contents)
            .and_then(|()| File::open(&draft)?.sync_all())
            .and_then(|()| fs::rename(&draft, &path))
            .inspect_err(|_| drop(fs::remove_file(&draft)))
            .with_context(|| self.cannot_write(name))
    }

    /// Moves the files of these invocations, as far as they are still here, into another result folder.
    pub fn move_invocations(&self, records: &[Record], other: &Self) -> Result<()> {
        let stems: BTreeSet<_> =
            records.iter().map(|it| self.invocation_stem(&it.settings, it.invocation)).collect();
        for entry in fs::read_dir(self.0.join(INVOCATIONS))?.collect::<io::Result<Vec<_>>>()? {
            // An extension may have two parts.
            if stems.contains(&entry.path().with_extension("").with_extension("")) {
                fs::rename(entry.path(), other.0.join(INVOCATIONS).join(entry.file_name()))?;
            }
        }
        Ok(())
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
        self.append_json(PROFILES, profile)
    }

    /// Adds a line to `noise.jsonl`.
    pub fn append_noise(&self, noise: &Noise) -> Result<()> {
        self.append_json(NOISE, noise)
    }

    /// Adds a value to a file, as a line of JSON.
    pub fn append_json(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.append_line(name, &(serde_json::to_string(value)? + "\n"))
    }

    fn append_line(&self, name: &str, line: &str) -> Result<()> {
        let file = File::options().create(true).append(true).open(self.0.join(name));
        file.and_then(|mut file| file.write_all(line.as_bytes())).with_context(|| self.cannot_write(name))
    }

    /// Returns when `runs.jsonl` is on the disk.
    pub fn sync_records(&self) -> Result<()> {
        File::open(self.0.join(RUNS))
            .and_then(|file| file.sync_data())
            .with_context(|| self.cannot_write(RUNS))
    }

    /// Replaces `runs.jsonl` in one step.
    pub fn replace(&self, records: &[Record]) -> Result<()> {
        self.write(RUNS, records.iter().map(Record::to_line).collect::<Result<String, _>>()?.as_bytes())
    }

    /// Whether a campaign here has got past its calibration.
    pub fn has_manifest(&self) -> bool {
        self.0.join(MANIFEST).exists()
    }

    /// Reads `manifest.json`.
    pub fn manifest(&self) -> Result<Manifest> {
        parse(&self.read(MANIFEST)?).with_context(|| self.0.join(MANIFEST).display().to_string())
    }

    /// Reads `runs.jsonl`, less a last line that an interruption cut short. Each record gets the number of
    /// invocations that is planned now, since more may have been added after it was written.
    pub fn records(&self) -> Result<Vec<Record>> {
        let mut records = self.lines(RUNS, parse_record)?;
        let planned = if self.has_manifest() { self.manifest()?.configurations } else { Vec::new() };
        let planned: BTreeMap<_, _> = planned.iter().map(|it| (it.configuration, it.invocations)).collect();
        for Record { settings, .. } in &mut records {
            settings.invocations = *planned.get(&settings.configuration).unwrap_or(&settings.invocations);
        }
        Ok(records)
    }

    /// Reads `profiles.jsonl`, which is there only with `profile: true`.
    pub fn profiles(&self) -> Result<Vec<Profile>> {
        self.optional_lines(PROFILES)
    }

    /// Reads `noise.jsonl`, the idle controls. Older folders have none.
    pub fn noise(&self) -> Result<Vec<Noise>> {
        self.optional_lines(NOISE)
    }

    /// Reads a file of JSON lines that need not exist.
    pub fn optional_lines<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>> {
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
        let bytes = fs::read(self.0.join(name))
            .with_context(|| format!("{} is not a result folder: cannot read {name}", self.0.display()))?;
        // A line may have been cut short in the middle of a character.
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn cannot_write(&self, name: &str) -> String {
        format!("cannot write {}", self.0.join(name).display())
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
