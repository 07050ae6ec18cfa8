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
const REFINED: &str = "refinement finding a pointer between regions";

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
        let (shift, mut cards) = (refiner.regions.cards().ilog2(), Vec::new());
        for &region in condemned {
            // A set outlives the regions that its cards lay in.
            refiner.sets.drain(region, &mut |card| cards.extend(self.is_old(card >> shift).then_some(card)));
            self.0.make_pending(&mut cards.drain(..));
        }
        for region in (0..refiner.regions.count()).filter(|&region| self.is_old(region)) {
            for table in self.0.tables() {
                let Range { mut start, end } = refiner.cards_of(region);
                while let Some(first) = table.find_nonzero(start..end) {
                    start = (first + 1..end)
                        .find(|&card| table.entry(card).load(Relaxed) == CLEAN)
                        .unwrap_or(end);
                    visit(table.area(first..start));
                }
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
