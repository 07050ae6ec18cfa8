//! The last resort: compact the whole heap, and lay the regions over the result.

use gclab_runtime::address::{Area, Object};
use gclab_runtime::context::Stopped;
use gclab_runtime::memory::{Memory, Monitor};
use gclab_runtime::side::RegionKind;

use super::GarbageFirst;
use super::table::Use;
use crate::parts::space::is_worth_going_on;

impl<M: Memory> GarbageFirst<M> {
    /// Returns whether it freed enough to go on.
    pub(super) fn collect_full(&self, stopped: &Stopped<'_, M>) -> bool {
        self.controller.abandon(stopped);
        self.marking.iter().for_each(|marking| marking.abandon(stopped));
        self.marks.clear(self.arena.whole());
        let (filled, free) = self.compactor.collect(stopped, &self.crew, Some(&self.regions.starts));
        self.tops.clear(0..self.regions.count());
        self.state.with(|state| {
            (0..self.regions.count()).for_each(|region| self.assign(state, region, Use::Free));
            for &area in &filled {
                let (first, last) = (
                    self.regions.index_of(area.start),
                    self.regions.index_of(Area::new(area.start, area.granules() - 1).end),
                );
                let object = Object::at(area.start);
                let is_humongous =
                    self.arena.granules(object, self.arena.header(object)) > self.regions.granules() / 2;
                for region in (first..=last).filter(|&region| self.regions.kind(region) == RegionKind::Free) {
                    self.assign(
                        state,
                        region,
                        if is_humongous { Use::Humongous { first } } else { Use::Old },
                    );
                }
                state.table.fill(area);
            }
            state.survivors.clear();
            state.policy.set_candidates(Vec::new());
            state.policy.plan_eden(state.table.free_count(), 0);
        });
        // Refinement rebuilds the remembered sets.
        self.remembering.record(&mut filled.into_iter());
        self.refinement.request();
        is_worth_going_on(free.granules(), self.arena.whole())
    }
}
