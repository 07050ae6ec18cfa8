//! The list of checks, which follows from what the registered barriers declare.

mod added;
mod barriers;
mod collectors;
mod controls;
mod protocols;
mod relocation;

use std::fmt::{self, Display, Formatter};

use gclab_collectors::parts::evacuator::REMEMBERED_WORK;
use gclab_collectors::parts::marking::BARRIER_WORK;
use gclab_collectors::relocating::FORWARDED;
use gclab_runtime::Collector;
use gclab_runtime::barrier::NoBarrier;
use gclab_runtime::collector::NO_THREADS;
use gclab_runtime::options::Value;

use crate::check::{Check, Machine, Source, Suite, Verdict, Work};
use crate::engine::Tso;
use crate::scenario::Scenario;
use crate::scenario::generate::{Collection, Kinds, Shape};
use crate::stage::{Added, Overlap, STEP_NAMES, Stage, Stretch};
use crate::subject::Subject;

/// How far the built-in sets of scenarios go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    /// Small enough to run again for every fence and ordering.
    Weakening,
    /// From seconds to a minute or two for each check.
    #[default]
    Default,
    /// Several times as long.
    Deep,
}

impl Tier {
    fn pick<T>(self, weakening: T, default: T, deep: T) -> T {
        match self {
            Self::Weakening => weakening,
            Self::Default => default,
            Self::Deep => deep,
        }
    }
}

/// What to check within. Each `Some` replaces that bound in every set.
#[derive(Clone, Debug, Default)]
pub struct Bounds {
    /// The sets to start from.
    pub tier: Tier,
    /// The most objects at the start.
    pub objects: Option<usize>,
    /// Fields per object.
    pub fields: Option<usize>,
    /// The most operations of each mutator, and so the number of mutators.
    pub operations: Option<Vec<usize>>,
    /// loom's bound.
    pub preemptions: Option<u8>,
    /// A larger set is sampled down to about this many.
    pub max_scenarios: Option<usize>,
    /// A scenario that needs more makes the check inconclusive.
    pub max_executions: Option<u64>,
    /// One scenario, in place of all generated ones.
    pub scenario: Option<Scenario>,
}

/// The barrier sets to check, and the collectors that are not built in.
#[derive(Clone, Default)]
pub struct Subjects(Vec<Subject>, Vec<&'static Added>);

impl Subjects {
    /// No barrier.
    pub const NONE: &Self = &Self(Vec::new(), Vec::new());

    /// Adds a barrier, or a pair.
    pub fn add(&mut self, subject: Subject) {
        self.0.push(subject);
    }

    /// Adds a collector that has no check of its own.
    pub fn add_collector<C: Collector>(&mut self) {
        self.1.push(Added::of::<C>());
    }

    /// Every check: barriers, collectors, protocols and controls.
    pub fn checks(&self, bounds: &Bounds) -> Vec<Check> {
        let singles = self.0.iter().filter(|subject| subject.parts.len() == 1);
        let mut checks: Vec<_> =
            singles.filter_map(|subject| barriers::check(subject, &self.0, bounds.tier)).collect();
        checks.extend(collectors::checks(&self.0, bounds.tier));
        checks.extend(relocation::checks(&self.0, bounds.tier));
        checks.extend(self.1.iter().map(|added| added::check(added, &self.0, bounds.tier)));
        checks.extend(protocols::checks(bounds.tier));
        checks.extend(controls::checks());
        checks.iter_mut().for_each(|check| bounds.apply(check));
        checks
    }
}

impl Bounds {
    fn apply(&self, check: &mut Check) {
        check.max_executions = self.max_executions.unwrap_or(check.max_executions);
        for suite in &mut check.suites {
            if let (Machine::Loom(_), Some(preemptions)) = (suite.machine, self.preemptions) {
                suite.machine = Machine::Loom(preemptions);
            }
            let Work::Heaps { source, .. } = &mut suite.work else { continue };
            if let Some(scenario) = &self.scenario {
                *source = Source::Given(scenario.clone());
            } else if let Source::Generated(shape, most) = source {
                shape.objects = self.objects.unwrap_or(shape.objects);
                shape.fields = self.fields.unwrap_or(shape.fields);
                shape.operations = self.operations.clone().unwrap_or(shape.operations.clone());
                *most = self.max_scenarios.unwrap_or(*most);
            }
        }
        if self.scenario.is_some() {
            // One short program cannot be expected to fill a buffer, but it must have needed the barrier.
            let kept = [BARRIER_WORK, REMEMBERED_WORK, FORWARDED, added::UNRACED];
            check.required_paths.retain(|path| kept.contains(path) || NO_THREADS.contains(path));
            check.needs_own_paths = false;
            check.suites.retain(|suite| matches!(suite.work, Work::Heaps { .. }));
        }
        let mut seen = Vec::new();
        check.suites.retain(|suite| {
            let key = (suite.machine, suite.work.to_string());
            !seen.contains(&key) && {
                seen.push(key);
                true
            }
        });
    }
}

fn new_check(name: &str, summary: &str, suites: Vec<Suite>) -> Check {
    Check {
        name: name.into(),
        summary: summary.into(),
        expected: Verdict::Safe,
        suites,
        weakened: None,
        required_paths: Vec::new(),
        needs_own_paths: false,
        max_executions: 5_000_000,
    }
}

/// No limit on a set's size, short of what memory holds.
const ALL: usize = 3_000_000;

/// Gathers the suites of a barrier set on a stage.
struct Suites<'a> {
    subject: &'a Subject,
    list: Vec<Suite>,
}

