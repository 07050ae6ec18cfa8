//! Starts an invocation's process and sleeps until it ends.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use gclab_report::record::{Settings, Status};
use libc::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use wait_timeout::ChildExt;

use crate::child::{CANNOT_SAVE, Outcome};

const QUOTED_OUTPUT_BYTES: u64 = 2000;
/// A user, a scheduler or a limit on files sends these, and no fault of a collector.
const INTERRUPTIONS: [i32; 4] = [SIGHUP, SIGINT, SIGTERM, SIGXFSZ];

/// How a process ended.
pub struct Ended {
    /// None if it had to be killed.
    pub exit: Option<ExitStatus>,
    /// The end of what it printed, to follow a message.
    pub output: String,
    timeout: Duration,
}

impl Ended {
    pub fn succeeded(&self) -> bool {
        self.exit.is_some_and(|exit| exit.success())
    }

    /// The outcome of a process that reported none.
    pub fn failure(&self) -> Outcome {
        let (output, timeout) = (&self.output, humantime::format_duration(self.timeout));
        match self.exit {
            Some(exit) => Outcome::failed(Status::Crashed, format!("the process ended with {exit}{output}")),
            None => {
                Outcome::failed(Status::Timeout, format!("killed after the timeout of {timeout}{output}"))
            }
        }
    }
}

/// Runs a command that reads `input`, and exits when its standard input closes. What it prints is kept
/// beside `stem`.
pub fn run(command: Command, input: &str, settings: &Settings, stem: &Path) -> Result<Ended> {
    let (log, timeout) = (stem.with_extension("log"), Duration::from_nanos(settings.timeout_ns));
    let file = File::create(&log).with_context(|| format!("cannot write {}", log.display()))?;
    let exit = wait(command, input, file, timeout).context("cannot run an invocation's process")?;
    let output = take_output(&log)?;
    if let Some(exit) = exit.filter(|exit| exit.signal().is_some_and(|it| INTERRUPTIONS.contains(&it))) {
        bail!("a run was interrupted by {exit}");
    }
    if exit.and_then(|exit| exit.code()) == Some(CANNOT_SAVE.into()) {
        // On a full disk it cannot even say why.
        let cause = if output.is_empty() { "; is the disk full?" } else { &output };
        bail!("cannot write the files of {}{cause}", stem.display());
    }
    Ok(Ended { exit, output, timeout })
}

fn wait(mut command: Command, input: &str, output: File, timeout: Duration) -> Result<Option<ExitStatus>> {
    let mut child = command.stdin(Stdio::piped()).stdout(output.try_clone()?).stderr(output).spawn()?;
    // Held until the end: the child exits when this closes.
    let mut lifeline = child.stdin.take().context("no pipe to the process")?;
    // This fails only if the child is already dead, which its exit status tells better.
    let _ = lifeline.write_all(input.as_bytes());
    let exit = child.wait_timeout(timeout)?;
    if exit.is_none() {
        child.kill()?;
        child.wait()?;
    }
    Ok(exit)
}

/// An empty log is removed.
fn take_output(log: &Path) -> Result<String> {
    let output = tail(log)?;
    if fs::metadata(log)?.len() == 0 {
        fs::remove_file(log)?;
    }
    Ok(output)
}

/// The end of a log, to follow a message.
pub fn tail(log: &Path) -> Result<String> {
    let (mut file, mut tail) = (File::open(log)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(QUOTED_OUTPUT_BYTES)))?;
    file.read_to_end(&mut tail)?;
    Ok(if tail.is_empty() { String::new() } else { format!(": {}", String::from_utf8_lossy(&tail).trim()) })
}
