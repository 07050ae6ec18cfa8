//! `cms`: a parallel young generation over an old one that is marked and swept beside the mutators.
//!
//! Marking covers only the old generation. Young objects are its roots, so a pause that needs them
//! begins with a young collection, which leaves only the survivors to scan. Objects promoted during
//! marking are black, and are scanned later if the barrier needs that.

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
    CONCURRENT_CYCLES, CONCURRENT_MODE_FAILURES, FRAGMENTED_BYTES, FULL_COLLECTIONS, PROMOTED_BYTES,
    PROMOTION_FAILURES, RELOCATED_BYTES, REMARK_WORK, SWEPT_BYTES, YOUNG_COLLECTIONS,
};
use crate::parts::concurrent_space::ConcurrentSpace;
use crate::parts::controller::{Abandoned, Controller, Cycle};
use crate::parts::marker::Marker;
use crate::parts::marking::{CONCURRENT_THREADS, ConcurrentMarking, FLOATING_GARBAGE};
use crate::parts::space::{Space, take_or_collect};
use crate::parts::steps::Steps;
use crate::parts::trigger::START_OCCUPANCY;

const YOUNG: Setting = young(1.0 / 3.0);
const MAX_AGE: Setting = max_age(6);

/// The `cms` collector.
pub struct Cms;

// SAFETY: young and full collections are those of `parallel`. A sweep frees only old objects that a
// finished marking, with the survivors among its roots, left white.
unsafe impl Collector for Cms {
    const ABOUT: About = About {
        name: "cms",
        summary: "a parallel young generation, and an old one that is marked and swept concurrently",
        settings: &[
            YOUNG,
            SURVIVOR,
            MAX_AGE,
            LARGE_OBJECT,
            START_OCCUPANCY,
            CONCURRENT_THREADS,
            FLOATING_GARBAGE,
        ],
    };
    const COUNTERS: &[&str] = &[
        YOUNG_COLLECTIONS,
        CONCURRENT_CYCLES,
        FULL_COLLECTIONS,
        CONCURRENT_MODE_FAILURES,
        PROMOTION_FAILURES,
        PROMOTED_BYTES,
        RELOCATED_BYTES,
        REMARK_WORK,
        SWEPT_BYTES,
        FRAGMENTED_BYTES,
    ];

    fn default_barriers(_: &Options) -> Vec<(Role, &'static str)> {
        vec![(Role::Marking, "incremental-update"), (Role::Remembering, "card")]
    }

    fn check(_: &HeapConfig, barriers: Contract) -> Result<(), Refusal> {
        refuse_regions(barriers)
    }

    fn build<M: Memory>(setup: &mut CollectorSetup<'_, '_, M>) -> Box<dyn Instance<M>> {
        let layout = Layout::new(setup, &YOUNG, &MAX_AGE);
        let (marks, starts) = (setup.marks(), setup.bitmap("object starts"));
        let old_marks = marks.below(layout.young_start());
        let roles = setup.barriers(Geometry {
            young_start: Some(layout.young_start()),
            marks: Some(old_marks),
            ..Geometry::default()
        });
        let old = ConcurrentSpace::new(setup, old_marks, Some(starts), roles.marking, true);
        let workers = setup.gc_threads();
        Box::new(ConcurrentGenerations(Generations::new(
            setup,
            layout,
            old,
            marks,
            starts,
            roles.remembering,
            workers,
        )))
    }
}

/// An instance of `cms`.
pub struct ConcurrentGenerations<M: Memory>(Generations<M, ConcurrentSpace<M>>);

impl<M: Memory> Steps<M> for ConcurrentGenerations<M> {
    fn controller(&self) -> &Controller<M> {
        &self.0.old.controller
    }

    fn marking(&self) -> &ConcurrentMarking<M> {
        &self.0.old.marking
    }

