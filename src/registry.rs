//! The list of collectors, barriers and workloads that every command reads.
//!
//! It is built from types, because a barrier is inlined into each workload: adding a barrier compiles
//! the workloads registered so far with it, and adding a workload compiles it with every barrier.

use std::collections::{BTreeMap, HashMap};
use std::marker::PhantomData;

use gclab_collectors::rider;
use gclab_harness::lab::{Configuration, Failure, JavaTwins, Lab, Measurement, Rider};
use gclab_runtime::barrier::{NoBarrier, Pair};
use gclab_runtime::collector::AnyCollector;
use gclab_runtime::memory::{Narrow, Native, Wide};
use gclab_runtime::options::Options;
use gclab_runtime::plugin::{About, Refusal, Role};
use gclab_runtime::roles::{Contract, Precision};
use gclab_runtime::{Barrier, Collector, pause};
use gclab_verify::{Subject, Subjects};
use gclab_workloads::{Plan, Workload};

use crate::cli::Checkable;
use crate::invocation::{heap_config, invoke};
use crate::profile::{self, TakeCensus, take_census};

/// Collectors, barriers and workloads. `Barriers` and `Workloads` list the latter two as types.
pub struct Registry<Barriers = (), Workloads = ()> {
    entries: Entries,
    types: PhantomData<fn() -> (Barriers, Workloads)>,
}

/// A barrier set, by the name of its barrier in each role.
type SetName = BTreeMap<Role, String>;
type Invoke = fn(&BothWidths, &Configuration) -> Result<Measurement, Failure>;

#[doc(hidden)]
#[derive(Default)]
pub struct Entries {
    collectors: Vec<BothWidths>,
    barriers: Vec<(Role, About)>,
    workloads: Vec<About>,
    sets: HashMap<SetName, Contract>,
    subjects: Subjects,
    programs: HashMap<(SetName, &'static str), Invoke>,
    censuses: HashMap<&'static str, TakeCensus>,
}

struct BothWidths {
    /// With the settings of safepoints, which every collector has.
    about: About,
    narrow: AnyCollector<Native<Narrow>>,
    wide: AnyCollector<Native<Wide>>,
}

impl Default for Registry {
    fn default() -> Self {
        let mut entries = Entries::default();
        entries.sets.insert(SetName::new(), Contract::NONE);
        Self { entries, types: PhantomData }
    }
}

impl<Barriers: BarrierList, Workloads: WorkloadList> Registry<Barriers, Workloads> {
    /// Adds a collector.
    ///
    /// # Panics
    /// Like the other two, if the name is taken.
    #[must_use]
    pub fn collector<C: Collector>(mut self) -> Self {
        self.entries.subjects.add_collector::<C>();
        self.built_in_collector::<C>()
    }

    /// The model checker has sets of its own for these.
    pub(crate) fn built_in_collector<C: Collector>(mut self) -> Self {
        assert_new(C::ABOUT, self.collectors());
        let about = About { settings: [C::ABOUT.settings, pause::SETTINGS].concat().leak(), ..C::ABOUT };
        self.entries.collectors.push(BothWidths {
            about,
            narrow: AnyCollector::of::<C>(),
            wide: AnyCollector::of::<C>(),
        });
        self
    }

    /// Adds a barrier, which every collector that needs its role can then use.
    #[must_use]
    pub fn barrier<B: Barrier>(mut self) -> Registry<(B, Barriers), Workloads> {
        assert_new(B::ABOUT, self.barriers().into_iter().map(|(_, about)| about));
        let roles: Vec<_> = name_of::<B>().into_keys().collect();
        let [role] = roles[..] else { panic!("the barrier `{}` must fill exactly one role", B::ABOUT.name) };
        self.entries.barriers.push((role, B::ABOUT));
        Barriers::visit_sets_with::<B>(&mut NewSet::<Workloads>(&mut self.entries, PhantomData));
        Registry { entries: self.entries, types: PhantomData }
    }

    /// Adds a workload.
    #[must_use]
    pub fn workload<W: Workload>(mut self) -> Registry<Barriers, (W, Workloads)> {
        assert_new(W::ABOUT, self.workloads());
        self.entries.workloads.push(W::ABOUT);
        self.entries.censuses.insert(W::ABOUT.name, take_census::<W>);
        Barriers::visit_sets(&mut NewWorkload::<W>(&mut self.entries, PhantomData));
        Registry { entries: self.entries, types: PhantomData }
    }
}

fn assert_new(about: About, others: impl IntoIterator<Item = About>) {
    let is_taken = others.into_iter().any(|other| other.name.eq_ignore_ascii_case(about.name));
    assert!(!is_taken, "`{}` is registered twice", about.name);
}

fn name_of<B: Barrier>() -> SetName {
    name_of_parts(B::parts())
}

#[inline(never)]
fn name_of_parts(parts: Vec<(Contract, About)>) -> SetName {
    let roles = |(contract, about): (Contract, About)| {
        Role::ALL
            .into_iter()
            .filter(move |&role| contract.fills(role))
            .map(move |role| (role, about.name.into()))
    };
    parts.into_iter().flat_map(roles).collect()
}

#[doc(hidden)]
pub trait SetVisitor {
    fn visit<B: Barrier>(&mut self);
}

struct NewSet<'a, Workloads>(&'a mut Entries, PhantomData<Workloads>);

