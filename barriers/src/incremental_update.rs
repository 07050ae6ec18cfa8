//! Incremental update by cards, with concurrent precleaning: the barrier of CMS.
//!
//! Invariant: a slot of a black object that refers to a white one lies on a dirty card, or on one
//! that the mod-union table has noted.
//!
//! ```text
//! mutator                        precleaner
//! *slot = value                  card = clean
//! card = dirty                   StoreLoad
//!                                rescan the black objects on the card
//! ```
//!
//! A store that the rescan misses has its mark land after the cleaning, so the card stays dirty.
//! Without the fence the rescan could overtake the cleaning, which would then erase that mark.
//!
//! The conditional form marks only a card that reads as clean, and needs a StoreLoad fence before that
//! read: or it could see dirty while its store is still buffered, just before the precleaner cleans
//! the card and reads the old value.
//!
//! The plain form relies on x86, where stores become visible in order. Elsewhere a precleaner that
//! overwrites a mark need not see the store before it, so there it has the fence too.
//!
//! Beside a card-marking remembering barrier it uses that one's cards, and a store marks once. A young
//! collection cleans those, so it first saves the dirty ones in the mod-union table.

use gclab_runtime::address::Area;
use gclab_runtime::barrier::{ArrayCopy, Barrier, Write};
use gclab_runtime::memory::Ordering::SeqCst;
use gclab_runtime::memory::{Memory, Native};
use gclab_runtime::plugin::{About, Role};
use gclab_runtime::profile::count_slow_path;
use gclab_runtime::roles::{CardMarking, Contract, MarkWork, Marking, MarkingNeeds, Roles};
use gclab_runtime::setup::BarrierSetup;
use gclab_runtime::side::Marks;

use crate::cards::{CARD_SIZE, Cards};

/// The `incremental-update` barrier, or with `CONDITIONAL` the `incremental-update-conditional` one.
#[derive(Clone, Copy)]
pub struct IncrementalUpdate<M = Native, const CONDITIONAL: bool = false> {
    marks: Marks<M>,
    cards: Cards<M>,
    /// Present if the cards are the remembering barrier's.
    mod_union: Option<Cards<M>>,
}

/// The `incremental-update-conditional` barrier. It always has cards of its own.
pub type IncrementalUpdateConditional<M = Native> = IncrementalUpdate<M, true>;

impl<M: Memory, const CONDITIONAL: bool> IncrementalUpdate<M, CONDITIONAL> {
    #[inline(always)]
    fn order_store_before(&self, marking: CardMarking) {
        if (marking == CardMarking::IfClean || !cfg!(target_arch = "x86_64")) && self.marks.in_progress() {
            M::fence(SeqCst);
        }
    }

    /// Resets the dirty cards, and then shows their areas to `visit`.
    fn preclean(&self, visit: impl FnMut(Area)) {
        match self.mod_union {
            Some(_) => self.cards.preclean(self.marks.covered(), visit),
            None => self.cards.clean(self.marks.covered(), visit),
        }
    }
}

// SAFETY: every write leaves its card dirty, and a card is reset only just before it is rescanned.
unsafe impl<M: Memory, const CONDITIONAL: bool> Barrier for IncrementalUpdate<M, CONDITIONAL> {
    type Memory = M;
    type On<N: Memory> = IncrementalUpdate<N, CONDITIONAL>;
    type Thread = ();

    const ABOUT: About = About {
        name: if CONDITIONAL { "incremental-update-conditional" } else { "incremental-update" },
        summary: if CONDITIONAL {
            "dirties a clean card for the marker to rescan, after a fence"
        } else {
            "dirties a card for the marker to rescan"
        },
        settings: &[CARD_SIZE],
    };
    const CONTRACT: Contract = Contract::marking(MarkingNeeds::INCREMENTAL);

    fn new(setup: &mut BarrierSetup<'_, '_, M>) -> Self {
        let marks = setup.marks();
        match setup.shared_cards.filter(|_| !CONDITIONAL) {
            Some(shared) => {
                Self { marks, cards: Cards(shared), mod_union: Some(Cards::new(setup, "mod-union table")) }
            }
            None => Self { marks, cards: Cards::new(setup, "marking cards"), mod_union: None },
        }
    }

    fn roles(self) -> Roles {
        Roles::marking(self)
    }

    #[inline(always)]
    fn write<R>(&self, (): &(), write: Write, commit: impl FnOnce() -> R) -> R {
        let result = commit();
        if CONDITIONAL {
            self.order_store_before(CardMarking::IfClean);
            if self.cards.dirty_if_clean(write.slot) {
                count_slow_path(Role::Marking);
            }
        } else if let Some(shared) = write.card {
            self.order_store_before(shared);
        } else {
            self.order_store_before(CardMarking::Always);
            self.cards.dirty(write.slot);
        }
        result
    }

    fn copy<R>(&self, (): &(), copy: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        let result = commit();
        self.order_store_before(CardMarking::Always);
        if self.mod_union.is_none() {
            self.cards.dirty_area(copy.targets.area());
        }
        result
    }
}

impl<M: Memory, const CONDITIONAL: bool> Marking for IncrementalUpdate<M, CONDITIONAL> {
    fn hand_over(&self, marker: &mut dyn MarkWork) {
        if let Some(mod_union) = self.mod_union {
            mod_union.clean(self.marks.covered(), |area| marker.rescan_area(area));
        }
        self.preclean(|area| {
            M::fence(SeqCst);
            marker.rescan_area(area);
        });
    }

    fn before_young_collection(&self) {
        if let Some(mod_union) = self.mod_union {
            self.preclean(|area| mod_union.dirty_area(area));
        }
    }
}
