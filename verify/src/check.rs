//! Running a check, and what it then claims.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Formatter};
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::controls::Rereading;
use crate::engine::{Engine, Exploration, Kind, Limits, Loom, Outcome, Site, Tso};
use crate::explain::Counterexample;
use crate::insertions::Insertions;
use crate::play::Play;
use crate::protocol::Protocol;
use crate::scenario::Scenario;
use crate::scenario::generate::Shape;
use crate::stage::Stage;
use crate::subject::{NewHeap, Subject};

/// A set with more scenarios than this is not even counted.
const MAX_ENUMERATED: usize = 200_000_000;

/// What a check found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// No execution within the bounds failed, and the barrier's paths all ran.
    Safe,
    /// There is a counterexample.
    Refuted,
    /// A budget ran out, or a path never ran.
    Inconclusive,
}

impl Display for Verdict {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.pad(&format!("{self:?}").to_lowercase())
    }
}

/// A named question for the model checker.
#[derive(Clone)]
pub struct Check {
    /// A barrier, collector, protocol or control.
    pub name: String,
    /// What it is.
    pub summary: String,
    /// `Refuted` for a control, and otherwise `Safe`.
    pub expected: Verdict,
    pub(crate) suites: Vec<Suite>,
    /// A fence that the model drops, or an ordering: its file, its kind, and which of those that run
    /// there, from the top.
    pub(crate) weakened: Option<(&'static str, Kind, usize)>,
    /// The paths that must run, besides those that the barrier declares if it `needs_own_paths`.
    pub(crate) required_paths: Vec<&'static str>,
    pub(crate) needs_own_paths: bool,
    pub(crate) max_executions: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Machine {
    Tso,
    /// With at most so many preemptions.
    Loom(u8),
}

/// A set of scenarios on one engine.
#[derive(Clone)]
pub(crate) struct Suite {
    pub machine: Machine,
    pub work: Work,
}

#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "there are few, and nearly all are the large one")]
pub(crate) enum Work {
    Heaps { source: Source, stage: Stage, subject: Subject, rereading: Option<NewHeap<Rereading>> },
    Protocols { description: String, cases: Vec<Case> },
}

/// A check of a protocol that needs no objects.
#[derive(Clone)]
pub(crate) enum Case {
    Safepoints(Protocol),
    Insertions(Insertions),
}

impl Case {
    fn explore<E: Engine>(&self, limits: &Limits) -> Exploration {
        E::explore(limits, || match self {
            Self::Safepoints(protocol) => protocol.execute::<E>(),
            Self::Insertions(insertions) => insertions.execute::<E>(),
        })
    }
}

impl Display for Case {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Safepoints(protocol) => protocol.fmt(out),
            Self::Insertions(insertions) => insertions.fmt(out),
        }
    }
}

#[derive(Clone)]
pub(crate) enum Source {
    /// A larger set is sampled evenly, down to about that many scenarios.
    Generated(Shape, usize),
    Given(Scenario),
}

/// The scenarios to run, smallest first, and how many there are in all.
type Sample = (Vec<Scenario>, usize);

impl Source {
    fn scenarios(&self) -> Result<Sample, String> {
        /// Many checks draw the same small sample, and drawing goes through the whole set.
        static SMALL: Mutex<Vec<(Shape, usize, Sample)>> = Mutex::new(Vec::new());
        let (shape, most) = match self {
            Self::Generated(shape, most) => (shape, *most),
            Self::Given(scenario) => return Ok((vec![scenario.clone()], 1)),
        };
        let small = &mut *SMALL.lock().expect("drawing does not panic");
        if let Some((.., sample)) = small.iter().find(|known| (&known.0, known.1) == (shape, most)) {
            return Ok(sample.clone());
        }
        let sample = Self::draw(shape, most)?;
        small.extend((sample.0.len() <= 20_000).then(|| (shape.clone(), most, sample.clone())));
        Ok(sample)
    }

