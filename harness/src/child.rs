//! The process of one invocation.
//!
//! It reads its settings as one line of JSON on standard input, and leaves its outcome in a file, so that
//! a plug-in may print whatever it likes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io, process, thread};

use anyhow::Result;
use gclab_report::record::{Metrics, Settings, Status};
use gclab_report::text;
use serde::{Deserialize, Serialize};

use crate::campaign::say;
use crate::lab::{Failure, Lab};
use crate::{host, metrics, settings};

/// The hidden subcommand that must call [`serve`] with its one argument.
pub const SUBCOMMAND: &str = "invoke-child";

/// The exit status of a process that could not write its files, which is no fault of the collector's.
pub(crate) const CANNOT_SAVE: u8 = 74;

/// How an invocation ended.
#[derive(Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub status: Status,
    pub message: Option<String>,
    pub peak_rss_bytes: Option<u64>,
    pub metrics: Option<Metrics>,
    pub profile: BTreeMap<String, f64>,
}

impl Outcome {
    pub fn failed(status: Status, message: String) -> Self {
        Self { status, message: Some(message), peak_rss_bytes: None, metrics: None, profile: BTreeMap::new() }
    }

    pub fn out_of_memory(settings: &Settings) -> Self {
        Self::failed(
            Status::OutOfMemory,
            format!("out of memory in a heap of {}", text::bytes(settings.heap_bytes)),
        )
    }

    /// Reads and removes the one that a process left.
    pub fn take(stem: &Path) -> Option<Self> {
        let json = fs::read(Self::path(stem)).ok()?;
        fs::remove_file(Self::path(stem)).ok()?;
        serde_json::from_slice(&json).ok()
    }

    fn path(stem: &Path) -> PathBuf {
        stem.with_extension("outcome")
    }
}

/// Runs one invocation, and writes its files beside `stem`.
pub fn serve(lab: &dyn Lab, stem: &Path) -> ExitCode {
    invoke(lab, stem).map_or_else(
        |error| {
            say(&format!("{error:#}"));
            CANNOT_SAVE.into()
        },
        |()| ExitCode::SUCCESS,
    )
}

fn invoke(lab: &dyn Lab, stem: &Path) -> Result<()> {
    // Linux would list this process as `exe`, after the link that started it. Elsewhere this fails.
    let _ = fs::write("/proc/self/comm", "gclab");
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let settings: Settings = serde_json::from_str(&line)?;
    thread::spawn(exit_with_parent);
    let result = lab.invoke(&settings::configuration(&settings));
    let peak_rss_bytes = host::peak_rss_bytes();
    let outcome = match result {
        Ok(mut measurement) => {
            // JSON has no other numbers.
            measurement.profile.retain(|_, figure| figure.is_finite());
            let profile = measurement.profile.clone();
            let metrics = Some(metrics::save(measurement, stem)?);
            Outcome { status: Status::Ok, message: None, peak_rss_bytes, metrics, profile }
        }
        Err(Failure::OutOfMemory) => Outcome::out_of_memory(&settings),
        Err(Failure::Crashed(message)) => Outcome::failed(Status::Crashed, message),
    };
    Ok(fs::write(Outcome::path(stem), serde_json::to_vec(&Outcome { peak_rss_bytes, ..outcome })?)?)
}

/// Sleeps on standard input, which the parent holds open until it dies, by whatever signal.
fn exit_with_parent() {
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    process::exit(1);
}
