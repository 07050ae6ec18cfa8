//! Cutting work into pieces for workers to claim.

use gclab_runtime::address::{Address, Area, GRANULE};
use gclab_runtime::memory::Memory;

/// How many objects or slots make a piece.
pub const PIECE_ENTRIES: usize = 1024;

/// Sorts areas, frees them of overlaps, and groups or cuts them to about equal sizes. Under a model a
/// piece has only `least_bytes`.
pub fn group_areas<M: Memory>(mut areas: Vec<Area>, least_bytes: usize) -> Vec<Vec<Area>> {
    let piece = if M::IS_MODEL { least_bytes } else { 32 << 10 } / GRANULE;
    areas.sort_by_key(|area| area.start);
    let (mut groups, mut room, mut covered) = (Vec::<Vec<Area>>::new(), 0, Address(0));
    for area in areas {
        let mut rest = area.split(covered.0.saturating_sub(area.start.0)).1;
        covered = covered.max(area.end);
        while !rest.is_empty() {
            if room == 0 {
                groups.push(Vec::new());
                room = piece;
            }
            let part;
            (part, rest) = rest.split(room);
            groups.last_mut().into_iter().for_each(|group| group.push(part));
            room -= part.granules();
        }
    }
    groups
}