impl<'a> Suites<'a> {
    fn new(subject: &'a Subject) -> Self {
        Self { subject, list: Vec::new() }
    }

    /// Adds a suite of at most `most` scenarios, unless that is zero or the collector refuses the stage.
    fn add(&mut self, machine: Machine, stage: &Stage, shape: Shape, most: usize) {
        let config = stage.config(&Scenario { objects: vec![Default::default()], mutators: Vec::new() });
        if most > 0 && stage.host.collector::<Tso>().check(&config, self.subject.contract).is_ok() {
            let (source, stage, subject) =
                (Source::Generated(shape, most), stage.clone(), self.subject.clone());
            self.list.push(Suite { machine, work: Work::Heaps { source, stage, subject, rereading: None } });
        }
    }
}

fn without_barrier() -> Subject {
    Subject::of::<NoBarrier>()
}

fn plain(objects: usize, fields: usize, operations: &[usize]) -> Shape {
    Shape::new(objects, fields, operations, Kinds::LoadsAndStores)
}

fn allocating(objects: usize, fields: usize, operations: &[usize]) -> Shape {
    Shape::new(objects, fields, operations, Kinds::Allocation)
}

fn copying(objects: usize, fields: usize, operations: &[usize]) -> Shape {
    Shape::new(objects, fields, operations, Kinds::Copies)
}

fn everything(objects: usize, fields: usize, operations: &[usize]) -> Shape {
    Shape::new(objects, fields, operations, Kinds::All)
}

fn aged(shape: Shape) -> Shape {
    Shape { generations: true, ..shape }
}

fn collecting(shape: Shape) -> Shape {
    Shape { collection: Collection::Anywhere, ..shape }
}

fn then_collecting(shape: Shape) -> Shape {
    Shape { collection: Collection::Last, ..shape }
}

impl Display for Work {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (source, stage, subject) = match self {
            Self::Protocols { description, .. } => return out.write_str(description),
            Self::Heaps { source, stage, subject, .. } => (source, stage, subject),
        };
        match source {
            Source::Generated(shape, _) => write!(out, "{shape}; ")?,
            Source::Given(_) => write!(out, "the given scenario; ")?,
        }
        match stage.overlap {
            Overlap::BeforePauses(requests) => {
                write!(out, "{}", format!("then the collections {requests:?}").to_lowercase())?
            }
            Overlap::BeforeLastThreadIsScanned => write!(out, "before the last root scan")?,
            Overlap::Refinement => write!(out, "beside refinement")?,
            Overlap::Served => write!(out, "beside the own thread")?,
            Overlap::Stretch(Stretch { earlier_cycles, from, until, .. }) => write!(
                out,
                "from {from} until {until}{}",
                if earlier_cycles > 0 { " in a second cycle" } else { "" }
            )?,
            Overlap::WHOLE_CYCLE => write!(out, "beside a whole cycle")?,
            Overlap::Cycle { from, to } => write!(out, "beside {}", STEP_NAMES[from..to].join(" and "))?,
        }
        write!(out, " of {}", stage.host.collector::<Tso>().about().name)?;
        if subject.contract != gclab_runtime::roles::Contract::NONE {
            write!(out, " with {}", subject.name())?;
        }
        for (name, value) in stage.options.0.iter().filter(|(name, _)| *name != "concurrent") {
            match value {
                Value::Flag(flag) => write!(out, ", {name}: {flag}"),
                Value::Number(number) => write!(out, ", {name}: {number}"),
                Value::Fraction(fraction) => write!(out, ", {name}: {fraction}"),
                Value::Word(word) => write!(out, ", {name}: {word}"),
            }?;
        }
        if stage.gc_threads > 1 {
            write!(out, ", gc_threads: {}", stage.gc_threads)?;
        }
        if let Some(bytes) = stage.heap_bytes {
            write!(out, ", heap: {bytes}")?;
        }
        if let Some(buffers) = stage.room {
            write!(out, ", room for {buffers} of the copiers")?;
        }
        if let Some(bytes) = stage.pair_behind {
            write!(out, ", two objects at byte {bytes} of one region")?;
        }
        out.write_str(if stage.is_refined { ", refined beforehand" } else { "" })?;
        out.write_str(if stage.is_second_cycle { ", in a second cycle" } else { "" })?;
        out.write_str(if stage.is_spread { ", objects apart" } else { "" })
    }
}
