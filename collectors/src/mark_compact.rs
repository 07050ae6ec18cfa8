//! `mark-compact`: bump allocation through the whole heap, then one pause that marks and slides.

use gclab_runtime::HeapConfig;
use gclab_runtime::address::{Area, Object};
use gclab_runtime::collector::{Buffer, Collector, Instance, Need, OutOfMemory, Request};
use gclab_runtime::context::{Context, Stopped};
use gclab_runtime::memory::Memory;
use gclab_runtime::options::Options;
use gclab_runtime::plugin::{About, Refusal, Role};
use gclab_runtime::roles::Contract;
use gclab_runtime::setup::CollectorSetup;

use crate::counters::{FULL_COLLECTIONS, RELOCATED_BYTES};
use crate::parts::compactor::Compactor;
use crate::parts::crew::Crew;
use crate::parts::space::{BumpSpace, Space, is_worth_going_on, take_or_collect};
use crate::rider::{self, OLD_SHARE, Rider};

/// What a narrow reference reaches when two of its bits are a color.
const COLORED_REACH: u64 = 8 << 30;

/// The `mark-compact` collector.
pub struct MarkCompact;

// SAFETY: all objects lie below the space's top, and the compactor keeps the reachable ones.
unsafe impl Collector for MarkCompact {
    const ABOUT: About = About {
        name: "mark-compact",
        summary: "marks and slides the whole heap, on one thread",
        settings: &[OLD_SHARE],
    };
    const COUNTERS: &[&str] = &[FULL_COLLECTIONS, RELOCATED_BYTES];

    /// It needs none, so a rider's role has no default.
    fn default_barriers(options: &Options) -> Vec<(Role, &'static str)> {
        rider::role(options).map(|role| (role, "")).into_iter().collect()
    }

    fn check(config: &HeapConfig, barriers: Contract) -> Result<(), Refusal> {
        if barriers.load.is_some() && config.bytes > COLORED_REACH {
            return Err(Refusal::new(
                "heap",
                format!("a load barrier rides in at most {} GiB", COLORED_REACH >> 30),
            ));
        }
        Ok(())
    }

    fn build<M: Memory>(setup: &mut CollectorSetup<'_, '_, M>) -> Box<dyn Instance<M>> {
        let rider = Rider::new(setup);
        let (whole, marks) = (rider.usable, setup.marks());
        let compactor = Compactor::new(setup, marks);
        Box::new(Compacting { whole, space: BumpSpace::new(whole), compactor, crew: Crew::new(1), rider })
    }
}

struct Compacting<M: Memory> {
    whole: Area,
    space: BumpSpace<M>,
    compactor: Compactor<M>,
    crew: Crew<M>,
    rider: Rider<M>,
}

impl<M: Memory> Compacting<M> {
    /// Returns the memory that is then free.
    fn compact(&self, stopped: &Stopped<'_, M>) -> Area {
        self.rider.unload(stopped);
        let (_, free) = self.rider.without_colors(|reader| match reader {
            Some(reader) => self.compactor.collect_reading(reader, stopped, &self.crew, None),
            None => self.compactor.collect(stopped, &self.crew, None),
        });
        self.space.reset(self.whole, free.start);
        free.within(self.whole)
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

    fn resolve(&self, bits: u64) -> Option<Object> {
        self.rider.resolve(bits)
    }

    fn run(&self, context: &Context<'_, M>) {
        self.rider.run(context);
    }

    fn shut_down(&self) {
        self.rider.shut_down();
    }
}
