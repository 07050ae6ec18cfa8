//! For each region, the cards that may refer into it, kept by the region that they lie in.
//!
//! A source region starts with a *sparse* list of cards. When that is full it gets a *fine* bitmap. When
//! the target has no bitmap left, the fullest of a sample is taken from its source, which becomes
//! *coarse*: one bit that stands for all its cards.
//!
//! Adding a card that is covered already, or whose source is fine, takes no lock. So a thread can set a
//! bit in a bitmap that has just changed hands. That is harmless: its own source is coarse by then, and
//! the new owner gains a needless card. But a bitmap must be cleared before it is published, or a thread
//! could have its bit erased, or take a left-over bit for its own.

use gclab_runtime::memory::Ordering::{Acquire, Relaxed, Release};
use gclab_runtime::memory::{Atomic, Memory};
use gclab_runtime::options::{Kind, Setting};
use gclab_runtime::setup::Setup;
use gclab_runtime::side::{Locks, Table};

/// The length of a sparse list.
pub const SPARSE_CARDS: Setting = Setting {
    name: "sparse_cards",
    help: "cards from one region that a remembered set lists before it needs a bitmap",
    kind: Kind::Count { default: 4, min: 0, max: 64 },
};

/// The number of bitmaps.
pub const FINE_TABLES: Setting = Setting {
    name: "fine_tables",
    help: "bitmaps that a remembered set has before it makes a source region coarse",
    kind: Kind::Count { default: 256, min: 0, max: 2048 },
};

/// The path, for [`Memory::cover`], by which a set loses precision.
pub const COARSENED: &str = "a remembered set coarsening";

/// An entry below this is the length of a sparse list; from here up it numbers a bitmap.
const FINE: u16 = 128;
const SAMPLE: usize = 8;

/// What is counted for each set, under its lock.
#[derive(Clone, Copy)]
enum Count {
    Sparse,
    Fine,
    Coarse,
    Promotions,
    Coarsenings,
}

const COUNTS: usize = 5;

/// All regions' sets. Cards are numbered through the heap.
#[derive(Clone, Copy)]
pub struct RememberedSets<M: Memory> {
    regions: usize,
    cards_shift: u32,
    sparse_cards: usize,
    fine_tables: usize,
    /// By target and source.
    entries: Table<M, u16>,
    sparse: Table<M, u16>,
    coarse: Table<M, u64>,
    /// By target and bitmap.
    owners: Table<M, u16>,
    fine: Table<M, u64>,
    counts: Table<M, u32>,
    locks: Locks<M>,
}

impl<M: Memory> RememberedSets<M> {
    /// Empty sets for up to 2<sup>16</sup> regions, each of a power of two of up to 2<sup>16</sup> cards.
    pub fn new(setup: &mut Setup<'_, M>, regions: usize, cards: usize) -> Self {
        let sparse_cards = setup.options().number(&SPARSE_CARDS) as usize;
        let fine_tables = regions.min(setup.options().number(&FINE_TABLES) as usize);
        Self {
            regions,
            cards_shift: cards.ilog2(),
            sparse_cards,
            fine_tables,
            entries: setup.array("set entries", regions * regions),
            sparse: setup.array("sparse lists", regions * regions * sparse_cards),
            coarse: setup.array("coarse bits", regions * regions.div_ceil(64)),
            owners: setup.array("bitmap owners", regions * fine_tables),
            fine: setup.array("fine bitmaps", regions * fine_tables * cards.div_ceil(64)),
            counts: setup.array("set counts", regions * COUNTS),
            locks: setup.locks(regions),
        }
    }

    /// Notes that `card` may refer into `target`. Any threads may add at once.
    #[inline]
    pub fn add(&self, target: usize, card: usize) {
        let (source, offset) = self.locate(card);
        if !self.add_if_easy(target, source, offset) {
            self.locks.with(target, || {
                self.add_if_easy(target, source, offset) || self.extend(target, source, offset)
            });
        }
    }

