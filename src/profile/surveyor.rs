//! The collector of a census.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use gclab_collectors::Serial;
use gclab_runtime::address::GRANULE;
use gclab_runtime::arena::Arena;
use gclab_runtime::collector::{Buffer, Collector, Instance, Need, OutOfMemory, Request};
use gclab_runtime::context::Context;
use gclab_runtime::memory::Memory;
use gclab_runtime::options::Options;
use gclab_runtime::plugin::{About, Role};
use gclab_runtime::profile::{Tally, with_census};
use gclab_runtime::setup::CollectorSetup;

/// The level of the reachable objects.
pub(super) const LIVE: &str = "live";

/// Objects are counted when their buffer retires, so small buffers keep the count to the measured span.
const BUFFER_GRANULES: usize = (4 << 10) / GRANULE;

/// `serial`, noting the size of every object and, now and then, how much is reachable.
pub(super) struct Surveyor;

// SAFETY: it leaves all work to `serial`, and only reads the buffers that retire.
unsafe impl Collector for Surveyor {
    const ABOUT: About = Serial::ABOUT;
    const COUNTERS: &[&str] = Serial::COUNTERS;

    fn default_barriers(options: &Options) -> Vec<(Role, &'static str)> {
        Serial::default_barriers(options)
    }

    fn build<M: Memory>(setup: &mut CollectorSetup<'_, '_, M>) -> Box<dyn Instance<M>> {
        let (allocated, surveyed_at, live) = Default::default();
        Box::new(Surveying {
            serial: Serial::build(setup),
            arena: setup.arena(),
            allocated,
            surveyed_at,
            live,
        })
    }
}

struct Surveying<M> {
    serial: Box<dyn Instance<M>>,
    arena: Arena<M>,
    /// Bytes ever allocated, that number at the last retrace, and what it found.
    allocated: AtomicUsize,
    surveyed_at: AtomicUsize,
    live: AtomicUsize,
}

impl<M: Memory> Surveying<M> {
    /// Retraces grow rarer as a run goes on, and never take more time than the allocation between them.
    fn is_due(&self, is_first_refill: bool) -> bool {
        let surveyed_at = self.surveyed_at.load(Relaxed);
        let interval = self.live.load(Relaxed).max(surveyed_at / 8).max(64 << 10);
        self.allocated.load(Relaxed).saturating_sub(surveyed_at)
            >= if is_first_refill { interval / 64 } else { interval }
    }
}

impl<M: Memory> Instance<M> for Surveying<M> {
    fn refill(
        &self,
        context: &Context<'_, M>,
        need: Need,
        buffers: &mut Vec<Buffer>,
    ) -> Result<(), OutOfMemory> {
        // The census starts again with the measured span, which gets a retrace however short it is.
        let is_first_refill = with_census(|census| {
            census[Tally::Refill] += 1;
            census[Tally::Refill] == 1
        });
        if self.is_due(is_first_refill) {
            context.try_pause("survey", |stopped| {
                let live = stopped.retrace(|_| true, |_| true);
                stopped.events().level(LIVE, live as u64);
                self.live.store(live, Relaxed);
                self.surveyed_at.store(self.allocated.load(Relaxed), Relaxed);
            });
        }
        self.serial.refill(context, need.at_most(BUFFER_GRANULES), buffers)
    }

    fn retire(&self, buffers: &[Buffer]) {
        with_census(|census| {
            for (object, header) in buffers.iter().flat_map(|buffer| self.arena.objects(buffer.used())) {
                *census.sizes.entry(self.arena.extent(object, header).bytes()).or_default() += 1;
            }
        });
        self.allocated.fetch_add(buffers.iter().map(|buffer| buffer.used().bytes()).sum(), Relaxed);
        self.serial.retire(buffers);
    }

    fn collect(&self, context: &Context<'_, M>, request: Request) {
        self.serial.collect(context, request);
    }
}
