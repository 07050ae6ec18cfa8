//! `g1`: equal regions, of which each pause evacuates the young ones and the most profitable old ones.
//!
//! Marking finds out how much of each old region is live. It covers what lay in old regions when it began,
//! below each one's *top at mark start*; all else counts as live, and young objects are its roots.

mod cycle;
mod evacuation;
mod policy;
mod settings;
mod table;

use gclab_runtime::HeapConfig;
use gclab_runtime::address::{Area, GRANULE, Object};
use gclab_runtime::arena::Arena;
use gclab_runtime::collector::{Buffer, Collector, Instance, Need, OutOfMemory, Request};
use gclab_runtime::context::{Context, Stopped};
use gclab_runtime::memory::Ordering::Release;
use gclab_runtime::memory::{Memory, Monitor};
use gclab_runtime::options::Options;
use gclab_runtime::plugin::{About, Refusal, Role};
use gclab_runtime::roles::{Contract, Precision, Refinery, RegionRemembering};
use gclab_runtime::setup::{CollectorSetup, Geometry};
use gclab_runtime::side::{Marks, RegionKind, Regions, Table};
use policy::Policy;
use settings::{CONCURRENT, GENERATIONS, MAX_AGE, PAUSE_GOAL, REGION_SIZE, region_bytes};
use table::{RegionTable, Use};

use crate::counters::{
    CARDS_SCANNED, CARDS_WITH_POINTERS, CONCURRENT_CYCLES, EVACUATION_FAILURES, FULL_COLLECTIONS,
    HUMONGOUS_ALLOCATIONS, MIXED_COLLECTIONS, PAUSED_MARKINGS, PROMOTED_BYTES, REFINEMENT_ROUNDS,
    RELOCATED_BYTES, REMARK_WORK, YOUNG_COLLECTIONS,
};
use crate::parts::compactor::Compactor;
use crate::parts::controller::{Controller, Cycle};
use crate::parts::crew::Crew;
use crate::parts::marking::{CONCURRENT_THREADS, ConcurrentMarking, FLOATING_GARBAGE, refuse_if_set};
use crate::parts::space::{is_worth_going_on, take_or_collect};
use crate::parts::trigger::{START_OCCUPANCY, Trigger};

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
            setup.barriers(Geometry { young_start: None, marks: Some(marks), regions: Some(regions) });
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
                table: RegionTable::new(&regions),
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
    /// Gives a region another use, and tells the barrier.
    fn assign(&self, state: &mut State, region: usize, usage: Use) {
        let (kind, continued) = match usage {
            Use::Free => (RegionKind::Free, 0),
            Use::Eden | Use::Survivor => (RegionKind::Young, 0),
            Use::Old => (RegionKind::Old, 0),
            Use::Humongous { first } => (RegionKind::Old, region - first),
        };
        state.old_growth += usize::from(kind == RegionKind::Old);
        state.table.assign(region, usage);
        self.regions.set_kind(region, kind, continued);
        self.remembering.changed(region);
    }

    /// Takes memory from the open region of `usage`, or from a new one if there `may_be_more`.
    fn take_from(&self, state: &mut State, usage: Use, need: Need, may_be_more: bool) -> Option<Buffer> {
        state.table.bump(usage, need).or_else(|| {
            let region = state.table.free_region().filter(|_| may_be_more)?;
            self.assign(state, region, usage);
            state.table.bump(usage, need)
        })
    }

    /// Gives a mutator memory, without collecting.
    fn take(&self, need: Need, buffers: &mut Vec<Buffer>) -> bool {
        let half = self.regions.granules() / 2;
        let (buffer, should_refine) = self.state.with(|state| {
            if need.least > half {
                return (self.take_humongous(state, need.least), false);
            }
            let (usage, free) =
                (if self.has_generations { Use::Eden } else { Use::Old }, state.table.free_count());
            // No larger than half a region, so that no object in it can be.
            let buffer =
                self.take_from(state, usage, need.at_most(half), state.policy.allows_another_region());
            (buffer, state.table.free_count() < free && state.policy.took_a_region())
        });
        if should_refine {
            self.refinement.request();
        }
        buffers.extend(buffer);
        buffer.is_some()
    }

    fn take_humongous(&self, state: &mut State, granules: usize) -> Option<Buffer> {
        let count = granules.div_ceil(self.regions.granules());
        let first = state.table.free_run(count)?;
        (first..first + count).for_each(|region| self.assign(state, region, Use::Humongous { first }));
        let area = Area::new(self.regions.area(first).start, granules);
        state.table.fill(area);
        Some(Buffer::new(area))
    }

    fn collect_and_take(&self, stopped: &Stopped<'_, M>, need: Need, buffers: &mut Vec<Buffer>) -> bool {
        stopped.rename(self.evacuate(stopped, true));
        if self.take(need, buffers) {
            return true;
        }
        stopped.rename("full");
        self.trigger.was_late();
        self.collect_full(stopped) && self.take(need, buffers)
    }

    /// Returns whether it freed enough to go on.
    fn collect_full(&self, stopped: &Stopped<'_, M>) -> bool {
        self.controller.abandon(stopped);
        self.marking.iter().for_each(|marking| marking.abandon(stopped));
        self.marks.clear(self.arena.whole());
        let (filled, _) = self.compactor.collect(stopped, &self.crew, Some(&self.regions.starts));
        self.tops.clear(0..self.regions.count());
        let free = self.state.with(|state| {
            (0..self.regions.count()).for_each(|region| self.assign(state, region, Use::Free));
            for &area in &filled {
                let (first, last) = (
                    self.regions.index_of(area.start),
                    self.regions.index_of(Area::new(area.start, area.granules() - 1).end),
                );
                let object = Object::at(area.start);
                let is_humongous =
                    self.arena.granules(object, self.arena.header(object)) > self.regions.granules() / 2;
                for region in (first..=last).filter(|&region| self.regions.kind(region) == RegionKind::Free) {
                    self.assign(
                        state,
                        region,
                        if is_humongous { Use::Humongous { first } } else { Use::Old },
                    );
                }
                state.table.fill(area);
            }
            state.survivors.clear();
            state.policy.set_candidates(Vec::new());
            state.policy.plan_eden(state.table.free_count(), 0);
            state.table.free_count()
        });
        // Refinement rebuilds the remembered sets.
        self.remembering.record(&mut filled.into_iter());
        self.refinement.request();
        is_worth_going_on(free * self.regions.granules(), self.arena.whole())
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
            self.start_cycle_if_due();
        }
        Ok(())
    }

    fn retire(&self, buffers: &[Buffer]) {
        self.state.with(|state| buffers.iter().for_each(|&buffer| state.table.give_back(buffer)));
        // No barrier saw the initializing stores of objects born old.
        let is_old = |used: &Area| {
            !used.is_empty() && self.regions.kind(self.regions.index_of(used.start)) == RegionKind::Old
        };
        for used in buffers.iter().map(|buffer| buffer.used()).filter(is_old) {
            M::fence(Release);
            let holders = self.arena.objects(used).filter(|(_, header)| header.has_references());
            if holders.map(|(object, _)| self.regions.starts.set::<true>(object)).count() > 0 {
                self.remembering.record(&mut [used].into_iter());
            }
            self.born_old([used].into_iter());
        }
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