    #[inline]
    fn add_if_easy(&self, target: usize, source: usize, offset: usize) -> bool {
        // Acquires a sparse list's cards, or the clearing of a bitmap.
        match self.entry(target, source).load(Acquire) {
            0 => self.is_coarse(target, source),
            entry @ FINE.. => {
                let (word, bit) =
                    (self.fine_word(target, usize::from(entry - FINE), offset / 64), 1 << (offset % 64));
                if word.load(Relaxed) & bit == 0 {
                    word.fetch_or(bit, Relaxed);
                }
                true
            }
            length => self.listed(target, source, length).any(|listed| listed == offset),
        }
    }

    /// Under the lock, for a source that is neither fine nor coarse. Always succeeds.
    #[cold]
    fn extend(&self, target: usize, source: usize, offset: usize) -> bool {
        let entry = self.entry(target, source);
        let length = entry.load(Relaxed);
        if usize::from(length) < self.sparse_cards {
            self.sparse_slot(target, source, length.into()).store(offset as u16, Relaxed);
            entry.store(length + 1, Release);
            self.change(target, Count::Sparse, 1);
            return true;
        }
        self.change(target, Count::Sparse, -i32::from(length));
        let Some(table) = self.find_bitmap(target) else {
            self.coarsen(target, source);
            return true;
        };
        (0..self.words()).for_each(|word| self.fine_word(target, table, word).store(0, Relaxed));
        for offset in self.listed(target, source, length).chain([offset]) {
            self.fine_word(target, table, offset / 64).fetch_or(1 << (offset % 64), Relaxed);
        }
        self.owners.entry(target * self.fine_tables + table).store(source as u16, Relaxed);
        entry.store(FINE + table as u16, Release);
        self.change(target, Count::Promotions, 1);
        true
    }

    /// An unused bitmap, or one whose owner it makes coarse.
    fn find_bitmap(&self, target: usize) -> Option<usize> {
        let used = self.count(target, Count::Fine);
        if used < self.fine_tables {
            self.change(target, Count::Fine, 1);
            return Some(used);
        }
        let first = self.count(target, Count::Coarse) * SAMPLE;
        let sample = (first..first + SAMPLE.min(used)).map(|table| table % used);
        let fullest = sample.max_by_key(|&table| self.population(target, table))?;
        self.coarsen(target, self.owners.entry(target * self.fine_tables + fullest).load(Relaxed).into());
        Some(fullest)
    }

    /// A thread that sees neither the entry nor the bit takes the lock, and then sees the bit.
    fn coarsen(&self, target: usize, source: usize) {
        self.coarse_word(target, source).fetch_or(1 << (source % 64), Relaxed);
        self.entry(target, source).store(0, Relaxed);
        M::cover(COARSENED, true);
        self.change(target, Count::Coarse, 1);
        self.change(target, Count::Coarsenings, 1);
    }

    /// Whether the set stands for `card`. No thread may be adding.
    pub fn covers(&self, target: usize, card: usize) -> bool {
        let (source, offset) = self.locate(card);
        match self.entry(target, source).load(Relaxed) {
            0 => self.is_coarse(target, source),
            entry @ FINE.. => {
                self.fine_word(target, usize::from(entry - FINE), offset / 64).load(Relaxed) >> (offset % 64)
                    & 1
                    != 0
            }
            length => self.listed(target, source, length).any(|listed| listed == offset),
        }
    }

    /// Shows `visit` every card that a set stands for, and empties it. No thread may be adding.
    pub fn drain(&self, target: usize, visit: &mut dyn FnMut(usize)) {
        if [Count::Sparse, Count::Fine, Count::Coarse].iter().all(|&level| self.count(target, level) == 0) {
            return;
        }
        (0..self.regions).for_each(|source| self.for_each_from(target, source, visit));
        let row = |width: usize| target * width..(target + 1) * width;
        self.entries.clear(row(self.regions));
        self.coarse.clear(row(self.regions.div_ceil(64)));
        self.counts.clear(target * COUNTS..target * COUNTS + Count::Promotions as usize);
    }

