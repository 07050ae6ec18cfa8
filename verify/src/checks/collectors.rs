//! The collectors' own protocols, on whole collections.

use gclab_barriers::Card;
use gclab_runtime::collector::Request;

use super::barriers::concurrent_mark_sweep;
use super::{
    ALL, Suites, Tier, aged, allocating, collecting, new_check, plain, then_collecting, without_barrier,
};
use crate::check::Machine::{Loom, Tso};
use crate::check::{Check, Suite};
use crate::play::{Host, Overlap, Stage};
use crate::scenario::generate::Shape;
use crate::subject::Subject;

pub fn checks(subjects: &[Subject], tier: Tier) -> Vec<Check> {
    let of_each = |suites: fn(&Subject, Tier) -> Vec<Suite>| {
        subjects.iter().flat_map(|subject| suites(subject, tier)).collect()
    };
    // Every path of a barrier has run in its own check.
    let check =
        |name, summary, suites| Check { required_paths: Some(&[]), ..new_check(name, summary, suites) };
    let card = Subject::of::<Card>();
    vec![
        check(
            "mark-sweep",
            "whole cycles, sweeping beside allocation, and a full collection in mid-cycle",
            of_each(mark_sweep),
        ),
        check(
            "mark-compact",
            "a mutator collects beside another",
            one_thread(&without_barrier(), Host::MarkCompact, tier),
        ),
        check("serial", "a mutator collects beside another", one_thread(&card, Host::Serial, tier)),
        check("parallel", "workers race to forward, keep, mark and slide objects", parallel(&card, tier)),
        check(
            "cms",
            "precleaning, young collections during marking, sweeping beside promotion",
            of_each(cms),
        ),
    ]
}

/// The schedules of a cycle's steps multiply. So the explorer takes the steps one at a time, and loom,
/// which is bounded, takes them together.
fn mark_sweep(subject: &Subject, tier: Tier) -> Vec<Suite> {
    let stage = concurrent_mark_sweep;
    let whole = stage(Overlap::WHOLE_CYCLE);
    let mut suites = Suites::new(subject);
    suites.add(Tso, &stage(Overlap::INITIAL_MARK), allocating(2, 1, &[3]), tier.pick(5, 20, 500));
    suites.add(Tso, &stage(Overlap::MARKING), collecting(allocating(2, 1, &[2])), tier.pick(5, 40, ALL));
    suites.add(Tso, &stage(Overlap::REMARK), allocating(2, 1, &[3]), tier.pick(5, 20, 500));
    suites.add(Tso, &stage(Overlap::RECLAIMING), collecting(allocating(2, 1, &[2])), tier.pick(5, 20, ALL));
    suites.add(Loom(2), &whole, collecting(allocating(2, 1, &[2])), tier.pick(2, 3, 50));
    suites.add(
        Loom(2),
        &whole.with("root_scan", "handshake"),
        collecting(allocating(2, 1, &[2])),
        tier.pick(2, 3, 50),
    );
    suites.add(Loom(2), &stage(Overlap::Served), then_collecting(plain(2, 1, &[1])), tier.pick(2, 3, ALL));
    suites.list
}

fn one_thread(subject: &Subject, host: Host, tier: Tier) -> Vec<Suite> {
    let stage = Stage::new(host, Overlap::BeforePauses(&[Request::Full]));
    let shape = Shape { generations: host == Host::Serial, ..collecting(allocating(2, 1, &[2, 2])) };
    let mut suites = Suites::new(subject);
    suites.add(Tso, &stage, shape.clone(), tier.pick(10, 40, 1_000));
    suites.add(Loom(1), &stage, shape, tier.pick(2, 4, 100));
    suites.list
}

pub fn parallel(subject: &Subject, tier: Tier) -> Vec<Suite> {
    let two_workers =
        |request| Stage { gc_threads: 2, ..Stage::new(Host::Parallel, Overlap::BeforePauses(request)) };
    let young = two_workers(&[Request::Young]);
    let mut suites = Suites::new(subject);
    suites.add(Tso, &young, aged(plain(2, 1, &[])), ALL);
    suites.add(Tso, &young, aged(plain(3, 1, &[])), tier.pick(0, ALL, ALL));
    suites.add(Tso, &young.clone().with("max_age", 0), aged(plain(3, 1, &[])), tier.pick(0, 0, ALL));
    suites.add(Loom(2), &young, aged(plain(3, 2, &[])), tier.pick(20, 50, 2_000));
    suites.add(Loom(2), &young.clone().with("max_age", 0), aged(plain(3, 2, &[])), tier.pick(0, 50, 2_000));
    suites.add(
        Loom(2),
        &Stage { is_spread: true, ..two_workers(&[Request::Full]) },
        plain(3, 1, &[]),
        tier.pick(2, ALL, ALL),
    );
    suites.list
}

pub fn cms(subject: &Subject, tier: Tier) -> Vec<Suite> {
    let stage = |overlap| Stage::new(Host::Cms, overlap).with("max_age", 1);
    let marking = stage(Overlap::MARKING);
    let mut suites = Suites::new(subject);
    suites.add(Tso, &marking, plain(2, 1, &[3]), ALL);
    suites.add(
        Tso,
        &marking.clone().with("large_object", 8),
        allocating(2, 1, &[3]),
        tier.pick(100, 300, ALL),
    );
    suites.add(Tso, &marking, then_collecting(plain(2, 1, &[3])), ALL);
    suites.add(Tso, &marking, aged(collecting(allocating(2, 1, &[4]))), tier.pick(50, 100, 5_000));
    suites.add(
        Tso,
        &stage(Overlap::RECLAIMING),
        aged(collecting(allocating(2, 1, &[2]))),
        tier.pick(20, 50, ALL),
    );
    suites.add(
        Loom(2),
        &stage(Overlap::WHOLE_CYCLE),
        aged(collecting(allocating(2, 1, &[2]))),
        tier.pick(2, 3, 50),
    );
    suites.list
}
