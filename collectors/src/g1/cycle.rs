//! The marking cycle, which frees the empty old regions and ranks the others for mixed collections.

use gclab_runtime::address::{Address, Area};
use gclab_runtime::context::Stopped;
use gclab_runtime::memory::Ordering::Relaxed;
use gclab_runtime::memory::{Memory, Monitor};
use gclab_runtime::side::RegionKind;

use super::GarbageFirst;
use super::policy::Candidate;
use crate::parts::controller::{Abandoned, Controller, Cycle};
use crate::parts::marker::Marker;
use crate::parts::marking::ConcurrentMarking;
use crate::parts::region_table::Use;
use crate::parts::steps::Steps;

impl<M: Memory> Steps<M> for GarbageFirst<M> {
    fn controller(&self) -> &Controller<M> {
        &self.controller
    }

    fn marking(&self) -> &ConcurrentMarking<M> {
        self.marking.as_ref().expect("only a concurrent marking has steps")
    }

    fn initial_mark(&self, cycle: &Cycle<'_, M>) -> Result<Marker<M>, Abandoned> {
        cycle.pause("initial mark", |stopped| {
            Ok(self.marking().begin(stopped, &self.prepare_marking(stopped)))
        })
    }

    fn pause_remark(&self, cycle: &Cycle<'_, M>, marker: &mut Marker<M>) -> Result<(), Abandoned> {
        cycle.pause("remark", |stopped| {
            if self.marking().rescans_roots() {
                self.evacuate(stopped, false);
            }
            self.marking().remark(stopped, &self.survivors(), marker, &self.crew);
            let is_old = |object| self.regions.kind(self.regions.index_of(object)) == RegionKind::Old;
            let kept =
                || self.old_regions().into_iter().map(|region| self.live(region, self.marked(region))).sum();
            self.marking().compare_with_retrace(stopped, is_old, kept);
            Ok(())
        })
    }

    fn reclaim(&self, cycle: &Cycle<'_, M>) -> Result<(), Abandoned> {
        let scrub = |region| {
            let marked = self.scrub(region);
            cycle.poll().map(|()| marked)
        };
        let marked =
            cycle.phase("scrub", || (0..self.regions.count()).map(scrub).collect::<Result<Vec<_>, _>>())?;
        cycle.pause("cleanup", |stopped| {
            self.cleanup(stopped, &marked);
            Ok(())
        })?;
        cycle.whiten(self.marks)
    }
}

impl<M: Memory> GarbageFirst<M> {
    pub(super) fn cycle(&self, cycle: &Cycle<'_, M>) -> Result<(), Abandoned> {
        self.trigger.arm();
        let old_growth = || self.state.with(|state| state.old_growth);
        let before = old_growth();
        match self.marking {
            Some(_) => self.all_steps(cycle)?,
            None => cycle.pause("mark", |stopped| {
                self.mark_in_a_pause(stopped);
                Ok(())
            })?,
        }
        self.trigger.learn((old_growth() - before) * self.regions.granules());
        Ok(())
    }

    fn mark_in_a_pause(&self, stopped: &Stopped<'_, M>) {
        let survivors = self.prepare_marking(stopped);
        stopped.events().phase("mark", || {
            let mut marker = Marker::new(self.arena, self.marks, false);
            stopped.visit_roots(|object| marker.shade_root(object));
            survivors.into_iter().for_each(|area| marker.scan_as_roots(area));
            marker.finish(&self.crew);
        });
        let marked: Vec<_> = (0..self.regions.count()).map(|region| self.scrub(region)).collect();
        self.cleanup(stopped, &marked);
        self.marks.clear(self.arena.whole());
    }

    /// Leaves no young object but the survivors, which it returns, and sets the tops at mark start. Old
    /// objects do not move from here to the cleanup.
    fn prepare_marking(&self, stopped: &Stopped<'_, M>) -> Vec<Area> {
        self.state.with(|state| state.policy.set_candidates(Vec::new()));
        self.evacuate(stopped, false);
        for region in self.old_regions() {
            let top = self.state.with(|state| state.table.used(region).end);
            self.tops.entry(region).store(top.0 as u64, Relaxed);
        }
        self.survivors()
    }

    fn survivors(&self) -> Vec<Area> {
        self.state.with(|state| state.survivors.clone())
    }

    fn old_regions(&self) -> Vec<usize> {
        self.state.with(|state| state.table.select(|usage| matches!(usage, Use::Old | Use::Humongous { .. })))
    }

    /// Takes note of areas of old regions that have just filled with objects.
    pub(super) fn born_old(&self, areas: impl Iterator<Item = Area>) {
        if let Some(marking) = self.marking.as_ref().filter(|marking| marking.in_progress()) {
            marking.born_live(areas);
        }
    }

    /// The part of a region that the marking covers.
    fn covered(&self, region: usize) -> Area {
        let top = Address(self.tops.entry(region).load(Relaxed) as usize);
        Area { start: Address(0), end: top }.within(self.regions.area(region))
    }

    fn marked(&self, region: usize) -> usize {
        M::with_bit_instructions(
            #[inline(always)]
            || self.marks.live().count(self.covered(region)),
        )
    }

    fn live(&self, region: usize, marked: usize) -> usize {
        marked + self.state.with(|state| state.table.used(region).granules())
            - self.covered(region).granules()
    }

    /// Hides a region's dead objects from card scans, since what they refer to is about to be freed.
    /// Returns how many granules are marked.
    fn scrub(&self, region: usize) -> usize {
        self.regions.starts.retain(self.covered(region), &self.marks.reached());
        self.marked(region)
    }

    fn cleanup(&self, _: &Stopped<'_, M>, marked: &[usize]) {
        let live: Vec<_> = self
            .old_regions()
            .into_iter()
            .map(|region| (region, self.live(region, marked[region])))
            .collect();
        self.tops.clear(0..self.regions.count());
        self.state.with(|state| {
            let mut candidates = Vec::new();
            for (region, live) in live {
                if live == 0 {
                    self.arena.freed(state.table.used(region));
                    self.assign(state, region, Use::Free);
                } else if state.table.usage(region) == Use::Old {
                    candidates.push(Candidate { region, live, cards: self.remembering.cards_into(region) });
                }
            }
            state.table.close_old();
            state.policy.set_candidates(candidates);
            if self.has_generations {
                let survivors = state.table.select(|usage| usage == Use::Survivor).len();
                state.policy.extend_eden(state.table.free_count(), survivors);
            }
        });
    }
}
