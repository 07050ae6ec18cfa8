//! The core workloads against the results of their Java definition.

use gclab_harness::lab::{Configuration, Failure, Lab, Measurement};
use gclab_runtime::options::{Options, Value};

use super::Subject;
use super::pressure::{PRESSURES, Pressure};
use super::run::{GC_THREADS, Tally, Verdict, describe, invoke};
use super::subject::{try_change, try_option};

/// With narrow references, every row must fit this.
const ROOMY_HEAP: u64 = 48 << 20;
/// And this holds all that any row allocates.
const HEAP_FOR_EVERYTHING: u64 = 384 << 20;
const FEW_MUTATORS: u64 = 3;

/// How many combinations of subject, checksum, collector threads and reference width to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// Every subject at least twice and every checksum at least once, with the rest in rotation.
    Rotation,
    /// Every checksum under every subject, with threads and widths in rotation.
    EveryChecksum,
    /// All of them.
    Full,
}

/// A line of `checksums.tsv`.
#[derive(Clone, Copy)]
struct Row {
    workload: &'static str,
    threads: u64,
    size: u64,
    ops: u64,
    warmup: u64,
    seed: u64,
    checksum: u64,
}

impl Row {
    fn parse(line: &'static str) -> Option<Self> {
        let fields: Vec<_> = line.split('\t').collect();
        let [workload, threads, size, ops, warmup, seed, checksum] = fields[..] else { return None };
        let [threads, size, ops, warmup, seed] =
            [threads, size, ops, warmup, seed].map(|field| field.parse().ok());
        let checksum = u64::from_str_radix(checksum, 16).ok()?;
        Some(Self {
            workload,
            threads: threads?,
            size: size?,
            ops: ops?,
            warmup: warmup?,
            seed: seed?,
            checksum,
        })
    }

    /// What the Java program allocates in the measured operations. Trees have random depths.
    fn objects(&self) -> Option<u64> {
        let per_operation = match self.workload {
            "cache" => 8 * 2,
            "ring" => 4,
            "graph" => 2 * 2,
            "splay" => 2,
            "handoff" => 2 * 32,
            _ => return None,
        };
        Some(self.ops / self.threads * self.threads * per_operation)
    }

    fn compare(&self, measurement: &Measurement) -> Result<(), String> {
        let &Measurement { checksum, allocated_objects, .. } = measurement;
        if checksum != self.checksum {
            return Err(format!("the checksum is {checksum:016x}, not {:016x}", self.checksum));
        }
        match self.objects() {
            Some(objects) if objects != allocated_objects => {
                Err(format!("it allocated {allocated_objects} objects, not {objects}"))
            }
            _ => Ok(()),
        }
    }
}

fn rows() -> Vec<Row> {
    let lines = include_str!("checksums.tsv").lines().skip(1);
    lines.map(|line| Row::parse(line).expect("a row of checksums.tsv")).collect()
}

pub(super) struct Case<'s> {
    pub(super) subject: &'s Subject,
    row: Row,
    gc_threads: usize,
    is_wide: bool,
}

pub(super) fn cases(subjects: &[Subject], coverage: Coverage) -> Vec<Case<'_>> {
    let rows = rows();
    let machines: Vec<_> =
        GC_THREADS.iter().flat_map(|&threads| [(threads, false), (threads, true)]).collect();
    let case = |subject, row, (gc_threads, is_wide)| Case { subject, row, gc_threads, is_wide };
    let mut cases = Vec::new();
    if coverage == Coverage::Full {
        for subject in subjects {
            cases.extend(
                rows.iter().flat_map(|&row| machines.iter().map(move |&machine| case(subject, row, machine))),
            );
        }
        return cases;
    }
    // The machines shift with each pass over the rows, or a row would always meet the same one.
    let least = if coverage == Coverage::EveryChecksum { rows.len() } else { 2 };
    let turns = rows.len().div_ceil(subjects.len().max(1)).max(least);
    let in_turn = subjects.iter().flat_map(|subject| std::iter::repeat_n(subject, turns));
    for (turn, subject) in in_turn.enumerate() {
        let machine = machines[(turn + turn / rows.len()) % machines.len()];
        cases.push(case(subject, rows[turn % rows.len()], machine));
    }
    cases
}

impl Case<'_> {
    pub(super) fn run(&self, lab: &dyn Lab) -> Verdict {
        let roomy =
            self.configuration(lab, if self.subject.collects() { ROOMY_HEAP } else { HEAP_FOR_EVERYTHING });
        let mut tally = self.invoke(lab, &roomy).map_err(|failure| describe(&failure, &roomy))?;
        for pressure in &PRESSURES {
            if pressure.applies(self.subject, &tally) {
                self.shrink_heap(lab, pressure, &mut tally)?;
            }
        }
        let missing: Vec<_> = PRESSURES.iter().flat_map(|pressure| self.missing(pressure, &tally)).collect();
        if !missing.is_empty() {
            return Err(format!("no smaller heap gave enough {missing:?}\n    from {roomy:?}"));
        }
        Ok(tally)
    }

    /// Among many mutators a collector's thread may never get to the end of a cycle, in any heap. The rows with
    /// few show that it can.
    fn missing<'t>(&self, pressure: &Pressure, tally: &'t Tally) -> Vec<&'t str> {
        let mut missing = pressure.missing(self.subject, tally);
        missing.retain(|counter| self.row.threads <= FEW_MUTATORS || !counter.ends_with("_cycles"));
        missing
    }

    /// Runs at least once, and on until the pressure has had its effect or memory runs out.
    fn shrink_heap(&self, lab: &dyn Lab, pressure: &Pressure, tally: &mut Tally) -> Result<(), String> {
        let mut configuration = self.configuration(lab, pressure.first_heap);
        for (name, value) in pressure.settings {
            if self.subject.settings(lab).iter().any(|setting| setting.name == *name) {
                try_option(lab, &mut configuration, name, value.clone());
            }
        }
        loop {
            match self.invoke(lab, &configuration) {
                Ok(run) => tally.add(run),
                Err(Failure::OutOfMemory) => return Ok(()),
                Err(crash) => return Err(describe(&crash, &configuration)),
            }
            if self.missing(pressure, tally).is_empty() {
                return Ok(());
            }
            configuration.heap_bytes -= configuration.heap_bytes / 5;
        }
    }

    fn configuration(&self, lab: &dyn Lab, narrow_heap: u64) -> Configuration {
        let Row { workload, threads, size, ops, warmup, seed, .. } = self.row;
        let mut configuration = Configuration {
            workload_options: Options::default().with("size", size).with("ops", ops).with("warmup", warmup),
            threads: threads as usize,
            seed,
            ..self.subject.configuration(lab, workload, narrow_heap)
        };
        try_change(lab, &mut configuration, |changed| changed.gc_threads = self.gc_threads);
        try_change(lab, &mut configuration, |changed| changed.wide_references = self.is_wide);
        // Every pause retraces the heap twice, so their number must not follow the load of the machine.
        // Random programs try short goals.
        if self.subject.settings(lab).iter().any(|setting| setting.name == "pause_goal") {
            try_option(lab, &mut configuration, "pause_goal", Value::Number(10_000_000_000));
        }
        configuration.heap_bytes <<= u32::from(configuration.wide_references);
        configuration
    }

    fn invoke(&self, lab: &dyn Lab, configuration: &Configuration) -> Result<Tally, Failure> {
        let measurement = invoke(lab, configuration)?;
        self.row.compare(&measurement).map_err(Failure::Crashed)?;
        Ok(Tally::of(measurement))
    }
}
