//! Three other answers to what a card barrier should mark.
//!
//! Invariant: at a pause, an old slot that refers to a young object lies on a dirty card or, under
//! `card-object`, in an object that starts on one.
//!
//! ```text
//! card-old-to-young:  *slot = value; if holder is old and value is young { cards[slot >> shift] = dirty }
//! card-object:        *slot = value; cards[holder >> shift] = dirty
//! card-initializing:  *slot = value; cards[slot >> shift] = dirty, in initializing stores too
//! ```
//!
//! The first pays two comparisons for cards that are never scanned in vain. The second needs no slot
//! address, and has the collector scan the whole object. The third shows what leaving out the barrier of
//! initializing stores saves. As with `card`, cards are cleaned only in pauses, so none needs a fence.

use gclab_runtime::address::{Address, Area, Object, Position, Slot};
use gclab_runtime::arena::Arena;
use gclab_runtime::barrier::{ArrayCopy, Barrier, Write};
use gclab_runtime::memory::{Memory, Native};
use gclab_runtime::plugin::About;
use gclab_runtime::roles::{Contract, Precision, Remembered, Remembering, Roles};
use gclab_runtime::setup::BarrierSetup;

use crate::cards::{CARD_SIZE, Cards};

const OLD_TO_YOUNG: u8 = 0;
const OBJECT: u8 = 1;
const INITIALIZING: u8 = 2;

/// The `card-old-to-young` barrier.
pub type CardOldToYoung<M = Native> = CardVariant<M, OLD_TO_YOUNG>;
/// The `card-object` barrier.
pub type CardObject<M = Native> = CardVariant<M, OBJECT>;
/// The `card-initializing` barrier.
pub type CardInitializing<M = Native> = CardVariant<M, INITIALIZING>;

/// Any of the three.
#[derive(Clone, Copy)]
pub struct CardVariant<M, const RULE: u8> {
    arena: Arena<M>,
    young_start: Address,
    cards: Cards<M>,
}

impl<M: Memory, const RULE: u8> CardVariant<M, RULE> {
    #[inline(always)]
    fn is_young(&self, object: Object) -> bool {
        object.address() >= self.young_start
    }

    #[inline(always)]
    fn dirty_if_young(&self, slot: Slot, value: Option<Object>) {
        if value.is_some_and(|value| self.is_young(value)) {
            self.cards.dirty(slot);
        }
    }
}

// SAFETY: a write that could make an old slot refer to a young object dirties the card of the slot or of
// its object. Only `take` cleans a card, and reports all that it stands for.
unsafe impl<M: Memory, const RULE: u8> Barrier for CardVariant<M, RULE> {
    type Memory = M;
    type On<N: Memory> = CardVariant<N, RULE>;
    type Thread = ();

    const ABOUT: About = {
        let (name, summary) = match RULE {
            OLD_TO_YOUNG => ("card-old-to-young", "dirties an old slot's card if it is given a young object"),
            OBJECT => ("card-object", "dirties the card on which the written object starts"),
            _ => ("card-initializing", "dirties the slot's card on every store, initializing ones too"),
        };
        About { name, summary, settings: &[CARD_SIZE] }
    };
    const CONTRACT: Contract = Contract::remembering(Precision::UnsharedCard);

    fn new(setup: &mut BarrierSetup<'_, '_, M>) -> Self {
        Self { arena: setup.arena(), young_start: setup.young_start(), cards: Cards::new(setup, "cards") }
    }

    fn roles(self) -> Roles {
        Roles::remembering(self)
    }

    #[inline(always)]
    fn write<R>(&self, (): &(), write: Write, commit: impl FnOnce() -> R) -> R {
        let result = commit();
        match RULE {
            OLD_TO_YOUNG if self.is_young(write.holder) => {}
            OLD_TO_YOUNG => self.dirty_if_young(write.slot, write.value),
            OBJECT => self.cards.dirty(write.holder),
            _ => self.cards.dirty(write.slot),
        }
        result
    }

    fn copy<R>(&self, (): &(), copy: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        let result = commit();
        match RULE {
            OLD_TO_YOUNG if self.is_young(copy.holder) => {}
            // If another thread has overwritten a slot since, its own barrier covers the new value.
            OLD_TO_YOUNG => {
                copy.targets.iter().for_each(|slot| self.dirty_if_young(slot, self.arena.load(slot)))
            }
            OBJECT => self.cards.dirty(copy.holder),
            _ => self.cards.dirty_area(copy.targets.area()),
        }
        result
    }

    #[inline(always)]
    fn initialize<R>(&self, (): &(), write: Write, commit: impl FnOnce() -> R) -> R {
        if RULE == INITIALIZING { self.write(&(), write, commit) } else { commit() }
    }
}

impl<M: Memory, const RULE: u8> Remembering for CardVariant<M, RULE> {
    fn take(&self, old: Area, into: &mut dyn Remembered) {
        self.cards.clean(old, |area| {
            if RULE == OBJECT { into.area_and_overhang(area, old) } else { into.area(area) }
        });
    }

    /// The collector does not know the objects, so under every rule a dirty card stands for its own slots.
    fn record(&self, slots: &[Slot]) {
        slots.iter().for_each(|&slot| self.cards.dirty(slot));
    }
}
