//! Runs the invocations of an experiment that a folder lacks, one at a time, and records each as it ends.
//!
//! `plan` decides whether a folder holds this campaign; `calibration` settles relative heaps and rates;
//! `journal` keeps the records true; `noise` is the idle control between runs.

mod calibration;
mod cores;
mod journal;
mod noise;
mod plan;
mod progress;

use std::fs::{self, File, TryLockError};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail};
use gclab_report::folder::{Folder, Manifest};
use gclab_report::record::{FORMAT, Profile, Record, Settings};
use gclab_report::trace;

pub use self::journal::{Journal, Run};
pub use self::plan::Plan;
use self::progress::Progress;
pub use self::progress::say;
use crate::child::Outcome;
use crate::experiment::Experiment;
use crate::lab::Lab;
use crate::runner::Runner;

const LOCK: &str = "campaign.lock";
/// A process that has just been killed may hold the lock for a moment yet.
const DYING: Duration = Duration::from_secs(1);

/// Makes this process the one writer of a folder. The system releases it however the process ends.
pub struct Lock {
    _file: File,
}

impl Lock {
    /// Creates the folder if need be.
    pub fn take(folder: &Folder) -> Result<Self> {
        let path = folder.path().display();
        let open = || File::options().create(true).append(true).open(folder.path().join(LOCK));
        let file = (fs::create_dir_all(folder.path()).and_then(|()| open()))
            .with_context(|| format!("cannot create results in {path}"))?;
        let deadline = Instant::now() + DYING;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self { _file: file }),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => thread::sleep(DYING / 100),
                Err(TryLockError::WouldBlock) => bail!("another gclab is running a campaign in {path}"),
                Err(TryLockError::Error(error)) => bail!("cannot lock {path}: {error}"),
            }
        }
    }
}

/// Brings the files that describe a campaign up to date, and calibrates it unless that is done. The folder
/// must have no [`obstacle`](Plan::obstacle) to the plan.
pub fn begin(lab: &dyn Lab, folder: &Folder, plan: &Plan, experiment: &Experiment) -> Result<Manifest> {
    plan.save(folder)?;
    folder.write_source(&experiment.source)?;
    experiment.presentation.save(folder)?;
    let configurations = if folder.has_manifest() {
        let calibrated = folder.manifest()?.configurations.into_iter().zip(&plan.runs.configurations);
        calibrated.map(|(old, new)| Settings { invocations: new.invocations, ..old }).collect()
    } else {
        calibration::settle(lab, folder, plan)?
    };
    let Plan { name, build, host, .. } = plan.clone();
    let manifest = Manifest { format: FORMAT, name, build, host, configurations };
    folder.write_manifest(&manifest)?;
    Ok(manifest)
}

/// The order of the runs: rounds in which each configuration has one invocation, so that a drift of the
/// machine falls on all alike. Each round starts one configuration later than the last. Profiles come last.
pub fn schedule(plan: &Plan) -> Vec<Run> {
    let mut due: Vec<&Settings> = plan.runs.configurations.iter().collect();
    let mut runs = Vec::new();
    for invocation in 1.. {
        due.retain(|settings| invocation <= settings.invocations);
        if due.is_empty() {
            break;
        }
        let (earlier, later) = due.split_at((invocation as usize - 1) % due.len());
        let round = later.iter().chain(earlier);
        runs.extend(round.map(|it| Run { configuration: it.configuration, invocation: Some(invocation) }));
    }
    runs.extend(plan.runs.profiled.iter().map(|&configuration| Run { configuration, invocation: None }));
    runs
}

/// Does these runs of a manifest's configurations. The current program must serve
/// [`child::SUBCOMMAND`](crate::child::SUBCOMMAND).
pub fn run(lab: &dyn Lab, manifest: &Manifest, runs: &[Run], journal: &mut Journal) -> Result<()> {
    let folder = journal.folder().clone();
    let (mut runner, progress) = (Runner::new(lab, &folder)?, Progress::new(runs.len())?);
    let mut control = noise::Control::new(manifest);
    for (index, run) in runs.iter().enumerate() {
        control.before_a_run(&folder)?;
        let settings = &manifest.configurations[run.configuration - 1];
        progress.start(format!("{}, {}", settings.workload_label, settings.label));
        let (what, status) = match run.invocation {
            Some(invocation) => {
                let record = invoke(&mut runner, settings, invocation, &folder)?;
                (format!("invocation {invocation}"), journal.add(record)?)
            }
            None => ("profile".to_owned(), journal.add_profile(&profile(&mut runner, settings)?)?),
        };
        progress.ran(&what, status);
        if index + 1 == runs.len() {
            control.after_the_last_run(&folder)?;
        }
    }
    Ok(())
}

fn invoke(runner: &mut Runner<'_>, settings: &Settings, invocation: u64, folder: &Folder) -> Result<Record> {
    let (started, stem) = (now(), folder.invocation_stem(settings, invocation));
    let Outcome { status, message, peak_rss_bytes, metrics, .. } = runner.invoke(settings, &stem)?;
    if metrics.is_some() {
        // Or a loss of power could leave a record without its histograms.
        trace::sync(&stem)?;
    }
    let (settings, host) = (settings.clone(), crate::host::name());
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

fn profile(runner: &mut Runner<'_>, settings: &Settings) -> Result<Profile> {
    let settings = Settings { profile: true, ..settings.clone() };
    let Outcome { status, message, profile, .. } = runner.probe(&settings)?;
    Ok(Profile { settings, status, message, figures: profile })
}

fn now() -> String {
    humantime::format_rfc3339_millis(SystemTime::now()).to_string()
}
