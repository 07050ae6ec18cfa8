//! `serial`: a copying young generation over a compacted old one, all in pauses.

use gclab_runtime::collector::{Buffer, Collector, Instance, Need, OutOfMemory, Request};
use gclab_runtime::context::{Context, Stopped};
use gclab_runtime::memory::Memory;
use gclab_runtime::options::Options;
use gclab_runtime::plugin::{About, Role};
use gclab_runtime::setup::{CollectorSetup, Geometry};

use super::generations::{Generations, LARGE_OBJECT, Layout, MAX_AGE, SURVIVOR, YOUNG};
use crate::counters::{
    FULL_COLLECTIONS, PROMOTED_BYTES, PROMOTION_FAILURES, RELOCATED_BYTES, YOUNG_COLLECTIONS,
};
use crate::parts::space::{BumpSpace, take_or_collect};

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

    fn build<M: Memory>(setup: &mut CollectorSetup<'_, '_, M>) -> Box<dyn Instance<M>> {
        Box::new(StopTheWorld::new(setup, 1))
    }
}

struct StopTheWorld<M: Memory>(Generations<M, BumpSpace<M>>);

impl<M: Memory> StopTheWorld<M> {
    fn new(setup: &mut CollectorSetup<'_, '_, M>, workers: usize) -> Self {
        let layout = Layout::new(setup.arena().whole(), setup.options().fraction(&YOUNG), setup.options());
        let roles = setup.barriers(Geometry { young_start: Some(layout.young_start()), marks: None });
        let remembering = roles.remembering.expect("the barrier claims the remembering role");
        let marks = setup.marks();
        Self(Generations::new(setup, layout, BumpSpace::new(layout.old), marks, remembering, workers))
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

    fn collect(&self, context: &Context<'_, M>, _: Request) {
        context.pause("full", |stopped| self.0.collect_full(stopped));
    }
}