    fn draw(shape: &Shape, most: usize) -> Result<Sample, String> {
        let mut total = 0;
        let counted = shape.for_each(&mut |_| {
            total += 1;
            if total > MAX_ENUMERATED { Break(()) } else { Continue(()) }
        });
        if counted.is_break() {
            return Err(format!("{shape} has more than {MAX_ENUMERATED} scenarios"));
        }
        // Multiples of the golden ratio spread evenly, and fall in with no period of the generator.
        let (mut chosen, mut phase) = (Vec::new(), 0u64);
        let _ = shape.for_each(&mut |scenario| {
            if (u128::from(phase) * total as u128) >> 64 < most as u128 {
                chosen.push(scenario.clone());
            }
            phase = phase.wrapping_add(0x9E37_79B9_7F4A_7C15);
            Continue(())
        });
        chosen.sort_by_cached_key(Scenario::size);
        Ok((chosen, total))
    }
}

/// Hears how far a check has got.
pub trait Progress: Sync {
    /// A suite of that many scenarios begins.
    fn begin(&self, _suite: &str, _scenarios: usize) {}
    /// One of them has been explored.
    fn advance(&self) {}
}

impl Progress for () {}

/// What one suite covered.
#[derive(Clone, Debug, Default)]
pub struct SuiteReport {
    /// The engine, its memory model and its bound.
    pub engine: String,
    /// The scenarios' bounds, and what they ran beside.
    pub description: String,
    /// How many scenarios were explored.
    pub scenarios: usize,
    /// If they were a sample, how many the bounds hold.
    pub sampled_from: Option<usize>,
    /// How many executions that took.
    pub executions: u64,
    /// How long that took.
    pub elapsed: Duration,
    pub(crate) sites: BTreeSet<Site>,
    coverage: BTreeMap<&'static str, bool>,
    pub(crate) incomplete: Option<String>,
}

/// The outcome of a check.
pub struct Report {
    /// What it found.
    pub verdict: Verdict,
    /// The suites that ran. They end at the first refutation.
    pub suites: Vec<SuiteReport>,
    /// Why it is inconclusive.
    pub doubts: Vec<String>,
    /// The fence or ordering that the model dropped, for a control.
    pub dropped: Option<Site>,
    /// The smallest scenario of the first suite that failed.
    pub counterexample: Option<Counterexample>,
}

impl Check {
    /// Explores every suite, on all cores.
    pub fn run(&self, progress: &dyn Progress) -> Report {
        let dropped = self.weakened.and_then(|(file, kind, index)| self.find_site(file, kind, index));
        let mut report = Report {
            verdict: Verdict::Safe,
            suites: Vec::new(),
            doubts: Vec::new(),
            dropped,
            counterexample: None,
        };
        for suite in &self.suites {
            let (covered, counterexample) = suite.run(self.limits(dropped), progress);
            report.suites.push(covered);
            if counterexample.is_some() {
                return Report { verdict: Verdict::Refuted, counterexample, ..report };
            }
        }
        report.doubts = self.doubts(&report.suites);
        report.verdict = if report.doubts.is_empty() { Verdict::Safe } else { Verdict::Inconclusive };
        report
    }

    pub(crate) fn limits(&self, weaken: Option<Site>) -> Limits {
        Limits { max_executions: self.max_executions, weaken, ..Limits::default() }
    }

    fn find_site(&self, file: &str, kind: Kind, index: usize) -> Option<Site> {
        let sites = self.suites.first()?.sampled(300).run(self.limits(None), &()).0.sites;
        sites.into_iter().filter(|site| site.kind == kind && site.location.file().ends_with(file)).nth(index)
    }

    fn doubts(&self, suites: &[SuiteReport]) -> Vec<String> {
        let mut coverage = BTreeMap::new();
        suites.iter().for_each(|suite| merge(&mut coverage, &suite.coverage));
        let own = coverage.keys().filter(|_| self.needs_own_paths);
        let needed: BTreeSet<_> = self.required_paths.iter().chain(own).collect();
        let idle = needed.into_iter().filter(|&path| coverage.get(path) != Some(&true));
        let incomplete = suites
            .iter()
            .filter_map(|suite| Some(format!("{}: {}", suite.description, suite.incomplete.as_ref()?)));
        let empty = suites.iter().all(|suite| suite.executions == 0).then(|| "nothing was run".to_owned());
        incomplete.chain(idle.map(|path| format!("this never happened: {path}"))).chain(empty).collect()
    }
}

