//! What makes a campaign the same campaign, so that nothing else mixes into its results.

use std::fs;

use anyhow::{Context, Result, ensure};
use gclab_report::folder::{Build, Folder, Host};
use gclab_report::record::Settings;
use gclab_report::text::counted;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{LOCK, Run};
use crate::experiment::Runs;

const FILE: &str = "campaign.json";

/// An experiment before calibration, with the program and the machine that run it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The experiment's name.
    pub name: String,
    /// The program.
    pub build: Build,
    /// The machine. On a cluster, the node that prepared the campaign.
    pub host: Host,
    /// Whether Slurm runs it.
    pub on_cluster: bool,
    /// The experiment.
    pub runs: Runs,
}

impl Plan {
    /// That of the campaign in a folder, if there is one.
    pub fn load(folder: &Folder) -> Result<Option<Self>> {
        let path = folder.path().join(FILE);
        let read = || -> Result<Self> { Ok(serde_json::from_slice(&fs::read(&path)?)?) };
        path.exists().then(read).transpose().with_context(|| format!("cannot read {}", path.display()))
    }

    pub(super) fn save(&self, folder: &Folder) -> Result<()> {
        folder.write_json(FILE, self)
    }

    /// Why this campaign can neither begin nor go on in a folder, in words that follow the folder's name.
    pub fn obstacle(&self, folder: &Folder) -> Option<String> {
        self.find_obstacle(folder).unwrap_or_else(|error| Some(format!("is damaged ({error:#})")))
    }

    fn find_obstacle(&self, folder: &Folder) -> Result<Option<String>> {
        let has_records = || folder.records().is_ok_and(|records| !records.is_empty());
        ensure!(folder.has_manifest() || !has_records(), "it has records but no manifest");
        let Some(old) = Self::load(folder)? else {
            let is_free = !folder.is_taken() || folder.path().join(LOCK).exists();
            return Ok(match (folder.has_manifest(), is_free) {
                (true, _) => Some("holds results of another build of gclab".to_owned()),
                (false, false) => Some("is not an empty folder".to_owned()),
                (false, true) => None,
            });
        };
        // The commit alone changes when the experiment file is committed.
        let [old_build, build] = [&old.build, &self.build].map(|it| Build { commit: None, ..it.clone() });
        if let Some(change) = change(&old_build, &build) {
            return Ok(Some(format!("holds results of another build of gclab ({change})")));
        }
        if old.on_cluster != self.on_cluster {
            let how = if old.on_cluster { "with" } else { "without" };
            return Ok(Some(format!("holds a campaign that was begun {how} --slurm")));
        }
        // A container's name, and the memory that a kernel reports, change from one start to the next.
        let [old_host, host] =
            [&old.host, &self.host].map(|it| Host { name: None, memory_bytes: 0, ..it.clone() });
        if let Some(change) = change(&old_host, &host) {
            return Ok(Some(format!("holds results of another machine ({change})")));
        }
        // Until calibration has succeeded there are no results, and the file may need to change for it to.
        if !folder.has_manifest() {
            return Ok(None);
        }
        if let Some(change) = changed_runs(&old.runs, &self.runs) {
            return Ok(Some(format!("holds results of another experiment ({change})")));
        }
        let planned = |run: &Run| self.runs.configurations.get(run.configuration.wrapping_sub(1));
        let surplus = Run::recorded(folder)?.into_iter().rev().find_map(|run| {
            let (settings, invocation) = (planned(&run)?, run.invocation?);
            (invocation > settings.invocations).then(|| (named(settings), invocation))
        });
        Ok(surplus
            .map(|(name, count)| format!("holds {count} invocations of {name}, more than the file asks for")))
    }
}

fn changed_runs(old: &Runs, new: &Runs) -> Option<String> {
    let (before, now) = (old.configurations.len(), new.configurations.len());
    if before != now {
        return Some(format!("it had {}, not {now}", counted(before as u64, "configuration")));
    }
    let changed = |(old, new): (&Settings, &Settings)| {
        change(old, &Settings { invocations: old.invocations, ..new.clone() })
    };
    let mut configurations = old.configurations.iter().zip(&new.configurations);
    let mut searches = old.heap_searches.iter().zip(&new.heap_searches);
    (configurations.find_map(|pair| Some(format!("in {}, {}", named(pair.0), changed(pair)?))))
        .or_else(|| searches.find_map(|pair| Some(format!("in `min_heap_collector`, {}", changed(pair)?))))
        .or_else(|| (old.search_of != new.search_of).then(|| "a `min_heap_collector` has changed".to_owned()))
}

fn named(settings: &Settings) -> String {
    format!("{} on {}", settings.label, settings.workload_label)
}

/// The first field that differs.
fn change<T: Serialize + PartialEq>(old: &T, new: &T) -> Option<String> {
    fn find(key: &str, old: &Value, new: &Value) -> Option<String> {
        match (old, new) {
            (Value::Object(before), Value::Object(now)) => {
                before.keys().chain(now.keys()).find_map(|key| find(key, &old[key], &new[key]))
            }
            _ => (old != new).then(|| format!("`{key}` was {old} and is now {new}")),
        }
    }
    let json = |value| serde_json::to_value(value).unwrap_or_default();
    (old != new).then(|| find("", &json(old), &json(new)).unwrap_or_default())
}
