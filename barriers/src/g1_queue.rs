//! G1's post-barrier up to JDK 25: a fence, and a queue of dirty cards.
//!
//! Invariant: a slot of an old region that refers into another region lies on a dirty card, or on one in
//! the remembered set of that other region.
//!
//! ```text
//! mutator                                          refiner
//! *slot = value                                    card = dequeue()
//! if value is null or in the slot's region: done   card = clean
//! if card is young: done                           StoreLoad
//! StoreLoad                                        add the card to the set of each region it refers into
//! if card is clean { card = dirty; enqueue(card) }
//! ```
//!
//! Without the mutator's fence it could see the card dirty while its store is still buffered, just before
//! the refiner cleans the card and reads the old value. Without the refiner's, the scan could overtake the
//! cleaning. When the queue is long, a mutator refines a batch itself.

use gclab_runtime::address::Slot;
use gclab_runtime::barrier::{ArrayCopy, Barrier, Write};
use gclab_runtime::memory::Ordering::{Relaxed, SeqCst};
use gclab_runtime::memory::{Memory, Native};
use gclab_runtime::options::{Kind, Setting};
use gclab_runtime::plugin::{About, Role};
use gclab_runtime::profile::count_slow_path;
use gclab_runtime::roles::{Contract, Precision, Refinery, Roles};
use gclab_runtime::setup::BarrierSetup;
use gclab_runtime::side::{RegionKind, Regions, Table};

use crate::log::{Batch, LOG_BATCH, Log};
use crate::refinement::{CLEAN, DIRTY, PendingCards, Refiner, Remembering};
use crate::remembered_sets::{FINE_TABLES, SPARSE_CARDS};

const YOUNG: u8 = 2;

const BACKLOG: Setting = Setting {
    name: "backlog",
    help: "batches of dirty cards that may be queued before mutators help to refine",
    kind: Kind::Count { default: 1024, min: 0, max: 1 << 20 },
};

/// The `g1-queue` barrier.
#[derive(Clone, Copy)]
pub struct G1Queue<M: Memory = Native> {
    cards: [Table<M, u8>; 1],
    refiner: Refiner<M>,
    queue: Log<M, u32>,
    backlog: usize,
}

impl<M: Memory> G1Queue<M> {
    #[inline(always)]
    fn remember(&self, batch: &Batch<u32>, slot: Slot) {
        let card = self.cards[0].at(slot);
        count_slow_path(Role::Remembering);
        M::fence(SeqCst);
        if card.load(Relaxed) == CLEAN {
            self.enqueue(batch, slot);
        }
    }

    #[cold]
    #[inline(never)]
    fn enqueue(&self, batch: &Batch<u32>, slot: Slot) {
        self.cards[0].at(slot).store(DIRTY, Relaxed);
        self.queue.push(batch, self.cards[0].index_of(slot) as u32);
        if self.queue.backlog() > self.backlog {
            self.refine_a_batch();
        }
    }

    /// Returns false if none is queued.
    fn refine_a_batch(&self) -> bool {
        let Some(mut batch) = self.queue.pop() else { return false };
        // A card that is no longer dirty has been refined since, or its region has been freed.
        let cards = &self.cards[0];
        batch.retain(|&card| cards.entry(card as usize).load(Relaxed) == DIRTY);
        batch.iter().for_each(|&card| cards.entry(card as usize).store(CLEAN, Relaxed));
        M::fence(SeqCst);
        batch.sort_unstable();
        batch
            .iter()
            .map(|&card| card as usize)
            .for_each(|card| self.refiner.refine(card, cards.area(card..card + 1)));
        true
    }
}

// SAFETY: a write between regions leaves its card dirty, unless a refiner that cleaned it sees the write.
unsafe impl<M: Memory> Barrier for G1Queue<M> {
    type Memory = M;
    type On<N: Memory> = G1Queue<N>;
    type Thread = Batch<u32>;

    const ABOUT: About = About {
        name: "g1-queue",
        summary: "after a fence, dirties and queues the card of a store between regions",
        settings: &[SPARSE_CARDS, FINE_TABLES, BACKLOG, LOG_BATCH],
    };
    const CONTRACT: Contract = Contract::remembering(Precision::Regions);

    fn new(setup: &mut BarrierSetup<'_, '_, M>) -> Self {
        Self {
            cards: [setup.table("cards", Regions::<M>::CARD_BYTES)],
            refiner: Refiner::new(setup),
            queue: Log::new(setup),
            backlog: setup.options().number(&BACKLOG) as usize,
        }
    }

    fn roles(self) -> Roles {
        Roles::regions(Remembering(self))
    }

    #[inline(always)]
    fn write<R>(&self, batch: &Batch<u32>, write: Write, commit: impl FnOnce() -> R) -> R {
        let result = commit();
        if write.value.is_some_and(|value| self.refiner.regions.differ(write.slot, value))
            && self.cards[0].at(write.slot).load(Relaxed) != YOUNG
        {
            self.remember(batch, write.slot);
        }
        result
    }

    fn copy<R>(&self, batch: &Batch<u32>, copy: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        let result = commit();
        if self.cards[0].at(copy.holder).load(Relaxed) != YOUNG {
            for card in self.cards[0].indices(copy.targets.area()) {
                let mut slots = copy.targets.within(self.cards[0].area(card..card + 1)).iter();
                slots.next().into_iter().for_each(|slot| self.remember(batch, slot));
            }
        }
        result
    }

    fn flush(&self, batch: &Batch<u32>) {
        self.queue.flush(batch);
    }
}

impl<M: Memory> PendingCards for G1Queue<M> {
    type Memory = M;

    fn refiner(&self) -> &Refiner<M> {
        &self.refiner
    }

    fn tables(&self) -> &[Table<M, u8>] {
        &self.cards
    }

    fn initial(&self, kind: RegionKind) -> u8 {
        if kind == RegionKind::Young { YOUNG } else { CLEAN }
    }

    fn make_pending(&self, cards: &mut dyn Iterator<Item = usize>) {
        // A mutator's new objects get here beside refinement, with the same race as a store.
        M::fence(SeqCst);
        let dirties = |&card: &usize| {
            let card = self.cards[0].entry(card);
            (card.load(Relaxed) == CLEAN).then(|| card.store(DIRTY, Relaxed)).is_some()
        };
        let cards: Vec<_> = cards.filter(dirties).map(|card| card as u32).collect();
        self.queue.extend(&cards);
    }

    fn refine(&self, refinery: &dyn Refinery) {
        // No more than is queued now, or busy mutators could keep it going.
        let batches = self.queue.backlog();
        (0..batches).all(|_| self.refine_a_batch() && refinery.poll());
    }
}
