//! `mark-compact`: bump allocation through the whole heap, then one pause that marks and slides.

use gclab_runtime::address::Area;
use gclab_runtime::collector::{Buffer, Collector, Instance, Need, OutOfMemory, Request};
use gclab_runtime::context::{Context, Stopped};
use gclab_runtime::memory::Memory;
use gclab_runtime::plugin::About;
use gclab_runtime::setup::{CollectorSetup, Geometry};

use crate::counters::{FULL_COLLECTIONS, RELOCATED_BYTES};
use crate::parts::compactor::Compactor;
use crate::parts::crew::Crew;
use crate::parts::space::{BumpSpace, Space, is_worth_going_on, take_or_collect};

/// The `mark-compact` collector.
pub struct MarkCompact;

// SAFETY: all objects lie below the space's top, and the compactor keeps the reachable ones.
unsafe impl Collector for MarkCompact {
    const ABOUT: About = About {
        name: "mark-compact",
        summary: "marks and slides the whole heap, on one thread",
        settings: &[],
    };
    const COUNTERS: &[&str] = &[FULL_COLLECTIONS, RELOCATED_BYTES];

    fn build<M: Memory>(setup: &mut CollectorSetup<'_, '_, M>) -> Box<dyn Instance<M>> {
        setup.barriers(Geometry::default());
        let (whole, marks) = (setup.arena().whole(), setup.marks());
        let compactor = Compactor::new(setup, marks);
        Box::new(Compacting { whole, space: BumpSpace::new(whole), compactor, crew: Crew::new(1) })
    }
}

struct Compacting<M: Memory> {
    whole: Area,
    space: BumpSpace<M>,
    compactor: Compactor<M>,
    crew: Crew<M>,
}

impl<M: Memory> Compacting<M> {
    /// Returns the memory that is then free.
    fn compact(&self, stopped: &Stopped<'_, M>) -> Area {
        let (_, free) = self.compactor.collect(stopped, &self.crew, None);
        self.space.reset(self.whole, free.start);
        free
    }
}

impl<M: Memory> Instance<M> for Compacting<M> {
    fn refill(
        &self,
        context: &Context<'_, M>,
        need: Need,
        buffers: &mut Vec<Buffer>,
    ) -> Result<(), OutOfMemory> {
        let take = |buffers: &mut _| self.space.take(need, buffers);
        take_or_collect(context, buffers, take, |stopped, buffers| {
            is_worth_going_on(self.compact(stopped).granules(), self.whole) && take(buffers)
        })
    }

    fn retire(&self, buffers: &[Buffer]) {
        self.space.give_back(buffers);
    }

    fn used_bytes(&self) -> Option<u64> {
        Some(self.space.occupied_bytes())
    }

    fn collect(&self, context: &Context<'_, M>, _: Request) {
        context.pause("full", |stopped| self.compact(stopped));
    }
}
