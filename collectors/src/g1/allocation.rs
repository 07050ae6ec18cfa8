//! Handing out regions and buffers.

use gclab_runtime::address::Area;
use gclab_runtime::collector::{Buffer, Need};
use gclab_runtime::memory::Ordering::Release;
use gclab_runtime::memory::{Memory, Monitor};
use gclab_runtime::side::RegionKind;

use super::{GarbageFirst, State};
use crate::parts::region_table::Use;

impl<M: Memory> GarbageFirst<M> {
    /// Gives a region another use, and tells the barrier.
    pub(super) fn assign(&self, state: &mut State, region: usize, usage: Use) {
        state.table.assign(region, usage);
        self.announce(&mut state.old_growth)(region, usage);
    }

    /// What follows when the table has given a region another use.
    pub(super) fn announce(&self, old_growth: &mut usize) -> impl FnMut(usize, Use) {
        |region, usage| {
            let (kind, continued) = match usage {
                Use::Free => (RegionKind::Free, 0),
                Use::Eden | Use::Survivor => (RegionKind::Young, 0),
                Use::Old => (RegionKind::Old, 0),
                Use::Humongous { first } => (RegionKind::Old, region - first),
            };
            *old_growth += usize::from(kind == RegionKind::Old);
            self.regions.set_kind(region, kind, continued);
            self.remembering.changed(region);
        }
    }

    /// Takes memory from the open region of `usage`, or from a new one if there `may_be_more`.
    pub(super) fn take_from(
        &self,
        state: &mut State,
        usage: Use,
        need: Need,
        may_be_more: bool,
    ) -> Option<Buffer> {
        state.table.take(usage, need, may_be_more, self.announce(&mut state.old_growth))
    }

    /// Gives a mutator memory, without collecting.
    pub(super) fn take(&self, need: Need, buffers: &mut Vec<Buffer>) -> bool {
        let half = self.regions.granules() / 2;
        let is_humongous = need.least > half;
        let (buffer, taken, should_refine) = self.state.with(|state| {
            let (free, is_allowed) = (state.table.free_count(), state.policy.allows_another_region());
            let buffer = if is_humongous {
                // Candidates hold back the next marking, so they must get their pauses.
                (is_allowed || !state.policy.has_candidates())
                    .then(|| {
                        state.table.take_humongous(need.least, free, self.announce(&mut state.old_growth))
                    })
                    .flatten()
            } else {
                // No larger than half a region, so that no object in it can be.
                self.take_from(
                    state,
                    if self.has_generations { Use::Eden } else { Use::Old },
                    need.at_most(half),
                    is_allowed,
                )
            };
            let taken = free - state.table.free_count();
            let is_counted = !is_humongous || state.policy.has_candidates();
            let counted = if is_counted { taken } else { 0 };
            (buffer, taken, taken > 0 && state.policy.took_regions(counted, state.old_growth))
        });
        if should_refine {
            self.refinement.request();
        }
        if taken > 0 && (is_humongous || !self.has_generations) {
            self.start_cycle_if_due();
        }
        buffers.extend(buffer);
        buffer.is_some()
    }

    /// Takes back a mutator's buffers.
    pub(super) fn take_back(&self, buffers: &[Buffer]) {
        self.state.with(|state| buffers.iter().for_each(|&buffer| state.table.give_back(buffer)));
        // No barrier saw the initializing stores of objects born old.
        let is_old = |used: &Area| {
            !used.is_empty() && self.regions.kind(self.regions.index_of(used.start)) == RegionKind::Old
        };
        for used in buffers.iter().map(|buffer| buffer.used()).filter(is_old) {
            M::fence(Release);
            let mut has_holders = false;
            for (object, _) in self.arena.objects(used).filter(|(_, header)| header.has_references()) {
                self.regions.starts.set::<true>(object);
                has_holders = true;
            }
            if has_holders {
                self.remembering.record(&mut [used].into_iter());
            }
            self.born_old([used].into_iter());
        }
    }
}
