//! Emptying condemned regions, by mutators and collector threads alike.
//!
//! Any thread may copy a block, while it counts as a *reader* of the region. One thread *claims* the region and
//! copies all that is left, and the region itself counts as a reader until then. The last reader frees it.
//!
//! A claimant that finds no room lets no more readers in, waits for the others to leave, and slides the rest
//! down in place. A thread that can neither copy nor claim waits for the claimant, which is why no claimant
//! stops at a safepoint before it is through.

use std::ops::Range;
use std::panic::resume_unwind;

use gclab_runtime::address::{Address, Area, GRANULE, Object, Position};
use gclab_runtime::arena::Arena;
use gclab_runtime::collector::{Buffer, HeapFailed};
use gclab_runtime::events::Events;
use gclab_runtime::memory::Ordering::{AcqRel, Acquire, Relaxed};
use gclab_runtime::memory::{Memory, Monitor};
use gclab_runtime::setup::Setup;
use gclab_runtime::side::{Marks, Relocator, Shared, Table};

use super::forwarding::{BLOCK, Forwarding};
use crate::counters::IN_PLACE_RELOCATIONS;
use crate::relocating::{CopiedBy, FORWARDED, RegionSpace};

/// Paths, for [`Memory::cover`].
pub const LOST_BLOCK: &str = "a thread losing the race to copy a block";
/// See [`LOST_BLOCK`].
pub const LAST_READER: &str = "a region being freed by a late reader";
/// See [`LOST_BLOCK`].
pub const IN_PLACE: &str = "a region being compacted in place";
/// See [`LOST_BLOCK`].
pub const WAITED: &str = "a mutator waiting for a region's claimant";

const CLAIMED: u32 = 1 << 31;
const CLOSED: u32 = 1 << 30;
const READERS: u32 = CLOSED - 1;

/// The live objects that start in one block.
#[derive(Clone, Copy)]
struct Block {
    number: usize,
    /// Their granules, as far as those lie in the block.
    live: u64,
    /// How far the last reaches past its end.
    overhang: usize,
}

impl Block {
    fn granules(self) -> usize {
        self.live.count_ones() as usize + self.overhang
    }
}

#[derive(Default)]
struct Claimants {
    /// Condemned regions whose claimant is not through, or that have none yet.
    open: usize,
    is_shut_down: bool,
}

pub struct RegionRelocator<M: Memory> {
    arena: Arena<M>,
    marks: Marks<M>,
    space: Shared<RegionSpace<M>>,
    forwarding: Forwarding<M>,
    /// For each region, its readers and the two flags.
    users: Table<M, u32>,
    /// Signalled when a reader leaves a closed region, and when a claimant is through.
    changes: M::Monitor<Claimants>,
    events: Shared<Events>,
}

impl<M: Memory> RegionRelocator<M> {
    pub fn new(
        setup: &mut Setup<'_, M>,
        space: Shared<RegionSpace<M>>,
        marks: Marks<M>,
        forwarding: Forwarding<M>,
    ) -> Self {
        let users = setup.table("region readers", space.granules() * GRANULE);
        let (events, changes) = (setup.events(), Monitor::new(Claimants::default()));
        Self { arena: setup.arena(), marks, space, forwarding, users, changes, events }
    }

    /// Before relocation starts.
    pub fn prepare(&self, regions: &[usize]) {
        regions.iter().for_each(|&region| self.users.entry(region).store(1, Relaxed));
        self.changes.with(|claims| claims.open = regions.len());
    }

    /// Where a live object of a condemned region is from now on.
    #[inline(always)]
    pub fn relocate(&self, object: Object, copies: &mut Buffer, copier: CopiedBy) -> Object {
        self.forwarding.find(object).unwrap_or_else(|| self.copy_or_wait(object, copies, copier))
    }

    fn copy_or_wait(&self, object: Object, copies: &mut Buffer, copier: CopiedBy) -> Object {
        let (region, find) = (self.users.index_of(object), || self.forwarding.find(object));
        if self.enter(region) {
            self.try_copy(object.address().0 / BLOCK, copies, copier);
            M::cover(LAST_READER, self.leave(region));
        }
        find().unwrap_or_else(|| {
            let mut empty_or_wait = || {
                M::cover(WAITED, !self.try_empty(region, copies, copier));
                self.wait(|_| find())
            };
            if copier == CopiedBy::Mutator {
                self.events.stall("relocation", empty_or_wait)
            } else {
                empty_or_wait()
            }
        })
    }

    /// A heap shuts down with a thread waiting here only if the one that it waits for has panicked.
    fn wait<R>(&self, mut attempt: impl FnMut(&Claimants) -> Option<R>) -> R {
        let result =
            self.changes.wait(|claims| attempt(claims).map(Some).or(claims.is_shut_down.then_some(None)));
        result.unwrap_or_else(|| {
            resume_unwind(Box::new(HeapFailed("a thread ended while it relocated".into())))
        })
    }

    /// Returns when the mutators that have claimed regions are through too.
    pub fn await_claimants(&self) {
        self.wait(|claims| (claims.open == 0).then_some(()));
    }

    pub fn shut_down(&self) {
        self.changes.signal(|claims| claims.is_shut_down = true);
    }

