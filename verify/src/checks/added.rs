//! The sets for a collector from another crate, of which the checker knows only the `Collector` trait.

use gclab_runtime::collector::{NO_THREADS, Request};
use gclab_runtime::options::{Kind, Setting, Value};
use gclab_runtime::plugin::Role;

use super::{ALL, Suites, Tier, allocating, collecting, everything, new_check, plain, without_barrier};
use crate::check::Machine::{Loom, Tso};
use crate::check::{Check, Suite};
use crate::scenario::generate::Shape;
use crate::stage::{Added, Host, Overlap, Stage};
use crate::subject::Subject;

/// No set has that race, so a collector that has such work is never called safe.
pub const UNRACED: &str = "a race with marking or relocation, which is checked only in built-in collectors";

/// It runs with its default settings, and with each other value of one flag or choice.
pub fn check(added: &'static Added, subjects: &[Subject], tier: Tier) -> Check {
    let about = Host::Added(added).collector::<crate::engine::Tso>().about();
    let pauses = Overlap::BeforePauses(&[Request::Young, Request::Full]);
    let usual = Stage { heap_bytes: Some(8 << 10), ..Stage::new(Host::Added(added), pauses) };
    let varied = |setting: &'static Setting| {
        other_values(setting).into_iter().map(|value| usual.clone().with(setting.name, value))
    };
    let stages: Vec<_> = [usual.clone()].into_iter().chain(about.settings.iter().flat_map(varied)).collect();
    let is_concurrent = stages
        .iter()
        .any(|stage| [Role::Marking, Role::Load].iter().any(|&role| added.needs(role, &stage.options)));
    let subjects = [&[without_barrier()], subjects].concat();
    let suites =
        stages.iter().flat_map(|stage| subjects.iter().flat_map(move |subject| suites(stage, subject, tier)));
    Check {
        required_paths: NO_THREADS.into_iter().chain(is_concurrent.then_some(UNRACED)).collect(),
        ..new_check(about.name, about.summary, suites.collect())
    }
}

fn other_values(setting: &Setting) -> Vec<Value> {
    match setting.kind {
        Kind::Flag { default } => vec![(!default).into()],
        Kind::Choice(words) => words[1..].iter().map(|&word| word.into()).collect(),
        _ => Vec::new(),
    }
}

fn suites(stage: &Stage, subject: &Subject, tier: Tier) -> Vec<Suite> {
    let two_workers = Stage { gc_threads: 2, ..stage.clone() };
    let shaped = |shape| Shape { generations: stage.host.has_generations(), ..shape };

    let mut suites = Suites::new(subject);
    suites.add(Tso, stage, shaped(everything(3, 1, &[2])), tier.pick(200, 2_000, ALL));
    suites.add(Tso, stage, shaped(collecting(allocating(2, 2, &[3]))), tier.pick(200, 2_000, 30_000));
    suites.add(Tso, stage, shaped(collecting(allocating(2, 1, &[2, 2]))), tier.pick(10, 20, 500));
    suites.add(Loom(1), stage, shaped(collecting(allocating(2, 1, &[2, 2]))), tier.pick(2, 4, 50));
    suites.add(Loom(2), &two_workers, shaped(plain(3, 2, &[])), tier.pick(10, 30, 400));
    suites.list
}
