//! `gclab run`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use gclab_harness::experiment::Experiment;
use gclab_harness::lab::Lab;
use gclab_harness::{campaign, host};
use gclab_report::folder::{Build, Folder, Manifest};
use gclab_report::record::{FORMAT, Settings};
use gclab_report::text::{bytes, counted, slug};

use super::{Error, conclude, print};

#[derive(clap::Args)]
pub struct Arguments {
    /// The experiment, in YAML
    file: PathBuf,
    /// A new or empty folder for the results [default: results/local/NAME, then NAME-2, ...]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Check the file and list its configurations, without running or writing anything
    #[arg(long)]
    dry_run: bool,
}

pub fn run(arguments: &Arguments, lab: &dyn Lab) -> Result<ExitCode, Error> {
    let host = host::describe();
    let Experiment { name, source, runs, presentation } =
        Experiment::load(&arguments.file, lab, &host).map_err(Error::BadInput)?;
    let configurations = runs.configurations;
    if arguments.dry_run {
        return print(&listing(&configurations)).map(|()| ExitCode::SUCCESS);
    }
    if configurations.iter().any(|it| it.heap_multiple.or(it.load_fraction).is_some()) {
        return Err(Error::BadInput(anyhow::anyhow!("heaps and rates cannot be calibrated yet")));
    }
    let folder = arguments.out.as_ref().map_or_else(|| free_folder(&name), Folder::at);
    let manifest = Manifest { format: FORMAT, name, build: this_build(), host, configurations };
    folder.create(&manifest, &source).map_err(Error::BadInput)?;
    presentation.save(&folder).map_err(Error::Failed)?;
    eprintln!("{}, into {}", extent(&manifest.configurations), folder.path().display());
    campaign::run(&manifest.configurations, &folder).map_err(Error::Failed)?;
    for number in runs.profiled {
        campaign::profile(&manifest.configurations[number - 1], &folder).map_err(Error::Failed)?;
    }
    conclude(&gclab_report::write(&folder).map_err(Error::Failed)?, &folder)
}

fn free_folder(name: &str) -> Folder {
    let (parent, name) = (Path::new("results/local"), slug(name));
    let (mut folder, mut number) = (Folder::at(parent.join(&name)), 1);
    while folder.is_taken() {
        number += 1;
        folder = Folder::at(parent.join(format!("{name}-{number}")));
    }
    folder
}

fn listing(configurations: &[Settings]) -> String {
    let line = |settings: &Settings| {
        let Settings { configuration, workload_label, label, threads, invocations, .. } = settings;
        let heap = bytes(settings.heap_bytes);
        format!(
            "{configuration:4}  {workload_label}, {label}  (heap {heap}, threads {threads}, invocations {invocations})\n"
        )
    };
    configurations.iter().map(line).collect::<String>() + &extent(configurations) + "\n"
}

fn extent(configurations: &[Settings]) -> String {
    let runs = configurations.iter().map(|settings| settings.invocations).sum();
    format!("{} of {}", counted(runs, "run"), counted(configurations.len() as u64, "configuration"))
}

fn this_build() -> Build {
    Build {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        commit: option_env!("GCLAB_COMMIT").map(str::to_owned),
        compiler: env!("GCLAB_COMPILER").to_owned(),
        target: env!("GCLAB_TARGET").to_owned(),
        opt_level: env!("GCLAB_OPT_LEVEL").to_owned(),
        rustflags: env!("GCLAB_RUSTFLAGS").to_owned(),
        fingerprint: None,
    }
}
