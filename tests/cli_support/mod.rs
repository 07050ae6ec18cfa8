//! Runs a `gclab` command in a scratch folder.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub struct Desk {
    folder: TempDir,
    program: fn() -> Command,
}

pub struct Ended {
    pub status: Option<i32>,
    /// Standard output, then standard error.
    pub text: String,
}

impl Ended {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        Self { status: output.status.code(), text }
    }

    #[track_caller]
    pub fn expect(&self, status: i32, phrases: &[&str]) {
        assert_eq!(self.status, Some(status), "{}", self.text);
        for phrase in phrases {
            assert!(self.text.contains(phrase), "no {phrase:?} in:\n{}", self.text);
        }
    }
}

impl Desk {
    pub fn new(program: fn() -> Command) -> Self {
        Self { folder: TempDir::new().unwrap(), program }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = (self.program)();
        command.current_dir(&self.folder).args(arguments.split(' '));
        command
    }

    pub fn gclab(&self, arguments: &str) -> Ended {
        Ended::of(&mut self.command(arguments))
    }

    /// Runs an experiment from `test.yaml` into `out`.
    pub fn run(&self, experiment: &str) -> Ended {
        fs::write(self.path("test.yaml"), experiment).unwrap();
        self.gclab("run test.yaml --out out")
    }

    /// One field of every line of `out/runs.jsonl`.
    pub fn column(&self, field: &str) -> Vec<Value> {
        self.column_of("runs", field)
    }

    /// The same, of `out/<file>.jsonl`.
    pub fn column_of(&self, file: &str, field: &str) -> Vec<Value> {
        let pick = |line| serde_json::from_str::<Value>(line).unwrap().get(field).expect(field).clone();
        self.read(&format!("out/{file}.jsonl")).lines().map(pick).collect()
    }
}
