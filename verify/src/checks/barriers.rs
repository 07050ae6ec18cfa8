//! The sets that every barrier of a role goes through.

use gclab_collectors::parts::evacuator::REMEMBERED_WORK;
use gclab_collectors::parts::marking::BARRIER_WORK;
use gclab_collectors::relocating::FORWARDED;
use gclab_runtime::collector::Request;
use gclab_runtime::roles::Precision;

use super::{
    ALL, Suites, Tier, aged, allocating, collecting, copying, everything, new_check, plain, relocation,
};
use crate::check::Machine::{Loom, Tso};
use crate::check::{Check, Suite};
use crate::scenario::generate::{Kinds, Shape};
use crate::stage::{Host, Overlap, Stage};
use crate::subject::Subject;

/// The check of a single barrier, if it fills a role. One that needs a partner takes it from `all`.
pub fn check(subject: &Subject, all: &[Subject], tier: Tier) -> Option<Check> {
    let (suites, path) = match (subject.contract.marking, subject.contract.remembering) {
        (Some(_), _) => (marking(subject, tier), BARRIER_WORK),
        (_, Some(Precision::Regions)) => (by_region(subject, tier), REMEMBERED_WORK),
        (_, Some(_)) => (remembering(subject, tier), REMEMBERED_WORK),
        _ if subject.contract.load.is_some() => {
            let sets = all
                .iter()
                .filter(|set| set.parts.last().is_some_and(|part| part.name == subject.parts[0].name));
            let mut suites = [subject].into_iter().chain(sets).map(|set| relocation::loading(set, tier));
            (suites.find(|suites| !suites.is_empty()).unwrap_or_default(), FORWARDED)
        }
        _ => return None,
    };
    let check = new_check(subject.parts[0].name, subject.parts[0].summary, suites);
    Some(Check { required_paths: vec![path], needs_own_paths: true, ..check })
}

pub fn concurrent_mark_sweep(overlap: Overlap) -> Stage {
    Stage::new(Host::MarkSweep, overlap).with("concurrent", true)
}

/// A pause in the middle of a program is the same as a shorter program, so these sets keep the pauses
/// out of the race. Whole cycles are in the collectors' checks.
fn marking(subject: &Subject, tier: Tier) -> Vec<Suite> {
    let adjacent = concurrent_mark_sweep(Overlap::MARKING);
    let stage = Stage { is_spread: true, ..adjacent.clone() };
    let born_white = stage.clone().with("born", "white");
    let one_card = adjacent.clone().with("card_size", 512);
    let second_cycle = Stage { is_second_cycle: true, ..adjacent.clone() };
    let by_handshake = |overlap| concurrent_mark_sweep(overlap).with("root_scan", "handshake");
    let unscanned = by_handshake(Overlap::BeforeLastThreadIsScanned);
    let on_the_fly = by_handshake(Overlap::ROOTS_AND_MARKING);
    let moving_roots = |shape| Shape { moving_roots: true, ..shape };
    let changes = Shape::new(3, 1, &[tier.pick(3, 4, 4)], Kinds::LoadsAndChanges);

    let mut suites = Suites::new(subject);
    suites.add(Tso, &stage, plain(3, 1, &[tier.pick(4, 4, 5)]), ALL);
    suites.add(Tso, &stage, Shape { guest: true, ..plain(3, 1, &[3]) }, ALL);
    suites.add(Tso, &stage, everything(3, 1, &[2]), ALL);
    suites.add(Tso, &unscanned, moving_roots(everything(3, 1, &[2])), ALL);
    suites.add(Tso, &unscanned, moving_roots(everything(3, 1, &[1, 1])), tier.pick(0, ALL, ALL));
    suites.add(Tso, &unscanned, moving_roots(everything(2, 1, &[2, 2])), tier.pick(0, 500, 50_000));
    suites.add(Tso, &on_the_fly, moving_roots(allocating(2, 1, &[1])), tier.pick(5, 20, ALL));
    suites.add(Tso, &stage, everything(3, 1, &[3]), tier.pick(0, ALL, ALL));
    suites.add(Tso, &adjacent, copying(2, 3, &[2]), tier.pick(0, 2_000, ALL));
    suites.add(Tso, &born_white, allocating(3, 1, &[tier.pick(2, 3, 4)]), ALL);
    suites.add(Tso, &one_card, plain(3, 1, &[tier.pick(3, 3, 4)]), ALL);
    suites.add(Tso, &second_cycle, plain(3, 1, &[tier.pick(3, 3, 4)]), ALL);
    suites.add(Tso, &stage, plain(2, 2, &[3]), tier.pick(0, 4_000, ALL));
    suites.add(Tso, &stage, allocating(3, 2, &[3]), tier.pick(0, 2_000, 100_000));
    suites.add(Tso, &stage, plain(2, 1, &[2, 1]), tier.pick(0, ALL, ALL));
    suites.add(Tso, &stage, plain(3, 1, &[2, 2]), tier.pick(0, 300, ALL));
    suites.add(Tso, &stage, plain(3, 1, &[3, 2]), tier.pick(0, 100, 1_500));
    suites.add(Tso, &stage, everything(2, 1, &[2, 2]), tier.pick(0, 50, 1_000));
    suites.add(Tso, &stage, everything(3, 1, &[4]), tier.pick(0, 0, 50_000));
    suites.add(Loom(2), &stage, changes, tier.pick(ALL, ALL, 0));
    suites.add(Loom(2), &stage, plain(3, 1, &[4]), tier.pick(0, 0, ALL));
    suites.add(Loom(2), &stage, everything(3, 1, &[3]), tier.pick(100, 100, 1_500));
    suites.add(Loom(2), &born_white, allocating(2, 1, &[tier.pick(2, 2, 3)]), ALL);
    suites.add(Loom(2), &on_the_fly, moving_roots(allocating(2, 1, &[2])), tier.pick(5, 10, 100));
    suites.add(Loom(1), &stage, plain(3, 1, &[2, 2]), tier.pick(0, 4, 30));
    suites.list
}

