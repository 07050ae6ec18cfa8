//! A heap in equal regions, as a collector and its remembering barrier both see it.

use super::{Bitmap, Table};
use crate::address::{Address, Area, GRANULE, Object, Position, Slot};
use crate::arena::Arena;
use crate::memory::Memory;
use crate::memory::Ordering::{Acquire, Relaxed};
use crate::setup::Setup;

/// What a region is used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegionKind {
    /// Nothing.
    Free,
    /// Every evacuation takes it, so its slots need no remembering.
    Young,
    /// Anything else, parts of humongous objects included.
    Old,
}

/// The regions. Kinds change in pauses, or when a mutator takes a free region.
#[derive(Clone, Copy)]
pub struct Regions<M> {
    arena: Arena<M>,
    kinds: Table<M, u8>,
    /// How many regions back the humongous object begins that reaches into each.
    continuations: Table<M, u32>,
    /// A bit for each object in an old region that has references and is not known to be dead.
    pub starts: Bitmap<M>,
}

impl<M: Memory> Regions<M> {
    /// Bytes of heap per card.
    pub const CARD_BYTES: usize = if M::IS_MODEL { 128 } else { 512 };

    /// Free regions of that size, a power of two of whole cards. A remainder of the heap is not used.
    pub fn new(setup: &mut Setup<'_, M>, bytes: usize) -> Self {
        Self {
            arena: setup.arena(),
            kinds: setup.table("region kinds", bytes),
            continuations: setup.table("region continuations", bytes),
            starts: setup.bitmap("object starts"),
        }
    }

    /// How many there are.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.index_of(self.arena.whole().end)
    }

    /// The size of each.
    #[inline(always)]
    pub fn granules(&self) -> usize {
        self.kinds.area(0..1).granules()
    }

    /// How many cards each has.
    #[inline(always)]
    pub fn cards(&self) -> usize {
        self.granules() * GRANULE / Self::CARD_BYTES
    }

    /// The region of a place.
    #[inline(always)]
    pub fn index_of(&self, position: impl Position) -> usize {
        self.kinds.index_of(position)
    }

    /// Whether two places lie in different regions.
    #[inline(always)]
    pub fn differ(&self, one: impl Position, other: impl Position) -> bool {
        self.index_of(Address(one.address().0 ^ other.address().0)) != 0
    }

    /// The memory of a region. The first lacks the granule that stands for null.
    #[inline(always)]
    pub fn area(&self, region: usize) -> Area {
        self.kinds.area(region..region + 1).within(self.arena.whole())
    }

    /// What a region is used for.
    #[inline(always)]
    #[track_caller]
    pub fn kind(&self, region: usize) -> RegionKind {
        match self.kinds.entry(region).load(Relaxed) {
            0 => RegionKind::Free,
            1 => RegionKind::Young,
            _ => RegionKind::Old,
        }
    }

    /// Changes that. The region continues an object that begins `continued` regions below, if any.
    pub fn set_kind(&self, region: usize, kind: RegionKind, continued: usize) {
        self.continuations.entry(region).store(continued as u32, Relaxed);
        self.kinds.entry(region).store(kind as u8, Relaxed);
    }

    /// Shows `visit` each slot in `area`, a part of one old region, with what it refers to.
    #[inline(always)]
    pub fn scan(&self, area: Area, mut visit: impl FnMut(Slot, Object)) {
        let (arena, region) = (self.arena, self.index_of(area.start));
        let mut visit_object = |start| {
            // Acquires an object that a mutator has made, from the release before its bit was set.
            M::fence(Acquire);
            let object = Object::at(start);
            for slot in arena.slots(object, arena.header(object)).within(area).iter() {
                arena.load(slot).into_iter().for_each(|target| visit(slot, target));
            }
        };
        let continued = self.continuations.entry(region).load(Relaxed) as usize;
        let bottom = self.area(region - continued).start;
        // A humongous object begins at the bottom, which spares a long search.
        let is_covered = self.starts.get(bottom) && {
            M::fence(Acquire);
            let first = Object::at(bottom);
            arena.extent(first, arena.header(first)).end >= area.end
        };
        if is_covered || continued > 0 {
            return if self.starts.get(bottom) {
                visit_object(bottom)
            };
        }
        self.starts
            .find_last(Area { start: bottom, end: area.start.max(bottom) })
            .into_iter()
            .for_each(&mut visit_object);
        self.starts.for_each(area, visit_object);
    }
}
