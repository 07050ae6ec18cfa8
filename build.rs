//! Stamps the build with its compiler, commit and sources, which every result folder records.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

fn main() {
    let variable = |name| env::var(name).unwrap_or_default();
    stamp("COMPILER", &output(&variable("RUSTC"), &["--version"]).unwrap_or_default());
    stamp("TARGET", &variable("TARGET"));
    stamp("OPT_LEVEL", &variable("OPT_LEVEL"));
    stamp("RUSTFLAGS", &variable("CARGO_ENCODED_RUSTFLAGS").replace('\x1f', " "));
    watch("experiments");
    let Some(sources) = sources() else { return };
    sources.iter().for_each(|source| watch(source));
    stamp("SOURCES", &fingerprint(&sources));
    if let Some(commit) = commit(&sources) {
        stamp("COMMIT", &commit);
    }
}

/// All that the code is built from, unless this is a published package, which lacks the other members.
fn sources() -> Option<Vec<String>> {
    let folders = fs::read_dir(".").ok()?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    let members: BTreeSet<_> = folders.filter(|name| Path::new(name).join("Cargo.toml").exists()).collect();
    let own = ["Cargo.toml", "Cargo.lock", "build.rs", "src", "workloads/java", ".cargo"].map(str::to_owned);
    let theirs = members.iter().flat_map(|member| [format!("{member}/Cargo.toml"), format!("{member}/src")]);
    (!members.is_empty()).then(|| own.into_iter().chain(theirs).collect())
}

/// Of the sources, and of how cargo was told to compile them.
fn fingerprint(sources: &[String]) -> String {
    fn add(path: &Path, hasher: &mut DefaultHasher) {
        // Not an editor's backups.
        if path
            .extension()
            .is_some_and(|ending| ["rs", "java", "toml", "lock"].iter().any(|it| ending == *it))
        {
            (path, fs::read(path).ok()).hash(hasher);
        }
        let entries = fs::read_dir(path).into_iter().flatten().flatten();
        entries.map(|entry| entry.path()).collect::<BTreeSet<_>>().iter().for_each(|path| add(path, hasher));
    }
    let mut hasher = DefaultHasher::new();
    sources.iter().for_each(|source| add(Path::new(source), &mut hasher));
    let shapes_code =
        |name: &str| ["CARGO_CFG_", "CARGO_PROFILE_"].iter().any(|start| name.starts_with(start));
    let variables = env::vars_os().filter(|(name, _)| shapes_code(&name.to_string_lossy()));
    variables.collect::<BTreeSet<_>>().hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// None unless this is a checkout of gclab itself, as opposed to a copy below some other repository.
fn commit(sources: &[String]) -> Option<String> {
    let git = |arguments: &[&str]| output("git", &[&["--no-optional-locks"], arguments].concat());
    git(&["ls-files", "--error-unmatch", "Cargo.toml", "*/Cargo.toml"])?;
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
