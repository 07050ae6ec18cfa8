//! The files that each invocation leaves beside its record: its histograms and its events.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

use crate::hdr::{self, Interval};

/// The distributions of one invocation, in nanoseconds.
#[derive(Clone, Debug, PartialEq)]
pub struct Histograms {
    /// Per operation.
    pub latency: Histogram<u64>,
    /// Per pause.
    pub pause: Histogram<u64>,
    /// Per stall.
    pub stall: Histogram<u64>,
}

impl Histograms {
    /// Writes `<stem>.hlog`, with one tagged interval each.
    pub fn write(&self, stem: &Path, wall: Duration) -> Result<()> {
        let tagged = [("latency", &self.latency), ("pause", &self.pause), ("stall", &self.stall)];
        let intervals = tagged.map(|(tag, histogram)| Interval {
            tag: Some(tag),
            start: Duration::ZERO,
            length: wall,
            histogram: histogram.clone(),
        });
        Ok(fs::write(stem.with_extension("hlog"), hdr::log(intervals)?)?)
    }

    /// Reads what [`write`](Self::write) wrote.
    pub fn read(stem: &Path) -> Result<Self> {
        let path = stem.with_extension("hlog");
        let read = || -> Result<Self> {
            let log = fs::read(&path)?;
            let tagged = |tag| hdr::tagged(&log, tag);
            Ok(Self { latency: tagged("latency")?, pause: tagged("pause")?, stall: tagged("stall")? })
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }
}

/// A histogram of three significant digits that grows as needed.
pub fn empty_histogram() -> Histogram<u64> {
    Histogram::new(3).expect("three digits are a valid precision")
}

/// Something that the collector did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// The pause's or phase's name, the stall's cause, the counter or the level.
    pub name: String,
    /// Since the first measured operation.
    pub start_ns: u64,
    /// What sort of thing it was.
    #[serde(flatten)]
    pub kind: EventKind,
    /// Why a pause was requested, where that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The name of the thread that a pause waited for longest, where that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slowest: Option<String>,
}

/// The sorts of [`Event`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[expect(missing_docs, reason = "docs/results.md defines each kind")]
pub enum EventKind {
    Pause { duration_ns: u64 },
    Phase { duration_ns: u64 },
    Stall { duration_ns: u64 },
    Count { amount: u64 },
    Level { bytes: u64 },
}

/// Returns when an invocation's histograms and events are on the disk.
pub fn sync(stem: &Path) -> Result<()> {
    ["hlog", "events.jsonl"].map(|extension| stem.with_extension(extension)).iter().try_for_each(|path| {
        File::open(path)
            .and_then(|file| file.sync_data())
            .with_context(|| format!("cannot write {}", path.display()))
    })
}

/// Reads what [`write_events`] wrote.
pub(crate) fn read_events(stem: &Path) -> Result<Vec<Event>> {
    let path = stem.with_extension("events.jsonl");
    let read = || -> Result<Vec<Event>> {
        Ok(fs::read_to_string(&path)?.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Writes `<stem>.events.jsonl`.
pub fn write_events(stem: &Path, events: impl IntoIterator<Item = Event>) -> Result<()> {
    let mut file = BufWriter::new(File::create(stem.with_extension("events.jsonl"))?);
    for event in events {
        serde_json::to_writer(&mut file, &event)?;
        writeln!(file)?;
    }
    Ok(file.flush()?)
}
