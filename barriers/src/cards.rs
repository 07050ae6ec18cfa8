//! The card table: a byte for each equal piece of the heap, which says that it has been written.

use std::ops::Range;

use gclab_runtime::address::{Area, Position};
use gclab_runtime::memory::Memory;
use gclab_runtime::memory::Ordering::{Relaxed, Release};
use gclab_runtime::options::{Kind, Setting};
use gclab_runtime::setup::Setup;
use gclab_runtime::side::Table;

/// The setting of every barrier that has cards.
pub const CARD_SIZE: Setting = Setting {
    name: "card_size",
    help: "bytes of heap per card",
    kind: Kind::Bytes { default: 512, min: 8, max: 64 << 10, power_of_two: true },
};

const CLEAN: u8 = 0;
const DIRTY: u8 = 1;
/// Marking has dealt with the card, and the next young collection has not.
const PRECLEANED: u8 = 2;

/// A card table.
#[derive(Clone, Copy)]
pub struct Cards<M>(pub Table<M, u8>);

impl<M: Memory> Cards<M> {
    /// A clean table with cards of [`CARD_SIZE`].
    pub fn new(setup: &mut Setup<'_, M>, name: &'static str) -> Self {
        let bytes = setup.options().number(&CARD_SIZE) as usize;
        Self(setup.table(name, bytes))
    }

    /// Dirties the card of a place, publishing the writes before it to whoever cleans that card.
    #[inline(always)]
    #[track_caller]
    pub fn dirty(&self, position: impl Position) {
        self.0.at(position).store(DIRTY, Release);
    }

    /// Dirties the card of a place unless it reads as dirty, and returns whether it did.
    #[inline(always)]
    #[track_caller]
    pub fn dirty_if_clean(&self, position: impl Position) -> bool {
        let card = self.0.at(position);
        let is_clean = card.load(Relaxed) != DIRTY;
        if is_clean {
            card.store(DIRTY, Release);
        }
        is_clean
    }

    /// Dirties every card of `area`.
    #[track_caller]
    pub fn dirty_area(&self, area: Area) {
        for card in self.0.indices(area) {
            self.0.entry(card).store(DIRTY, Release);
        }
    }

    /// Cleans each run of cards in `area` that are not clean, and then gives its part of the area to `visit`.
    #[track_caller]
    pub fn clean(&self, area: Area, visit: impl FnMut(Area)) {
        self.change(area, CLEAN, visit);
    }

    /// Like [`Cards::clean`] for dirty cards, but leaves them for it to find again.
    #[track_caller]
    pub fn preclean(&self, area: Area, visit: impl FnMut(Area)) {
        self.change(area, PRECLEANED, visit);
    }

    #[track_caller]
    fn change(&self, area: Area, to: u8, mut visit: impl FnMut(Area)) {
        let Range { mut start, end } = self.0.indices(area);
        while let Some(first) = self.0.find_nonzero(start..end) {
            // No card is read twice, since each read is a point at which a model must try both orders.
            let is_due = |card| {
                to == CLEAN && card == first || ![CLEAN, to].contains(&self.0.entry(card).load(Relaxed))
            };
            let mut after = first;
            while after < end && is_due(after) {
                self.0.entry(after).store(to, Relaxed);
                after += 1;
            }
            if after > first {
                visit(self.0.area(first..after).within(area));
            }
            start = end.min(after + 1);
        }
    }
}
