//! Settles `heap: 3x` and `rate: 50%`, so that configurations that are compared get the same bytes and load.
//!
//! Every probe is recorded, and the searches depend on nothing but what their probes returned. So a
//! calibration that was interrupted replays up to where it stopped.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use gclab_report::checksums::Work;
use gclab_report::folder::{Folder, Host};
use gclab_report::record::{Scalar, Settings, Status};
use gclab_report::text::{bytes, trimmed};
use serde::{Deserialize, Serialize};

use super::{Plan, say};
use crate::experiment::common::RATE;
use crate::experiment::{Runs, fit};
use crate::hotspot;
use crate::lab::Lab;
use crate::runner::Runner;
use crate::settings::closed_loop;

const PROBES: &str = "calibration.jsonl";
const FINDINGS: &str = "calibration.txt";
const FIRST_HEAP: u64 = 32 << 20;
const HEAP_STEP: u64 = 64 << 10;
/// A search ends within this part of the minimum. Probes that come closer collect almost without pause.
const HEAP_PRECISION: u64 = 32;
/// The slowest configuration's rate is the median of this many runs.
const RATE_SAMPLES: usize = 3;

/// The plan's configurations, with every heap and rate in absolute terms.
pub fn settle(lab: &dyn Lab, folder: &Folder, plan: &Plan) -> Result<Vec<Settings>> {
    let mut configurations = plan.runs.configurations.clone();
    if !plan.runs.needs_calibration() {
        return Ok(configurations);
    }
    let mut calibration = Calibration::open(lab, folder, &plan.host)?;
    let Runs { heap_searches, search_of, .. } = &plan.runs;
    let found = |search: &Settings| Ok((search.label.clone(), calibration.minimum_heap(search)?));
    let minimums: Vec<_> = heap_searches.iter().map(found).collect::<Result<_>>()?;
    let minimum_of =
        |settings: &Settings| search_of.get(&settings.configuration).map(|&index| &minimums[index]);
    let step = configurations.iter().map(heap_step).max().unwrap_or(HEAP_STEP);
    for mut group in groups(&mut configurations) {
        // Sorted, so that each finder's largest stays.
        let sorted: BTreeSet<_> = group.iter().filter_map(|settings| minimum_of(settings)).collect();
        let largest: BTreeMap<_, _> = sorted.into_iter().map(|(finder, bytes)| (finder, *bytes)).collect();
        for settings in &mut group {
            let minimum = minimum_of(settings).map(|(finder, _)| largest[finder]);
            if let (Some(multiple), Some(minimum)) = (settings.heap_multiple, minimum) {
                settings.heap_bytes = ((multiple * minimum as f64) as u64).next_multiple_of(step);
                if plan.runs.any_width.contains(&settings.configuration) {
                    fit::widen(lab, settings);
                    let width = format!("references={}", settings.references);
                    settings.label = settings.label.replace("references=narrow", &width);
                }
                calibration.check(settings)?;
            }
        }
        group.retain(|settings| settings.load_fraction.is_some());
        if !group.is_empty() {
            let sustained = calibration.slowest_rate(&group)?;
            for settings in group {
                let rate = (settings.load_fraction.unwrap_or(1.0) * sustained).round().max(1.0) as u64;
                settings.workload_options.insert(RATE.to_owned(), Scalar::Number(rate));
                calibration.check(settings)?;
            }
        }
    }
    folder.write(FINDINGS, calibration.findings.as_bytes())?;
    Ok(configurations)
}

fn heap_step(settings: &Settings) -> u64 {
    if settings.collector == hotspot::NAME { hotspot::HEAP_STEP } else { HEAP_STEP }
}

/// The configurations that share a minimum heap and a sustained rate: those of one workload with the same
/// settings. Different numbers of threads share them only where one table compares those.
fn groups(configurations: &mut [Settings]) -> Vec<Vec<&mut Settings>> {
    let mut threads = BTreeMap::<String, BTreeSet<usize>>::new();
    for settings in &*configurations {
        threads.entry(settings.workload_label.clone()).or_default().insert(settings.threads);
    }
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for settings in configurations {
        let work = Work::of(&Settings { threads: 0, seed: 0, ..settings.clone() });
        groups.entry((work, &threads[&settings.workload_label])).or_default().push(settings);
    }
    groups.into_values().collect()
}

/// A line of `calibration.jsonl`.
#[derive(Clone, Serialize, Deserialize)]
struct Probe {
    #[serde(flatten)]
    settings: Settings,
    repetition: usize,
    status: Status,
    message: Option<String>,
    operations_per_second: Option<f64>,
}

struct Calibration<'a> {
    lab: &'a dyn Lab,
    folder: &'a Folder,
    host: &'a Host,
    runner: Runner<'a>,
    probes: BTreeMap<(String, usize), Probe>,
    findings: String,
}

impl<'a> Calibration<'a> {
    fn open(lab: &'a dyn Lab, folder: &'a Folder, host: &'a Host) -> Result<Self> {
        folder.drop_torn_line(PROBES)?;
        let mut probes: Vec<Probe> = folder.optional_lines(PROBES)?;
        // A crash may have ended the last attempt, and would end every later one.
        probes.retain(|probe| probe.status != Status::Crashed);
        let probes = probes.into_iter().map(|it| (key(&it.settings, it.repetition), it)).collect();
        Ok(Self { lab, folder, host, runner: Runner::new(lab, folder)?, probes, findings: String::new() })
    }

