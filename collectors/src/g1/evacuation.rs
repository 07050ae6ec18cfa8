//! Young and mixed collections.

use std::time::Duration;

use gclab_runtime::address::{Area, Object, Position, Slot};
use gclab_runtime::collector::{Buffer, Need};
use gclab_runtime::context::Stopped;
use gclab_runtime::memory::Ordering::Relaxed;
use gclab_runtime::memory::{Memory, Monitor};
use gclab_runtime::roles::Remembered;
use gclab_runtime::side::{RegionKind, Regions, Table};

use super::policy::{Candidate, Observation};
use super::{GarbageFirst, MID_MARKING, MIXED};
use crate::counters::{
    CARDS_SCANNED, CARDS_WITH_POINTERS, EVACUATION_FAILURES, MIXED_COLLECTIONS, YOUNG_COLLECTIONS,
};
use crate::parts::crew::Claims;
use crate::parts::evacuator::{Destination, Incoming, Outcome, Plan, REMEMBERED_WORK, evacuate};
use crate::parts::pieces::group_areas;
use crate::parts::region_table::Use;

const SPARED: u8 = 0;
const CONDEMNED_YOUNG: u8 = 1;
const CONDEMNED_OLD: u8 = 2;

/// The slots that refer into the condemned regions, and how many cards it took to find them.
#[derive(Default)]
struct Scan {
    slots: Vec<Slot>,
    cards: usize,
    cards_with_pointers: usize,
}

impl<M: Memory> GarbageFirst<M> {
    /// Evacuates the young regions, and some old ones if it `may_mix`. Returns the name of such a pause.
    pub(super) fn evacuate(&self, stopped: &Stopped<'_, M>, may_mix: bool) -> &'static str {
        let events = stopped.events();
        if stopped.checks_heap() {
            self.check_remembered();
        }
        // A model's executions must not depend on time.
        let now = || if M::IS_MODEL { Duration::ZERO } else { events.now() };
        let began = now();
        self.marking.iter().for_each(|marking| marking.before_young_collection(stopped));
        let (young, old) = self.condemn(may_mix);
        let condemned: Vec<_> =
            young.iter().copied().chain(old.iter().map(|candidate| candidate.region)).collect();
        if condemned.is_empty() {
            self.state.with(|state| state.policy.plan_eden(state.table.free_count(), 0));
            return "young";
        }
        self.remembering.report(&mut |counter, amount| events.count(counter, amount));

        let scan_began = now();
        let (incoming, scan) = events.phase("remembered set", || self.scan_cards(&condemned));
        let copy_began = now();
        let (tenuring_age, young_granules) = self.state.with(|state| {
            state.survivors.clear();
            (
                state.policy.tenuring_age(),
                young.iter().map(|&region| state.table.used(region).granules()).sum(),
            )
        });
        let plan =
            RegionPlan { regions: self.regions, condemned: self.condemned, tenuring_age, collector: self };
        let outcome = events
            .phase("copy", || evacuate(stopped, &self.crew, self.arena, self.regions.starts, plan, incoming));
        let copy_ended = now();
        events.phase("free regions", || self.release(&condemned, &outcome));

        if !old.is_empty() {
            M::cover(MIXED, true);
        } else if self.marks.in_progress() && outcome.copied() > 0 {
            M::cover(MID_MARKING, true);
        }
        let old_live: usize = old.iter().map(|candidate| candidate.live).sum();
        let end = now();
        let observation = Observation {
            young: young_granules,
            young_copied: outcome.copied().saturating_sub(old_live),
            copied: outcome.copied(),
            cards: scan.cards,
            old_cards: old.iter().map(|candidate| candidate.cards).sum(),
            cards_with_pointers: scan.cards_with_pointers,
            scan_time: copy_began - scan_began,
            copy_time: copy_ended - copy_began,
            other_time: scan_began - began + (end - copy_ended),
            end,
        };
        self.learn(stopped, &observation, &outcome);
        events.count(if old.is_empty() { YOUNG_COLLECTIONS } else { MIXED_COLLECTIONS }, 1);
        if old.is_empty() { "young" } else { "mixed" }
    }

    fn condemn(&self, may_mix: bool) -> (Vec<usize>, Vec<Candidate>) {
        let (young, old) = self.state.with(|state| {
            let young = state.table.select(|usage| matches!(usage, Use::Eden | Use::Survivor));
            state.table.close_young();
            let old =
                if may_mix { state.policy.choose(young.len(), state.table.free_count()) } else { Vec::new() };
            (young, old)
        });
        young.iter().for_each(|&region| self.condemned.entry(region).store(CONDEMNED_YOUNG, Relaxed));
        old.iter().for_each(|candidate| self.condemned.entry(candidate.region).store(CONDEMNED_OLD, Relaxed));
        (young, old)
    }

    fn scan_cards(&self, condemned: &[usize]) -> (Incoming, Scan) {
        let is_spared = |position: Area| self.condemned.at(position.start).load(Relaxed) == SPARED;
        let mut areas = Vec::new();
        self.remembering
            .take(condemned, &mut |area| areas.extend(Some(area).filter(|&area| is_spared(area))));
        let pieces = Claims::<M, _>::new(group_areas::<M>(areas, Regions::<M>::CARD_BYTES));
        let scans = self.crew.each(|_| {
            let mut scan = Scan::default();
            while let Some(areas) = pieces.claim() {
                areas.iter().for_each(|&area| self.scan_area(area, &mut scan));
            }
            scan
        });
        let (mut incoming, mut total) = (Incoming::default(), Scan::default());
        for scan in scans {
            incoming.slots(&scan.slots);
            total.cards += scan.cards;
            total.cards_with_pointers += scan.cards_with_pointers;
        }
        M::cover(REMEMBERED_WORK, !incoming.is_empty());
        (incoming, total)
    }

    fn scan_area(&self, area: Area, scan: &mut Scan) {
        let (regions, condemned, mut last_card) = (self.regions, self.condemned, usize::MAX);
        scan.cards += area.bytes() / Regions::<M>::CARD_BYTES;
        regions.scan(area, |slot, target| {
            if condemned.at(target).load(Relaxed) != SPARED {
                let card = slot.offset() / Regions::<M>::CARD_BYTES;
                scan.cards_with_pointers += usize::from(std::mem::replace(&mut last_card, card) != card);
                scan.slots.push(slot);
            }
        });
    }

    /// Frees the condemned regions. One in which objects had to stay becomes old.
    fn release(&self, condemned: &[usize], outcome: &Outcome) {
        let mut has_kept = vec![false; self.regions.count()];
        outcome.kept.iter().for_each(|&object| has_kept[self.regions.index_of(object)] = true);
        self.state.with(|state| {
            for &region in condemned {
                if self.condemned.entry(region).swap(SPARED, Relaxed) == CONDEMNED_OLD {
                    self.regions.starts.clear_area(self.regions.area(region));
                    self.tops.entry(region).store(0, Relaxed);
                }
                let used = state.table.used(region);
                if has_kept[region] {
                    self.assign(state, region, Use::Old);
                    state.table.fill(used);
                    state.table.close_old();
                } else {
                    self.arena.freed(used);
                    self.assign(state, region, Use::Free);
                }
            }
        });
        let kept: Vec<_> = outcome.kept.iter().map(|&object| self.make_old_in_place(object)).collect();
        self.born_old(kept.iter().copied());
        let slots = outcome.remembered.iter().flatten().map(|slot| Area::new(slot.address(), 1));
        self.remembering.record(&mut slots.chain(kept));
    }

    fn make_old_in_place(&self, object: Object) -> Area {
        let header = self.arena.header(object).with_kept(false);
        self.arena.set_header(object, header);
        if header.has_references() {
            self.regions.starts.set::<false>(object);
        }
        self.arena.extent(object, header)
    }

    fn learn(&self, stopped: &Stopped<'_, M>, observation: &Observation, outcome: &Outcome) {
        let events = stopped.events();
        outcome.count(events);
        events.count(CARDS_SCANNED, observation.cards as u64);
        events.count(CARDS_WITH_POINTERS, observation.cards_with_pointers as u64);
        events.count(EVACUATION_FAILURES, u64::from(!outcome.kept.is_empty()));
        self.state.with(|state| {
            let (policy, survivors) =
                (&mut state.policy, state.table.select(|usage| usage == Use::Survivor).len());
            policy.learn(observation);
            policy.plan_eden(state.table.free_count(), survivors);
            policy.tenuring.learn(outcome, observation.young);
        });
        self.start_cycle_if_due();
    }

    fn check_remembered(&self) {
        for region in (0..self.regions.count()).filter(|&region| self.regions.kind(region) == RegionKind::Old)
        {
            self.regions.scan(self.regions.area(region), |slot, target| {
                let into = self.regions.index_of(target);
                assert!(
                    into == region || self.remembering.covers(slot, into),
                    "heap check failed: the slot at {:#x} refers to {target}, in another region, and is not remembered",
                    slot.offset()
                );
            });
        }
    }
}

#[derive(Clone, Copy)]
struct RegionPlan<'a, M: Memory> {
    regions: Regions<M>,
    condemned: Table<M, u8>,
    tenuring_age: usize,
    collector: &'a GarbageFirst<M>,
}

