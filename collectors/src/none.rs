//! `none`: allocates until the heap is full. It is the baseline that has no collection cost at all.

use gclab_runtime::collector::{Buffer, Collector, Instance, Need, OutOfMemory, Request};
use gclab_runtime::context::Context;
use gclab_runtime::memory::Memory;
use gclab_runtime::plugin::About;
use gclab_runtime::setup::{CollectorSetup, Geometry};

use crate::parts::space::{BumpSpace, Space};

/// The `none` collector.
pub struct NoCollector;

// SAFETY: it hands out each granule once, and never moves or frees an object.
unsafe impl Collector for NoCollector {
    const ABOUT: About = About { name: "none", summary: "never collects", settings: &[] };
    const COUNTERS: &[&str] = &[];

    fn build<M: Memory>(setup: &mut CollectorSetup<'_, '_, M>) -> Box<dyn Instance<M>> {
        setup.barriers(Geometry::default());
        Box::new(BumpSpace::new(setup.arena().whole()))
    }
}

impl<M: Memory> Instance<M> for BumpSpace<M> {
    fn refill(&self, _: &Context<'_, M>, need: Need, buffers: &mut Vec<Buffer>) -> Result<(), OutOfMemory> {
        self.take(need, buffers).then_some(()).ok_or(OutOfMemory)
    }

    fn retire(&self, buffers: &[Buffer]) {
        self.give_back(buffers);
    }

    fn used_bytes(&self) -> Option<u64> {
        Some(self.occupied_bytes())
    }

    fn collect(&self, _: &Context<'_, M>, _: Request) {}
}
