//! `shenandoah`: snapshot marking, then evacuation and a pass that updates references, all beside the mutators.
//!
//! An old copy's header forwards to the new one, so a condemned region is freed only when the pass has left no
//! reference into it. All copies need room at once, which limits how much a cycle can condemn.

mod evacuator;
mod updater;

pub use evacuator::KEPT;
use evacuator::{BarrierCalls, ConcurrentEvacuator};
use gclab_runtime::HeapConfig;
use gclab_runtime::address::{Area, Object};
use gclab_runtime::arena::Arena;
use gclab_runtime::collector::{Collector, Instance};
use gclab_runtime::context::Stopped;
use gclab_runtime::memory::{Memory, Monitor};
use gclab_runtime::options::{Kind, Options, Setting};
use gclab_runtime::plugin::{About, Refusal, Role};
use gclab_runtime::roles::{Contract, Loading};
use gclab_runtime::setup::CollectorSetup;
use gclab_runtime::side::Shared;
use updater::{Piece, Updater};

use crate::counters::{
    CONCURRENT_CYCLES, DEGENERATED_COLLECTIONS, FULL_COLLECTIONS, KEPT_OBJECTS, MARK_END_RETRIES,
    MUTATOR_RELOCATED_BYTES, RELOCATED_BYTES, REMARK_WORK,
};
use crate::parts::crew::Crew;
use crate::parts::marking::{CONCURRENT_THREADS, FLOATING_GARBAGE};
use crate::parts::region_size::{REGION_SIZE, region_bytes};
use crate::parts::trigger::START_OCCUPANCY;
use crate::relocating::{
    Algorithm, CONCURRENT_MARK, CopiedBy, Costs, Driver, MAX_LIVE, Next, RegionMarking, RegionSpace, Shift,
    Shortage, Step, reserve,
};

const RESERVE: Setting = reserve(0.05);
const PACING: Setting = Setting {
    name: "pacing",
    help: "delay mutators that would use up the heap before the cycle ends",
    kind: Kind::Flag { default: true },
};
const COSTS: Costs = Costs { copying: 1.5, updating: 0.5 };
/// The share of a region that copies can be expected to fill.
const PACKING: f64 = 0.9;

/// The `shenandoah` collector.
pub struct Shenandoah;

// SAFETY: a region is freed only when a finished marking has found nothing live in it, or when all that was
// live has moved and every slot that could refer to it has been updated.
unsafe impl Collector for Shenandoah {
    const ABOUT: About = About {
        name: "shenandoah",
        summary: "marks, evacuates and updates references beside the mutators",
        settings: &[
            REGION_SIZE,
            MAX_LIVE,
            RESERVE,
            PACING,
            START_OCCUPANCY,
            CONCURRENT_THREADS,
            FLOATING_GARBAGE,
        ],
    };
    const COUNTERS: &[&str] = &[
        CONCURRENT_CYCLES,
        DEGENERATED_COLLECTIONS,
        FULL_COLLECTIONS,
        RELOCATED_BYTES,
        MUTATOR_RELOCATED_BYTES,
        KEPT_OBJECTS,
        REMARK_WORK,
        MARK_END_RETRIES,
    ];

    fn default_barriers(_: &Options) -> Vec<(Role, &'static str)> {
        vec![(Role::Marking, "satb"), (Role::Load, "load-reference")]
    }

    fn check(config: &HeapConfig, barriers: Contract) -> Result<(), Refusal> {
        if barriers.load != Some(Loading::Forwarded) {
            return Err(Refusal::new("load", "shenandoah needs a barrier that follows forwarded headers"));
        }
        region_bytes(config.bytes, &config.options).map(drop)
    }

    fn build<M: Memory>(setup: &mut CollectorSetup<'_, '_, M>) -> Box<dyn Instance<M>> {
        let (reserve, paces) = (setup.options().fraction(&RESERVE), setup.options().flag(&PACING));
        let space = RegionSpace::new(setup, reserve, paces);
        let (arena, space, marks) = (setup.arena(), setup.share(space), setup.marks());
        let evacuator = ConcurrentEvacuator::new(setup, space, marks);
        let evacuator = setup.share(evacuator);
        let marking = RegionMarking::new(setup, space, marks, BarrierCalls(evacuator));
        Driver::boxed(setup, ShenandoahCycle { arena, marking, evacuator, born: Monitor::new(Vec::new()) })
    }
}

pub(crate) struct ShenandoahCycle<M: Memory> {
    arena: Arena<M>,
    marking: RegionMarking<M, Arena<M>>,
    evacuator: Shared<ConcurrentEvacuator<M>>,
    /// The objects that were born between the start of marking and that of evacuation.
    born: M::Monitor<Vec<Area>>,
}

