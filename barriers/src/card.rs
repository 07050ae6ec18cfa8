//! Card marking: remembering at the precision of an address range.
//!
//! Invariant: at a pause, an old slot that refers to a young object lies on a dirty card.
//!
//! ```text
//! card:              *slot = value; cards[slot >> shift] = dirty
//! card-conditional:  *slot = value; if cards[slot >> shift] != dirty { cards[slot >> shift] = dirty }
//! ```
//!
//! Neither looks at the holder or the value, which is what makes them cheap. The conditional form
//! trades a load for fewer stores, so threads that write near each other stop fighting over the
//! table's cache lines. Cards are cleaned only in pauses, and no pause falls between the store and
//! the mark, so neither form needs a fence. A marking barrier that shares the cards adds its own.

use gclab_runtime::address::{Area, Slot};
use gclab_runtime::barrier::{ArrayCopy, Barrier, Write};
use gclab_runtime::memory::{Memory, Native};
use gclab_runtime::plugin::{About, Role};
use gclab_runtime::profile::count_slow_path;
use gclab_runtime::roles::{CardMarking, Contract, Precision, Remembered, Remembering, Roles};
use gclab_runtime::setup::BarrierSetup;

use crate::cards::{CARD_SIZE, Cards};

/// The `card` barrier, or with `CONDITIONAL` the `card-conditional` one.
#[derive(Clone, Copy)]
pub struct Card<M = Native, const CONDITIONAL: bool = false> {
    cards: Cards<M>,
}

/// The `card-conditional` barrier.
pub type CardConditional<M = Native> = Card<M, true>;

// SAFETY: every write leaves its card dirty, and only `take` cleans a card, reporting all of it.
unsafe impl<M: Memory, const CONDITIONAL: bool> Barrier for Card<M, CONDITIONAL> {
    type Memory = M;
    type On<N: Memory> = Card<N, CONDITIONAL>;
    type Thread = ();

    const ABOUT: About = if CONDITIONAL {
        About {
            name: "card-conditional",
            summary: "dirties the slot's card if it is clean",
            settings: &[CARD_SIZE],
        }
    } else {
        About { name: "card", summary: "dirties the slot's card on every store", settings: &[CARD_SIZE] }
    };
    const CONTRACT: Contract = Contract::remembering(Precision::Card(if CONDITIONAL {
        CardMarking::IfClean
    } else {
        CardMarking::Always
    }));

    fn new(setup: &mut BarrierSetup<'_, '_, M>) -> Self {
        let cards = Cards::new(setup, "cards");
        setup.shared_cards = Some(cards.0);
        Self { cards }
    }

    fn roles(self) -> Roles {
        Roles::remembering(self)
    }

    #[inline(always)]
    fn write<R>(&self, (): &(), write: Write, commit: impl FnOnce() -> R) -> R {
        let result = commit();
        if CONDITIONAL {
            if self.cards.dirty_if_clean(write.slot) {
                count_slow_path(Role::Remembering);
            }
        } else {
            self.cards.dirty(write.slot);
        }
        result
    }

    fn copy<R>(&self, (): &(), copy: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        let result = commit();
        self.cards.dirty_area(copy.targets.area());
        result
    }
}

impl<M: Memory, const CONDITIONAL: bool> Remembering for Card<M, CONDITIONAL> {
    fn take(&self, old: Area, into: &mut dyn Remembered) {
        self.cards.clean(old, |area| into.area(area));
    }

    fn record(&self, slots: &[Slot]) {
        slots.iter().for_each(|&slot| self.cards.dirty(slot));
    }
}
