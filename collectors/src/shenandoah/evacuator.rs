//! Copying objects out of the collection set, by mutators and collector threads alike. They race for each
//! object's header as the workers of a pause do.

use gclab_runtime::address::{GRANULE, Object};
use gclab_runtime::arena::Arena;
use gclab_runtime::collector::Buffer;
use gclab_runtime::memory::Ordering::Relaxed;
use gclab_runtime::memory::{Atomic, Memory};
use gclab_runtime::setup::Setup;
use gclab_runtime::side::{Marks, Relocator, Shared, Table};

use crate::parts::evacuator::claim::{self, settled_place};
use crate::parts::marked::for_each_marked;
use crate::relocating::{CopiedBy, FORWARDED, RegionSpace};

/// The path, for [`Memory::cover`], by which an evacuation goes on without room.
pub const KEPT: &str = "an object being kept in a condemned region";

pub struct ConcurrentEvacuator<M: Memory> {
    arena: Arena<M>,
    marks: Marks<M>,
    space: Shared<RegionSpace<M>>,
    /// Whether some object's place may be undecided. It changes only in pauses.
    is_copying: Atomic<M, u8>,
    /// The regions in which an object found no room and stays. They are read after a pause.
    has_kept: Table<M, u8>,
}

impl<M: Memory> ConcurrentEvacuator<M> {
    pub fn new(setup: &mut Setup<'_, M>, space: Shared<RegionSpace<M>>, marks: Marks<M>) -> Self {
        let has_kept = setup.table("regions with kept objects", space.granules() * GRANULE);
        Self { arena: setup.arena(), marks, space, is_copying: Atomic::default(), has_kept }
    }

    pub fn set_copying(&self, is_copying: bool) {
        self.is_copying.store(is_copying.into(), Relaxed);
    }

    /// Where a live object of a condemned region is from now on.
    #[inline(always)]
    pub fn evacuate(&self, object: Object, copies: &mut Buffer, copier: CopiedBy) -> Object {
        let header = self.arena.header(object);
        if let Some(settled) = settled_place(object, header) {
            return settled;
        }
        let extent = self.arena.extent(object, header);
        let Some(place) = self.space.place_copy(copies, extent.granules(), copier) else {
            return claim::keep::<M, true>(&self.arena, object, header).err().unwrap_or_else(|| {
                M::cover(KEPT, true);
                self.has_kept.at(object).store(1, Relaxed);
                object
            });
        };
        claim::copy::<M, true>(&self.arena, extent, place, [header; 2]).unwrap_or_else(|winner| {
            copies.top = place;
            winner
        })
    }

    pub fn evacuate_region(&self, region: usize, copies: &mut Buffer) {
        for_each_marked(
            &self.arena,
            &self.marks,
            self.space.area(region),
            #[inline(always)]
            |object| _ = self.evacuate(object, copies, CopiedBy::Collector),
        );
    }

    pub fn has_kept(&self, region: usize) -> bool {
        self.has_kept.entry(region).load(Relaxed) != 0
    }

    /// Returns whether the region had any.
    pub fn forget_kept(&self, region: usize) -> bool {
        self.has_kept.entry(region).swap(0, Relaxed) != 0
    }
}

/// The evacuator, as load barriers call it.
pub struct BarrierCalls<M: Memory>(pub Shared<ConcurrentEvacuator<M>>);

impl<M: Memory> Relocator for BarrierCalls<M> {
    fn current(&self, object: Object, copies: &mut Buffer) -> Object {
        M::cover(FORWARDED, true);
        if self.0.is_copying.load(Relaxed) != 0 {
            return self.0.evacuate(object, copies, CopiedBy::Mutator);
        }
        // The update pass gives kept objects their plain headers back.
        self.0.arena.header(object).forwardee().unwrap_or(object)
    }

    fn retire(&self, copies: Buffer) {
        self.0.space.retire_copies(copies, CopiedBy::Mutator);
    }
}