    fn initial_mark(&self, cycle: &Cycle<'_, M>) -> Result<Marker<M>, Abandoned> {
        cycle.pause("initial mark", |stopped| {
            self.collect_young_or_full(stopped)?;
            Ok(self.0.old.marking.begin(stopped, &self.0.survivors()))
        })
    }

    fn pause_remark(&self, cycle: &Cycle<'_, M>, marker: &mut Marker<M>) -> Result<(), Abandoned> {
        let old = &self.0.old;
        cycle.pause("remark", |stopped| {
            if old.marking.rescans_roots() {
                self.collect_young_or_full(stopped)?;
            }
            old.remark(stopped, &self.0.survivors(), marker, self.0.crew());
            Ok(())
        })
    }

    fn reclaim(&self, cycle: &Cycle<'_, M>) -> Result<(), Abandoned> {
        self.0.old.swept.sweep_concurrently(cycle, self.0.old.marking.crew())
    }
}

impl<M: Memory> ConcurrentGenerations<M> {
    /// Sweeps until all the young objects could be promoted. That cannot wait until room is needed:
    /// the collection scans dead objects on dirty cards, which must not be reused under it.
    fn prepare_young_collection(&self, stopped: &Stopped<'_, M>) {
        let (old, young) = (&self.0.old, self.0.young_granules());
        old.marking.before_young_collection(stopped);
        while old.free_granules() < young && old.swept.sweep_a_block() {}
    }

    fn collect_young_or_full(&self, stopped: &Stopped<'_, M>) -> Result<(), Abandoned> {
        self.prepare_young_collection(stopped);
        if !self.0.is_overflowing() && self.0.collect_young(stopped) {
            return Ok(());
        }
        stopped.rename("full");
        self.collect_full(stopped);
        Err(Abandoned)
    }

    fn collect_full(&self, stopped: &Stopped<'_, M>) {
        self.0.old.abandon(stopped);
        self.0.collect_full(stopped);
    }

    fn collect_and_take(&self, stopped: &Stopped<'_, M>, need: Need, buffers: &mut Vec<Buffer>) -> bool {
        self.prepare_young_collection(stopped);
        let promotion_failed = self.0.can_collect_young() && {
            let succeeded = self.0.collect_young(stopped);
            if succeeded && self.take(need, buffers) {
                stopped.rename("young");
                self.start_cycle_if_due();
                return true;
            }
            !succeeded
        };
        if !promotion_failed {
            stopped.events().count(CONCURRENT_MODE_FAILURES, 1);
        }
        self.0.old.trigger.note_late();
        self.0.old.abandon(stopped);
        self.0.collect_full_and_take(stopped, need, buffers)
    }

    fn take(&self, need: Need, buffers: &mut Vec<Buffer>) -> bool {
        if !self.0.is_large(need) {
            return self.0.take(need, buffers);
        }
        let has_taken = self.0.old.take_or_sweep(Need::exactly(need.least), buffers);
        self.start_cycle_if_due();
        has_taken || self.0.take(need, buffers)
    }

    fn start_cycle_if_due(&self) {
        self.0.old.start_cycle_if_due(2 * self.0.usual_promotion());
    }
}

impl<M: Memory> Instance<M> for ConcurrentGenerations<M> {
    fn refill(
        &self,
        context: &Context<'_, M>,
        need: Need,
        buffers: &mut Vec<Buffer>,
    ) -> Result<(), OutOfMemory> {
        let take = |buffers: &mut _| self.take(need, buffers);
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
        match request {
            Request::Young => context.pause("young", |stopped| drop(self.collect_young_or_full(stopped))),
            Request::Full => context.pause("full", |stopped| self.collect_full(stopped)),
            Request::Concurrent => self.controller().run_and_wait(context),
        }
    }

    fn run(&self, context: &Context<'_, M>) {
        self.0.old.serve(context, self);
    }

    fn shut_down(&self) {
        self.controller().shut_down();
    }
}