impl<Workloads: WorkloadList> SetVisitor for NewSet<'_, Workloads> {
    fn visit<B: Barrier>(&mut self) {
        self.0.sets.insert(name_of::<B>(), B::CONTRACT);
        self.0.subjects.add(Subject::of::<B>());
        Workloads::compile_with::<B>(self.0);
    }
}

struct NewWorkload<'a, W>(&'a mut Entries, PhantomData<W>);

impl<W: Workload> SetVisitor for NewWorkload<'_, W> {
    fn visit<B: Barrier>(&mut self) {
        self.0.compile::<W, B>();
    }
}

/// The barriers of a [`Registry`], as nested pairs.
pub trait BarrierList: 'static {
    /// Visits every set of these barriers.
    #[doc(hidden)]
    fn visit_sets(visitor: &mut impl SetVisitor);

    /// Visits the sets that one more barrier would add.
    #[doc(hidden)]
    fn visit_sets_with<New: Barrier>(visitor: &mut impl SetVisitor);
}

impl BarrierList for () {
    fn visit_sets(visitor: &mut impl SetVisitor) {
        visitor.visit::<NoBarrier>();
    }

    fn visit_sets_with<New: Barrier>(visitor: &mut impl SetVisitor) {
        visitor.visit::<New>();
    }
}

impl<B: Barrier, Rest: BarrierList> BarrierList for (B, Rest) {
    fn visit_sets(visitor: &mut impl SetVisitor) {
        Rest::visit_sets(visitor);
        Rest::visit_sets_with::<B>(visitor);
    }

    fn visit_sets_with<New: Barrier>(visitor: &mut impl SetVisitor) {
        Rest::visit_sets_with::<New>(visitor);
        visit_pair::<New::On<Native>, B::On<Native>, _>(visitor);
        visit_pair::<B::On<Native>, New::On<Native>, _>(visitor);
    }
}

/// Visits the pair if it can run.
fn visit_pair<First: Barrier, Second: Barrier<Memory = First::Memory>, V: SetVisitor>(visitor: &mut V) {
    // Chosen within a constant, since the compiler instantiates even what stands behind `if const { false }`,
    // to look for errors. Most pairs cannot run, and each would cost it every workload.
    let visit: fn(&mut V) = const {
        match Contract::paired(First::CONTRACT, Second::CONTRACT) {
            Some(_) => V::visit::<Pair<First, Second>>,
            None => |_| {},
        }
    };
    visit(visitor);
}

/// The workloads of a [`Registry`], as nested pairs.
pub trait WorkloadList: 'static {
    #[doc(hidden)]
    const HAS_RANDOM_PROGRAM: bool = false;

    #[doc(hidden)]
    fn compile_with<B: Barrier>(entries: &mut Entries);
}

impl WorkloadList for () {
    fn compile_with<B: Barrier>(_: &mut Entries) {}
}

impl<W: Workload, Rest: WorkloadList> WorkloadList for (W, Rest) {
    const HAS_RANDOM_PROGRAM: bool =
        matches!(W::ABOUT.name.as_bytes(), b"random-program") || Rest::HAS_RANDOM_PROGRAM;

    fn compile_with<B: Barrier>(entries: &mut Entries) {
        entries.compile::<W, B>();
        Rest::compile_with::<B>(entries);
    }
}

impl Entries {
    fn compile<W: Workload, B: Barrier>(&mut self) {
        self.add_program(B::parts, W::ABOUT.name, |collector, configuration| {
            if configuration.wide_references {
                invoke::<W, B::On<Native<Wide>>>(&collector.wide, configuration)
            } else {
                invoke::<W, B::On<Native<Narrow>>>(&collector.narrow, configuration)
            }
        });
    }

    #[inline(never)]
    fn add_program(&mut self, parts: fn() -> Vec<(Contract, About)>, workload: &'static str, invoke: Invoke) {
        self.programs.insert((name_of_parts(parts()), workload), invoke);
    }

    fn collector(&self, name: &str) -> Result<&BothWidths, Refusal> {
        let found = self.collectors.iter().find(|collector| collector.about.name == name);
        found.ok_or_else(|| Refusal::new("collectors", format!("there is no collector `{name}`")))
    }