impl<M: Memory> Algorithm<M> for ShenandoahCycle<M> {
    type Reader = Arena<M>;

    const STEPS: &[Step<Self, M>] = &[
        Step::Pause("init mark", |gc, stopped, _| gc.marking.start(stopped, gc.arena)),
        Step::Concurrent(CONCURRENT_MARK, |gc, shift| gc.marking.advance(shift)),
        Step::Pause("final mark", |gc, stopped, crew| gc.marking.try_end(stopped, crew)),
        Step::Concurrent("survey", |gc, shift| gc.marking.survey(shift)),
        Step::Concurrent("select", |gc, _| if gc.select() { Next::On } else { Next::To("reset") }),
        Step::Pause("init evacuation", |gc, stopped, _| gc.pause_init_evacuation(stopped)),
        Step::Concurrent("concurrent evacuation", Self::evacuate),
        Step::Pause("init update", |gc, stopped, _| gc.pause_init_update(stopped)),
        Step::Concurrent("concurrent update", Self::update),
        Step::Pause("final update", |gc, _, _| {
            gc.marking.relocation.set_has_old_copies(false);
            Next::On
        }),
        Step::Concurrent("cleanup", Self::clean_up),
        Step::Concurrent("reset", |gc, shift| gc.marking.reset(shift)),
    ];
    const SHORTAGE: Shortage = Shortage::Degenerate;

    fn marking(&self) -> &RegionMarking<M, Arena<M>> {
        &self.marking
    }

    fn compact(&self, stopped: &Stopped<'_, M>, crew: &Crew<M>) -> bool {
        self.marking.compact(stopped, crew, self.arena)
    }

    fn resolve(&self, bits: u64) -> Option<Object> {
        let may_be_old =
            |&object: &Object| self.is_evacuating() && self.marking.relocation.is_condemned(object);
        let object = Object::decode(bits);
        object.filter(may_be_old).and_then(|old| self.arena.header(old).forwardee()).or(object)
    }

    fn is_evacuating(&self) -> bool {
        self.marking.relocation.has_old_copies()
    }
}

impl<M: Memory> ShenandoahCycle<M> {
    /// Returns whether there is anything to evacuate.
    fn select(&self) -> bool {
        let space = &self.marking.space;
        let per_region = space.granules() as f64 * PACKING;
        let live = self.marking.condemn(COSTS, (space.room_to_promise() as f64 * per_region) as usize);
        if live > 0 {
            space.promise((live as f64 / per_region).ceil() as usize);
        }
        live > 0
    }

    /// From here on mutators hold only current copies, so the objects that they make need no updating.
    fn pause_init_evacuation(&self, stopped: &Stopped<'_, M>) -> Next {
        let RegionMarking { space, relocation, .. } = &self.marking;
        let born = space.take_born();
        self.born.with(|areas| *areas = born);
        relocation.set_has_old_copies(true);
        self.evacuator.set_copying(true);
        self.marking.move_roots(stopped, |object, copies| {
            self.evacuator.evacuate(object, copies, CopiedBy::Collector)
        });
        Next::On
    }

    fn evacuate(&self, shift: &Shift<'_, M>) -> Next {
        self.marking.empty_condemned(shift, |region, copies| self.evacuator.evacuate_region(region, copies))
    }

    /// The pause has brought in the mutators' last copies.
    fn pause_init_update(&self, _: &Stopped<'_, M>) -> Next {
        self.evacuator.set_copying(false);
        Next::On
    }

    fn update(&self, shift: &Shift<'_, M>) -> Next {
        let space = &self.marking.space;
        let marked = self.marking.staying().into_iter().map(|region| Piece::Marked(space.area(region)));
        let kept = self.marking.condemned().into_iter().filter(|&region| self.evacuator.has_kept(region));
        let filled = [self.born.with(|areas| areas.clone()), space.copies()].concat();
        let mut pieces: Vec<_> = filled.into_iter().map(Piece::Filled).collect();
        pieces.extend(marked.chain(kept.map(|region| Piece::Kept(space.area(region)))));
        shift.share_out(&pieces, |pieces| {
            let mut updater = Updater::new(self.arena, self.marking.marks, self.marking.relocation);
            pieces.for_each(|piece| updater.update(piece));
            shift.events.count(KEPT_OBJECTS, updater.finish());
        })
    }

    fn clean_up(&self, shift: &Shift<'_, M>) -> Next {
        let RegionMarking { space, marks, relocation, .. } = &self.marking;
        shift.share_out(&self.marking.condemned(), |regions| {
            for region in regions {
                relocation.set_condemned(region, false);
                marks.clear(space.area(region));
                if !self.evacuator.forget_kept(region) {
                    space.free(region);
                }
            }
        })
    }
}
