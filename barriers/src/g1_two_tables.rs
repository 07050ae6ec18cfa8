//! G1's post-barrier since JEP 522: two card tables, and no fence or queue.
//!
//! Invariant: a slot of an old region that refers into another region lies on a card that is dirty in
//! either table, or on one in the remembered set of that other region.
//!
//! ```text
//! mutator                                          refiner
//! *slot = value                                    exchange the tables
//! if value is null or in the slot's region: done   handshake with every mutator
//! if current[card] is clean: current[card] = dirty clean and refine the dirty cards of the retired table
//! ```
//!
//! Mutators and the refiner never use one table at once, which is what the other barrier needs its fences
//! for. Without the handshake a mutator could still be testing the retired table, and see a card dirty
//! that the sweep then cleans without seeing its store. A pause reads both tables.

use std::ops::Range;

use gclab_runtime::address::Position;
use gclab_runtime::barrier::{ArrayCopy, Barrier, Write};
use gclab_runtime::memory::Ordering::{Acquire, Relaxed, Release};
use gclab_runtime::memory::{Atomic, Memory, Native};
use gclab_runtime::plugin::{About, Role};
use gclab_runtime::profile::count_slow_path;
use gclab_runtime::roles::{Contract, Precision, Refinery, Roles};
use gclab_runtime::setup::BarrierSetup;
use gclab_runtime::side::{RegionKind, Regions, Shared, Table};

use crate::refinement::{CLEAN, DIRTY, PendingCards, Refiner, Remembering};
use crate::remembered_sets::{FINE_TABLES, SPARSE_CARDS};

/// How many cards are refined between two polls.
const QUANTUM: usize = 64;

/// The `g1-two-tables` barrier.
#[derive(Clone, Copy)]
pub struct G1TwoTables<M: Memory = Native> {
    tables: [Table<M, u8>; 2],
    current: Shared<Atomic<M, u8>>,
    refiner: Refiner<M>,
}

impl<M: Memory> G1TwoTables<M> {
    /// Returns whether the card was clean.
    #[inline(always)]
    fn dirty(&self, card: usize) -> bool {
        // Acquires the cleaning of this table, which is not to land on top of this mark.
        let card = self.tables[usize::from(self.current.load(Acquire) & 1)].entry(card);
        let is_clean = card.load(Relaxed) == CLEAN;
        if is_clean {
            card.store(DIRTY, Relaxed);
        }
        is_clean
    }

    /// Refines some cards from the front of `cards`, which lie in one old region. Returns false at their end.
    fn sweep(&self, retired: &Table<M, u8>, cards: &mut Range<usize>) -> bool {
        (0..QUANTUM).all(|_| {
            let Some(card) = retired.find_nonzero(cards.clone()) else { return false };
            retired.entry(card).store(CLEAN, Relaxed);
            self.refiner.refine(card, retired.area(card..card + 1));
            cards.start = card + 1;
            true
        })
    }
}

// SAFETY: a write between regions leaves its card dirty in a table that is swept only after a handshake.
unsafe impl<M: Memory> Barrier for G1TwoTables<M> {
    type Memory = M;
    type On<N: Memory> = G1TwoTables<N>;
    type Thread = ();

    const ABOUT: About = About {
        name: "g1-two-tables",
        summary: "dirties the card of a store between regions, in the table that is not being refined",
        settings: &[SPARSE_CARDS, FINE_TABLES],
    };
    const CONTRACT: Contract = Contract::remembering(Precision::Regions);

    fn new(setup: &mut BarrierSetup<'_, '_, M>) -> Self {
        let tables = ["first cards", "second cards"].map(|name| setup.table(name, Regions::<M>::CARD_BYTES));
        Self { tables, current: setup.atomic(), refiner: Refiner::new(setup) }
    }

    fn roles(self) -> Roles {
        Roles::regions(Remembering(self))
    }

    #[inline(always)]
    fn write<R>(&self, (): &(), write: Write, commit: impl FnOnce() -> R) -> R {
        let result = commit();
        if write.value.is_some_and(|value| self.refiner.regions.differ(write.slot, value))
            && self.dirty(write.slot.offset() / Regions::<M>::CARD_BYTES)
        {
            count_slow_path(Role::Remembering);
        }
        result
    }

    fn copy<R>(&self, (): &(), copy: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        let result = commit();
        self.make_pending(&mut self.tables[0].indices(copy.targets.area()));
        result
    }
}

impl<M: Memory> PendingCards for G1TwoTables<M> {
    type Memory = M;

    fn refiner(&self) -> &Refiner<M> {
        &self.refiner
    }

    fn tables(&self) -> &[Table<M, u8>] {
        &self.tables
    }

    fn initial(&self, _: RegionKind) -> u8 {
        CLEAN
    }

    fn make_pending(&self, cards: &mut dyn Iterator<Item = usize>) {
        cards.for_each(|card| _ = self.dirty(card));
    }

    fn refine(&self, refinery: &dyn Refinery) {
        let retired = self.current.load(Relaxed) & 1;
        self.current.store(1 - retired, Release);
        refinery.handshake();
        let (retired, regions) = (&self.tables[usize::from(retired)], &self.refiner.regions);
        for region in (0..regions.count()).filter(|&region| regions.kind(region) == RegionKind::Old) {
            let (mut cards, mut has_more) = (self.refiner.cards_of(region), true);
            // A pause at a poll may free the region.
            while has_more && regions.kind(region) == RegionKind::Old {
                has_more = self.sweep(retired, &mut cards);
                if !refinery.poll() {
                    return;
                }
            }
        }
    }
}
