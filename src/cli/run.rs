//! `gclab run`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use gclab_harness::campaign::{self, Journal, Lock, Plan, Run, say};
use gclab_harness::experiment::Experiment;
use gclab_harness::host;
use gclab_harness::lab::Lab;
use gclab_harness::slurm::{self, Cluster, Task};
use gclab_report::folder::{Build, Folder, Host};
use gclab_report::record::Settings;
use gclab_report::text::{bytes, counted, slug, trimmed};

use super::Error::{self, BadInput, Failed};
use super::{conclude, print};

const RESUME: &str = "The finished runs are kept, and the same command resumes";
const SHOWN_FAILURES: usize = 5;

#[derive(clap::Args)]
pub struct Arguments {
    /// The experiment, in YAML
    #[arg(value_hint = clap::ValueHint::FilePath)]
    file: PathBuf,
    /// A new or empty folder for the results, or that of this campaign, to resume it
    /// [default: results/local/NAME, or NAME-2, ... if that holds something else]
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    out: Option<PathBuf>,
    /// Check the file and list what would run, without running or writing anything
    #[arg(long)]
    dry_run: bool,
    /// Spread the runs over a Slurm cluster, wait for them and gather the results
    #[arg(long)]
    slurm: bool,
    /// Options for sbatch, as in `--slurm -- --partition=long --time=2:00:00`
    #[arg(last = true, requires = "slurm", value_name = "SBATCH_OPTION")]
    sbatch: Vec<String>,
}

/// An experiment that was read, and what would run it.
struct Request<'a> {
    arguments: &'a Arguments,
    lab: &'a dyn Lab,
    build: Build,
    host: Host,
    experiment: Experiment,
}

pub fn run(arguments: &Arguments, lab: &dyn Lab, build: Build) -> Result<ExitCode, Error> {
    let mut host = host::describe();
    if arguments.slurm {
        // Only a node knows.
        host.memory_bytes = u64::MAX;
    }
    let experiment = Experiment::load(&arguments.file, lab, &host).map_err(BadInput)?;
    let request = Request { arguments, lab, build, host, experiment };
    let folder = arguments.out.as_ref().map_or_else(|| request.default_folder(), Folder::at);
    let plan = request.admitted_to(&folder)?;
    if arguments.dry_run {
        let done = Run::recorded(&folder).map_err(BadInput)?;
        return print(&listing(&plan, &done, &folder)).map(|()| ExitCode::SUCCESS);
    }
    if arguments.slurm {
        slurm::check_options(&arguments.sbatch).map_err(BadInput)?;
    }
    let _lock = Lock::take(&folder).map_err(BadInput)?;
    // Again, since another process may have had the folder until now.
    request.admitted_to(&folder)?;
    let unfinished = request.fill(&folder)?;
    let status = conclude(&gclab_report::write(&folder).map_err(interrupted)?, &folder)?;
    if unfinished.is_empty() {
        return Ok(status);
    }
    unfinished.iter().take(SHOWN_FAILURES).for_each(|failure| say(failure));
    Err(interrupted(anyhow!("{} did not finish", counted(unfinished.len() as u64, "task"))))
}

fn interrupted(error: anyhow::Error) -> Error {
    Failed(anyhow!("{error:#}\n{RESUME}."))
}

