//! The pass that points every slot at current copies. It goes through memory in order, and traces nothing.

use gclab_runtime::address::{Area, Object, Slot};
use gclab_runtime::arena::Arena;
use gclab_runtime::header::Header;
use gclab_runtime::memory::Memory;
use gclab_runtime::side::{Marks, Relocation};

use crate::parts::marked::for_each_marked;
use crate::parts::worklist::DelayLine;

/// Objects whose slots may refer to old copies.
#[derive(Clone, Copy)]
pub enum Piece {
    /// The marked ones of a region that stays.
    Marked(Area),
    /// Those that found no room to leave a condemned region.
    Kept(Area),
    /// New objects or copies, without gaps.
    Filled(Area),
}

/// One worker.
pub struct Updater<M> {
    arena: Arena<M>,
    marks: Marks<M>,
    relocation: Relocation<M>,
    /// Slots, each with the old copy whose header is being fetched.
    waiting: DelayLine<(Slot, Object)>,
    kept: u64,
}

impl<M: Memory> Updater<M> {
    pub fn new(arena: Arena<M>, marks: Marks<M>, relocation: Relocation<M>) -> Self {
        Self { arena, marks, relocation, waiting: DelayLine::default(), kept: 0 }
    }

    pub fn update(&mut self, piece: Piece) {
        let (arena, marks) = (self.arena, self.marks);
        match piece {
            Piece::Marked(area) => for_each_marked(
                &arena,
                &marks,
                area,
                #[inline(always)]
                |object| self.scan(object, arena.header(object)),
            ),
            Piece::Kept(area) => for_each_marked(&arena, &marks, area, |object| {
                let header = arena.header(object);
                if header.forwardee().is_none() {
                    arena.set_header(object, header.with_kept(false));
                    self.kept += 1;
                    self.scan(object, header);
                }
            }),
            Piece::Filled(area) => arena.objects(area).for_each(|(object, header)| self.scan(object, header)),
        }
    }

    #[inline(always)]
    fn scan(&mut self, object: Object, header: Header) {
        for slot in self.arena.slots(object, header).iter() {
            if let Some(old) = self.arena.load(slot).filter(|&target| self.relocation.is_condemned(target)) {
                self.arena.prefetch(old);
                self.waiting.push((slot, old)).inspect(|&ready| self.forward(ready));
            }
        }
    }

    /// If the slot has changed, a mutator has put a current copy there.
    #[inline(always)]
    fn forward(&self, (slot, old): (Slot, Object)) {
        if let Some(copy) = self.arena.header(old).forwardee() {
            self.arena.compare_and_swap(slot, Some(old), Some(copy));
        }
    }

    /// Returns how many kept objects it has met.
    pub fn finish(mut self) -> u64 {
        while let Some(ready) = self.waiting.pop() {
            self.forward(ready);
        }
        self.kept
    }
}
