//! The last resort: compact the whole heap, and lay the regions over the result.

use gclab_runtime::context::Stopped;
use gclab_runtime::memory::{Memory, Monitor};

use super::GarbageFirst;
use crate::parts::region_table::Use;
use crate::parts::space::is_worth_going_on;

impl<M: Memory> GarbageFirst<M> {
    /// Returns whether it freed enough to go on.
    pub(super) fn collect_full(&self, stopped: &Stopped<'_, M>) -> bool {
        stopped.check_references();
        self.controller.abandon(stopped);
        self.marking.iter().for_each(|marking| marking.abandon(stopped));
        self.marks.clear(self.arena.whole());
        let (filled, free) = self.compactor.collect(stopped, &self.crew, Some(&self.regions.starts));
        self.tops.clear(0..self.regions.count());
        self.state.with(|state| {
            (0..self.regions.count()).for_each(|region| self.assign(state, region, Use::Free));
            state.table.lay_over(&self.arena, &filled, self.announce(&mut state.old_growth));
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
