//! What combines with what, found by asking a lab.

use std::collections::BTreeMap;

use gclab_runtime::options::{Kind, Options, Setting, Value};
use gclab_runtime::plugin::{About, Role};

use crate::experiment::common::{HEAP, THREADS};
use crate::lab::{Configuration, Lab};
use crate::settings::show;

/// One barrier per role.
pub type BarrierSet = BTreeMap<Role, String>;

/// A collector under options that decide which barriers it takes.
#[derive(Clone, Debug, PartialEq)]
pub struct Mode {
    /// The option that differs from its default, as in `concurrent: true`.
    pub condition: Option<String>,
    /// The default barrier of each role that it needs.
    pub defaults: BarrierSet,
    /// Every set that works.
    pub accepted: Vec<BarrierSet>,
}

/// A collector under its defaults, then under each flag or choice that changes its barriers.
pub fn modes(lab: &dyn Lab, collector: &About) -> Vec<Mode> {
    let defaults = with_defaults(Options::default(), collector.settings);
    let mut modes = vec![mode(lab, collector, &defaults, None)];
    for setting in collector.settings {
        for value in alternatives(&setting.kind) {
            let condition = format!("{}: {}", setting.name, show(&value, &setting.kind));
            let other = mode(lab, collector, &defaults.clone().with(setting.name, value), Some(condition));
            let differs = (&other.defaults, &other.accepted) != (&modes[0].defaults, &modes[0].accepted);
            if differs && !other.accepted.is_empty() {
                modes.push(other);
            }
        }
    }
    modes
}

/// The barriers of one role.
pub fn barriers(lab: &dyn Lab, role: Role) -> Vec<About> {
    lab.barriers().into_iter().filter(|(own, _)| *own == role).map(|(_, about)| about).collect()
}

fn alternatives(kind: &Kind) -> Vec<Value> {
    match *kind {
        Kind::Flag { default } => vec![Value::Flag(!default)],
        Kind::Choice(words) => words[1..].iter().map(|&word| word.into()).collect(),
        _ => Vec::new(),
    }
}

fn mode(lab: &dyn Lab, collector: &About, options: &Options, condition: Option<String>) -> Mode {
    let defaults = lab.default_barriers(collector.name, options);
    let mut candidates = vec![(BarrierSet::new(), options.clone())];
    for &role in defaults.keys() {
        let mut longer = Vec::new();
        for (set, options) in &candidates {
            for barrier in barriers(lab, role) {
                let mut set = set.clone();
                set.insert(role, barrier.name.to_owned());
                longer.push((set, with_defaults(options.clone(), barrier.settings)));
            }
        }
        candidates = longer;
    }
    candidates.retain(|(set, options)| set.is_empty() || works(lab, collector, set, options));
    Mode { condition, defaults, accepted: candidates.into_iter().map(|(set, _)| set).collect() }
}

/// Whether the lab accepts this for some workload and width of references.
fn works(lab: &dyn Lab, collector: &About, barriers: &BarrierSet, options: &Options) -> bool {
    let unset = Options::default();
    let configuration = |workload: &About, wide_references| Configuration {
        collector: collector.name.to_owned(),
        barriers: barriers.clone(),
        collector_options: options.clone(),
        workload: workload.name.to_owned(),
        workload_options: with_defaults(Options::default(), workload.settings),
        heap_bytes: unset.number(&HEAP),
        wide_references,
        threads: unset.number(&THREADS) as usize,
        gc_threads: 1,
        seed: 1,
        check_heap: false,
        rider: None,
        profile: false,
    };
    let accepts =
        |workload| [false, true].iter().any(|&wide| lab.check(&configuration(workload, wide)).is_ok());
    lab.workloads().iter().any(accepts)
}

fn with_defaults(options: Options, settings: &[Setting]) -> Options {
    settings.iter().fold(options, |options, setting| {
        let value = options.value(setting);
        options.with(setting.name, value)
    })
}
