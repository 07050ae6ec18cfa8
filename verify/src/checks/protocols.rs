//! The protocols that all collectors share.

use gclab_runtime::collector::Request;

use super::barriers::concurrent_mark_sweep;
use super::{ALL, Suites, Tier, new_check, plain, without_barrier};
use crate::check::Machine::{self, Loom, Tso};
use crate::check::{Check, Suite, Work};
use crate::play::{Host, Overlap, Stage};
use crate::protocol::Action::{self, Block, Handshake, Pause, Poll};
use crate::protocol::Protocol;
use crate::subject::Subject;

pub fn checks(tier: Tier) -> Vec<Check> {
    vec![
        new_check(
            "safepoint",
            "threads poll, pause each other, shake hands, attach and exit",
            safepoint(tier),
        ),
        new_check("safe-region", "threads enter and leave safe regions during pauses", safe_region(tier)),
        new_check("termination", "marking workers steal work and agree on its end", termination(tier)),
    ]
}

fn suite(machine: Machine, lengths: &[usize], actions: &[Action]) -> Suite {
    let description = format!("threads of up to {lengths:?} actions out of {actions:?}").to_lowercase();
    Suite { machine, work: Work::Protocols { description, protocols: Protocol::all(lengths, actions) } }
}

fn safepoint(tier: Tier) -> Vec<Suite> {
    let mut suites = vec![
        suite(Tso, &[tier.pick(1, 2, 2), tier.pick(1, 1, 2)], &[Poll, Pause, Handshake]),
        suite(Loom(2), &[1, tier.pick(1, 2, 2)], &[Poll, Pause, Handshake]),
    ];
    suites.extend((tier > Tier::Weakening).then(|| suite(Tso, &[1, tier.pick(0, 0, 1), 1], &[Poll, Pause])));
    suites
}

pub fn safe_region(tier: Tier) -> Vec<Suite> {
    vec![
        suite(Tso, &[tier.pick(1, 1, 2), tier.pick(1, 2, 2)], &[Block, Pause, Handshake]),
        suite(Loom(2), &[1, tier.pick(1, 2, 2)], &[Block, Pause, Handshake]),
    ]
}

fn termination(tier: Tier) -> Vec<Suite> {
    let (no_barrier, satb) = (without_barrier(), Subject::of::<gclab_barriers::Satb>());
    let in_a_pause =
        Stage { gc_threads: 2, ..Stage::new(Host::MarkSweep, Overlap::BeforePauses(&[Request::Full])) };
    let beside_mutator =
        |workers: u64| concurrent_mark_sweep(Overlap::MARKING).with("concurrent_threads", workers);
    let (mut paused, mut concurrent) = (Suites::new(&no_barrier), Suites::new(&satb));
    paused.add(Loom(2), &in_a_pause, plain(3, 2, &[]), tier.pick(0, 5, 200));
    concurrent.add(Tso, &beside_mutator(2), plain(2, 2, &[]), tier.pick(10, ALL, ALL));
    concurrent.add(Tso, &beside_mutator(2), plain(3, 2, &[]), tier.pick(0, 0, 20));
    concurrent.add(Loom(2), &beside_mutator(2), plain(3, 2, &[]), tier.pick(10, 50, ALL));
    concurrent.add(Loom(tier.pick(0, 0, 1)), &beside_mutator(3), plain(3, 2, &[]), tier.pick(0, 10, 10));
    [concurrent.list, paused.list].concat()
}
