//! The collectors' own protocols, on whole collections.

use gclab_barriers::remembered_sets::COARSENED;
use gclab_barriers::{Card, REFINED};
use gclab_collectors::g1::{MID_MARKING, MIXED};
use gclab_collectors::parts::evacuator::{LOST_COPY, LOST_KEEP, REMEMBERED_WORK};
use gclab_collectors::parts::marker::DEFERRED;
use gclab_collectors::parts::marking::BARRIER_WORK;
use gclab_collectors::parts::swept::{HALF_SWEPT, LONG_HOLE};
use gclab_runtime::collector::Request;

use super::barriers::{by_region, concurrent_mark_sweep};
use super::protocols;
use super::{
    ALL, Suites, Tier, aged, allocating, collecting, new_check, plain, then_collecting, without_barrier,
};
use crate::check::Machine::{Loom, Tso};
use crate::check::{Check, Suite};
use crate::scenario::generate::{Kinds, Shape};
use crate::stage::{Host, Overlap, Stage};
use crate::subject::Subject;

pub fn checks(subjects: &[Subject], tier: Tier) -> Vec<Check> {
    let of_each = |suites: fn(&Subject, Tier) -> Vec<Suite>| {
        subjects.iter().flat_map(|subject| suites(subject, tier)).collect()
    };
    let check = |name, summary, paths: &[_], suites| Check {
        required_paths: paths.to_vec(),
        ..new_check(name, summary, suites)
    };
    let (card, sweeping) = (Subject::of::<Card>(), [LONG_HOLE, HALF_SWEPT]);
    let beside = "a mutator collects beside another";
    vec![
        check(
            "mark-sweep",
            "whole cycles, sweeping beside allocation, a full collection in mid-cycle",
            &sweeping,
            of_each(mark_sweep),
        ),
        check("mark-compact", beside, &[], one_thread(&without_barrier(), Host::MarkCompact, tier)),
        check("serial", beside, &[], one_thread(&card, Host::Serial, tier)),
        check(
            "parallel",
            "workers race to forward, keep, mark and slide objects",
            &[LOST_COPY, LOST_KEEP, DEFERRED],
            parallel(&card, tier),
        ),
        check(
            "cms",
            "precleaning, young collections during marking, sweeping beside promotion",
            &sweeping,
            of_each(cms),
        ),
        check(
            "g1",
            "refinement, insertion with coarsening, evacuation during marking",
            &[REFINED, COARSENED, MIXED, MID_MARKING, BARRIER_WORK, REMEMBERED_WORK],
            [of_each(g1), protocols::insertions(tier)].concat(),
        ),
    ]
}

/// The schedules of a cycle's steps multiply. So the explorer takes the steps one at a time, and loom,
/// which is bounded, takes them together.
fn mark_sweep(subject: &Subject, tier: Tier) -> Vec<Suite> {
    let stage = concurrent_mark_sweep;
    let whole = stage(Overlap::WHOLE_CYCLE);
    let on_the_fly = whole.clone().with("root_scan", "handshake");
    let overtaking = || collecting(allocating(2, 1, &[2]));

    let mut suites = Suites::new(subject);
    suites.add(
        Tso,
        &Stage { is_second_cycle: true, ..stage(Overlap::INITIAL_MARK) },
        allocating(2, 1, &[3]),
        tier.pick(5, 50, 1_000),
    );
    suites.add(Tso, &stage(Overlap::MARKING), overtaking(), tier.pick(5, ALL, ALL));
    suites.add(Tso, &stage(Overlap::REMARK), allocating(2, 1, &[3]), tier.pick(5, 50, 1_000));
    suites.add(Tso, &stage(Overlap::RECLAIMING), allocating(2, 1, &[2]), tier.pick(5, 10, ALL));
    suites.add(Loom(2), &whole, overtaking(), tier.pick(2, 2, 20));
    suites.add(Loom(2), &on_the_fly, overtaking(), tier.pick(2, 2, 20));
    suites.add(Loom(2), &stage(Overlap::Served), then_collecting(plain(1, 1, &[0])), tier.pick(1, 1, ALL));
    suites.list
}

fn one_thread(subject: &Subject, host: Host, tier: Tier) -> Vec<Suite> {
    let stage = Stage::new(host, Overlap::BeforePauses(&[Request::Full]));
    let shape = Shape { generations: host == Host::Serial, ..collecting(allocating(2, 1, &[2, 2])) };

    let mut suites = Suites::new(subject);
    suites.add(Tso, &stage, shape.clone(), tier.pick(10, 20, 500));
    suites.add(Loom(1), &stage, shape, tier.pick(2, 4, 50));
    suites.list
}

