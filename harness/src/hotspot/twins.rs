//! Compiles the Java twins, runs one, and reads what it and the JVM measured.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use gclab_report::record::{Scalar, Settings, Status};
use gclab_report::trace::empty_histogram;
use serde::Deserialize;

use super::jvm::{Jvm, Jvms, ask};
use super::{JAVA_VERSION, TWIN_SETTINGS, log};
use crate::child::Outcome;
use crate::lab::{Lab, Measurement};
use crate::settings::configuration;
use crate::{metrics, process};

/// The JVM runs beside its classes and knows these by their bare names, since it would take a colon or a
/// percent sign in a path for syntax.
const RESULT: &str = "result.json";
const LOG: &str = "gc.log";
const OUT_OF_MEMORY: [&str; 5] = [
    "OutOfMemoryError: Java heap space",
    "OutOfMemoryError: GC overhead limit exceeded",
    "GC triggered before VM initialization completed",
    "Too small maximum heap",
    "Java heap too small",
];

/// What workloads/java/Main.java writes.
#[derive(Deserialize)]
struct Reported {
    checksum: u64,
    /// The measured span, on the clock of the log.
    from_ns: u64,
    to_ns: u64,
    cpu_ns: u64,
    allocated_bytes: u64,
    peak_rss_bytes: Option<u64>,
    /// Each value that occurred, with its count.
    latencies: Vec<(u64, u64)>,
}

pub struct Twins<'a> {
    lab: &'a dyn Lab,
    jvms: Jvms,
    scratch: PathBuf,
    /// The folder of each JDK's classes.
    compiled: BTreeMap<PathBuf, PathBuf>,
}

impl<'a> Twins<'a> {
    pub fn new(lab: &'a dyn Lab, scratch: &Path) -> Self {
        Self { lab, jvms: Jvms::default(), scratch: scratch.to_owned(), compiled: BTreeMap::new() }
    }

    pub fn invoke(&mut self, settings: &Settings, stem: &Path) -> Result<Outcome> {
        let configuration = configuration(settings);
        let jvm = self.jvms.find(&configuration.collector_options)?;
        ensure!(
            settings.collector_options.get(JAVA_VERSION) == Some(&Scalar::Word(jvm.version.clone())),
            "{} has Java {}, and the campaign began with another",
            jvm.home.display(),
            jvm.version
        );
        let classes = self.compile(&jvm)?;
        let mut java = jvm.tool("java");
        java.current_dir(&classes).arg(format!("-Xlog:gc,safepoint:file={LOG}:timenanos:filecount=0"));
        java.args(jvm.flags(&configuration)).args(["-cp", ".", "Main", &settings.workload, RESULT]);
        java.args([format!("threads={}", settings.threads), format!("seed={}", settings.seed)]);
        for key in TWIN_SETTINGS {
            if let Some(Scalar::Number(number)) = settings.workload_options.get(key) {
                java.arg(format!("{key}={number}"));
            }
        }
        let ended = process::run(java, "", settings, stem)?;
        if ended.succeeded() {
            return read(&classes, stem).context("cannot keep what the JVM measured");
        }
        let ran_out = ended.exit.is_some() && OUT_OF_MEMORY.iter().any(|sign| ended.output.contains(sign));
        Ok(if ran_out { Outcome::out_of_memory(settings) } else { ended.failure() })
    }

    fn compile(&mut self, jvm: &Jvm) -> Result<PathBuf> {
        if let Some(classes) = self.compiled.get(&jvm.home) {
            return Ok(classes.clone());
        }
        let classes = self.scratch.join(format!("java-{}", self.compiled.len() + 1));
        let mut javac = jvm.tool("javac");
        fs::create_dir_all(&classes)?;
        for (name, source) in self.lab.java_twins().sources {
            fs::write(classes.join(name), source)
                .with_context(|| format!("cannot write in {}", classes.display()))?;
            javac.arg(name);
        }
        ask(javac.current_dir(&classes))
            .map_err(|reason| anyhow!("cannot compile the Java twins: {reason}"))?;
        self.compiled.insert(jvm.home.clone(), classes.clone());
        Ok(classes)
    }
}

fn read(classes: &Path, stem: &Path) -> Result<Outcome> {
    let reported: Reported = serde_json::from_slice(&fs::read(classes.join(RESULT))?)?;
    let span = Duration::from_nanos(reported.from_ns)..Duration::from_nanos(reported.to_ns);
    let (events, counters) = log::read(&fs::read_to_string(classes.join(LOG))?, &span)?;
    fs::remove_file(classes.join(RESULT))?;
    fs::rename(classes.join(LOG), stem.with_extension(LOG))?;
    let mut latencies = empty_histogram();
    for (value, count) in reported.latencies {
        latencies.record_n(value, count)?;
    }
    let measurement = Measurement {
        checksum: reported.checksum,
        wall: span.end - span.start,
        cpu: Duration::from_nanos(reported.cpu_ns),
        collector_cpu: None,
        latencies,
        events,
        counters,
        allocated_objects: 0,
        allocated_bytes: reported.allocated_bytes,
        metadata_bytes: 0,
        profile: BTreeMap::new(),
    };
    let mut metrics = metrics::save(measurement, stem)?;
    (metrics.allocated_objects, metrics.metadata_bytes) = (None, None);
    let (peak_rss_bytes, metrics, profile) = (reported.peak_rss_bytes, Some(metrics), BTreeMap::new());
    Ok(Outcome { status: Status::Ok, message: None, peak_rss_bytes, metrics, profile })
}
