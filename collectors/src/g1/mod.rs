//! `g1`: equal regions, of which each pause evacuates the young ones and the most profitable old ones.
//!
//! Marking finds out how much of each old region is live. It covers what lay in old regions when it began,
//! below each one's *top at mark start*; all else counts as live, and young objects are its roots.

mod allocation;
mod cycle;
mod evacuation;
mod full;
mod goal;
mod policy;
mod settings;

use gclab_runtime::HeapConfig;
use gclab_runtime::address::{Area, GRANULE};
use gclab_runtime::arena::Arena;
use gclab_runtime::collector::{Buffer, Collector, Instance, Need, OutOfMemory, Request};
use gclab_runtime::context::{Context, Stopped};
use gclab_runtime::memory::{Memory, Monitor};
use gclab_runtime::options::Options;
use gclab_runtime::plugin::{About, Refusal, Role};
use gclab_runtime::roles::{Contract, Precision, Refinery, RegionRemembering};
use gclab_runtime::setup::{CollectorSetup, Geometry};
use gclab_runtime::side::{Marks, Regions, Table};
use policy::Policy;
use settings::{CONCURRENT, EAGER_REFINEMENT, GENERATIONS, MAX_AGE, PAUSE_GOAL};

use crate::counters::{
    CARDS_SCANNED, CARDS_WITH_POINTERS, CONCURRENT_CYCLES, EVACUATION_FAILURES, FULL_COLLECTIONS,
    HUMONGOUS_ALLOCATIONS, MIXED_COLLECTIONS, PAUSED_MARKINGS, PROMOTED_BYTES, REFINEMENT_ROUNDS,
    RELOCATED_BYTES, REMARK_WORK, YOUNG_COLLECTIONS,
};
use crate::parts::compactor::Compactor;
use crate::parts::controller::{Controller, Cycle};
use crate::parts::crew::Crew;
use crate::parts::marking::{CONCURRENT_THREADS, ConcurrentMarking, FLOATING_GARBAGE, refuse_if_set};
use crate::parts::region_size::{REGION_SIZE, region_bytes};
use crate::parts::region_table::RegionTable;
use crate::parts::space::take_or_collect;
use crate::parts::trigger::{START_OCCUPANCY, Trigger};

/// Paths, for [`Memory::cover`].
pub const MIXED: &str = "a mixed collection";
/// See [`MIXED`].
pub const MID_MARKING: &str = "an evacuation that moves objects during marking";

/// The `g1` collector.
pub struct G1;

// SAFETY: an evacuation traces from the roots and from every card that may refer into its regions. A
// region is freed otherwise only when a finished marking has found nothing live in it.
unsafe impl Collector for G1 {
    const ABOUT: About = About {
        name: "g1",
        summary: "evacuates the young and the most profitable old regions, within a pause goal",
        settings: &[
            PAUSE_GOAL,
            REGION_SIZE,
            GENERATIONS,
            CONCURRENT,
            EAGER_REFINEMENT,
            MAX_AGE,
            START_OCCUPANCY,
            CONCURRENT_THREADS,
            FLOATING_GARBAGE,
        ],
    };
    const COUNTERS: &[&str] = &[
        YOUNG_COLLECTIONS,
        MIXED_COLLECTIONS,
        CONCURRENT_CYCLES,
        FULL_COLLECTIONS,
        EVACUATION_FAILURES,
        HUMONGOUS_ALLOCATIONS,
        PROMOTED_BYTES,
        RELOCATED_BYTES,
        REMARK_WORK,
        REFINEMENT_ROUNDS,
        CARDS_SCANNED,
        CARDS_WITH_POINTERS,
    ];

    fn default_barriers(options: &Options) -> Vec<(Role, &'static str)> {
        let marking = options.flag(&CONCURRENT).then_some((Role::Marking, "satb"));
        marking.into_iter().chain([(Role::Remembering, "g1-queue")]).collect()
    }

    fn check(config: &HeapConfig, barriers: Contract) -> Result<(), Refusal> {
        if barriers.remembering != Some(Precision::Regions) {
            return Err(Refusal::new("remembering", "g1 needs a barrier that remembers by region"));
        }
        if barriers.marking.is_none() {
            refuse_if_set(&config.options, &[CONCURRENT_THREADS, FLOATING_GARBAGE])?;
        }
        region_bytes(config.bytes, &config.options).map(drop)
    }