    /// Returns false if the region is closed, or already empty.
    fn enter(&self, region: usize) -> bool {
        let users = self.users.entry(region);
        // From an empty region, these acquire the entries of all its blocks.
        let mut seen = users.load(Acquire);
        while seen & READERS != 0 && seen & CLOSED == 0 {
            match users.compare_exchange(seen, seen + 1, Acquire, Acquire) {
                Ok(_) => return true,
                Err(now) => seen = now,
            }
        }
        false
    }

    /// Returns whether the caller was the last reader.
    fn leave(&self, region: usize) -> bool {
        // Orders this thread's reads of the region before whatever another writes there next.
        let before = self.users.entry(region).fetch_add(u32::MAX, AcqRel);
        if before & CLOSED != 0 {
            self.changes.signal(|_| ());
        }
        let was_last = before & READERS == 1;
        if was_last {
            self.marks.clear(self.space.area(region));
            self.space.free(region);
        }
        was_last
    }

    /// Moves all that is left in a region. Returns false if another thread has claimed it.
    pub fn try_empty(&self, region: usize, copies: &mut Buffer, copier: CopiedBy) -> bool {
        if self.users.entry(region).fetch_or(CLAIMED, Relaxed) & CLAIMED != 0 {
            return false;
        }
        let area = self.space.area(region);
        let mut blocks = area.start.0 / BLOCK..area.end.0 / BLOCK;
        let is_empty = M::with_bit_instructions(
            #[inline(always)]
            || {
                blocks.all(
                    #[inline(always)]
                    |block| {
                        self.prefetch(block, area);
                        self.try_copy(block, copies, copier)
                    },
                )
            },
        );
        if is_empty {
            self.leave(region);
        } else {
            self.compact_in_place(region, blocks.start - 1..blocks.end, copier);
        }
        self.changes.signal(|claims| claims.open -= 1);
        true
    }

    fn compact_in_place(&self, region: usize, blocks: Range<usize>, copier: CopiedBy) {
        M::cover(IN_PLACE, true);
        let (users, area) = (self.users.entry(region), self.space.area(region));
        users.fetch_or(CLOSED, Relaxed);
        self.wait(|_| (users.load(Acquire) & READERS == 1).then_some(()));
        let (mut top, mut moved) = (area.start, 0);
        for block in blocks.filter_map(|block| self.unmoved(block)) {
            moved += self.copy(block, top);
            self.forwarding.publish(block.number, block.live, top);
            top = top + block.granules();
        }
        self.marks.clear(area);
        self.space.reopen(region, Area { end: top, ..area }, moved, copier);
        self.events.count(IN_PLACE_RELOCATIONS, 1);
    }

    /// For a reader. Returns false if there was no room.
    #[inline(always)]
    fn try_copy(&self, block: usize, copies: &mut Buffer, copier: CopiedBy) -> bool {
        let Some(block) = self.unmoved(block) else { return true };
        let Some(place) = self.space.place_copy(copies, block.granules(), copier) else { return false };
        self.copy(block, place);
        if !self.forwarding.publish(block.number, block.live, place) {
            M::cover(LOST_BLOCK, true);
            copies.top = place;
        }
        true
    }

    #[inline(always)]
    fn unmoved(&self, number: usize) -> Option<Block> {
        let starts = self.marks.reached().word(number);
        if starts == 0 || self.forwarding.has_moved(number) {
            return None;
        }
        // Without the end of an object that starts in an earlier block.
        let live = self.marks.live().word(number) & u64::MAX << starts.trailing_zeros();
        let last = Object::at(Address(number * BLOCK + starts.ilog2() as usize));
        let end =
            if live >> (BLOCK - 1) == 0 { 0 } else { self.arena.extent(last, self.arena.header(last)).end.0 };
        Some(Block { number, live, overhang: end.saturating_sub((number + 1) * BLOCK) })
    }

    /// Copies each run of neighbouring objects at once. Returns how many granules have a new place.
    #[inline(always)]
    fn copy(&self, block: Block, mut to: Address) -> usize {
        let (mut rest, mut moved) = (block.live, 0);
        while rest != 0 {
            let first = rest.trailing_zeros() as usize;
            let length = (rest >> first).trailing_ones() as usize;
            rest &= rest.wrapping_add(1 << first);
            let granules = length + if rest == 0 { block.overhang } else { 0 };
            let run = Area::new(Address(block.number * BLOCK + first), granules);
            if run.start != to {
                self.arena.copy(run, to);
                moved += granules;
            }
            to = to + granules;
        }
        moved
    }

    /// Live objects are too sparse for the hardware to prefetch.
    #[inline(always)]
    fn prefetch(&self, block: usize, region: Area) {
        const BLOCKS_AHEAD: usize = 8;
        let ahead = Address((block + BLOCKS_AHEAD) * BLOCK);
        if ahead < region.end {
            self.arena.prefetch_granules(ahead, self.marks.live().word(block + BLOCKS_AHEAD));
        }
    }
}

/// The relocator, as load barriers call it.
pub struct BarrierCalls<M: Memory>(pub Shared<RegionRelocator<M>>);

impl<M: Memory> Relocator for BarrierCalls<M> {
    fn current(&self, object: Object, copies: &mut Buffer) -> Object {
        M::cover(FORWARDED, true);
        self.0.relocate(object, copies, CopiedBy::Mutator)
    }

    fn retire(&self, copies: Buffer) {
        self.0.space.retire_copies(copies, CopiedBy::Mutator);
    }
}