impl<M: Memory> Plan for RegionPlan<'_, M> {
    const REMEMBERS_UNMOVED_TARGETS: bool = true;
    const REMEMBERED_BYTES: usize = Regions::<M>::CARD_BYTES;

    #[inline(always)]
    fn is_condemned(&self, object: Object) -> bool {
        self.condemned.at(object).load(Relaxed) != SPARED
    }

    #[inline(always)]
    fn must_remember(&self, slot: Slot, target: Object) -> bool {
        self.regions.differ(slot, target) && self.regions.kind(self.regions.index_of(slot)) == RegionKind::Old
    }

    #[inline(always)]
    fn tenuring_age(&self, object: Object) -> usize {
        if self.condemned.at(object).load(Relaxed) == CONDEMNED_OLD { 0 } else { self.tenuring_age }
    }

    fn take(&self, destination: Destination, need: Need, buffers: &mut Vec<Buffer>) -> bool {
        let need = need.at_most(self.regions.granules() / 8);
        let buffer = self.collector.state.with(|state| match destination {
            Destination::Old => self.collector.take_from(state, Use::Old, need, true),
            Destination::Survivor => {
                let may_be_more =
                    state.table.new_survivors() * self.regions.granules() < state.policy.survivor_room();
                self.collector.take_from(state, Use::Survivor, need, may_be_more)
            }
        });
        buffers.extend(buffer);
        buffer.is_some()
    }

    fn retire(&self, destination: Destination, buffers: &[Buffer]) {
        let used = buffers.iter().map(|buffer| buffer.used());
        self.collector.state.with(|state| {
            buffers.iter().for_each(|&buffer| state.table.give_back(buffer));
            state.survivors.extend(used.clone().filter(|_| destination == Destination::Survivor));
        });
        if destination == Destination::Old {
            self.collector.born_old(used);
        }
    }
}
