//! Runs every invocation of an experiment, one at a time, and records each as it ends.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use gclab_report::checksums::{self, Work};
use gclab_report::folder::Folder;
use gclab_report::record::{FORMAT, Profile, Record, Settings, Status};
use indicatif::{ProgressBar, ProgressStyle};

use crate::child::Outcome;
use crate::process;

/// The order of the runs: rounds in which each configuration has one invocation, so that a drift of the
/// machine falls on all alike. Each round starts one configuration later than the last.
pub fn schedule(configurations: &[Settings]) -> Vec<(&Settings, u64)> {
    let rounds = configurations.iter().map(|settings| settings.invocations).max().unwrap_or(0);
    let round = |invocation: u64| {
        let rotated = configurations.iter().cycle().skip((invocation as usize - 1) % configurations.len());
        let due =
            rotated.take(configurations.len()).filter(move |settings| invocation <= settings.invocations);
        due.map(move |settings| (settings, invocation))
    };
    (1..=rounds).flat_map(round).collect()
}

/// Fills a folder that was just created. The current program must serve
/// [`child::SUBCOMMAND`](crate::child::SUBCOMMAND).
pub fn run(configurations: &[Settings], folder: &Folder) -> Result<()> {
    let runs = schedule(configurations);
    let progress = progress_bar(runs.len())?;
    let mut journal = Journal { folder, records: Vec::new(), checksums: BTreeMap::new() };
    for (settings, invocation) in runs {
        progress.set_message(format!("{}, {}", settings.workload_label, settings.label));
        let record = journal.add(invoke(settings, invocation, folder)?)?;
        progress.inc(1);
        announce(&progress, record);
    }
    progress.finish_and_clear();
    Ok(())
}

/// Adds an untimed run that counts what the workload does.
pub fn profile(settings: &Settings, folder: &Folder) -> Result<()> {
    let settings = Settings { profile: true, ..settings.clone() };
    let Outcome { status, message, profile, .. } =
        process::invoke(&settings, &folder.invocation_stem(&settings, 0))?;
    folder.append_profile(&Profile { settings, status, message, figures: profile })
}

fn invoke(settings: &Settings, invocation: u64, folder: &Folder) -> Result<Record> {
    let started = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
    let Outcome { status, message, peak_rss_bytes, metrics, .. } =
        process::invoke(settings, &folder.invocation_stem(settings, invocation))?;
    let settings = settings.clone();
    let host = sysinfo::System::host_name();
    Ok(Record {
        format: FORMAT,
        settings,
        invocation,
        started,
        host,
        status,
        message,
        peak_rss_bytes,
        metrics,
    })
}

/// Keeps `runs.jsonl` true after every run.
struct Journal<'a> {
    folder: &'a Folder,
    records: Vec<Record>,
    checksums: BTreeMap<Work, BTreeSet<String>>,
}

impl Journal<'_> {
    /// Appends a record. One that disputes a checksum can change the verdict on earlier lines, so then
    /// the file is replaced.
    fn add(&mut self, record: Record) -> Result<&Record> {
        let seen = self.checksums.entry(Work::of(&record.settings)).or_default();
        seen.extend(record.metrics.iter().map(|metrics| metrics.checksum.clone()));
        let index = self.records.len();
        self.records.push(record);
        if seen.len() > 1 {
            checksums::judge(&mut self.records);
            self.folder.replace(&self.records)?;
        } else {
            self.folder.append(&self.records[index])?;
        }
        Ok(&self.records[index])
    }
}

/// It has no ticker, so it is drawn only between runs and takes no processor from them.
fn progress_bar(runs: usize) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len}, {left} left  {wide_msg}")?.with_key(
        "left",
        |state: &indicatif::ProgressState, out: &mut dyn std::fmt::Write| {
            let _ = out.write_str(&time_left(state.elapsed(), state.pos(), state.len().unwrap_or(0)));
        },
    );
    Ok(ProgressBar::new(runs as u64).with_style(style))
}

/// From the mean of all runs so far, since neighbouring runs differ too much for a moving average.
fn time_left(elapsed: Duration, done: u64, runs: u64) -> String {
    if done == 0 {
        return "unknown time".to_owned();
    }
    let seconds = elapsed.as_secs_f64() * (runs - done) as f64 / done as f64;
    humantime::format_duration(Duration::from_secs(seconds.ceil() as u64)).to_string()
}

/// A terminal gets a line for each failure; a log, which has no bar, gets one for each run.
fn announce(progress: &ProgressBar, record: &Record) {
    let Record { settings: Settings { workload_label, label, .. }, invocation, status, .. } = record;
    let line = format!("{workload_label}, {label}, invocation {invocation}: {status}");
    if progress.is_hidden() {
        let (done, runs) = (progress.position(), progress.length().unwrap_or(0));
        let left = time_left(progress.elapsed(), done, runs);
        // A closed log is no reason to lose a campaign.
        let _ = writeln!(io::stderr(), "[{done}/{runs}, {left} left] {line}");
    } else if *status != Status::Ok {
        progress.println(line);
    }
}
