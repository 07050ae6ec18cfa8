//! Free memory of a non-moving space, segregated by size.
//!
//! A thread takes holes in batches and bump-allocates through them, so objects of any size fill any
//! hole, and the lock is taken once for many.

use gclab_runtime::address::Area;
use gclab_runtime::collector::{Buffer, Need};

/// Sizes below this many granules each have a list; above, each power of two has four.
const EXACT_BELOW: usize = 32;
const CLASSES: usize = u128::BITS as usize;
const MAX_BATCH: usize = 64;

/// The lists. They are not shared: a space keeps them behind a lock.
#[derive(Default)]
pub struct FreeLists {
    lists: Vec<Vec<Area>>,
    /// A bit for each list that is not empty.
    occupied: u128,
    granules: usize,
}

fn class_of(granules: usize) -> usize {
    if granules < EXACT_BELOW {
        return granules;
    }
    let power = granules.ilog2();
    let quarter = granules >> (power - 2) & 3;
    (EXACT_BELOW + (power - EXACT_BELOW.ilog2()) as usize * 4 + quarter).min(CLASSES - 1)
}

impl FreeLists {
    /// How many granules are free.
    pub fn granules(&self) -> usize {
        self.granules
    }

    /// The size of the lists themselves.
    pub fn metadata_bytes(&self) -> usize {
        self.lists.iter().map(|list| list.capacity() * size_of::<Area>()).sum()
    }

    /// Forgets every hole.
    pub fn clear(&mut self) {
        self.lists.iter_mut().for_each(Vec::clear);
        (self.occupied, self.granules) = (0, 0);
    }

    /// Adds a hole.
    pub fn add(&mut self, hole: Area) {
        if hole.is_empty() {
            return;
        }
        let class = class_of(hole.granules());
        if self.lists.len() <= class {
            self.lists.resize_with(class + 1, Vec::new);
        }
        self.lists[class].push(hole);
        self.occupied |= 1 << class;
        self.granules += hole.granules();
    }

    /// Adds buffers that each meet the need, up to about what is wanted. Returns their total size.
    pub fn take(&mut self, need: Need, buffers: &mut Vec<Buffer>) -> usize {
        let mut taken = 0;
        for _ in 0..MAX_BATCH {
            let Some(hole) = self.remove(need.least) else { break };
            let (buffer, rest) = hole.split((need.wanted - taken).max(need.least));
            self.add(rest);
            buffers.push(Buffer::new(buffer));
            taken += buffer.granules();
            // Small holes are taken a few at a time, since the next object may fit none of them.
            if taken + need.least > need.wanted
                || hole.granules() < EXACT_BELOW && buffers.len() >= MAX_BATCH / 8
            {
                break;
            }
        }
        taken
    }

    /// The smallest hole that is roomy enough to be worth a buffer, which spares the large ones; or
    /// failing that the largest that fits.
    fn remove(&mut self, least: usize) -> Option<Area> {
        let surely_fit = |granules: usize| self.occupied & (u128::MAX << class_of(granules - 1) << 1);
        let (class, index) = match (surely_fit(least.max(EXACT_BELOW)), surely_fit(least)) {
            (0, 0) => {
                let class = class_of(least);
                (class, self.lists.get(class)?.iter().rposition(|hole| hole.granules() >= least)?)
            }
            (0, small) => self.last_of(small.ilog2()),
            (roomy, _) => self.last_of(roomy.trailing_zeros()),
        };
        let hole = self.lists[class].swap_remove(index);
        if self.lists[class].is_empty() {
            self.occupied &= !(1 << class);
        }
        self.granules -= hole.granules();
        Some(hole)
    }

    fn last_of(&self, class: u32) -> (usize, usize) {
        (class as usize, self.lists[class as usize].len() - 1)
    }
}
