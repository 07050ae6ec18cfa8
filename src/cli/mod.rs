//! The `gclab` command, over any registry.

mod build;
mod init;
mod list;
mod run;
mod stress;
mod verify;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use gclab_harness::campaign::say;
use gclab_harness::hotspot::WithHotspot;
use gclab_harness::lab::Lab;
use gclab_harness::{child, experiment, host, slurm};
use gclab_report::Report;
use gclab_report::folder::{Build, Folder};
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
    /// Run an experiment, or resume it, and report on it
    Run(run::Arguments),
    /// Rebuild the report of a result folder from its records, without running anything
    Report {
        /// A folder that `gclab run` filled
        #[arg(value_hint = clap::ValueHint::DirPath)]
        dir: PathBuf,
    },
    /// Model-check barriers, collectors and protocols
    Verify(verify::Arguments),
    /// Run random programs on real threads in tiny heaps, with the heap checker on
    Stress(stress::Arguments),
    /// List collectors, barriers, workloads, their settings, and what combines with what
    List,
    /// Write a commented experiment file into the current folder
    Init {
        /// A bundled study, such as `quickstart`; without it, a starter
        study: Option<String>,
    },
    /// Print the JSON Schema of experiment files, for editors
    Schema,
    /// Print a script that completes gclab's commands in a shell
    Completions { shell: clap_complete::Shell },
}

/// What gclab starts itself for. These stand apart, so that no help or completion offers them.
#[derive(Parser)]
enum Service {
    #[command(name = child::SUBCOMMAND)]
    Child { stem: PathBuf },
    #[command(name = slurm::SUBCOMMAND)]
    SlurmTask,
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
    start(lab, None)
}

/// [`main`] for the `gclab` program itself, all of whose sources the build script has seen.
#[doc(hidden)]
pub fn main_of_gclab(lab: &dyn Checkable) -> ExitCode {
    start(lab, option_env!("GCLAB_SOURCES"))
}

fn start(registry: &dyn Checkable, sources: Option<&str>) -> ExitCode {
    let (lab, build) = (&WithHotspot::new(registry), || build::describe(sources));
    let result = match Service::try_parse() {
        Ok(Service::Child { stem }) => return child::serve(registry, &stem),
        Ok(Service::SlurmTask) => build()
            .and_then(|build| slurm::serve(lab, build))
            .map(|()| ExitCode::SUCCESS)
            .map_err(Error::Failed),
        Err(_) => execute(Arguments::parse().command, lab, registry, &build),
    };
    let (error, status) = match result {
        Ok(status) => return status,
        Err(Error::Failed(error)) => (error, 1),
        Err(Error::BadInput(error)) => (error, 2),
    };
    say(&format!("error: {error:#}"));
    ExitCode::from(status)
}

fn execute(
    command: Command,
    lab: &dyn Lab,
    registry: &dyn Checkable,
    build: &dyn Fn() -> anyhow::Result<Build>,
) -> Result<ExitCode, Error> {
    match command {
        Command::Run(arguments) => return run::run(&arguments, lab, build().map_err(Error::Failed)?),
        Command::Report { dir } => {
            let folder = Folder::at(dir);
            return conclude(&gclab_report::write(&folder).map_err(Error::BadInput)?, &folder);
        }
        Command::Verify(arguments) => return verify::verify(&arguments, registry.subjects()),
        Command::Stress(arguments) => return stress::stress(&arguments, registry),
        Command::List => print(&list::render(lab))?,
        Command::Init { study } => print(&init::write(study.as_deref()).map_err(Error::BadInput)?)?,
        Command::Schema => print(&format!("{:#}\n", experiment::schema(lab, &host::describe())))?,
        Command::Completions { shell } => print(&completions(shell))?,
    }
    Ok(ExitCode::SUCCESS)
}

fn completions(shell: clap_complete::Shell) -> String {
    let studies: Vec<_> = init::studies().map(|(name, _)| name).collect();
    let mut command = Arguments::command()
        .mut_subcommand("init", |init| init.mut_arg("study", |study| study.value_parser(studies)));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "gclab", &mut script);
    String::from_utf8_lossy(&script).into_owned()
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
