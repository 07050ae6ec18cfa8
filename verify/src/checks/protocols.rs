//! The protocols that all collectors share.

use gclab_collectors::parts::crew::STOLEN;
use gclab_collectors::parts::marker::{DEFERRED, HALVED};
use gclab_runtime::collector::Request;

use super::barriers::concurrent_mark_sweep;
use super::{ALL, Suites, Tier, new_check, plain, without_barrier};
use crate::check::Machine::{self, Loom, Tso};
use crate::check::{Case, Check, Suite, Work};
use crate::insertions::Insertions;
use crate::protocol::Action::{self, Block, Handshake, Pause, Poll};
use crate::protocol::Protocol;
use crate::stage::{Host, Overlap, Stage};
use crate::subject::Subject;

pub fn checks(tier: Tier) -> Vec<Check> {
    vec![
        new_check(
            "safepoint",
            "threads poll, pause each other, shake hands, attach and exit",
            safepoint(tier),
        ),
        new_check("safe-region", "threads enter and leave safe regions during pauses", safe_region(tier)),
        Check {
            required_paths: vec![STOLEN, HALVED, DEFERRED],
            ..new_check("termination", "marking workers steal work and agree on its end", termination(tier))
        },
    ]
}

fn suite(machine: Machine, lengths: &[usize], actions: &[Action]) -> Suite {
    let description = format!("threads of up to {lengths:?} actions out of {actions:?}").to_lowercase();
    Suite {
        machine,
        work: Work::Protocols {
            description,
            cases: Protocol::all(lengths, actions).into_iter().map(Case::Safepoints).collect(),
        },
    }
}

fn safepoint(tier: Tier) -> Vec<Suite> {
    let actions = [Poll, Pause, Handshake];
    let mut suites = vec![
        suite(Tso, &[tier.pick(1, 2, 2), 1], &actions),
        suite(Loom(tier.pick(2, 2, 3)), &[tier.pick(1, 2, 3), 2], &actions),
    ];
    if tier > Tier::Weakening {
        suites.push(suite(Tso, &[1, 0, 1], &[Poll, Pause]));
        suites.push(suite(Loom(1), &[1, 1, tier.pick(1, 1, 2)], &[Poll, Pause]));
    }
    suites
}

pub fn safe_region(tier: Tier) -> Vec<Suite> {
    let actions = [Block, Pause, Handshake];
    vec![
        suite(Tso, &[1, tier.pick(1, 2, 2)], &actions),
        suite(Loom(tier.pick(2, 2, 3)), &[tier.pick(1, 2, 2), tier.pick(1, 2, 3)], &actions),
    ]
}

pub fn insertions(tier: Tier) -> Vec<Suite> {
    let suite = |machine, lengths: &[usize]| {
        let description = format!(
            "up to {} cards in a remembered set, then threads that add up to {:?}",
            lengths[0],
            &lengths[1..]
        );
        let cases = Insertions::all(lengths).into_iter().map(Case::Insertions).collect();
        Suite { machine, work: Work::Protocols { description, cases } }
    };
    vec![suite(Loom(2), &[2, 1, tier.pick(1, 1, 2)]), suite(Tso, &[2, tier.pick(1, 1, 2), 2])]
}

fn termination(tier: Tier) -> Vec<Suite> {
    let (no_barrier, satb) = (without_barrier(), Subject::of::<gclab_barriers::Satb>());
    let in_a_pause =
        Stage { gc_threads: 2, ..Stage::new(Host::MarkSweep, Overlap::BeforePauses(&[Request::Full])) };
    let beside_mutator =
        |workers: u64| concurrent_mark_sweep(Overlap::MARKING).with("concurrent_threads", workers);
    let (mut paused, mut concurrent) = (Suites::new(&no_barrier), Suites::new(&satb));
    concurrent.add(Tso, &beside_mutator(2), plain(3, 1, &[]), ALL);
    concurrent.add(Tso, &beside_mutator(2), plain(2, 2, &[]), tier.pick(0, 0, 5));
    concurrent.add(Loom(2), &beside_mutator(2), plain(3, 2, &[]), tier.pick(10, 40, 400));
    concurrent.add(Loom(0), &beside_mutator(3), plain(3, 2, &[]), tier.pick(0, 20, 200));
    paused.add(Loom(2), &in_a_pause, plain(3, 2, &[]), tier.pick(0, 5, 100));
    paused.add(Loom(2), &in_a_pause, plain(3, 3, &[]), tier.pick(5, 10, 100));
    [concurrent.list, paused.list].concat()
}
