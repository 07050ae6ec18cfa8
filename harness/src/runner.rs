//! Runs one invocation, in a process of this program or in a JVM.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use gclab_report::folder::Folder;
use gclab_report::record::{Settings, Status};

use crate::child::{self, Outcome};
use crate::hotspot::{self, Twins};
use crate::lab::Lab;
use crate::process;

/// Has a folder for files that no result needs, and removes it in the end.
pub struct Runner<'a> {
    scratch: PathBuf,
    twins: Twins<'a>,
}

impl<'a> Runner<'a> {
    pub fn new(lab: &'a dyn Lab, folder: &Folder) -> Result<Self> {
        let scratch = std::path::absolute(folder.path().join("scratch"))?;
        fs::create_dir_all(&scratch).with_context(|| format!("cannot create {}", scratch.display()))?;
        Ok(Self { twins: Twins::new(lab, &scratch), scratch })
    }

    /// Leaves its files beside `stem`. Whatever befalls the process is an outcome. An error is trouble that
    /// says nothing about the configuration, such as a full disk, and leaves the run to be done again.
    pub fn invoke(&mut self, settings: &Settings, stem: &Path) -> Result<Outcome> {
        let outcome = match settings.collector.as_str() {
            hotspot::NAME => self.twins.invoke(settings, stem)?,
            _ => invoke_child(settings, stem)?,
        };
        if outcome.status == Status::Crashed {
            // Printing to a full disk is enough to crash a process.
            let write = |mut file: File| file.write_all(&[1; 1 << 16]).and_then(|()| file.sync_all());
            File::create(self.scratch.join("space"))
                .and_then(write)
                .with_context(|| format!("cannot write in {}", self.scratch.display()))?;
        }
        Ok(outcome)
    }

    /// A run whose files are not kept.
    pub fn probe(&mut self, settings: &Settings) -> Result<Outcome> {
        self.invoke(settings, &self.scratch.join("probe"))
    }
}

impl Drop for Runner<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.scratch);
    }
}

fn invoke_child(settings: &Settings, stem: &Path) -> Result<Outcome> {
    // An interrupted run may have left one.
    Outcome::take(stem);
    let mut command = Command::new(this_program()?);
    command.arg(child::SUBCOMMAND).arg("--").arg(stem);
    let ended = process::run(command, &(serde_json::to_string(settings)? + "\n"), settings, stem)?;
    Ok(Outcome::take(stem).filter(|_| ended.succeeded()).unwrap_or_else(|| ended.failure()))
}

/// On Linux this stays the same build even if cargo replaces the file during a campaign.
pub fn this_program() -> Result<PathBuf> {
    Ok(if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? })
}
