//! The barrier of a census.

use std::cell::OnceCell;

use gclab_barriers::Card;
use gclab_runtime::address::{Address, Object, Position, Slot};
use gclab_runtime::barrier::{ArrayCopy, Barrier, Write};
use gclab_runtime::memory::Ordering::Relaxed;
use gclab_runtime::memory::{Atomic, Memory};
use gclab_runtime::plugin::About;
use gclab_runtime::profile::{Tally, with_census};
use gclab_runtime::roles::{Contract, Roles};
use gclab_runtime::setup::BarrierSetup;
use gclab_runtime::side::{Shared, Table};

const CACHE_LINE: usize = 64;

/// `card`, counting every access.
#[derive(Clone, Copy)]
pub(super) struct Counting<M: Memory> {
    card: Card<M>,
    young_start: Address,
    /// The number of the thread that last stored into each cache line, or 0.
    writers: Table<M, u32>,
    threads: Shared<Atomic<M, u32>>,
}

impl<M: Memory> Counting<M> {
    #[inline(never)]
    fn count_store(&self, number: &OnceCell<u32>, write: Write) {
        count(Tally::Store, 1);
        if write.slot.address() >= self.young_start {
            return;
        }
        if let Some(value) = write.value {
            count(if value.address() >= self.young_start { Tally::OldToYoung } else { Tally::OldToOld }, 1);
        }
        let (own, writer) =
            (*number.get_or_init(|| self.threads.fetch_add(1, Relaxed) + 1), self.writers.at(write.slot));
        let last = writer.load(Relaxed);
        if last != own {
            writer.store(own, Relaxed);
            count(Tally::SharedLine, usize::from(last != 0));
        }
    }
}

#[inline(never)]
fn count(tally: Tally, amount: usize) {
    with_census(|census| census[tally] += amount as u64);
}

// SAFETY: every hook runs `card`'s.
unsafe impl<M: Memory> Barrier for Counting<M> {
    type Memory = M;
    type On<N: Memory> = Counting<N>;
    type Thread = OnceCell<u32>;

    const ABOUT: About = Card::<M>::ABOUT;
    const CONTRACT: Contract = Card::<M>::CONTRACT;

    fn new(setup: &mut BarrierSetup<'_, '_, M>) -> Self {
        Self {
            card: Card::new(setup),
            young_start: setup.young_start(),
            writers: setup.table("last writers", CACHE_LINE),
            threads: setup.atomic(),
        }
    }

    fn roles(self) -> Roles {
        self.card.roles()
    }

    fn write<R>(&self, number: &OnceCell<u32>, write: Write, commit: impl FnOnce() -> R) -> R {
        self.count_store(number, write);
        self.card.write(&(), write, commit)
    }

    fn copy<R>(&self, _: &OnceCell<u32>, copy: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        count(Tally::Copy, 1);
        count(Tally::CopiedSlot, copy.targets.len());
        self.card.copy(&(), copy, commit)
    }

    fn initialize<R>(&self, _: &OnceCell<u32>, write: Write, commit: impl FnOnce() -> R) -> R {
        count(Tally::InitializingStore, 1);
        self.card.initialize(&(), write, commit)
    }

    fn load(&self, _: &OnceCell<u32>, slot: Slot, read: impl FnOnce() -> Option<Object>) -> Option<Object> {
        count(Tally::Load, 1);
        self.card.load(&(), slot, read)
    }
}