    fn build<M: Memory>(setup: &mut CollectorSetup<'_, '_, M>) -> Box<dyn Instance<M>> {
        let (arena, options) = (setup.arena(), setup.options().clone());
        let bytes = region_bytes((arena.whole().end.0 * GRANULE) as u64, &options).expect("it was checked");
        let (regions, tops, all_marks) =
            (Regions::new(setup, bytes), setup.table("tops at mark start", bytes), setup.marks());
        let marks = all_marks.below_tops(tops);
        let roles =
            setup.barriers(Geometry { marks: Some(marks), regions: Some(regions), ..Geometry::default() });
        let policy = Policy::new(regions.count(), regions.granules(), &options);
        Box::new(GarbageFirst {
            arena,
            regions,
            marks,
            tops,
            condemned: setup.table("condemned regions", bytes),
            remembering: roles.regions.expect("the barrier claims to remember by region"),
            marking: options.flag(&CONCURRENT).then(|| ConcurrentMarking::new(setup, marks, roles.marking)),
            has_generations: options.flag(&GENERATIONS),
            state: Monitor::new(State {
                table: RegionTable::new(arena.whole(), regions.granules()),
                policy,
                survivors: Vec::new(),
                old_growth: 0,
            }),
            crew: Crew::new(setup.gc_threads()),
            compactor: Compactor::new(setup, all_marks).within_regions(regions.granules()),
            controller: Controller::default(),
            refinement: Controller::default(),
            trigger: Trigger::new(regions.count() * regions.granules(), &options),
        })
    }
}

struct State {
    table: RegionTable,
    policy: Policy,
    /// The filled parts of the survivor regions.
    survivors: Vec<Area>,
    /// Regions that have become old, ever.
    old_growth: usize,
}

/// An instance of `g1`.
pub struct GarbageFirst<M: Memory> {
    arena: Arena<M>,
    regions: Regions<M>,
    marks: Marks<M>,
    tops: Table<M, u64>,
    /// Which regions the evacuation in progress takes.
    condemned: Table<M, u8>,
    remembering: Box<dyn RegionRemembering>,
    /// Absent if marking is done in a pause.
    marking: Option<ConcurrentMarking<M>>,
    has_generations: bool,
    state: M::Monitor<State>,
    crew: Crew<M>,
    compactor: Compactor<M>,
    controller: Controller<M>,
    refinement: Controller<M>,
    trigger: Trigger,
}

impl<M: Memory> GarbageFirst<M> {
    fn collect_and_take(&self, stopped: &Stopped<'_, M>, need: Need, buffers: &mut Vec<Buffer>) -> bool {
        stopped.rename(self.evacuate(stopped, true));
        if self.take(need, buffers) {
            return true;
        }
        stopped.rename("full");
        self.trigger.note_late();
        self.collect_full(stopped) && self.take(need, buffers)
    }

    fn start_cycle_if_due(&self) {
        let is_due = self.state.with(|state| {
            let not_old = self.regions.count() - state.table.old_count();
            let granules = |regions| regions * self.regions.granules();
            !state.policy.has_candidates()
                && self.trigger.is_due(granules(not_old), granules(state.policy.young_needs()))
        });
        if is_due {
            self.controller.request();
        }
    }

    /// One round of refinement, beside the mutators.
    pub fn refine(&self, context: &Context<'_, M>) {
        self.remembering.refine(&self.refinement.cycle(context));
    }
}

impl<M: Memory> Refinery for Cycle<'_, M> {
    fn handshake(&self) {
        self.context.handshake_all("card tables");
    }

    fn poll(&self) -> bool {
        Cycle::poll(self).is_ok()
    }
}

impl<M: Memory> Instance<M> for GarbageFirst<M> {
    fn refill(
        &self,
        context: &Context<'_, M>,
        need: Need,
        buffers: &mut Vec<Buffer>,
    ) -> Result<(), OutOfMemory> {
        let take = |buffers: &mut _| self.take(need, buffers);
        take_or_collect(context, buffers, take, |stopped, buffers| {
            self.collect_and_take(stopped, need, buffers)
        })?;
        if need.least > self.regions.granules() / 2 {
            context.events().count(HUMONGOUS_ALLOCATIONS, 1);
        }
        Ok(())
    }

    fn retire(&self, buffers: &[Buffer]) {
        self.take_back(buffers);
    }

    fn used_bytes(&self) -> Option<u64> {
        Some(self.state.with(|state| state.table.occupied_bytes()))
    }

    fn collect(&self, context: &Context<'_, M>, request: Request) {
        match request {
            Request::Young if self.has_generations => {
                context.pause("young", |stopped| stopped.rename(self.evacuate(stopped, true)))
            }
            Request::Young | Request::Full => context.pause("full", |stopped| _ = self.collect_full(stopped)),
            Request::Concurrent => self.controller.run_and_wait(context),
        }
    }

    fn run(&self, context: &Context<'_, M>) {
        let counter = if self.marking.is_some() { CONCURRENT_CYCLES } else { PAUSED_MARKINGS };
        self.controller.serve(context, counter, |cycle| self.cycle(cycle));
    }

    fn run_second(&self, context: &Context<'_, M>) {
        self.refinement.serve(context, REFINEMENT_ROUNDS, |cycle| {
            cycle.phase("refinement", || self.refine(context));
            Ok(())
        });
    }

    fn shut_down(&self) {
        self.controller.shut_down();
        self.refinement.shut_down();
    }
}
