//! What G1's two post-barriers share: all but how a card becomes pending and is claimed for refinement.

use std::ops::Range;

use gclab_runtime::address::{Area, Position, Slot};
use gclab_runtime::memory::Memory;
use gclab_runtime::memory::Ordering::Relaxed;
use gclab_runtime::roles::{Refinery, RegionRemembering};
use gclab_runtime::setup::BarrierSetup;
use gclab_runtime::side::{RegionKind, Regions, Table};

use crate::remembered_sets::RememberedSets;

pub const CLEAN: u8 = 0;
pub const DIRTY: u8 = 1;

/// The path, for [`Memory::cover`], by which a card enters a remembered set.
pub const REFINED: &str = "refinement finding a pointer between regions";

/// The regions and their remembered sets.
#[derive(Clone, Copy)]
pub struct Refiner<M: Memory> {
    pub regions: Regions<M>,
    sets: RememberedSets<M>,
}

impl<M: Memory> Refiner<M> {
    pub fn new(setup: &mut BarrierSetup<'_, '_, M>) -> Self {
        M::cover(REFINED, false);
        let regions = setup.regions();
        Self { regions, sets: RememberedSets::new(setup, regions.count(), regions.cards()) }
    }

    pub fn cards_of(&self, region: usize) -> Range<usize> {
        region * self.regions.cards()..(region + 1) * self.regions.cards()
    }

    /// Adds a card of an old region, whose `area` this is, to the set of each other region that it refers into.
    pub fn refine(&self, card: usize, area: Area) {
        let source = self.regions.index_of(area.start);
        let mut last_target = source;
        self.regions.scan(area, |_, object| {
            let target = self.regions.index_of(object);
            if target != source && target != last_target {
                M::cover(REFINED, true);
                self.sets.add(target, card);
                last_target = target;
            }
        });
    }
}

/// One way to keep pending cards.
pub trait PendingCards: Send + Sync {
    type Memory: Memory;

    fn refiner(&self) -> &Refiner<Self::Memory>;

    /// A card of an old region is pending if it is dirty in any of these.
    fn tables(&self) -> &[Table<Self::Memory, u8>];

    /// What the cards of a region of this kind start as.
    fn initial(&self, kind: RegionKind) -> u8;

    /// Makes cards of old regions pending.
    fn make_pending(&self, cards: &mut dyn Iterator<Item = usize>);

    /// See [`RegionRemembering::refine`].
    fn refine(&self, refinery: &dyn Refinery);
}

/// The collector's side of a post-barrier.
pub struct Remembering<P>(pub P);

impl<P: PendingCards> Remembering<P> {
    fn is_old(&self, region: usize) -> bool {
        self.0.refiner().regions.kind(region) == RegionKind::Old
    }
}

impl<P: PendingCards> RegionRemembering for Remembering<P> {
    fn take(&self, condemned: &[usize], visit: &mut dyn FnMut(Area)) {
        let refiner = self.0.refiner();
        let (regions, per_region) = (&refiner.regions, refiner.regions.cards());
        // A card can be in many sets, and pending too.
        let mut is_due = vec![false; regions.count() * per_region];
        let mut has_due = vec![false; regions.count()];
        let mut note = |card: usize| (is_due[card], has_due[card >> per_region.ilog2()]) = (true, true);
        condemned.iter().for_each(|&region| refiner.sets.drain(region, &mut note));
        // A set outlives the regions that its cards lay in.
        let old: Vec<_> = (0..regions.count()).filter(|&region| self.is_old(region)).collect();
        for (&region, table) in
            old.iter().flat_map(|region| self.0.tables().iter().map(move |table| (region, table)))
        {
            let Range { mut start, end } = refiner.cards_of(region);
            while let Some(card) = table.find_nonzero(start..end) {
                start = (card + 1..end).find(|&card| table.entry(card).load(Relaxed) == CLEAN).unwrap_or(end);
                (card..start).for_each(&mut note);
            }
        }
        for cards in old.into_iter().filter(|&region| has_due[region]).map(|region| refiner.cards_of(region))
        {
            let mut start = cards.start;
            for run in is_due[cards].chunk_by(|one, other| one == other) {
                if run[0] {
                    visit(self.0.tables()[0].area(start..start + run.len()));
                }
                start += run.len();
            }
        }
    }

    fn record(&self, areas: &mut dyn Iterator<Item = Area>) {
        self.0.make_pending(&mut areas.flat_map(|area| self.0.tables()[0].indices(area)));
    }

    fn changed(&self, region: usize) {
        let refiner = self.0.refiner();
        let kind = refiner.regions.kind(region);
        let initial = self.0.initial(kind);
        for table in self.0.tables() {
            refiner.cards_of(region).for_each(|card| table.entry(card).store(initial, Relaxed));
        }
        if kind == RegionKind::Free {
            refiner.sets.drain(region, &mut |_| ());
        }
    }

    fn refine(&self, refinery: &dyn Refinery) {
        self.0.refine(refinery);
    }

    fn covers(&self, slot: Slot, region: usize) -> bool {
        self.0.tables().iter().any(|table| table.at(slot).load(Relaxed) == DIRTY)
            || self.0.refiner().sets.covers(region, slot.offset() / Regions::<P::Memory>::CARD_BYTES)
    }

    fn cards_into(&self, region: usize) -> usize {
        self.0.refiner().sets.cards_into(region)
    }

    fn report(&self, count: &mut dyn FnMut(&'static str, u64)) {
        self.0.refiner().sets.report(count);
    }
}
