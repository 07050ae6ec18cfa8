//! Decides what is loaded and stored.

use super::quota::Quota;
use super::script::{OldStore, Script, Walk};
use super::settings::{
    ALLOCATIONS, CROSS_THREAD, GROUP, HOT_SIZE, LOADS, LOCALITY, OLD_TO_OLD, OLD_TO_YOUNG, STORES, SURVIVAL,
};
use crate::{Part, Rng};

/// So many of something per operation.
struct Rate(f64, Quota);

impl Rate {
    fn new(per_operation: f64) -> Self {
        Self(per_operation, Quota::default())
    }

    fn take(&mut self, factor: f64, spent: usize) -> usize {
        self.1.spend(spent).take(self.0 * factor)
    }
}

pub struct Accesses {
    rng: Rng,
    loads: Rate,
    old_to_young: Rate,
    old_to_old: Rate,
    into_young: Rate,
    cross_thread: Rate,
    longest_walk: usize,
    /// Of 2³².
    locality: u64,
    first_hot_cell: usize,
    hot_cells: usize,
    cells: usize,
    thread: usize,
    threads: usize,
}

impl Accesses {
    pub fn new(part: &Part<'_>, cells: usize, rng: Rng) -> Self {
        let Part { thread, threads, options, .. } = *part;
        let stores = |share| Rate::new(share * options.number(&STORES) as f64);
        let cross_thread = if threads > 1 { options.fraction(&CROSS_THREAD) } else { 0.0 };
        let old_to_young = options.fraction(&OLD_TO_YOUNG);
        // A thread replaces only its own groups, so those stores cannot be among the ones that cross.
        let replacing = options.number(&ALLOCATIONS) as f64 * options.fraction(&SURVIVAL)
            / (options.number(&GROUP) * options.number(&STORES).max(1)) as f64;
        let into_old = (old_to_young + options.fraction(&OLD_TO_OLD))
            .max(cross_thread + replacing.min(old_to_young))
            .min(1.0);
        Self {
            rng,
            loads: Rate::new(options.number(&LOADS) as f64),
            old_to_young: stores(old_to_young),
            old_to_old: stores(into_old - old_to_young),
            into_young: stores(1.0 - into_old),
            cross_thread: stores(cross_thread),
            longest_walk: 1 + options.number(&GROUP) as usize,
            locality: (options.fraction(&LOCALITY) * 2f64.powi(32)) as u64,
            first_hot_cell: 0,
            hot_cells: super::cells(options, options.number(&HOT_SIZE) as usize).min(cells),
            cells,
            thread,
            threads,
        }
    }

    pub fn move_hot_part(&mut self) {
        self.first_hot_cell = self.rng.below(self.cells);
    }

    /// Adds `factor` times the usual accesses. Each group that was `replaced` has taken a load and an
    /// old-to-young store, and the cells below `filled` have groups.
    pub fn add(&mut self, factor: f64, replaced: usize, filled: usize, script: &mut Script) {
        let mut loads = self.loads.take(factor, replaced);
        loads -= self.add_old_stores(factor, replaced, loads, &mut script.old_stores);
        script.young_stores =
            script.young_stores.end..script.young_stores.end + self.into_young.take(factor, 0);
        while loads > 0 {
            let (cell, length) = (self.cell(), loads.min(self.longest_walk));
            let cell = if cell < filled { cell } else { cell % filled };
            script.walks.push(Walk { cell: (self.thread * self.cells + cell) as u32, loads: length as u32 });
            loads -= length;
        }
    }

    /// Returns how many of the `loads` it has used.
    fn add_old_stores(
        &mut self,
        factor: f64,
        replaced: usize,
        loads: usize,
        stores: &mut Vec<OldStore>,
    ) -> usize {
        let young = self.old_to_young.take(factor, replaced);
        let all = young + self.old_to_old.take(factor, 0);
        let found = all.min(loads);
        let share_found = if found < all { found as f64 / all as f64 } else { 1.0 };
        let mut foreign = self.cross_thread.1.take_at_most(self.cross_thread.0 * factor * share_found, found);
        let mut to_find = found;
        for index in 0..all {
            let cell = (found == all || index * found % all < found).then(|| {
                let is_foreign = foreign > 0 && self.rng.below(to_find) < foreign;
                (foreign, to_find) = (foreign - usize::from(is_foreign), to_find - 1);
                (if is_foreign { self.foreign_cell() } else { self.thread * self.cells + self.cell() }) as u32
            });
            stores.push(OldStore { cell, has_young_value: index < young });
        }
        found
    }

    /// Only odd cells are written by other threads, so that the links of even ones can be in the checksum.
    fn foreign_cell(&mut self) -> usize {
        let owner = (self.thread + 1 + self.rng.below(self.threads - 1)) % self.threads;
        owner * self.cells + (self.cell() | 1)
    }

    #[inline]
    fn cell(&mut self) -> usize {
        let bits = self.rng.bits();
        let choices = if u64::from(bits as u32) < self.locality { self.hot_cells } else { self.cells };
        let cell = self.first_hot_cell + (((bits >> 32) * choices as u64) >> 32) as usize;
        if cell < self.cells { cell } else { cell - self.cells }
    }
}
