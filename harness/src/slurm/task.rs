//! What a job does on its node.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, bail, ensure};
use gclab_report::folder::{Build, Folder, Host};
use gclab_report::record::Settings;
use serde::{Deserialize, Serialize};

use crate::campaign::{self, Journal, Lock, Plan, Run};
use crate::experiment::Experiment;
use crate::host;
use crate::lab::Lab;

/// The hidden subcommand that must call [`serve`].
pub const SUBCOMMAND: &str = "slurm-task";
/// A task's folder moves here when it is complete.
pub(super) const FINISHED: &str = "finished";
const UNFINISHED: &str = "unfinished";
const ORDER: &str = "order.json";

/// What the job in the queue is to do.
#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    /// What relative paths in the experiment start from.
    pub current_folder: OsString,
    pub work: Work,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Work {
    Prepare { name: String, source: String },
    Run(Vec<Task>),
}

impl Order {
    pub fn save(&self, home: &Folder) -> Result<()> {
        home.write_json(ORDER, self)
    }
}

/// The runs that share a node.
#[derive(Clone, Serialize, Deserialize)]
pub struct Task {
    /// The same whenever it is submitted.
    name: String,
    pub(super) runs: Vec<Run>,
}

impl Task {
    /// One for each invocation of each workload, with the earlier invocations first and the profiles last.
    pub fn divide(configurations: &[Settings], runs: &[Run]) -> Vec<Self> {
        let firsts: BTreeMap<_, _> =
            configurations.iter().rev().map(|it| (&it.workload, it.configuration)).collect();
        let mut tasks = BTreeMap::<_, Vec<Run>>::new();
        for &run in runs {
            let first = firsts[&configurations[run.configuration - 1].workload];
            tasks.entry((run.invocation.is_none(), run.invocation, first)).or_default().push(run);
        }
        let name =
            |first: usize, invocation: Option<u64>| format!("{first:03}-{:02}", invocation.unwrap_or(0));
        tasks
            .into_iter()
            .map(|((_, invocation, first), runs)| Self { name: name(first, invocation), runs })
            .collect()
    }

    fn run(&self, lab: &dyn Lab, home: &Folder, campaign: &Folder) -> Result<()> {
        let [unfinished, finished] =
            [UNFINISHED, FINISHED].map(|place| home.path().join(place).join(&self.name));
        if finished.exists() {
            return Ok(());
        }
        let (manifest, node) = (campaign.manifest()?, host::describe());
        let kind = |host: &Host| {
            format!("{} cores of {}", host.cores, host.processor.as_deref().unwrap_or("a processor"))
        };
        ensure!(
            kind(&node) == kind(&manifest.host),
            "this node has {}, and the campaign began on {}; choose like nodes, as with `-- --constraint=NAME`",
            kind(&node),
            kind(&manifest.host)
        );
        let lock = Lock::take(&Folder::at(&unfinished))?;
        let folder = Folder::at(unfinished.join("results"));
        if !self.can_resume(&folder, &node) {
            let _ = fs::remove_dir_all(folder.path());
        }
        let mut journal = Journal::open(&folder)?;
        campaign::run(lab, &manifest, &journal.missing(self.runs.clone()), &mut journal)?;
        folder.sync_records()?;
        fs::rename(folder.path(), finished)?;
        drop(lock);
        Ok(fs::remove_dir_all(unfinished)?)
    }

    /// On another node it starts again, or the runs that are compared would not share one.
    fn can_resume(&self, folder: &Folder, node: &Host) -> bool {
        let runs: BTreeSet<_> = self.runs.iter().collect();
        folder
            .records()
            .is_ok_and(|all| all.iter().all(|it| it.host == node.name && runs.contains(&Run::of(it))))
    }
}

/// Does the task that Slurm's environment names. The current folder is the job's.
pub fn serve(lab: &dyn Lab, build: Build) -> Result<()> {
    let home = Folder::at(env::current_dir()?);
    let order = fs::read(home.path().join(ORDER)).context("this is no job of `gclab run --slurm`")?;
    let Order { current_folder, work } = serde_json::from_slice(&order)?;
    // The node need not see that folder, unless a relative path leads there.
    let _ = env::set_current_dir(current_folder);
    let campaign = Folder::at(home.path().parent().context("the job is in no result folder")?);
    match work {
        Work::Prepare { name, source } => {
            let node = host::describe();
            let experiment =
                Experiment::parse(&source, &name, lab, &node).map_err(|it| anyhow!("on this node, {it}"))?;
            let plan = Plan { name, build, host: node, on_cluster: true, runs: experiment.runs.clone() };
            if let Some(obstacle) = plan.obstacle(&campaign) {
                bail!("the folder {obstacle}");
            }
            campaign::begin(lab, &campaign, &plan, &experiment).map(drop)
        }
        Work::Run(tasks) => {
            let index: usize = env::var("SLURM_ARRAY_TASK_ID").context("SLURM_ARRAY_TASK_ID")?.parse()?;
            tasks.get(index).context("there is no such task")?.run(lab, &home, &campaign)
        }
    }
}
