//! The three colors of marking.

use super::{Bitmap, Shared, Table};
use crate::address::{Address, Area, Object, Position};
use crate::memory::Ordering::Relaxed;
use crate::memory::{Atomic, Memory};

/// How far marking has got with an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Color {
    /// Not reached yet.
    White,
    /// Reached, and still to be scanned.
    Grey,
    /// Scanned, or born black. For a barrier that asks for `fence_before_scan` it turns black just
    /// before its scan, and otherwise soon after.
    Black,
}

/// The mark bits, which the marker writes and marking barriers read.
#[derive(Clone, Copy)]
pub struct Marks<M> {
    table: Table<M, u64>,
    in_progress: Shared<Atomic<M, u8>>,
    /// Objects from here up are young. They are roots and may move, so they count as grey: no barrier
    /// shades one, and none has one rescanned.
    end: Address,
    /// Each region's top at mark start. Objects from there up are live, and count as grey until scanned.
    tops: Option<Table<M, u64>>,
}

impl<M: Memory> Marks<M> {
    pub(crate) fn new(table: Table<M, u64>, in_progress: Shared<Atomic<M, u8>>, end: Address) -> Self {
        Self { table, in_progress, end, tops: None }
    }

    /// The same bits, for a marking that leaves out the objects from `end` up.
    #[must_use]
    pub fn below(self, end: Address) -> Self {
        Self { end, ..self }
    }

    /// The same bits, for a marking that leaves out each region's objects from its entry in `tops` up.
    #[must_use]
    pub fn below_tops(self, tops: Table<M, u64>) -> Self {
        Self { tops: Some(tops), ..self }
    }

    /// The part of the heap that is marked.
    #[inline(always)]
    pub fn covered(&self) -> Area {
        Area { start: Address(1), end: self.end }
    }

    /// A bit at the start of each object that marking has reached.
    #[inline(always)]
    pub fn reached(&self) -> Bitmap<M, 0, 2> {
        Bitmap(self.table)
    }

    /// A bit for every granule of each black object.
    #[inline(always)]
    pub fn live(&self) -> Bitmap<M, 1, 2> {
        Bitmap(self.table)
    }

    /// Whether a concurrent marking has begun and not ended. Every thread passes a safepoint between
    /// a change of this flag and anything that depends on it, so the load can be relaxed.
    #[inline(always)]
    #[track_caller]
    pub fn in_progress(&self) -> bool {
        self.in_progress.load(Relaxed) != 0
    }

    /// Turns the marking barriers on or off.
    #[track_caller]
    pub fn set_in_progress(&self, in_progress: bool) {
        self.in_progress.store(in_progress.into(), Relaxed);
    }

    /// Whether the object is white. A stale answer errs towards white.
    #[inline(always)]
    #[track_caller]
    pub fn is_white(&self, object: Object) -> bool {
        self.covers(object) && !self.reached().get(object) && !self.live().get(object)
    }

    #[inline(always)]
    #[track_caller]
    fn covers(&self, object: Object) -> bool {
        object.address() < self.end
            && self.tops.is_none_or(|tops| (object.address().0 as u64) < tops.at(object).load(Relaxed))
    }

    /// For the marker: makes a white object grey, and returns whether this call did. Unless `is_shared`, no
    /// other thread may be making objects grey.
    #[inline(always)]
    #[track_caller]
    pub fn make_grey(&self, object: Object, is_shared: bool) -> bool {
        let words = Bitmap::<M>::WORD_GRANULES;
        let (word, bit) = (object.address().0 / words, 1 << (object.address().0 % words));
        if !self.covers(object) {
            return false;
        }
        let reached = self.reached().word(word);
        if reached & bit != 0 || self.live().word(word) & bit != 0 {
            return false;
        }
        if is_shared {
            return self.reached().set::<true>(object);
        }
        self.reached().cell(word).store(reached | bit, Relaxed);
        true
    }

    /// Whether the object is black. A stale answer errs towards not black.
    #[inline(always)]
    #[track_caller]
    pub fn is_black(&self, object: Object) -> bool {
        object.address() < self.end && self.live().get(object)
    }

    /// The object's color.
    #[inline(always)]
    #[track_caller]
    pub fn color(&self, object: Object) -> Color {
        if self.is_black(object) {
            Color::Black
        } else if self.is_white(object) {
            Color::White
        } else {
            Color::Grey
        }
    }

    /// Makes everything white, in `area` and in the rest of the bitmap words at its ends. No other
    /// thread may be using those.
    #[track_caller]
    pub fn clear(&self, area: Area) {
        let words = Bitmap::<M>::WORD_GRANULES;
        self.table.clear(area.start.0 / words * 2..area.end.0.div_ceil(words) * 2);
    }
}
