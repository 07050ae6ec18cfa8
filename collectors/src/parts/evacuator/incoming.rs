//! What a remembering barrier reports, cut into pieces of work.

use gclab_runtime::address::{Address, Area, Object, Slot};
use gclab_runtime::roles::Remembered;

/// The slots outside the condemned memory that may refer into it, in pieces for workers to claim.
#[derive(Default)]
pub struct Incoming {
    areas: Vec<Area>,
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

const PIECE_ENTRIES: usize = 1024;
const ROOT_PIECES: usize = 256;

impl Remembered for Incoming {
    fn area(&mut self, area: Area) {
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

    /// Areas are sorted, freed of overlaps, and grouped or cut to about equal sizes.
    pub(super) fn into_pieces(mut self, roots: &[Object], piece_granules: usize) -> Vec<Piece> {
        self.areas.sort_by_key(|area| area.start);
        let (mut group, mut room, mut covered) = (Vec::new(), piece_granules, Address(0));
        for area in self.areas {
            let mut rest = area.split(covered.0.saturating_sub(area.start.0)).1;
            covered = covered.max(area.end);
            while !rest.is_empty() {
                let part;
                (part, rest) = rest.split(room);
                group.push(part);
                room -= part.granules();
                if room == 0 {
                    self.lists.push(Piece::Areas(std::mem::take(&mut group)));
                    room = piece_granules;
                }
            }
        }
        self.lists.extend((!group.is_empty()).then_some(Piece::Areas(group)));
        let roots = roots.chunks(roots.len() / ROOT_PIECES + 1).map(|roots| Piece::Roots(roots.to_vec()));
        roots.chain(self.lists).collect()
    }
}
