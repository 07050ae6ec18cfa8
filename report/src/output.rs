//! The files that a report writes. It lists them, so that the next report can remove those that it no
//! longer has: a figure that was renamed must not linger with old numbers.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::{fs, io};

use anyhow::{Context, Result};

use crate::folder::Folder;

const LIST: &str = "report.files";
const FOLDERS: [&str; 5] = ["figures", "histograms", "logs", "tables", "timelines"];

pub struct Output<'a> {
    folder: &'a Folder,
    written: Mutex<BTreeSet<String>>,
}

impl<'a> Output<'a> {
    pub fn new(folder: &'a Folder) -> Self {
        Self { folder, written: Mutex::default() }
    }

    pub fn folder(&self) -> &'a Folder {
        self.folder
    }

    pub fn save(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        self.written.lock().expect("no insertion panics").insert(name.to_owned());
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap_or(self.folder.path()))
            .and_then(|()| fs::write(&path, contents))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Removes what the last report wrote and this one did not.
    pub fn finish(self) -> Result<()> {
        let written = self.written.lock().expect("no insertion panics").clone();
        let earlier = fs::read_to_string(self.folder.path().join(LIST)).unwrap_or_default();
        for name in earlier.lines().filter(|name| is_derived(name) && !written.contains(*name)) {
            let path = self.folder.path().join(name);
            match fs::remove_file(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                result => result.with_context(|| format!("cannot remove {}", path.display()))?,
            }
        }
        self.save(LIST, written.into_iter().map(|name| name + "\n").collect::<String>())
    }
}

/// Whatever the list says, no record and nothing outside the folder is removed.
fn is_derived(name: &str) -> bool {
    name.split_once('/')
        .is_some_and(|(folder, file)| FOLDERS.contains(&folder) && !file.contains(['/', '\\']))
}
