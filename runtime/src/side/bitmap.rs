//! One bit for each granule of the heap.

use super::Table;
use crate::address::{Address, Area, Position};
use crate::memory::Ordering::Relaxed;
use crate::memory::{Atomic, Memory};

const BITS: usize = u64::BITS as usize;

/// A bitmap over the heap. `LANES` bitmaps can share a table word by word, so that bits that are
/// used together share a cache line. All accesses are relaxed.
///
/// Writers take a `SHARED` parameter. Without it they use plain loads and stores, and no other
/// thread may be writing the same word.
#[derive(Clone, Copy)]
pub struct Bitmap<M, const LANE: usize = 0, const LANES: usize = 1>(pub(crate) Table<M, u64>);

impl<M: Memory, const LANE: usize, const LANES: usize> Bitmap<M, LANE, LANES> {
    /// How many granules share a word.
    pub const WORD_GRANULES: usize = BITS;

    #[inline(always)]
    pub(super) fn cell(&self, word: usize) -> &Atomic<M, u64> {
        self.0.entry(word * LANES + LANE)
    }

    /// The bits of the granules from `64 * word`, lowest first.
    #[inline(always)]
    #[track_caller]
    pub fn word(&self, word: usize) -> u64 {
        self.cell(word).load(Relaxed)
    }

    /// Starts to fetch a bit that will be read soon.
    #[inline(always)]
    pub fn prefetch(&self, position: impl Position) {
        M::prefetch(std::ptr::from_ref(self.cell(position.address().0 / BITS)).cast());
    }

    /// Whether the bit is set.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, position: impl Position) -> bool {
        let bit = position.address().0;
        self.word(bit / BITS) >> (bit % BITS) & 1 != 0
    }

    /// Sets the bit, and returns whether it was clear.
    #[inline(always)]
    #[track_caller]
    pub fn set<const SHARED: bool>(&self, position: impl Position) -> bool {
        let bit = position.address().0;
        let mask = 1 << (bit % BITS);
        self.or::<SHARED>(bit / BITS, mask) & mask == 0
    }

    /// Sets the bit of every granule in `area`.
    #[inline(always)]
    #[track_caller]
    pub fn set_area<const SHARED: bool>(&self, area: Area) {
        if area.is_empty() {
            return;
        }
        let (first, last) = (area.start.0 / BITS, (area.end.0 - 1) / BITS);
        if first == last {
            self.or::<SHARED>(first, from_start(area) & up_to_end(area));
            return;
        }
        self.or::<SHARED>(first, from_start(area));
        for word in first + 1..last {
            self.cell(word).store(u64::MAX, Relaxed);
        }
        self.or::<SHARED>(last, up_to_end(area));
    }

    /// Sets some bits of one word. Other threads may be writing it too.
    #[inline(always)]
    #[track_caller]
    pub fn set_in_word(&self, word: usize, bits: u64) {
        self.or::<true>(word, bits);
    }

    /// Clears the bit.
    #[inline(always)]
    #[track_caller]
    pub fn clear<const SHARED: bool>(&self, position: impl Position) {
        let bit = position.address().0;
        let (cell, others) = (self.cell(bit / BITS), !(1 << (bit % BITS)));
        if SHARED {
            cell.fetch_and(others, Relaxed);
        } else {
            cell.store(cell.load(Relaxed) & others, Relaxed);
        }
    }

    /// Clears the bit of every granule in `area`. Other threads may be writing its neighbours.
    #[track_caller]
    pub fn clear_area(&self, area: Area) {
        if area.is_empty() {
            return;
        }
        let (first, last) = (area.start.0 / BITS, (area.end.0 - 1) / BITS);
        if first == last {
            self.cell(first).fetch_and(!(from_start(area) & up_to_end(area)), Relaxed);
            return;
        }
        self.cell(first).fetch_and(!from_start(area), Relaxed);
        for word in first + 1..last {
            self.cell(word).store(0, Relaxed);
        }
        self.cell(last).fetch_and(!up_to_end(area), Relaxed);
    }

    #[inline(always)]
    #[track_caller]
    fn or<const SHARED: bool>(&self, word: usize, mask: u64) -> u64 {
        if SHARED {
            return self.cell(word).fetch_or(mask, Relaxed);
        }
        let before = self.word(word);
        self.cell(word).store(before | mask, Relaxed);
        before
    }

    /// Clears each bit of `area` that is clear in `other`. Other threads may be writing its neighbours.
    pub fn retain<const OTHER: usize, const OF: usize>(&self, area: Area, other: &Bitmap<M, OTHER, OF>) {
        for word in words_of(area) {
            let dead = self.word_within(word, area) & !other.word(word);
            if dead != 0 {
                self.cell(word).fetch_and(!dead, Relaxed);
            }
        }
    }

    /// The first granule of `area` whose bit is `wanted`.
    #[inline]
    pub fn find(&self, area: Area, wanted: bool) -> Option<Address> {
        let flip = if wanted { 0 } else { u64::MAX };
        let mut mask = from_start(area);
        for word in words_of(area) {
            let bits = (self.word(word) ^ flip) & mask;
            if bits != 0 {
                return Some(Address(word * BITS + bits.trailing_zeros() as usize))
                    .filter(|&at| at < area.end);
            }
            mask = u64::MAX;
        }
        None
    }

    /// The last granule of `area` whose bit is set.
    #[inline]
    pub fn find_last(&self, area: Area) -> Option<Address> {
        let mut mask = up_to_end(area);
        for word in words_of(area).rev() {
            let bits = self.word(word) & mask;
            if bits != 0 {
                return Some(Address(word * BITS + bits.ilog2() as usize)).filter(|&at| at >= area.start);
            }
            mask = u64::MAX;
        }
        None
    }

    /// Calls `visit` with each granule of `area` whose bit is set, in address order.
    #[inline(always)]
    pub fn for_each(&self, area: Area, mut visit: impl FnMut(Address)) {
        let words = words_of(area);
        let mut mask = from_start(area);
        for word in words.clone() {
            let mut bits = self.word(word) & mask;
            if word + 1 == words.end {
                bits &= up_to_end(area);
            }
            while bits != 0 {
                visit(Address(word * BITS + bits.trailing_zeros() as usize));
                bits &= bits - 1;
            }
            mask = u64::MAX;
        }
    }

    /// How many granules of `area` have their bit set.
    #[inline(always)]
    pub fn count(&self, area: Area) -> usize {
        words_of(area).map(|word| self.word_within(word, area).count_ones() as usize).sum()
    }

    #[inline(always)]
    fn word_within(&self, word: usize, area: Area) -> u64 {
        let head = if word == area.start.0 / BITS { from_start(area) } else { u64::MAX };
        let tail = if word + 1 == area.end.0.div_ceil(BITS) { up_to_end(area) } else { u64::MAX };
        self.word(word) & head & tail
    }
}

#[inline(always)]
fn words_of(area: Area) -> std::ops::Range<usize> {
    let first = area.start.0 / BITS;
    first..if area.is_empty() { first } else { area.end.0.div_ceil(BITS) }
}

/// Of the word that holds the area's first bit, that bit and those above.
#[inline(always)]
fn from_start(area: Area) -> u64 {
    u64::MAX << (area.start.0 % BITS)
}

/// Of the word that holds the area's last bit, that bit and those below.
#[inline(always)]
fn up_to_end(area: Area) -> u64 {
    u64::MAX >> (area.end.0.wrapping_neg() % BITS)
}
