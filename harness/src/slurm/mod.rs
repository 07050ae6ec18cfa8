//! Spreads a campaign over a Slurm cluster, whose nodes must see the result folder.
//!
//! A first job reads the experiment on a node and calibrates it there. Then each task of a job array does
//! one invocation of all configurations of one workload, so that what is compared shares a node. A task
//! fills a folder of its own, and the process that submitted it moves those results into the campaign's.

mod queue;
mod task;

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result, ensure};
use gclab_report::folder::{Folder, Manifest};
use gclab_report::text::counted;

use self::queue::Queue;
pub use self::queue::check_options;
use self::task::{FINISHED, Order, Work};
pub use self::task::{SUBCOMMAND, Task, serve};
use crate::campaign::{Journal, Run, say};
use crate::experiment::Experiment;
use crate::{process, runner};

const FOLDER: &str = "slurm";
const PROGRAM: &str = "gclab";
/// Slurm's default `MaxArraySize` allows no more. Further tasks follow in another array.
const MAX_ARRAY: usize = 1000;

/// The jobs of one result folder.
pub struct Cluster {
    /// Where they start, and keep their files.
    home: Folder,
    queue: Queue,
}

impl Cluster {
    /// Waits for any job that an earlier process left, and gathers its results. `options` are for `sbatch`.
    pub fn join(options: &[String], journal: &mut Journal) -> Result<Self> {
        let home = journal.folder().path().canonicalize()?.join(FOLDER);
        fs::create_dir_all(home.join(FINISHED))
            .with_context(|| format!("cannot create {}", home.display()))?;
        let cluster = Self { queue: Queue::new(&home, options), home: Folder::at(home) };
        cluster.wait(journal)?;
        Ok(cluster)
    }

    /// Has a node [`begin`](crate::campaign::begin) the campaign, since cores, memory and rates are its own.
    pub fn prepare(&self, experiment: &Experiment, journal: &mut Journal) -> Result<()> {
        let (name, source) = (experiment.name.clone(), experiment.source.clone());
        let job = self.submit(Work::Prepare { name, source }, 1)?;
        self.wait(journal)?;
        ensure!(journal.folder().has_manifest(), "cannot prepare the campaign: {}", self.epitaph(&job, 0));
        Ok(())
    }

    /// Does these runs. Returns what became of each task that did not finish.
    pub fn run(&self, manifest: &Manifest, runs: &[Run], journal: &mut Journal) -> Result<Vec<String>> {
        for tasks in Task::divide(&manifest.configurations, runs).chunks(MAX_ARRAY) {
            let job = self.submit(Work::Run(tasks.to_vec()), tasks.len())?;
            self.wait(journal)?;
            let unfinished =
                tasks.iter().enumerate().filter(|(_, task)| !task.runs.iter().all(|&run| journal.has(run)));
            let failures: Vec<_> = unfinished.map(|(index, _)| self.epitaph(&job, index)).collect();
            if !failures.is_empty() {
                return Ok(failures);
            }
        }
        let _ = fs::remove_file(self.path(PROGRAM));
        Ok(Vec::new())
    }

    fn submit(&self, work: Work, tasks: usize) -> Result<String> {
        // A copy, since the nodes may not see this program, and cargo may replace it while they wait.
        let copy = || -> Result<()> {
            let mut copy = File::create(self.path(PROGRAM))?;
            io::copy(&mut File::open(runner::this_program()?)?, &mut copy)?;
            copy.set_permissions(fs::Permissions::from_mode(0o755))?;
            Ok(copy.sync_all()?)
        };
        copy().with_context(|| format!("cannot copy this program into {}", self.home.path().display()))?;
        Order { current_folder: env::current_dir()?.into(), work }.save(&self.home)?;
        let job = self.queue.submit(&format!("exec ./{PROGRAM} {SUBCOMMAND}"), tasks)?;
        let tasks = counted(tasks as u64, "task");
        say(&format!("Submitted job {job}, of {tasks}. It outlives this command; `scancel {job}` ends it."));
        Ok(job)
    }

    fn wait(&self, journal: &mut Journal) -> Result<()> {
        self.queue.wait(|| {
            for entry in fs::read_dir(self.path(FINISHED))? {
                let path = entry?.path();
                self.gather(&path, journal).with_context(|| format!("cannot gather {}", path.display()))?;
            }
            Ok(())
        })
    }

    /// Can be interrupted anywhere and repeated.
    fn gather(&self, finished: &Path, journal: &mut Journal) -> Result<()> {
        let (from, to) = (Folder::at(finished), journal.folder().clone());
        let mut records = from.records()?;
        records.retain(|record| !journal.has(Run::of(record)));
        from.move_invocations(&records, &to)?;
        for record in records {
            journal.add(record)?;
        }
        for profile in from.profiles()? {
            if !journal.has(Run::of_profile(&profile)) {
                journal.add_profile(&profile)?;
            }
        }
        from.noise()?.iter().try_for_each(|noise| to.append_noise(noise))?;
        // The task will not run again, so its records must be safe first.
        to.sync_records()?;
        let spent = self.path("gathered");
        let _ = fs::remove_dir_all(&spent);
        fs::rename(finished, &spent)?;
        Ok(fs::remove_dir_all(&spent)?)
    }

    fn epitaph(&self, job: &str, index: usize) -> String {
        let log = self.path(&format!("{job}_{index}.log"));
        match process::tail(&log) {
            Ok(tail) => {
                let last = tail.trim_start_matches(": ").lines().last().unwrap_or("nothing");
                format!("task {job}_{index} did not finish; {} ends with: {last}", log.display())
            }
            Err(_) => format!(
                "task {job}_{index} left no log: it was cancelled, or its node cannot see this folder"
            ),
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }
}
