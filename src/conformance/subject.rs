//! Every way to run each collector, found by asking the registry.

use std::fmt;

use gclab_collectors::NoCollector;
use gclab_harness::catalog::{self, BarrierSet};
use gclab_harness::lab::{Configuration, Lab};
use gclab_harness::settings::show;
use gclab_runtime::Collector;
use gclab_runtime::options::{Kind, Options, Setting, Value};
use gclab_runtime::pause::POLL;
use gclab_runtime::plugin::{About, Role};
use gclab_workloads::{RandomProgram, Workload};

/// A collector with a barrier set, and a value for each of its choices and of the flags that change
/// its barriers.
#[derive(Clone, Debug)]
pub struct Subject {
    /// The collector.
    pub collector: About,
    /// Its barriers.
    pub barriers: BarrierSet,
    /// The choices and flags.
    pub options: Options,
}

impl Subject {
    /// This subject running `workload` with its default settings, with the heap checker on. References
    /// are narrow if the subject allows that.
    pub fn configuration(&self, lab: &dyn Lab, workload: &str, heap_bytes: u64) -> Configuration {
        let mut configuration = Configuration {
            collector: self.collector.name.to_owned(),
            barriers: self.barriers.clone(),
            collector_options: self.options.clone(),
            workload: workload.to_owned(),
            workload_options: Options::default(),
            heap_bytes,
            wide_references: false,
            threads: 1,
            gc_threads: 1,
            seed: 1,
            check_heap: true,
            rider: None,
            profile: false,
        };
        configuration.wide_references = lab.check(&configuration).is_err();
        configuration
    }

    /// Whether it ever frees memory.
    pub fn collects(&self) -> bool {
        self.collector.name != NoCollector::ABOUT.name
    }

    /// Whether it collects beside the mutators, which takes more than a remembering barrier.
    pub fn is_concurrent(&self) -> bool {
        self.barriers.keys().any(|&role| role != Role::Remembering)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.collector.name == name || self.barriers.values().any(|barrier| barrier == name)
    }

    /// Those of the collector and of its barriers.
    pub(super) fn settings(&self, lab: &dyn Lab) -> Vec<&'static Setting> {
        let barriers =
            lab.barriers().into_iter().map(|(_, about)| about).filter(|about| self.has(about.name));
        barriers.chain([self.collector]).flat_map(|about| about.settings).collect()
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut words = vec![self.collector.name.to_owned()];
        words.extend(self.barriers.values().cloned());
        for setting in self.collector.settings {
            let value = self.options.value(setting);
            if value != setting.kind.default_value() {
                words.push(format!("{}={}", setting.name, show(&value, &setting.kind)));
            }
        }
        formatter.pad(&words.join(" "))
    }
}

/// Makes a change, unless the registry refuses the result.
pub(super) fn try_change(
    lab: &dyn Lab,
    configuration: &mut Configuration,
    change: impl FnOnce(&mut Configuration),
) {
    let mut changed = configuration.clone();
    change(&mut changed);
    if lab.check(&changed).is_ok() {
        *configuration = changed;
    }
}

/// Sets an option of the collector or its barriers, unless the registry refuses the result.
pub(super) fn try_option(lab: &dyn Lab, configuration: &mut Configuration, name: &str, value: Value) {
    try_change(lab, configuration, |changed| {
        changed.collector_options.0.insert(name.to_owned(), value);
    });
}

pub(super) fn all(lab: &dyn Lab) -> Vec<Subject> {
    let mut subjects = Vec::new();
    for collector in lab.collectors() {
        for options in variants(lab, &collector) {
            let subject = |barriers| Subject { collector, barriers, options: options.clone() };
            subjects.extend(barrier_sets(lab, &collector, &options).into_iter().map(subject));
        }
    }
    subjects.retain(|subject| {
        lab.check(&subject.configuration(lab, RandomProgram::ABOUT.name, 256 << 20)).is_ok()
    });
    for about in lab.collectors().into_iter().chain(lab.barriers().into_iter().map(|(_, about)| about)) {
        assert!(
            subjects.iter().any(|subject| subject.has(about.name)),
            "`{}` runs in no combination",
            about.name
        );
    }
    subjects
}

fn variants(lab: &dyn Lab, collector: &About) -> Vec<Options> {
    let barriers = |options: Options| lab.default_barriers(collector.name, &options);
    let changes_barriers = |flag| {
        barriers(Options::default().with(flag, true)) != barriers(Options::default().with(flag, false))
    };
    collector.settings.iter().fold(vec![Options::default()], |variants, setting| {
        let values: Vec<Value> = match setting.kind {
            Kind::Flag { .. } if changes_barriers(setting.name) => vec![false.into(), true.into()],
            // These programs have no frames, so a draw now and then is enough.
            Kind::Choice(_) if *setting == gclab_runtime::stack::ROOTS => return variants,
            // Random programs draw the kind of poll too.
            Kind::Choice(words) if *setting != POLL => words.iter().map(|&word| word.into()).collect(),
            _ => return variants,
        };
        product(&variants, &values, |options, value| options.with(setting.name, value))
    })
}

fn barrier_sets(lab: &dyn Lab, collector: &About, options: &Options) -> Vec<BarrierSet> {
    lab.default_barriers(collector.name, options).into_keys().fold(vec![BarrierSet::new()], |sets, role| {
        product(&sets, &catalog::barriers(lab, role), |mut set, barrier| {
            set.insert(role, barrier.name.to_owned());
            set
        })
    })
}

fn product<A: Clone, B: Clone>(left: &[A], right: &[B], join: impl Fn(A, B) -> A) -> Vec<A> {
    left.iter().flat_map(|a| right.iter().map(|b| join(a.clone(), b.clone()))).collect()
}