    fn check(&self, settings: &Settings) -> Result<()> {
        let Settings { label, workload_label, heap_bytes, .. } = settings;
        fit::check(self.lab, self.host, settings).with_context(|| {
            format!("calibration gives {label} on {workload_label} a heap of {}", bytes(*heap_bytes))
                + &settings.rate().map_or(String::new(), |rate| format!(" and a rate of {rate}"))
        })
    }

    /// Doubles the heap until the run fits, then bisects.
    fn minimum_heap(&mut self, search: &Settings) -> Result<u64> {
        let what = format!("minimum heap of {} under {}", work(search), search.label);
        let (mut too_small, mut enough, mut timeouts) = (0, FIRST_HEAP, 0);
        loop {
            ensure!(
                enough <= self.host.memory_bytes,
                "cannot find the {what}: {} is too small, and twice that is more than this machine's memory",
                bytes(too_small)
            );
            match self.try_heap(search, enough).with_context(|| format!("cannot find the {what}"))? {
                Status::Ok => break,
                Status::Timeout => timeouts += 1,
                _ => {}
            }
            ensure!(timeouts < 2, "cannot find the {what}: even in {} it outlasts `timeout`", bytes(enough));
            (too_small, enough) = (enough, 2 * enough);
        }
        let step = heap_step(search);
        while enough - too_small > step.max(enough / HEAP_PRECISION) {
            let middle = too_small.midpoint(enough).next_multiple_of(step);
            match self.try_heap(search, middle).with_context(|| format!("cannot find the {what}"))? {
                Status::Ok => enough = middle,
                _ => too_small = middle,
            }
        }
        self.found(&format!("The {what} is {}MiB.", trimmed(enough as f64 / f64::from(1 << 20))));
        Ok(enough)
    }

    fn try_heap(&mut self, search: &Settings, heap_bytes: u64) -> Result<Status> {
        let mut settings = Settings { heap_bytes, heap_multiple: None, ..search.clone() };
        fit::widen(self.lab, &mut settings);
        // It was accepted with some heap, so this one is too small to divide into its spaces.
        if fit::check(self.lab, self.host, &settings).is_err() {
            return Ok(Status::OutOfMemory);
        }
        match self.probe(&settings, 1)? {
            Probe { status: Status::Crashed, message, .. } => {
                bail!("it crashed in a heap of {}: {}", bytes(heap_bytes), message.unwrap_or_default())
            }
            probe => Ok(probe.status),
        }
    }

    /// Runs each configuration once in a closed loop, and whichever is slowest again until that is certain.
    /// One that fails has no say.
    fn slowest_rate(&mut self, group: &[&mut Settings]) -> Result<f64> {
        let what = format!("rate that {} sustains", work(group[0]));
        let (mut contenders, mut seen, mut failure) = (Vec::new(), BTreeSet::new(), None);
        for settings in group.iter().map(|it| closed_loop(it)).filter(|it| seen.insert(key(it, 1))) {
            let probe = self.probe(&settings, 1)?;
            contenders.extend(probe.operations_per_second.map(|rate| (settings, vec![rate], 1)));
            failure = failure.or(probe.message);
        }
        let median = |rates: &[f64]| rates[rates.len() / 2];
        loop {
            let slowest =
                contenders.iter_mut().min_by(|one, other| median(&one.1).total_cmp(&median(&other.1)));
            let (settings, rates, runs) = slowest.with_context(|| {
                format!(
                    "cannot find the {what}: every run failed ({})",
                    failure.as_deref().unwrap_or_default()
                )
            })?;
            if *runs == RATE_SAMPLES {
                let (rate, heap) = (median(rates).round().max(1.0), bytes(settings.heap_bytes));
                self.found(&format!("The {what} is {rate} a second, under {} in {heap}.", settings.label));
                return Ok(rate);
            }
            for repetition in 2..=RATE_SAMPLES {
                rates.extend(self.probe(settings, repetition)?.operations_per_second);
            }
            rates.sort_by(f64::total_cmp);
            *runs = RATE_SAMPLES;
        }
    }

    fn probe(&mut self, settings: &Settings, repetition: usize) -> Result<Probe> {
        if let Some(probe) = self.probes.get(&key(settings, repetition)) {
            return Ok(probe.clone());
        }
        let outcome = self.runner.probe(settings)?;
        let (status, message) = (outcome.status, outcome.message);
        let operations_per_second =
            outcome.metrics.map(|it| 1e9 * it.operations as f64 / it.wall_ns.max(1) as f64);
        let probe = Probe { settings: settings.clone(), repetition, status, message, operations_per_second };
        self.folder.append_json(PROBES, &probe)?;
        let Settings { workload, label, heap_bytes, .. } = settings;
        say(&format!("[calibrating] {workload}, {label}, {}: {status}", bytes(*heap_bytes)));
        self.probes.insert(key(settings, repetition), probe.clone());
        Ok(probe)
    }

    fn found(&mut self, finding: &str) {
        say(finding);
        self.findings += &format!("{finding}\n");
    }
}

/// Equal for probes that do the same, whatever they are called.
fn key(settings: &Settings, repetition: usize) -> (String, usize) {
    let (label, workload_label) = Default::default();
    (format!("{:?}", Settings { label, workload_label, heap_multiple: None, ..settings.clone() }), repetition)
}

/// A workload's label without the heap and rate, which are what is sought.
fn work(settings: &Settings) -> String {
    let is_sought = |word: &&str| word.starts_with("heap=") || word.starts_with("rate=");
    settings.workload_label.split(' ').filter(|word| !is_sought(word)).collect::<Vec<_>>().join(" ")
}
