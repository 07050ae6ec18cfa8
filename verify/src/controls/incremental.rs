//! Flawed barriers of the incremental-update family.

use std::marker::PhantomData;

use gclab_barriers::cards::Cards;
use gclab_barriers::{Dijkstra, Steele};
use gclab_runtime::address::{Address, Area, Object};
use gclab_runtime::barrier::{ArrayCopy, Barrier, Write};
use gclab_runtime::memory::Ordering::SeqCst;
use gclab_runtime::memory::{Memory, Native};
use gclab_runtime::plugin::About;
use gclab_runtime::roles::{Contract, MarkWork, Marking, MarkingNeeds, Roles};
use gclab_runtime::setup::BarrierSetup;
use gclab_runtime::side::Marks;

/// Claims the marking role, and does nothing.
#[derive(Clone, Copy)]
pub struct NoMarkingBarrier<M = Native>(PhantomData<M>);

// SAFETY: it breaks the contract on purpose. It runs only under models, which check every address.
unsafe impl<M: Memory> Barrier for NoMarkingBarrier<M> {
    type Memory = M;
    type On<N: Memory> = NoMarkingBarrier<N>;
    type Thread = ();

    const ABOUT: About = About {
        name: "no-barrier",
        summary: "concurrent marking with no barrier, though remark rescans the roots",
        settings: &[],
    };
    const CONTRACT: Contract = Contract::marking(MarkingNeeds::INCREMENTAL);

    fn new(_: &mut BarrierSetup<'_, '_, M>) -> Self {
        Self(PhantomData)
    }

    fn roles(self) -> Roles {
        Roles::marking(self)
    }

    fn write<R>(&self, (): &(), _: Write, commit: impl FnOnce() -> R) -> R {
        commit()
    }

    fn copy<R>(&self, (): &(), _: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        commit()
    }
}

impl<M: Memory> Marking for NoMarkingBarrier<M> {
    fn hand_over(&self, _: &mut dyn MarkWork) {}
}

/// The shipped `steele`, run before the store.
#[derive(Clone, Copy)]
pub struct CheckBeforeStore<M: Memory = Native>(Steele<M>);

// SAFETY: as above.
unsafe impl<M: Memory> Barrier for CheckBeforeStore<M> {
    type Memory = M;
    type On<N: Memory> = CheckBeforeStore<N>;
    type Thread = <Steele<M> as Barrier>::Thread;

    const ABOUT: About = About {
        name: "check-before-store",
        summary: "if the holder is black and the value white, greys the holder; then stores",
        settings: &[],
    };
    const CONTRACT: Contract = Steele::<M>::CONTRACT;

    fn new(setup: &mut BarrierSetup<'_, '_, M>) -> Self {
        Self(Steele::new(setup))
    }

    fn roles(self) -> Roles {
        self.0.roles()
    }

    fn write<R>(&self, thread: &Self::Thread, write: Write, commit: impl FnOnce() -> R) -> R {
        self.0.write(thread, write, || ());
        commit()
    }

    fn copy<R>(&self, thread: &Self::Thread, copy: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        self.0.copy(thread, copy, || ());
        commit()
    }

    fn flush(&self, thread: &Self::Thread) {
        self.0.flush(thread);
    }
}

/// The shipped `dijkstra`, which has new objects rescanned through a card of their own instead of by
/// the collector. That is safe unless the card is dirtied `EARLY`, before the initializing store.
#[derive(Clone, Copy)]
pub struct InitialCard<M: Memory = Native, const EARLY: bool = true> {
    dijkstra: Dijkstra<M>,
    marks: Marks<M>,
    /// One per granule, so that a card names an object.
    cards: Cards<M>,
}

// SAFETY: as above.
unsafe impl<M: Memory, const EARLY: bool> Barrier for InitialCard<M, EARLY> {
    type Memory = M;
    type On<N: Memory> = InitialCard<N, EARLY>;
    type Thread = <Dijkstra<M> as Barrier>::Thread;

    const ABOUT: About = About {
        name: "initial-card-too-early",
        summary: "dirties the card of an object born black before its initializing stores",
        settings: &[],
    };
    const CONTRACT: Contract =
        Contract::marking(MarkingNeeds { rescan_new_objects: false, ..MarkingNeeds::INCREMENTAL });

    fn new(setup: &mut BarrierSetup<'_, '_, M>) -> Self {
        Self {
            dijkstra: Dijkstra::new(setup),
            marks: setup.marks(),
            cards: Cards(setup.table("initial cards", 8)),
        }
    }

    fn roles(self) -> Roles {
        Roles::marking(self)
    }

    fn write<R>(&self, thread: &Self::Thread, write: Write, commit: impl FnOnce() -> R) -> R {
        self.dijkstra.write(thread, write, commit)
    }

    fn copy<R>(&self, thread: &Self::Thread, copy: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        self.dijkstra.copy(thread, copy, commit)
    }

    fn initialize<R>(&self, _: &Self::Thread, write: Write, commit: impl FnOnce() -> R) -> R {
        let dirty_if = |is_time: bool| {
            (is_time && self.marks.is_black(write.holder)).then(|| self.cards.dirty(write.holder))
        };
        dirty_if(EARLY);
        let result = commit();
        dirty_if(!EARLY);
        result
    }

    fn flush(&self, thread: &Self::Thread) {
        self.dijkstra.flush(thread);
    }
}

impl<M: Memory, const EARLY: bool> Marking for InitialCard<M, EARLY> {
    fn hand_over(&self, marker: &mut dyn MarkWork) {
        self.dijkstra.roles().marking.into_iter().for_each(|dijkstra| dijkstra.hand_over(marker));
        self.cards.clean(self.marks.covered(), |Area { start, end }| {
            M::fence(SeqCst);
            (start.0..end.0).for_each(|header| marker.rescan(&[Object::at(Address(header))]));
        });
    }
}
