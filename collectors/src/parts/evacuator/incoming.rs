//! What a remembering barrier reports, cut into pieces of work.

use gclab_runtime::address::{Area, Object, Slot};
use gclab_runtime::arena::Arena;
use gclab_runtime::memory::Memory;
use gclab_runtime::roles::Remembered;
use gclab_runtime::side::Bitmap;

use crate::parts::pieces::{PIECE_ENTRIES, group_areas};

/// The slots outside the condemned memory that may refer into it, in pieces for workers to claim.
#[derive(Default)]
pub struct Incoming {
    areas: Vec<Area>,
    /// Those of the areas that also stand for the rest of their last object.
    overhung: Vec<usize>,
    lists: Vec<Piece>,
}

pub(super) enum Piece {
    /// Condemned objects that roots hold.
    Roots(Vec<Object>),
    Areas(Vec<Area>),
    Objects(Vec<Object>),
    Slots(Vec<Slot>),
}

/// The path, for [`Memory::cover`], by which a remembering barrier's slow path takes effect.
pub const REMEMBERED_WORK: &str = "the barrier reporting a slot to a young collection";

const ROOT_PIECES: usize = 256;

impl Remembered for Incoming {
    fn area(&mut self, area: Area) {
        self.areas.push(area);
    }

    fn area_and_overhang(&mut self, area: Area, _: Area) {
        self.overhung.push(self.areas.len());
        self.areas.push(area);
    }

    fn objects(&mut self, objects: &[Object]) {
        self.lists.extend(objects.chunks(PIECE_ENTRIES).map(|objects| Piece::Objects(objects.to_vec())));
    }

    fn slots(&mut self, slots: &[Slot]) {
        self.lists.extend(slots.chunks(PIECE_ENTRIES).map(|slots| Piece::Slots(slots.to_vec())));
    }
}

impl Incoming {
    /// Whether nothing has been reported.
    pub fn is_empty(&self) -> bool {
        self.areas.is_empty() && self.lists.is_empty()
    }

    pub(super) fn into_pieces<M: Memory>(
        mut self,
        roots: &[Object],
        arena: Arena<M>,
        starts: Bitmap<M>,
    ) -> Vec<Piece> {
        for index in self.overhung {
            let area = &mut self.areas[index];
            if let Some(last) = starts.find_last(*area).map(Object::at) {
                area.end = area.end.max(arena.extent(last, arena.header(last)).end);
            }
        }
        let roots = roots.chunks(roots.len() / ROOT_PIECES + 1).map(|roots| Piece::Roots(roots.to_vec()));
        roots
            .chain(self.lists)
            .chain(group_areas::<M>(self.areas, 16).into_iter().map(Piece::Areas))
            .collect()
    }
}
