//! Slurm's commands.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};

use crate::campaign::say;

/// A controller that is busy or restarting fails a few requests.
const PATIENCE: u32 = 10;
const SHORTEST_SLEEP: Duration = Duration::from_secs(1);
const LONGEST_SLEEP: Duration = Duration::from_secs(30);

/// The jobs that have one name. It derives from their folder, so a later process finds them.
pub struct Queue {
    home: PathBuf,
    name: String,
    options: Vec<String>,
}

/// Whether Slurm is there, and would take a job with these options.
pub fn check_options(options: &[String]) -> Result<()> {
    if let Some(word) = options.first().filter(|word| !word.starts_with('-')) {
        anyhow::bail!("`{word}` is no option of sbatch");
    }
    output(sbatch(options).args(["--test-only", "--wrap=true"])).map(drop)
}

impl Queue {
    pub fn new(home: &Path, options: &[String]) -> Self {
        let mut hasher = DefaultHasher::new();
        home.hash(&mut hasher);
        Self {
            home: home.to_owned(),
            name: format!("gclab-{:016x}", hasher.finish()),
            options: options.to_vec(),
        }
    }

    /// Submits an array that runs `script` in the folder, and returns its number. No path or label is
    /// in the script.
    pub fn submit(&self, script: &str, tasks: usize) -> Result<String> {
        let mut sbatch = sbatch(&self.options);
        // Slurm reads the whole path as a pattern, even the part that it adds to a relative one.
        let home = self.home.to_str().filter(|home| !home.contains('\\'));
        let home = home.context("Slurm cannot write logs to a path that has a backslash or is not UTF-8")?;
        let log = home.replace('%', "%%") + "/%A_%a.log";
        sbatch.args(["--parsable", "--open-mode=append", "--output", &log, "--error", &log]);
        sbatch.args([format!("--job-name={}", self.name), format!("--array=0-{}", tasks - 1)]);
        let answer = output(sbatch.arg("--chdir").arg(&self.home).args(["--wrap", script]))?;
        Ok(answer.trim().split(';').next().unwrap_or_default().to_owned())
    }

    /// Waits until no job is left. `tend` runs now and then, and once more at the end.
    pub fn wait(&self, mut tend: impl FnMut() -> Result<()>) -> Result<()> {
        let (start, mut failures, mut told) = (Instant::now(), 0, String::new());
        loop {
            let states = self.states();
            tend()?;
            match states {
                Ok(states) if states.is_empty() => return Ok(()),
                Ok(states) => {
                    if states != told {
                        say(&format!("Tasks: {states}"));
                    }
                    (failures, told) = (0, states);
                }
                Err(error) if failures == PATIENCE => return Err(error),
                Err(_) => failures += 1,
            }
            thread::sleep((start.elapsed() / 20).clamp(SHORTEST_SLEEP, LONGEST_SLEEP));
        }
    }

    /// As in `5 pending (Resources), 2 running`.
    fn states(&self) -> Result<String> {
        let mut squeue = Command::new("squeue");
        // A user's default filters would hide jobs.
        for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("SQUEUE_")) {
            squeue.env_remove(name);
        }
        let lines =
            output(squeue.args(["--all", "--array", "--noheader", "--format=%T %r", "--name", &self.name]))?;
        let mut counts = BTreeMap::<String, usize>::new();
        for (state, reason) in lines.lines().filter_map(|line| line.split_once(' ')) {
            let is_telling = state == "PENDING" && reason != "None";
            let reason = if is_telling { format!(" ({reason})") } else { String::new() };
            *counts.entry(state.to_lowercase() + &reason).or_default() += 1;
        }
        Ok(counts.iter().map(|(state, count)| format!("{count} {state}")).collect::<Vec<_>>().join(", "))
    }
}

/// The last option wins, so a user may ask for less memory but not for a shared node.
fn sbatch(options: &[String]) -> Command {
    let mut sbatch = Command::new("sbatch");
    sbatch.arg("--mem=0").args(options).args(["--nodes=1", "--ntasks=1", "--exclusive"]);
    sbatch
}

fn output(command: &mut Command) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = (command.stdin(Stdio::null()).output())
        .with_context(|| format!("--slurm needs Slurm's commands on the path, and cannot run {name}"))?;
    ensure!(output.status.success(), "{name} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