fn remembering(subject: &Subject, tier: Tier) -> Vec<Suite> {
    let stage = Stage::new(Host::Serial, Overlap::BeforePauses(&[Request::Young; 2]));
    let promoting = stage.clone().with("max_age", 1);
    let born_old = stage.clone().with("large_object", 8).with("card_size", 512);

    let mut suites = Suites::new(subject);
    suites.add(Tso, &stage, aged(everything(3, 1, &[tier.pick(1, 2, 3)])), ALL);
    suites.add(Tso, &stage, aged(collecting(allocating(2, 1, &[tier.pick(2, 3, 4)]))), ALL);
    suites.add(Tso, &stage, aged(everything(2, 1, &[3])), tier.pick(0, 10_000, ALL));
    suites.add(Tso, &stage, aged(copying(2, 3, &[2])), tier.pick(0, ALL, ALL));
    suites.add(Tso, &promoting, aged(collecting(allocating(2, 2, &[3]))), tier.pick(200, 2_000, 30_000));
    suites.add(Tso, &born_old, aged(allocating(2, 1, &[3])), tier.pick(200, 2_000, ALL));
    suites.add(Tso, &stage, Shape { guest: true, ..aged(allocating(2, 1, &[3])) }, tier.pick(200, ALL, ALL));
    suites.add(Tso, &stage, aged(allocating(2, 2, &[2, 2])), tier.pick(200, 2_000, 30_000));
    suites.add(Loom(2), &stage, aged(allocating(2, 1, &[2, 2])), tier.pick(20, 50, 1_000));
    suites.list
}

pub fn by_region(subject: &Subject, tier: Tier) -> Vec<Suite> {
    let stage =
        |overlap| Stage { is_spread: true, ..Stage::new(Host::G1, overlap).with("concurrent", false) };
    let (paused, refining) = (stage(Overlap::BeforePauses(&[Request::Young; 2])), stage(Overlap::Refinement));
    let coarsening =
        Stage { is_refined: true, ..refining.clone().with("sparse_cards", 0).with("fine_tables", 1) };
    let helping = refining.clone().with("backlog", 0);

    let mut suites = Suites::new(subject);
    suites.add(Tso, &refining, plain(3, 1, &[tier.pick(2, 3, 3)]), ALL);
    suites.add(Tso, &paused, aged(everything(3, 1, &[2])), tier.pick(200, ALL, ALL));
    suites.add(Tso, &paused, aged(copying(2, 3, &[2])), tier.pick(0, ALL, ALL));
    suites.add(Tso, &paused, Shape { guest: true, ..aged(allocating(2, 1, &[3])) }, tier.pick(100, ALL, ALL));
    suites.add(Tso, &paused.with("generations", false), allocating(2, 1, &[3]), tier.pick(50, ALL, ALL));
    suites.add(Tso, &refining, aged(everything(2, 1, &[2])), tier.pick(20, 1_000, ALL));
    suites.add(Tso, &refining, aged(collecting(allocating(2, 1, &[2]))), tier.pick(5, 40, 300));
    suites.add(
        Tso,
        &refining.clone().with("generations", false),
        allocating(2, 1, &[2]),
        tier.pick(5, 40, ALL),
    );
    suites.add(Tso, &coarsening, aged(plain(3, 1, &[3])), tier.pick(40, 1_000, ALL));
    suites.add(Tso, &helping, plain(3, 1, &[3]), tier.pick(10, 200, ALL));
    suites.add(Loom(2), &refining, plain(3, 1, &[2]), tier.pick(20, ALL, ALL));
    suites.list
}
