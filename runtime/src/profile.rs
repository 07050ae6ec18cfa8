//! What each mutator counts for a profile. In a timed run only the slow paths of barriers add to it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::AddAssign;

use crate::plugin::Role;

const ROLES: usize = Role::ALL.len();

thread_local! {
    // Apart from the rest, because without a destructor it is one instruction to count.
    static SLOW_PATHS: [Cell<u64>; ROLES] = const { [const { Cell::new(0) }; ROLES] };
    static CENSUS: RefCell<Census> = RefCell::default();
}

/// To be called by a barrier of this role whenever it leaves its fast path.
#[inline(always)]
pub fn count_slow_path(role: Role) {
    SLOW_PATHS.with(|counts| counts[role as usize].set(counts[role as usize].get() + 1));
}

/// Adds to this thread's census.
#[inline]
pub fn with_census<R>(count: impl FnOnce(&mut Census) -> R) -> R {
    CENSUS.with_borrow_mut(count)
}

/// What some threads have counted.
#[derive(Clone, Debug, Default)]
pub struct Counts {
    slow_paths: [u64; ROLES],
    /// Empty, except under the barrier and collector that take one.
    pub census: Census,
}

impl Counts {
    /// Those of this thread since the last call.
    pub fn take() -> Self {
        Self {
            slow_paths: SLOW_PATHS.with(|counts| counts.each_ref().map(Cell::take)),
            census: CENSUS.take(),
        }
    }

    /// How often the barrier in that role took its slow path.
    pub fn slow_paths(&self, role: Role) -> u64 {
        self.slow_paths[role as usize]
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.slow_paths.iter_mut().zip(other.slow_paths).for_each(|(own, more)| *own += more);
        self.census.tallies.iter_mut().zip(other.census.tallies).for_each(|(own, more)| *own += more);
        for (bytes, objects) in other.census.sizes {
            *self.census.sizes.entry(bytes).or_default() += objects;
        }
    }
}

/// What a program did.
#[derive(Clone, Debug, Default)]
pub struct Census {
    tallies: [u64; Tally::Refill as usize + 1],
    /// How many objects of each size in bytes it allocated.
    pub sizes: BTreeMap<usize, u64>,
}

impl std::ops::Index<Tally> for Census {
    type Output = u64;

    fn index(&self, tally: Tally) -> &u64 {
        &self.tallies[tally as usize]
    }
}

impl std::ops::IndexMut<Tally> for Census {
    fn index_mut(&mut self, tally: Tally) -> &mut u64 {
        &mut self.tallies[tally as usize]
    }
}

/// The things that a [`Census`] counts.
#[derive(Clone, Copy, Debug)]
pub enum Tally {
    /// Of a reference, also by an array copy.
    Load,
    /// A store, swap or compare-and-swap of a reference in a published object.
    Store,
    /// Such a store of a young object into an old one.
    OldToYoung,
    /// Such a store of an old object into an old one.
    OldToOld,
    /// Such a store into a cache line of the old generation that another thread stored into last.
    SharedLine,
    /// A store of a reference into an unpublished object.
    InitializingStore,
    /// An array copy.
    Copy,
    /// An element of one.
    CopiedSlot,
    /// A request for an allocation buffer.
    Refill,
}