fn merge(coverage: &mut BTreeMap<&'static str, bool>, more: &BTreeMap<&'static str, bool>) {
    more.iter().for_each(|(path, ran)| *coverage.entry(path).or_default() |= ran);
}

impl Suite {
    /// This suite, with no more than about `most` generated scenarios.
    pub fn sampled(&self, most: usize) -> Self {
        let mut suite = self.clone();
        if let Work::Heaps { source: Source::Generated(_, limit), .. } = &mut suite.work {
            *limit = most.min(*limit);
        }
        suite
    }

    pub fn run(&self, limits: Limits, progress: &dyn Progress) -> (SuiteReport, Option<Counterexample>) {
        let (engine, limits) = match self.machine {
            Machine::Tso => ("x86-TSO, all schedules".into(), limits),
            Machine::Loom(most) => (
                format!("loom, {most} preemption{}", if most == 1 { "" } else { "s" }),
                Limits { preemptions: Some(most), ..limits },
            ),
        };
        let (began, is_tso) = (Instant::now(), self.machine == Machine::Tso);
        let mut report = SuiteReport { engine, description: self.work.to_string(), ..SuiteReport::default() };
        let counterexample = match &self.work {
            Work::Protocols { cases, .. } => {
                let explore = |case: &Case| {
                    if is_tso { case.explore::<Tso>(&limits) } else { case.explore::<Loom>(&limits) }
                };
                let failed = explore_all(cases, explore, &mut report, progress);
                failed.map(|(case, outcome)| Counterexample::new(&report, case.to_string(), None, outcome))
            }
            Work::Heaps { source, stage, subject, rereading } => {
                let (scenarios, total) = source.scenarios().unwrap_or_else(|reason| {
                    report.incomplete = Some(reason);
                    Default::default()
                });
                report.sampled_from = (scenarios.len() < total).then_some(total);
                let explore = |scenario: &Scenario| match rereading {
                    Some(new_heap) => explore::<Tso, _>(&limits, &Play::new(scenario, stage, *new_heap)),
                    None if is_tso => explore::<Tso, _>(&limits, &Play::new(scenario, stage, subject.on_tso)),
                    None => explore::<Loom, _>(&limits, &Play::new(scenario, stage, subject.on_loom)),
                };
                let failed = explore_all(&scenarios, explore, &mut report, progress);
                if stage.is_second_cycle {
                    // A path that ran in the first cycle, with no race, proves nothing.
                    report.coverage.clear();
                }
                failed.map(|(scenario, outcome)| {
                    Counterexample::new(&report, scenario.to_string(), Some(scenario), outcome)
                })
            }
        };
        (SuiteReport { elapsed: began.elapsed(), ..report }, counterexample)
    }
}

fn explore<E: Engine, M: gclab_runtime::memory::Memory>(limits: &Limits, play: &Play<'_, M>) -> Exploration {
    E::explore(limits, || play.execute::<E>())
}

/// Returns the first of `cases` that fails.
fn explore_all<'a, T: Sync>(
    cases: &'a [T],
    explore: impl Fn(&T) -> Exploration + Sync,
    report: &mut SuiteReport,
    progress: &dyn Progress,
) -> Option<(&'a T, Outcome)> {
    progress.begin(&report.description, cases.len());
    let report = Mutex::new(report);
    let explore_one = |case: &'a T| {
        let Exploration { executions, outcome, mut sites, coverage } = explore(case);
        progress.advance();
        let report = &mut *report.lock().expect("nothing panics under this lock");
        report.scenarios += 1;
        report.executions += executions;
        sites.retain(|site| !report.sites.contains(site));
        report.sites.extend(sites);
        merge(&mut report.coverage, &coverage);
        match outcome {
            Outcome::Failed { .. } => return Some((case, outcome)),
            Outcome::Incomplete { reason } => report.incomplete = Some(reason),
            Outcome::Complete => {}
        }
        None
    };
    cases.par_iter().with_max_len(16).by_exponential_blocks().find_map_first(explore_one)
}
