//! Stamps the build with its compiler and commit, which every result folder records.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    let variable = |name| env::var(name).unwrap_or_default();
    stamp("COMPILER", &output(&variable("RUSTC"), &["--version"]).unwrap_or_default());
    stamp("TARGET", &variable("TARGET"));
    stamp("OPT_LEVEL", &variable("OPT_LEVEL"));
    stamp("RUSTFLAGS", &variable("CARGO_ENCODED_RUSTFLAGS").replace('\x1f', " "));
    watch("experiments");
    if let Some(commit) = commit() {
        stamp("COMMIT", &commit);
    }
}

/// None unless this is a checkout of gclab itself, as opposed to a copy below some other repository.
fn commit() -> Option<String> {
    let git = |arguments: &[&str]| output("git", &[&["--no-optional-locks"], arguments].concat());
    let manifests = git(&["ls-files", "--error-unmatch", "Cargo.toml", "*/Cargo.toml"])?;
    let mut sources = vec!["Cargo.lock".to_owned(), "build.rs".to_owned()];
    for manifest in manifests.lines() {
        sources.extend([manifest.to_owned(), manifest.replace("Cargo.toml", "src")]);
    }
    sources.iter().for_each(|source| watch(source));
    let commit = git(&["rev-parse", "HEAD"])?;
    let status: Vec<&str> =
        ["status", "--porcelain", "--"].into_iter().chain(sources.iter().map(String::as_str)).collect();
    if git(&status)?.is_empty() {
        // This stays true of the code until a source changes, so later commits need no rebuild.
        return Some(commit);
    }
    watch(&git(&["rev-parse", "--git-path", "logs/HEAD"])?);
    Some(commit + "-dirty")
}

fn output(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn stamp(name: &str, value: &str) {
    println!("cargo::rustc-env=GCLAB_{name}={value}");
}

/// Watching a missing path would rebuild every time.
fn watch(path: &str) {
    if Path::new(path).exists() {
        println!("cargo::rerun-if-changed={path}");
    }
}
