//! What a folder has recorded, kept true after every run.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use gclab_report::checksums::{self, Work};
use gclab_report::folder::Folder;
use gclab_report::record::{Profile, Record, Status};
use serde::{Deserialize, Serialize};

/// One process of a campaign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Run {
    /// The configuration's number.
    pub configuration: usize,
    /// Which repetition it is, or none for a profile.
    pub invocation: Option<u64>,
}

impl Run {
    pub(crate) fn of(record: &Record) -> Self {
        Self { configuration: record.settings.configuration, invocation: Some(record.invocation) }
    }

    pub(crate) fn of_profile(profile: &Profile) -> Self {
        Self { configuration: profile.settings.configuration, invocation: None }
    }

    /// The runs that a folder has, however they ended. To repeat the failed ones would bias the results.
    pub fn recorded(folder: &Folder) -> Result<BTreeSet<Self>> {
        Ok(if folder.has_manifest() { Self::all(&folder.records()?, &folder.profiles()?) } else { [].into() })
    }

    fn all(records: &[Record], profiles: &[Profile]) -> BTreeSet<Self> {
        records.iter().map(Self::of).chain(profiles.iter().map(Self::of_profile)).collect()
    }
}

/// The writer of a folder's records.
pub struct Journal {
    folder: Folder,
    records: Vec<Record>,
    recorded: BTreeSet<Run>,
    checksums: BTreeMap<Work, BTreeSet<String>>,
}

impl Journal {
    /// Takes up where the last writer stopped, even in the middle of a line.
    pub fn open(folder: &Folder) -> Result<Self> {
        folder.prepare_to_append()?;
        let records = folder.records()?;
        let recorded = Run::all(&records, &folder.profiles()?);
        let mut checksums = BTreeMap::new();
        for record in &records {
            note_checksum(&mut checksums, record);
        }
        Ok(Self { folder: folder.clone(), records, recorded, checksums })
    }

    /// Those of `runs` that are not recorded.
    pub fn missing(&self, mut runs: Vec<Run>) -> Vec<Run> {
        runs.retain(|run| !self.has(*run));
        runs
    }

    pub(crate) fn has(&self, run: Run) -> bool {
        self.recorded.contains(&run)
    }

    pub(crate) fn folder(&self) -> &Folder {
        &self.folder
    }

    /// Appends a record, and returns its status. One that disputes a checksum can change the verdict on
    /// earlier lines, so then the file is replaced.
    pub(crate) fn add(&mut self, record: Record) -> Result<Status> {
        let is_disputed = note_checksum(&mut self.checksums, &record) > 1;
        let index = self.records.len();
        self.recorded.insert(Run::of(&record));
        self.records.push(record);
        if is_disputed {
            checksums::judge(&mut self.records);
            self.folder.replace(&self.records)?;
        } else {
            self.folder.append(&self.records[index])?;
        }
        Ok(self.records[index].status)
    }

    pub(crate) fn add_profile(&mut self, profile: &Profile) -> Result<Status> {
        self.folder.append_profile(profile)?;
        self.recorded.insert(Run::of_profile(profile));
        Ok(profile.status)
    }
}

/// Returns how many checksums its work has had.
fn note_checksum(checksums: &mut BTreeMap<Work, BTreeSet<String>>, record: &Record) -> usize {
    let seen = checksums.entry(Work::of(&record.settings)).or_default();
    seen.extend(record.metrics.iter().map(|metrics| metrics.checksum.clone()));
    seen.len()
}
