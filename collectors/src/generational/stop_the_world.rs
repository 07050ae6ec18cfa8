//! `serial` and `parallel`: a copying young generation over a compacted old one, all in pauses.

use gclab_runtime::HeapConfig;
use gclab_runtime::collector::{Buffer, Collector, Instance, Need, OutOfMemory, Request};
use gclab_runtime::context::{Context, Stopped};
use gclab_runtime::memory::Memory;
use gclab_runtime::options::{Options, Setting};
use gclab_runtime::plugin::{About, Refusal, Role};
use gclab_runtime::roles::Contract;
use gclab_runtime::setup::{CollectorSetup, Geometry};

use super::generations::{Generations, refuse_regions};
use super::layout::{LARGE_OBJECT, Layout, SURVIVOR, max_age, young};
use crate::counters::{
    FULL_COLLECTIONS, PROMOTED_BYTES, PROMOTION_FAILURES, RELOCATED_BYTES, YOUNG_COLLECTIONS,
};
use crate::parts::space::{BumpSpace, take_or_collect};

const YOUNG: Setting = young(0.5);
const MAX_AGE: Setting = max_age(15);

/// The `serial` collector.
pub struct Serial;

// SAFETY: a young collection traces from the roots, the barrier's slots and the objects born old; a
// full one from the roots alone, over the whole heap.
unsafe impl Collector for Serial {
    const ABOUT: About = About {
        name: "serial",
        summary: "a copying young generation and a compacted old one, on one thread",
        settings: &[YOUNG, SURVIVOR, MAX_AGE, LARGE_OBJECT],
    };
    const COUNTERS: &[&str] =
        &[YOUNG_COLLECTIONS, FULL_COLLECTIONS, PROMOTION_FAILURES, PROMOTED_BYTES, RELOCATED_BYTES];

    fn default_barriers(_: &Options) -> Vec<(Role, &'static str)> {
        vec![(Role::Remembering, "card")]
    }

    fn check(_: &HeapConfig, barriers: Contract) -> Result<(), Refusal> {
        refuse_regions(barriers)
    }

    fn build<M: Memory>(setup: &mut CollectorSetup<'_, '_, M>) -> Box<dyn Instance<M>> {
        Box::new(StopTheWorld::new(setup, 1))
    }
}

/// The `parallel` collector.
pub struct Parallel;

// SAFETY: it is `serial` with more workers.
unsafe impl Collector for Parallel {
    const ABOUT: About =
        About { name: "parallel", summary: "`serial`, on gc_threads workers", ..Serial::ABOUT };
    const COUNTERS: &[&str] = Serial::COUNTERS;

    fn default_barriers(options: &Options) -> Vec<(Role, &'static str)> {
        Serial::default_barriers(options)
    }

    fn check(_: &HeapConfig, barriers: Contract) -> Result<(), Refusal> {
        refuse_regions(barriers)
    }

    fn build<M: Memory>(setup: &mut CollectorSetup<'_, '_, M>) -> Box<dyn Instance<M>> {
        Box::new(StopTheWorld::new(setup, setup.gc_threads()))
    }
}

struct StopTheWorld<M: Memory>(Generations<M, BumpSpace<M>>);

impl<M: Memory> StopTheWorld<M> {
    fn new(setup: &mut CollectorSetup<'_, '_, M>, workers: usize) -> Self {
        let layout = Layout::new(setup, &YOUNG, &MAX_AGE);
        let roles =
            setup.barriers(Geometry { young_start: Some(layout.young_start()), ..Geometry::default() });
        let (old, marks, starts) = (BumpSpace::new(layout.old), setup.marks(), setup.bitmap("object starts"));
        Self(Generations::new(setup, layout, old, marks, starts, roles.remembering, workers))
    }

    fn collect_and_take(&self, stopped: &Stopped<'_, M>, need: Need, buffers: &mut Vec<Buffer>) -> bool {
        let generations = &self.0;
        if generations.can_collect_young()
            && generations.collect_young(stopped)
            && generations.take(need, buffers)
        {
            stopped.rename("young");
            return true;
        }
        generations.collect_full_and_take(stopped, need, buffers)
    }
}

impl<M: Memory> Instance<M> for StopTheWorld<M> {
    fn refill(
        &self,
        context: &Context<'_, M>,
        need: Need,
        buffers: &mut Vec<Buffer>,
    ) -> Result<(), OutOfMemory> {
        let take = |buffers: &mut _| self.0.take(need, buffers);
        take_or_collect(context, buffers, take, |stopped, buffers| {
            self.collect_and_take(stopped, need, buffers)
        })
    }

    fn retire(&self, buffers: &[Buffer]) {
        self.0.retire(buffers);
    }

    fn used_bytes(&self) -> Option<u64> {
        Some(self.0.occupied_bytes())
    }

    fn collect(&self, context: &Context<'_, M>, request: Request) {
        context.pause("young", |stopped| {
            if request != Request::Young || self.0.is_overflowing() || !self.0.collect_young(stopped) {
                stopped.rename("full");
                self.0.collect_full(stopped);
            }
        });
    }
}
