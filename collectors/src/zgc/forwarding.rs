//! Where the objects of the last relocation went, kept outside the heap so that their regions can be reused.
//!
//! The objects that start in one *block* of 512 bytes move together and stay in order. So an entry needs only
//! the new place of the first and a bit for each live granule, and the bits below an object give its offset.
//! One compare-and-swap, after the copy, writes the entry once and for all.

use gclab_runtime::address::{Address, Area, GRANULE, Object, Position, Slot};
use gclab_runtime::arena::Arena;
use gclab_runtime::colored::{GoodColor, Pointer};
use gclab_runtime::memory::Memory;
use gclab_runtime::memory::Ordering::{Acquire, Relaxed, Release};
use gclab_runtime::setup::Setup;
use gclab_runtime::side::{Relocation, Table};

use crate::parts::marker::SlotReader;

/// How many granules a block has.
pub const BLOCK: usize = u64::BITS as usize;

/// The forwarding table.
#[derive(Clone, Copy)]
pub struct Forwarding<M> {
    arena: Arena<M>,
    /// For each block, the new place or zero, and then the live bits.
    entries: Table<M, u64>,
}

impl<M: Memory> Forwarding<M> {
    pub fn new(setup: &mut Setup<'_, M>) -> Self {
        Self { arena: setup.arena(), entries: setup.table("forwarding", BLOCK * GRANULE / 2) }
    }

    /// Where an object is now, if it has moved.
    #[inline(always)]
    pub fn find(&self, object: Object) -> Option<Object> {
        let (block, bit) = (object.address().0 / BLOCK, object.address().0 % BLOCK);
        // Acquires the copies and the live bits.
        let first = self.entries.entry(2 * block).load(Acquire) as usize;
        (first != 0).then(|| {
            let below = self.entries.entry(2 * block + 1).load(Relaxed) & !(u64::MAX << bit);
            Object::at(Address(first) + below.count_ones() as usize)
        })
    }

    /// Whether a block has its entry. A late answer costs only a copy in vain.
    #[inline(always)]
    pub fn has_moved(&self, block: usize) -> bool {
        self.entries.entry(2 * block).load(Relaxed) != 0
    }

    /// Declares a block's objects copied to `place`. Returns false if another thread's copies came first.
    #[inline(always)]
    pub fn publish(&self, block: usize, live: u64, place: Address) -> bool {
        // Every thread that races for the block writes the same bits.
        self.entries.entry(2 * block + 1).store(live, Relaxed);
        self.entries.entry(2 * block).compare_exchange(0, place.0 as u64, Release, Relaxed).is_ok()
    }

    /// Removes the entries of a region that no reachable pointer is stale for.
    pub fn clear(&self, region: Area) {
        self.entries.clear(self.entries.indices(region));
    }
}

/// Reads slots for the marker, and leaves them good. The last relocation has ended, so it never copies.
#[derive(Clone, Copy)]
pub struct Healer<M> {
    good: GoodColor<M>,
    forwarding: Forwarding<M>,
    relocation: Relocation<M>,
}

impl<M: Memory> Healer<M> {
    /// For the color that is good now.
    pub fn new(forwarding: Forwarding<M>, relocation: Relocation<M>) -> Self {
        Self { good: relocation.good_color(), forwarding, relocation }
    }
}

impl<M: Memory> SlotReader for Healer<M> {
    #[inline(always)]
    fn read(&self, slot: Slot) -> Option<Object> {
        let arena = &self.forwarding.arena;
        let bits = arena.load_bits(slot);
        let object = Some(match self.good.decode(bits) {
            Pointer::Good(object) => return object,
            Pointer::Stale(old) if self.relocation.is_condemned(old) => {
                self.forwarding.find(old).expect("every live object of a condemned region has moved")
            }
            Pointer::Stale(object) | Pointer::Unmarked(object) => object,
        });
        // If it fails, a mutator has left a good pointer there.
        let _ = arena.replace_bits(slot, bits, self.good.encode(object));
        object
    }
}