pub fn parallel(subject: &Subject, tier: Tier) -> Vec<Suite> {
    let stage = |then| Stage { gc_threads: 2, ..Stage::new(Host::Parallel, Overlap::BeforePauses(then)) };
    let young = stage(&[Request::Young]);
    let promoting = young.clone().with("max_age", 0);
    // The old generation has room for two objects.
    let failing = Stage { heap_bytes: Some(256), ..promoting.clone().with("young", 0.88) };
    let full = Stage { is_spread: true, ..stage(&[Request::Full]) };

    let mut suites = Suites::new(subject);
    suites.add(Tso, &young, aged(plain(2, 1, &[])), ALL);
    suites.add(Tso, &young, aged(plain(3, 1, &[])), tier.pick(0, 12, ALL));
    suites.add(Tso, &promoting, aged(plain(3, 1, &[])), tier.pick(0, 0, ALL));
    suites.add(Loom(2), &young, aged(plain(3, 2, &[])), tier.pick(20, 30, 400));
    suites.add(Loom(2), &promoting, aged(plain(3, 2, &[])), tier.pick(0, 30, 400));
    suites.add(Loom(1), &failing, aged(plain(3, 1, &[])), ALL);
    suites.add(Loom(2), &full, plain(3, 1, &[]), tier.pick(2, ALL, ALL));
    suites.add(Loom(2), &stage(&[Request::Full]), plain(4, 2, &[]), tier.pick(5, 12, 100));
    suites.list
}

pub fn cms(subject: &Subject, tier: Tier) -> Vec<Suite> {
    let stage = |overlap| Stage::new(Host::Cms, overlap).with("max_age", 0);
    let (promoting, sweeping) = (stage(Overlap::MARKING), stage(Overlap::RECLAIMING));
    let ageing = promoting.clone().with("max_age", 6);
    let born_old = ageing.clone().with("large_object", 8);
    let stores = tier.pick(Kinds::LoadsAndChanges, Kinds::LoadsAndChanges, Kinds::LoadsAndStores);
    let mixed = |operations| aged(collecting(allocating(2, 1, &[operations])));

    let mut suites = Suites::new(subject);
    suites.add(Tso, &ageing, aged(plain(2, 1, &[3])), ALL);
    suites.add(Tso, &born_old, allocating(2, 1, &[3]), tier.pick(100, ALL, ALL));
    suites.add(Tso, &ageing, then_collecting(Shape::new(2, 1, &[3], stores)), ALL);
    suites.add(Tso, &promoting, then_collecting(allocating(2, 1, &[3])), tier.pick(20, 40, 400));
    suites.add(Tso, &ageing, mixed(4), tier.pick(20, 100, 3_000));
    suites.add(Tso, &sweeping, then_collecting(allocating(2, 1, &[2])), tier.pick(5, 10, 60));
    suites.add(Loom(2), &stage(Overlap::WHOLE_CYCLE), mixed(2), tier.pick(1, 1, 10));
    suites.list
}

fn g1(subject: &Subject, tier: Tier) -> Vec<Suite> {
    let stage = |overlap| Stage { is_spread: true, ..Stage::new(Host::G1, overlap).with("max_age", 0) };
    let (marking, reclaiming) = (stage(Overlap::MARKING), stage(Overlap::RECLAIMING));
    let mixed = || aged(collecting(allocating(2, 1, &[3])));
    // A cycle ends in a mixed collection, which then depends on a sparse, a fine or a coarse set.
    let refined = [(4, 256), (0, 256), (0, 0)].map(|(sparse, fine)| Stage {
        is_refined: true,
        ..marking.clone().with("sparse_cards", sparse).with("fine_tables", fine)
    });

    let mut suites = Suites::new(subject);
    suites.add(Tso, &marking, aged(Shape::new(2, 1, &[3], Kinds::LoadsAndChanges)), ALL);
    refined.iter().for_each(|stage| suites.add(Tso, stage, aged(plain(3, 1, &[1])), ALL));
    suites.add(Tso, &marking, then_collecting(allocating(2, 1, &[3])), tier.pick(5, 12, 30));
    suites.add(Tso, &marking.with("max_age", 15), mixed(), tier.pick(10, 40, 120));
    suites.add(Tso, &reclaiming, plain(2, 1, &[2]), tier.pick(1, 1, 2));
    suites.add(Loom(1), &stage(Overlap::WHOLE_CYCLE), mixed(), tier.pick(1, 1, 2));
    // A post-barrier alone has had its larger sets in its own check.
    [suites.list, by_region(subject, tier.pick(Tier::Weakening, Tier::Weakening, Tier::Default))].concat()
}
