//! The flaws that the checker must find. Each goes through the same sets as the shipped form.

use gclab_barriers::{Card, Colored, G1Queue, IncrementalUpdate, IncrementalUpdateConditional, Steele};
use gclab_runtime::Barrier;
use gclab_runtime::barrier::Pair;

use super::{Tier, barriers, collectors, new_check, protocols, relocation};
use crate::check::{Check, Machine, Verdict, Work};
use crate::controls::{
    CasByAddress, CheckBeforeStore, CopyUnlogged, ExitWithoutFlush, GreyHoldersOnly, InitialCard,
    NoHandshake, NoMarkingBarrier, OnTheFly, PlainHeal, Rereading, SwapUnlogged,
};
use crate::engine::Kind;
use crate::subject::{Subject, new_heap};

pub fn checks() -> Vec<Check> {
    let checks = vec![
        flawed::<NoMarkingBarrier>(),
        flawed::<CheckBeforeStore>(),
        flawed::<GreyHoldersOnly>(),
        unfenced(
            flawed::<Steele>(),
            "steele-unfenced",
            "no StoreLoad between the store and the test of color",
            ("steele.rs", 0),
        ),
        unfenced(
            flawed::<IncrementalUpdateConditional>(),
            "card-conditional-unfenced",
            "no StoreLoad between the store and the test of the card",
            ("incremental_update.rs", 0),
        ),
        unfenced(
            // On x86 the marker takes a lock before it rescans, which drains the store buffer as well.
            on_loom(flawed::<IncrementalUpdate>()),
            "card-cleaned-unfenced",
            "no StoreLoad between cleaning a card and rescanning it",
            ("incremental_update.rs", usize::from(!cfg!(target_arch = "x86_64"))),
        ),
        flawed::<SwapUnlogged>(),
        flawed::<CopyUnlogged>(),
        flawed::<OnTheFly>(),
        flawed::<ExitWithoutFlush>(),
        unfenced(
            new_check("", "", protocols::safe_region(Tier::Default)),
            "safe-region-unfenced",
            "no StoreLoad between leaving a safe region and reading the poll flag",
            ("safepoint.rs", 1),
        ),
        initial_card::<InitialCard>(),
        copied_twice(),
        unfenced(
            flawed::<G1Queue>(),
            "g1-queue-unfenced",
            "no StoreLoad between the store and the test of the card",
            ("g1_queue.rs", 0),
        ),
        published_early(),
        flawed::<NoHandshake>(),
        flawed::<PlainHeal>(),
        forwarding_relaxed(),
        flawed::<CasByAddress>(),
    ];
    checks.into_iter().map(|check| Check { expected: Verdict::Refuted, ..check }).collect()
}

fn flawed<B: Barrier>() -> Check {
    barriers::check(&Subject::of::<B>(), &[], Tier::Default).expect("a control fills a role")
}

fn on_loom(mut check: Check) -> Check {
    check.suites.retain(|suite| suite.machine != Machine::Tso);
    check
}

fn unfenced(shipped: Check, name: &str, summary: &str, fence: (&'static str, usize)) -> Check {
    Check {
        name: name.into(),
        summary: summary.into(),
        weakened: Some((fence.0, Kind::Fence, fence.1)),
        ..shipped
    }
}

fn initial_card<B: Barrier<Memory = gclab_runtime::memory::Native>>() -> Check {
    let mut suites = collectors::cms(&Subject::of::<Pair<B, Card>>(), Tier::Default);
    // Only the sets without promotion: a promoted object has no initializing stores to dirty a card.
    suites.truncate(2);
    new_check(B::ABOUT.name, B::ABOUT.summary, suites)
}

/// Without the release, a bitmap's new owner can become visible before its clearing does.
fn published_early() -> Check {
    let summary = "a recycled fine table gets its new owner before it is cleared";
    let check = new_check("rset-published-early", summary, protocols::insertions(Tier::Default));
    Check { weakened: Some(("remembered_sets.rs", Kind::Store, 1)), ..check }
}

/// On x86 the release is the same instruction as none, so only loom can tell.
fn forwarding_relaxed() -> Check {
    let suites = relocation::loading(&Subject::of::<Colored>(), Tier::Default);
    let check = on_loom(new_check("forwarding-relaxed", "a copy is published without release", suites));
    Check { weakened: Some(("forwarding.rs", Kind::CompareExchange, 0)), ..check }
}

fn copied_twice() -> Check {
    let mut suites = collectors::parallel(&Subject::of::<Card>(), Tier::Default);
    suites.retain(|suite| suite.machine == Machine::Tso);
    for suite in &mut suites {
        if let Work::Heaps { rereading, .. } = &mut suite.work {
            *rereading = Some(new_heap::<Card<Rereading>>);
        }
    }
    new_check(
        "copied-twice",
        "a worker reads the header again for the compare-and-swap that claims it",
        suites,
    )
}

#[cfg(test)]
mod tests {
    use gclab_runtime::memory::Native;

    use super::*;

    #[test]
    fn the_initial_card_is_safe_after_the_store() {
        assert_eq!(initial_card::<InitialCard<Native, false>>().run(&()).verdict, Verdict::Safe);
    }
}