    /// The configuration with its rider, if any, among the barriers, and the collector told of that.
    fn mounted(&self, configuration: &Configuration) -> Result<Configuration, Refusal> {
        let mut mounted = configuration.clone();
        let Some(Rider { barrier, active }) = &configuration.rider else { return Ok(mounted) };
        let &(role, _) = (self.barriers.iter().find(|(_, about)| about.name == barrier))
            .ok_or_else(|| Refusal::new("measure", format!("there is no barrier `{barrier}`")))?;
        mounted.collector_options = rider::carrying(mounted.collector_options, role, *active);
        let collector = self.collector(&configuration.collector)?;
        let roles = |configuration: &Configuration| {
            collector.narrow.default_barriers(&configuration.collector_options)
        };
        if roles(&mounted) == roles(configuration) {
            let reason = format!("{} carries no rider; measure it on `mark-compact`", collector.about.name);
            return Err(Refusal::new("measure", reason));
        }
        if !configuration.barriers.is_empty() {
            return Err(Refusal::new("measure", "a rider must be the only barrier"));
        }
        mounted.barriers.insert(role, barrier.clone());
        Ok(mounted)
    }

    fn why_no_pair(&self, barriers: &SetName) -> &'static str {
        if barriers.contains_key(&Role::Load) {
            return "a load barrier takes a marking barrier only if it does not mark by itself, and then only one that has nothing scanned again";
        }
        let remembering = barriers.iter().filter(|&(&role, _)| role == Role::Remembering);
        let alone: SetName = remembering.map(|(&role, name)| (role, name.clone())).collect();
        match self.sets.get(&alone).and_then(|contract| contract.remembering) {
            Some(Precision::UnsharedCard) => {
                "this card barrier is built only for `serial` and `parallel`; beside a marking barrier, which may share the cards, use `card` or `card-conditional`"
            }
            _ => {
                "beside a marking barrier only cards will do, since a log could name an object that has been freed"
            }
        }
    }

    fn program(&self, configuration: &Configuration) -> Result<(&BothWidths, Invoke), Refusal> {
        let Configuration { barriers, workload, workload_options, threads, seed, .. } = configuration;
        let collector = self.collector(&configuration.collector)?;
        let workload = (self.workloads.iter().find(|about| about.name == workload))
            .ok_or_else(|| Refusal::new("workloads", format!("there is no workload `{workload}`")))?;
        let &contract = self.sets.get(barriers).ok_or_else(|| {
            let key = if barriers.contains_key(&Role::Load) { "marking" } else { "remembering" };
            let names: Vec<_> = barriers.values().map(String::as_str).collect();
            let why = self.why_no_pair(barriers);
            Refusal::new(key, format!("{} do not combine: {why}", names.join(" and ")))
        })?;
        if configuration.wide_references {
            collector.wide.check(&heap_config(configuration), contract)?;
        } else {
            collector.narrow.check(&heap_config(configuration), contract)?;
        }
        Plan::new(workload, workload_options, *threads, *seed)?;
        Ok((collector, self.programs[&(barriers.clone(), workload.name)]))
    }
}

impl<Barriers, Workloads> Lab for Registry<Barriers, Workloads> {
    fn collectors(&self) -> Vec<About> {
        self.entries.collectors.iter().map(|collector| collector.about).collect()
    }

    fn barriers(&self) -> Vec<(Role, About)> {
        self.entries.barriers.clone()
    }

    fn workloads(&self) -> Vec<About> {
        self.entries.workloads.clone()
    }

    fn default_barriers(&self, collector: &str, options: &Options) -> SetName {
        let defaults =
            self.entries.collector(collector).map(|collector| collector.narrow.default_barriers(options));
        defaults.into_iter().flatten().map(|(role, name)| (role, name.to_owned())).collect()
    }

    fn check(&self, configuration: &Configuration) -> Result<(), Refusal> {
        self.entries.program(&self.entries.mounted(configuration)?).map(drop)
    }

    fn java_twins(&self) -> JavaTwins {
        JavaTwins { workloads: gclab_workloads::java::WORKLOADS, sources: gclab_workloads::java::SOURCES }
    }

    fn invoke(&self, configuration: &Configuration) -> Result<Measurement, Failure> {
        let refused = |refusal: Refusal| Failure::Crashed(refusal.to_string());
        let configuration = &self.entries.mounted(configuration).map_err(refused)?;
        let (collector, invoke) = self.entries.program(configuration).map_err(refused)?;
        if configuration.profile {
            let works = |variation: &_| self.entries.program(variation).is_ok();
            let census = self.entries.censuses[configuration.workload.as_str()];
            return profile::run(configuration, &works, &|variation| invoke(collector, variation), census);
        }
        invoke(collector, configuration)
    }
}

impl<Barriers, Workloads> Checkable for Registry<Barriers, Workloads> {
    fn subjects(&self) -> &Subjects {
        &self.entries.subjects
    }
}
