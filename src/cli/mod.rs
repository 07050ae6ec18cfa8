//! The `gclab` command, over any registry.

mod init;
mod list;
mod run;
mod verify;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use gclab_harness::child;
use gclab_harness::lab::Lab;
use gclab_report::Report;
use gclab_report::folder::Folder;
use gclab_verify::Subjects;

/// A testbed for concurrent garbage collection
#[derive(Parser)]
#[command(name = "gclab", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run an experiment and report on it
    Run(run::Arguments),
    /// Rebuild the report of a result folder from its records, without running anything
    Report {
        /// A folder that `gclab run` filled
        dir: PathBuf,
    },
    /// Model-check barriers, collectors and protocols
    Verify(verify::Arguments),
    /// List collectors, barriers, workloads, their settings, and what combines with what
    List,
    /// Write a commented experiment file into the current folder
    Init {
        /// A bundled study, such as `quickstart`; without it, a starter
        study: Option<String>,
    },
    #[command(name = child::SUBCOMMAND, hide = true)]
    Child { stem: PathBuf },
}

/// Why a command did not finish.
enum Error {
    /// Found before anything ran.
    BadInput(anyhow::Error),
    Failed(anyhow::Error),
}

/// A registry that can also be model-checked.
pub trait Checkable: Lab {
    /// Every barrier set, compiled for the model checker.
    fn subjects(&self) -> &Subjects;
}

/// Runs the command that the process's arguments name.
///
/// Call it first thing in `main`, always with the same registry: each invocation of an experiment starts
/// this program again.
pub fn main(lab: &dyn Checkable) -> ExitCode {
    let (error, status) = match execute(Arguments::parse().command, lab) {
        Ok(status) => return status,
        Err(Error::Failed(error)) => (error, 1),
        Err(Error::BadInput(error)) => (error, 2),
    };
    eprintln!("error: {error:#}");
    ExitCode::from(status)
}

fn execute(command: Command, lab: &dyn Checkable) -> Result<ExitCode, Error> {
    match command {
        Command::Run(arguments) => return run::run(&arguments, lab),
        Command::Report { dir } => {
            let folder = Folder::at(dir);
            return conclude(&gclab_report::write(&folder).map_err(Error::BadInput)?, &folder);
        }
        Command::Verify(arguments) => return verify::verify(&arguments, lab.subjects()),
        Command::List => print(&list::render(lab))?,
        Command::Init { study } => print(&init::write(study.as_deref()).map_err(Error::BadInput)?)?,
        Command::Child { stem } => child::serve(lab, &stem).map_err(Error::Failed)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn conclude(report: &Report, folder: &Folder) -> Result<ExitCode, Error> {
    print(&format!(
        "{}\nRecords, histograms and figures are in {}\n",
        report.summary,
        folder.path().display()
    ))?;
    Ok(if report.succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A reader that has seen enough, such as `head`, is no error.
fn print(text: &str) -> Result<(), Error> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::Failed(error.into())),
        _ => Ok(()),
    }
}