    fn for_each_from(&self, target: usize, source: usize, visit: &mut dyn FnMut(usize)) {
        let mut visit = |offset| visit(source << self.cards_shift | offset);
        match self.entry(target, source).load(Relaxed) {
            0 if self.is_coarse(target, source) => (0..1 << self.cards_shift).for_each(visit),
            entry @ FINE.. => {
                for word in 0..self.words() {
                    let mut bits = self.fine_word(target, usize::from(entry - FINE), word).load(Relaxed);
                    while bits != 0 {
                        visit(word * 64 + bits.trailing_zeros() as usize);
                        bits &= bits - 1;
                    }
                }
            }
            length => self.listed(target, source, length).for_each(visit),
        }
    }

    /// How many cards a set stands for. No thread may be adding.
    pub fn cards_into(&self, target: usize) -> usize {
        let fine: usize =
            (0..self.count(target, Count::Fine)).map(|table| self.population(target, table)).sum();
        self.count(target, Count::Sparse) + fine + (self.count(target, Count::Coarse) << self.cards_shift)
    }

    /// Gives `count` the present size of each level, and the transitions since the last report. No
    /// thread may be adding.
    pub fn report(&self, count: &mut dyn FnMut(&'static str, u64)) {
        let total = |kind| (0..self.regions).map(|target| self.count(target, kind) as u64).sum::<u64>();
        let [sparse, fine, coarse] = [Count::Sparse, Count::Fine, Count::Coarse].map(total);
        count("rset_samples", 1);
        count("rset_sparse_entries", sparse);
        count("rset_sparse_bytes", sparse * 2);
        count("rset_fine_entries", fine);
        count("rset_fine_bytes", fine * 8 * self.words() as u64);
        count("rset_coarse_entries", coarse);
        count("rset_coarse_bytes", coarse.div_ceil(8));
        count("rset_promotions", total(Count::Promotions));
        count("rset_coarsenings", total(Count::Coarsenings));
        for target in 0..self.regions {
            self.counts.clear(target * COUNTS + Count::Promotions as usize..(target + 1) * COUNTS);
        }
    }

    #[inline(always)]
    fn locate(&self, card: usize) -> (usize, usize) {
        (card >> self.cards_shift, card & ((1 << self.cards_shift) - 1))
    }

    #[inline(always)]
    fn words(&self) -> usize {
        (1usize << self.cards_shift).div_ceil(64)
    }

    #[inline(always)]
    fn entry(&self, target: usize, source: usize) -> &Atomic<M, u16> {
        self.entries.entry(target * self.regions + source)
    }

    #[inline(always)]
    fn sparse_slot(&self, target: usize, source: usize, index: usize) -> &Atomic<M, u16> {
        self.sparse.entry((target * self.regions + source) * self.sparse_cards + index)
    }

    #[inline(always)]
    fn listed(&self, target: usize, source: usize, length: u16) -> impl Iterator<Item = usize> {
        (0..length.into()).map(move |index| self.sparse_slot(target, source, index).load(Relaxed).into())
    }

    #[inline(always)]
    fn fine_word(&self, target: usize, table: usize, word: usize) -> &Atomic<M, u64> {
        self.fine.entry((target * self.fine_tables + table) * self.words() + word)
    }

    fn population(&self, target: usize, table: usize) -> usize {
        (0..self.words())
            .map(|word| self.fine_word(target, table, word).load(Relaxed).count_ones() as usize)
            .sum()
    }

    #[inline(always)]
    fn coarse_word(&self, target: usize, source: usize) -> &Atomic<M, u64> {
        self.coarse.entry(target * self.regions.div_ceil(64) + source / 64)
    }

    #[inline(always)]
    fn is_coarse(&self, target: usize, source: usize) -> bool {
        self.coarse_word(target, source).load(Relaxed) >> (source % 64) & 1 != 0
    }

    fn count(&self, target: usize, kind: Count) -> usize {
        self.counts.entry(target * COUNTS + kind as usize).load(Relaxed) as usize
    }

    fn change(&self, target: usize, kind: Count, by: i32) {
        let count = self.counts.entry(target * COUNTS + kind as usize);
        count.store(count.load(Relaxed).wrapping_add_signed(by), Relaxed);
    }
}
