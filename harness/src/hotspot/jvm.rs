//! Finds a JDK, asks it whether it can do what a configuration wants, and chooses its flags.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use gclab_report::text::one_line;
use gclab_runtime::options::Options;
use gclab_runtime::plugin::Refusal;

use super::{GC, JAVA_HOME, JVM_FLAGS};
use crate::lab::Configuration;

const OLDEST: u32 = 11;
const FIRST_WITH_COMPACT_HEADERS: u32 = 25;
/// Each would add flags that no record shows.
const OPTION_VARIABLES: [&str; 3] = ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"];
/// Parts of flags that would make a record's settings untrue, or hide the log that it is read from.
const RESERVED: [(&str, &str); 9] = [
    ("-Xmx", "`heap`"),
    ("-Xms", "`heap`"),
    (":MaxHeapSize", "`heap`"),
    (":InitialHeapSize", "`heap`"),
    (":MinHeapSize", "`heap`"),
    (":ParallelGCThreads", "`gc_threads`"),
    ("UseCompressedOops", "`references`"),
    ("-Xlog:disable", "gclab"),
    ("-Xlog:async", "gclab"),
];

/// A JDK that has the collector and takes the flags that it was found for.
#[derive(Clone, Debug)]
pub struct Jvm {
    pub home: PathBuf,
    /// As in `17.0.15+6`.
    pub version: String,
    feature: u32,
}

/// Remembers the answers, since each takes the start of a JVM.
#[derive(Default)]
pub struct Jvms(Mutex<BTreeMap<[String; 3], Result<Jvm, Refusal>>>);

impl Jvms {
    pub fn find(&self, options: &Options) -> Result<Jvm, Refusal> {
        let key = [JAVA_HOME, GC, JVM_FLAGS].map(|setting| options.word(&setting).into_owned());
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(key).or_insert_with_key(|[home, gc, flags]| Jvm::find(home, gc, flags)).clone()
    }
}

impl Jvm {
    fn find(home: &str, gc: &str, flags: &str) -> Result<Self, Refusal> {
        let jvm = Self::at(home).map_err(|reason| Refusal::new(JAVA_HOME.name, reason))?;
        let named = format!("JDK {} in {}", jvm.feature, jvm.home.display());
        jvm.try_flags(gc, "").map_err(|_| {
            let hint = if gc == "cms" { "; JDK 13 was the last with it" } else { "" };
            Refusal::new(GC.name, format!("{named} has no {gc}{hint}"))
        })?;
        let refuse = |reason| Err(Refusal::new(JVM_FLAGS.name, reason));
        for flag in flags.split_whitespace() {
            if let Some((_, owner)) = RESERVED.iter().find(|(part, _)| flag.contains(part)) {
                return refuse(format!("`{flag}` would override what {owner} sets"));
            }
            if !flag.starts_with('-') {
                return refuse(format!("`{flag}` is no option of the JVM"));
            }
        }
        match (!flags.is_empty()).then(|| jvm.try_flags(gc, flags)) {
            Some(Err(reason)) => refuse(format!("{named} refuses them: {reason}")),
            _ => Ok(jvm),
        }
    }

