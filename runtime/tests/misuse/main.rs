//! Misuse fails to compile.
//!
//! `cases.rs` compiles as it stands. Each of its lines `//~ E0502: code` is a case: with that one line
//! turned into code, the compiler must give that error and no other. Only the error's number is compared,
//! so new wording breaks nothing.

#[expect(dead_code, unused_variables, reason = "only compiled, and with room for the misuses")]
mod cases;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const CASES: &str = include_str!("cases.rs");

struct Case {
    line: usize,
    error: &'static str,
    code: &'static str,
}

impl Case {
    fn all() -> Vec<Self> {
        let parse = |(line, text): (usize, &'static str)| {
            let (error, code) =
                text.trim().strip_prefix("//~ ")?.split_once(": ").expect("an error and code");
            Some(Self { line, error, code })
        };
        (1..).zip(CASES.lines()).filter_map(parse).collect()
    }

    fn file(&self) -> String {
        format!("line_{}.rs", self.line)
    }

    fn program(&self) -> String {
        let mut lines: Vec<_> = CASES.lines().collect();
        lines[self.line - 1] = self.code;
        format!("#![allow(warnings)] {}\nfn main() {{}}\n", lines.join("\n"))
    }

    fn errors_in<'a>(&self, diagnostics: &'a str) -> BTreeSet<&'a str> {
        let own = diagnostics.lines().filter(|line| line.contains(&format!("{}:", self.file())));
        let errors = own.filter_map(|line| Some(line.split_once(": error")?.1.split_once(':')?.0));
        errors.map(|error| error.trim_matches(['[', ']'])).collect()
    }
}

/// A package with a program for each case, and the versions of this workspace.
fn write_package(cases: &[Case]) -> PathBuf {
    let runtime = Path::new(env!("CARGO_MANIFEST_DIR"));
    let package = Path::new(env!("CARGO_TARGET_TMPDIR")).join("misuse");
    let programs = package.join("src/bin");
    if programs.exists() {
        fs::remove_dir_all(&programs).unwrap();
    }
    fs::create_dir_all(&programs).unwrap();
    let manifest = format!(
        "[workspace]\n[package]\nname = 'misuse'\nedition = '2024'\n[dependencies]\ngclab-runtime.path = {runtime:?}\n"
    );
    fs::write(package.join("Cargo.toml"), manifest).unwrap();
    let lock = runtime.ancestors().map(|folder| folder.join("Cargo.lock")).find(|lock| lock.exists());
    fs::copy(lock.expect("a lock file"), package.join("Cargo.lock")).unwrap();
    cases.iter().for_each(|case| fs::write(programs.join(case.file()), case.program()).unwrap());
    package
}

#[test]
fn each_misuse_gives_its_error() {
    let cases = Case::all();
    assert!(!cases.is_empty());
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(
        "check --offline --bins --keep-going --color never --message-format short --target-dir target"
            .split(' '),
    );
    let diagnostics =
        String::from_utf8(cargo.current_dir(write_package(&cases)).output().unwrap().stderr).unwrap();
    let differs = |case: &&Case| case.errors_in(&diagnostics) != BTreeSet::from([case.error]);
    let report =
        |case: &Case| format!("line {}: {:?}, not {}", case.line, case.errors_in(&diagnostics), case.error);
    let wrong: Vec<_> = cases.iter().filter(differs).map(report).collect();
    assert!(wrong.is_empty(), "{diagnostics}\n{}", wrong.join("\n"));
}
