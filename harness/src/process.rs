//! Starts an invocation's process and sleeps until it ends.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use gclab_report::record::{Settings, Status};
use wait_timeout::ChildExt;

use crate::child::{Outcome, SUBCOMMAND};

const QUOTED_OUTPUT_BYTES: u64 = 2000;

/// Runs one invocation. Whatever befalls the child is an outcome; an error is the parent's own trouble.
pub fn invoke(settings: &Settings, stem: &Path) -> Result<Outcome> {
    let (log, timeout) = (stem.with_extension("log"), Duration::from_nanos(settings.timeout_ns));
    let exit = run(settings, stem, &log, timeout).context("cannot run an invocation's process")?;
    let reported = take_outcome(stem);
    let output = take_output(&log)?;
    Ok(match (exit, reported) {
        (Some(exit), Some(outcome)) if exit.success() => outcome,
        (Some(exit), _) => Outcome::failed(Status::Crashed, format!("the process ended with {exit}{output}")),
        (None, _) => {
            let message =
                format!("killed after the timeout of {}{output}", humantime::format_duration(timeout));
            Outcome::failed(Status::Timeout, message)
        }
    })
}

/// How the process ended, or `None` if it had to be killed.
fn run(settings: &Settings, stem: &Path, log: &Path, timeout: Duration) -> Result<Option<ExitStatus>> {
    let output = File::create(log)?;
    let mut child = Command::new(this_program()?)
        .arg(SUBCOMMAND)
        .arg("--")
        .arg(stem)
        .stdin(Stdio::piped())
        .stdout(output.try_clone()?)
        .stderr(output)
        .spawn()?;
    // Held until the end: the child exits when this closes.
    let mut lifeline = child.stdin.take().context("no pipe to the process")?;
    // This fails only if the child is already dead, which its exit status tells better.
    let _ = lifeline.write_all((serde_json::to_string(settings)? + "\n").as_bytes());
    let exit = child.wait_timeout(timeout)?;
    if exit.is_none() {
        child.kill()?;
        child.wait()?;
    }
    Ok(exit)
}

/// On Linux this stays the same build even if cargo replaces the file during a campaign.
fn this_program() -> Result<PathBuf> {
    Ok(if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? })
}

fn take_outcome(stem: &Path) -> Option<Outcome> {
    let json = fs::read(Outcome::path(stem)).ok()?;
    fs::remove_file(Outcome::path(stem)).ok()?;
    serde_json::from_slice(&json).ok()
}

/// The end of what the process printed, to follow a message. An empty log is removed.
fn take_output(log: &Path) -> Result<String> {
    let mut file = File::open(log)?;
    let length = file.metadata()?.len();
    if length == 0 {
        fs::remove_file(log)?;
        return Ok(String::new());
    }
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(length.saturating_sub(QUOTED_OUTPUT_BYTES)))?;
    file.read_to_end(&mut tail)?;
    Ok(format!(": {}", String::from_utf8_lossy(&tail).trim()))
}
