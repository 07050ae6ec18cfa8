//! Runs every bundled study at a tiny size, from its file to its report.

use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Result, ensure};
use gclab_harness::campaign::{self, Journal, Plan};
use gclab_harness::experiment::{Experiment, Runs};
use gclab_harness::lab::Lab;
use gclab_harness::{child, host, settings};
use gclab_report::folder::{Build, Folder, Host};
use gclab_report::presentation::Presentation;
use gclab_report::record::{Scalar, Settings, Status};
use libtest_mimic::{Arguments, Trial};

/// `.ci/jvm` covers it.
const NEEDS_A_JVM: &str = "hotspot";
/// Data and heaps shrink alike, so that a study still collects.
const SPACE: u64 = 16;
const WORK: u64 = 100;

fn main() -> ExitCode {
    if env::args().nth(1).is_some_and(|word| word == child::SUBCOMMAND) {
        return gclab::cli::main(&gclab::builtin());
    }
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/experiments")).unwrap();
    let trials = files.map(|file| file.unwrap().path()).filter_map(|path| {
        let name = path.file_stem()?.to_str().filter(|&name| name != NEEDS_A_JVM)?.to_owned();
        Some(Trial::test(name, move || Ok(run(&path).map_err(|error| format!("{error:#}"))?)))
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn run(path: &Path) -> Result<()> {
    let (lab, scratch) = (&gclab::builtin(), tempfile::tempdir()?);
    let host = Host { memory_bytes: 64 << 30, ..host::describe() };
    let experiment = Experiment::load(path, lab, &host)?;
    let runs = shrunk(lab, experiment.runs.clone(), &experiment.presentation);
    let plan = Plan { name: experiment.name.clone(), build: Build::default(), host, on_cluster: false, runs };
    let folder = Folder::at(scratch.path());
    let mut journal = Journal::open(&folder)?;
    let manifest = campaign::begin(lab, &folder, &plan, &experiment)?;
    campaign::run(lab, &manifest, &campaign::schedule(&plan), &mut journal)?;

    let report = gclab_report::write(&folder)?;
    ensure!(report.succeeded, "{}", report.summary);
    ensure!(folder.records()?.len() == manifest.configurations.len());
    for profile in folder.profiles()? {
        ensure!(matches!(profile.status, Status::Ok | Status::OutOfMemory), "{profile:?}");
    }
    Ok(())
}

/// A setting keeps its value where the report selects by it, or where the smaller one would be refused.
fn shrunk(lab: &dyn Lab, mut runs: Runs, presentation: &Presentation) -> Runs {
    let selectors = || presentation.figures.iter().map(|figure| &figure.only).chain([&presentation.baseline]);
    let is_free = |key: &str| !selectors().any(|selector| selector.0.contains_key(key));
    let divide = |settings: &mut Settings, key: &str, divisor: u64| {
        let least = settings.threads as u64;
        if let Some(Scalar::Number(number)) = settings.workload_options.get_mut(key).filter(|_| is_free(key))
        {
            *number = (*number / divisor).max(least).min(*number);
        }
    };
    for settings in runs.configurations.iter_mut().chain(&mut runs.heap_searches) {
        settings.invocations = 1;
        divide(settings, "ops", WORK);
        divide(settings, "warmup", WORK);
        if is_free("size") {
            divide(settings, "size", SPACE);
            let smaller = Settings { heap_bytes: settings.heap_bytes / SPACE, ..settings.clone() };
            if is_free("heap") && lab.check(&settings::configuration(&smaller)).is_ok() {
                *settings = smaller;
            }
        }
    }
    runs
}