    fn at(home: &str) -> Result<Self, String> {
        let home = match (home.strip_prefix("~/"), env::home_dir()) {
            (Some(rest), Some(user)) => user.join(rest),
            _ if home.is_empty() => env::var_os("JAVA_HOME").unwrap_or_default().into(),
            _ => home.into(),
        };
        let java = if home.as_os_str().is_empty() { "java".into() } else { home.join("bin/java") };
        let text = ask(tool(&java).args(["-XshowSettings:properties", "-version"])).map_err(|reason| {
            format!("cannot run {}: {reason}; install a JDK, or name one in `java_home`", java.display())
        })?;
        let property = |name: &str| {
            let value = text.lines().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix(" = "));
            value.ok_or_else(|| format!("{} does not tell its {name}", java.display()))
        };
        let (home, version) = (PathBuf::from(property("java.home")?), property("java.runtime.version")?);
        let feature = property("java.specification.version")?.parse().ok().filter(|&it| it >= OLDEST);
        let feature = feature.ok_or_else(|| format!("Java {version} is too old; the twins need {OLDEST}"))?;
        let jvm = Self { home, version: version.to_owned(), feature };
        let has_compiler = jvm.home.join("bin/javac").exists();
        let lacking =
            format!("{} has no bin/javac to compile the twins; name a whole JDK", jvm.home.display());
        has_compiler.then_some(jvm).ok_or(lacking)
    }

    /// Some JVMs only warn of a collector that they no longer have, so this looks at what they chose.
    fn try_flags(&self, gc: &str, flags: &str) -> Result<(), String> {
        let mut java = self.tool("java");
        java.args(collector_flags(gc)).arg("-Xmx1g").args(flags.split_whitespace());
        let text = ask(java.args(["-XX:+PrintFlagsFinal", "-version"]))?;
        let is_chosen = |line: &str| line.split_whitespace().skip(1).take(3).eq([switch(gc), "=", "true"]);
        text.lines().any(is_chosen).then_some(()).ok_or_else(|| format!("it does not choose {gc}"))
    }

    /// One of the JDK's programs.
    pub fn tool(&self, name: &str) -> Command {
        tool(&self.home.join("bin").join(name))
    }

    /// The conditions that gclab's own collectors have: a fixed heap, touched beforehand, on huge pages
    /// where there are any, with the smallest headers.
    pub fn flags(&self, configuration: &Configuration) -> Vec<String> {
        let Configuration { collector_options: options, heap_bytes, gc_threads, .. } = configuration;
        let mut flags = collector_flags(&options.word(&GC)).to_vec();
        flags.extend([
            format!("-Xms{heap_bytes}"),
            format!("-Xmx{heap_bytes}"),
            format!("-XX:ParallelGCThreads={gc_threads}"),
        ]);
        let mut add = |more: &str| flags.extend(more.split_whitespace().map(str::to_owned));
        add("-XX:+AlwaysPreTouch -XX:+UseTransparentHugePages -XX:+ExitOnOutOfMemoryError");
        // The first keeps disk writes out of pauses; the second makes room for the twins' latency counts;
        // with the third an interrupted JVM dies of its signal, as any process does.
        add("-XX:-UsePerfData -XX:MaxDirectMemorySize=1g -Xrs -XX:-CreateCoredumpOnCrash");
        if self.feature >= FIRST_WITH_COMPACT_HEADERS {
            add("-XX:+UseCompactObjectHeaders");
        }
        if configuration.wide_references {
            add("-XX:-UseCompressedOops");
        }
        if configuration.check_heap {
            add("-XX:+UnlockDiagnosticVMOptions -XX:+VerifyBeforeGC -XX:+VerifyAfterGC");
        }
        add(&options.word(&JVM_FLAGS));
        flags
    }
}

fn switch(gc: &str) -> &'static str {
    match gc {
        "serial" => "UseSerialGC",
        "parallel" => "UseParallelGC",
        "cms" => "UseConcMarkSweepGC",
        "zgc" => "UseZGC",
        "shenandoah" => "UseShenandoahGC",
        "epsilon" => "UseEpsilonGC",
        _ => "UseG1GC",
    }
}

fn collector_flags(gc: &str) -> [String; 2] {
    ["-XX:+UnlockExperimentalVMOptions".to_owned(), format!("-XX:+{}", switch(gc))]
}

fn tool(path: &Path) -> Command {
    let mut command = Command::new(path);
    for variable in OPTION_VARIABLES {
        command.env_remove(variable);
    }
    command
}

/// All that a command prints, or why it failed.
pub fn ask(command: &mut Command) -> Result<String, String> {
    let output = command.output().map_err(|error| error.to_string())?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(text) } else { Err(one_line(text.trim()).chars().take(400).collect()) }
}