impl Request<'_> {
    /// Returns what became of the Slurm tasks that did not finish.
    fn fill(&self, folder: &Folder) -> Result<Vec<String>, Error> {
        let journal = &mut Journal::open(folder).map_err(interrupted)?;
        let join = || Cluster::join(&self.arguments.sbatch, journal);
        let cluster = self.arguments.slurm.then(join).transpose().map_err(interrupted)?;
        if let Some(cluster) = cluster.as_ref().filter(|_| !folder.has_manifest()) {
            cluster.prepare(&self.experiment, journal).map_err(Failed)?;
        }
        let plan = self.admitted_to(folder)?;
        let scheduled = campaign::schedule(&plan);
        let (planned, runs) = (scheduled.len(), journal.missing(scheduled));
        say(&extent(&plan, planned - runs.len(), folder));
        let manifest = campaign::begin(self.lab, folder, &plan, &self.experiment).map_err(Failed)?;
        match cluster {
            Some(cluster) => cluster.run(&manifest, &runs, journal),
            None => campaign::run(self.lab, &manifest, &runs, journal).map(|()| Vec::new()),
        }
        .map_err(interrupted)
    }

    /// The first of `NAME`, `NAME-2` and so on that is free or holds this campaign.
    fn default_folder(&self) -> Folder {
        let (parent, name) = (Path::new("results/local"), slug(&self.experiment.name));
        let (mut folder, mut number, mut passed) = (Folder::at(parent.join(&name)), 1, None);
        let unfit = |error| Some(format!("holds a campaign whose nodes cannot run this ({error})"));
        while let Some(obstacle) = self.plan(&folder).map_or_else(unfit, |plan| plan.obstacle(&folder)) {
            passed = Some(format!("{} {obstacle}.", folder.path().display()));
            number += 1;
            folder = Folder::at(parent.join(format!("{name}-{number}")));
        }
        passed.filter(|_| !folder.is_taken()).inspect(|reason| say(reason));
        folder
    }

    fn admitted_to(&self, folder: &Folder) -> Result<Plan, Error> {
        let plan = self.plan(folder).map_err(BadInput)?;
        let Some(obstacle) = plan.obstacle(folder) else { return Ok(plan) };
        let path = folder.path().display();
        Err(BadInput(anyhow!(
            "{path} {obstacle}, and results are never overwritten or mixed; choose another --out"
        )))
    }

    /// On a cluster, the experiment means what it does on the node that prepared it.
    fn plan(&self, folder: &Folder) -> Result<Plan> {
        let Experiment { name, source, runs, .. } = &self.experiment;
        let on_cluster = self.arguments.slurm;
        let prepared = on_cluster.then(|| Plan::load(folder).ok()?).flatten().filter(|old| old.on_cluster);
        let (host, runs) = match prepared {
            Some(Plan { host, .. }) => {
                let parsed = Experiment::parse(source, name, self.lab, &host);
                (host, parsed.map_err(|mistake| mistake.in_file(&self.arguments.file))?.runs)
            }
            None => (self.host.clone(), runs.clone()),
        };
        Ok(Plan { name: name.clone(), build: self.build.clone(), host, on_cluster, runs })
    }
}

fn listing(plan: &Plan, done: &BTreeSet<Run>, folder: &Folder) -> String {
    let (done, left): (Vec<_>, Vec<_>) =
        campaign::schedule(plan).into_iter().partition(|run| done.contains(run));
    let mut invoked = BTreeMap::<usize, u64>::new();
    for run in done.iter().filter(|run| run.invocation.is_some()) {
        *invoked.entry(run.configuration).or_default() += 1;
    }
    let line = |settings: &Settings| {
        let Settings { configuration, workload_label, label, threads, invocations, .. } = settings;
        let heap =
            settings.heap_multiple.map_or(bytes(settings.heap_bytes), |it| format!("{}x", trimmed(it)));
        let mut facts = format!("heap {heap}, threads {threads}, invocations {invocations}");
        facts.extend(invoked.get(configuration).map(|count| format!(", {count} done")));
        facts.extend(plan.runs.profiled.contains(configuration).then_some(", profiled"));
        format!("{configuration:4}  {workload_label}, {label}  ({facts})\n")
    };
    let mut text: String = plan.runs.configurations.iter().map(line).collect();
    text += &(extent(plan, done.len(), folder) + "\n");
    if plan.runs.needs_calibration() && !folder.has_manifest() {
        text += "Calibration comes first, with runs of its own\n";
    }
    if plan.on_cluster {
        let tasks = Task::divide(&plan.runs.configurations, &left).len();
        text += &format!("Slurm would get {}\n", counted(tasks as u64, "task"));
    }
    text
}

fn extent(plan: &Plan, done: usize, folder: &Folder) -> String {
    let (configurations, profiles) = (&plan.runs.configurations, plan.runs.profiled.len() as u64);
    let runs = configurations.iter().map(|settings| settings.invocations).sum();
    let mut text =
        format!("{} of {}", counted(runs, "run"), counted(configurations.len() as u64, "configuration"));
    text.extend((profiles > 0).then(|| format!(" and {}", counted(profiles, "profile"))));
    text += &format!(", into {}", folder.path().display());
    match (done as u64, runs + profiles - done as u64) {
        (0, _) => text,
        (_, 0) => format!("{text}; all are done, so only the report is rebuilt"),
        (done, left) => format!("{text}; resuming with {done} done and {left} to go"),
    }
}
