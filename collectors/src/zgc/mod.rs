//! `zgc`: marking and relocation beside the mutators, both through one load barrier on colored pointers.
//!
//! No pass updates the pointers to moved objects. They stay stale until a mutator loads them or the next
//! marking comes by, so the forwarding table lives until that marking ends. The regions need not: each is
//! reused as soon as it is empty.

pub(crate) mod forwarding;
mod relocator;

use forwarding::{Forwarding, Healer};
use gclab_runtime::HeapConfig;
use gclab_runtime::address::Object;
use gclab_runtime::collector::{Collector, Instance};
use gclab_runtime::colored::{Pointer, PointerColor};
use gclab_runtime::context::Stopped;
use gclab_runtime::memory::Memory;
use gclab_runtime::options::{Options, Setting};
use gclab_runtime::plugin::{About, Refusal, Role};
use gclab_runtime::roles::{Contract, Loading};
use gclab_runtime::setup::CollectorSetup;
use gclab_runtime::side::Shared;
use relocator::{BarrierCalls, RegionRelocator};
pub use relocator::{IN_PLACE, LAST_READER, LOST_BLOCK, WAITED};

use crate::counters::{
    ALLOCATION_STALLS, CONCURRENT_CYCLES, FULL_COLLECTIONS, IN_PLACE_RELOCATIONS, MARK_END_RETRIES,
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

const RESERVE: Setting = reserve(0.01);
/// Whole blocks are copied, with no look at each object.
const COSTS: Costs = Costs { copying: 0.5, updating: 0.0 };

/// The `zgc` collector.
pub struct Zgc;

// SAFETY: a region is reused only when a finished marking has found nothing live in it, or when all that is
// live has a forwarding entry and no thread is reading it. Entries stay until no stale pointer is reachable.
unsafe impl Collector for Zgc {
    const ABOUT: About = About {
        name: "zgc",
        summary: "marks and relocates beside the mutators, with colored pointers",
        settings: &[REGION_SIZE, MAX_LIVE, RESERVE, START_OCCUPANCY, CONCURRENT_THREADS, FLOATING_GARBAGE],
    };
    const COUNTERS: &[&str] = &[
        CONCURRENT_CYCLES,
        ALLOCATION_STALLS,
        FULL_COLLECTIONS,
        RELOCATED_BYTES,
        MUTATOR_RELOCATED_BYTES,
        IN_PLACE_RELOCATIONS,
        REMARK_WORK,
        MARK_END_RETRIES,
    ];
    const NEEDS_WIDE_REFERENCES: bool = true;

    fn default_barriers(_: &Options) -> Vec<(Role, &'static str)> {
        vec![(Role::Load, "colored")]
    }

    fn check(config: &HeapConfig, barriers: Contract) -> Result<(), Refusal> {
        if barriers.load != Some(Loading::Colored) {
            return Err(Refusal::new("load", "zgc needs a barrier on colored pointers"));
        }
        region_bytes(config.bytes, &config.options).map(drop)
    }

    fn build<M: Memory>(setup: &mut CollectorSetup<'_, '_, M>) -> Box<dyn Instance<M>> {
        let reserve = setup.options().fraction(&RESERVE);
        let space = RegionSpace::new(setup, reserve, false);
        let (space, marks, forwarding) = (setup.share(space), setup.marks(), Forwarding::new(setup));
        let relocator = RegionRelocator::new(setup, space, marks, forwarding);
        let relocator = setup.share(relocator);
        let marking = RegionMarking::new(setup, space, marks, BarrierCalls(relocator));
        Driver::boxed(setup, ZgcCycle { marking, forwarding, relocator })
    }
}

pub(crate) struct ZgcCycle<M: Memory> {
    marking: RegionMarking<M, Healer<M>>,
    forwarding: Forwarding<M>,
    relocator: Shared<RegionRelocator<M>>,
}

impl<M: Memory> Algorithm<M> for ZgcCycle<M> {
    type Reader = Healer<M>;

    const STEPS: &[Step<Self, M>] = &[
        Step::Pause("mark start", |z, stopped, _| z.pause_mark_start(stopped)),
        Step::Concurrent(CONCURRENT_MARK, |z, shift| z.marking.advance(shift)),
        Step::Pause("mark end", |z, stopped, crew| z.marking.try_end(stopped, crew)),
        Step::Concurrent("survey", |z, shift| z.marking.survey(shift)),
        Step::Concurrent("select", |z, _| z.select()),
        Step::Pause("relocate start", |z, stopped, _| z.pause_relocate_start(stopped)),
        Step::Concurrent("concurrent relocate", Self::relocate),
        Step::Concurrent("reset", |z, shift| z.marking.reset(shift)),
    ];
    const SHORTAGE: Shortage = Shortage::Stall;

    fn marking(&self) -> &RegionMarking<M, Healer<M>> {
        &self.marking
    }

    fn compact(&self, stopped: &Stopped<'_, M>, crew: &Crew<M>) -> bool {
        let has_room = self.marking.compact(stopped, crew, self.healer());
        self.forget_forwarding();
        has_room
    }

    fn resolve(&self, bits: u64) -> Option<Object> {
        let relocation = &self.marking.relocation;
        match relocation.good_color().decode(bits) {
            Pointer::Good(object) => object,
            Pointer::Stale(old) if relocation.is_condemned(old) => self.forwarding.find(old).or(Some(old)),
            Pointer::Stale(object) | Pointer::Unmarked(object) => Some(object),
        }
    }

    fn shut_down(&self) {
        self.relocator.shut_down();
    }
}

impl<M: Memory> ZgcCycle<M> {
    fn healer(&self) -> Healer<M> {
        Healer::new(self.forwarding, self.marking.relocation)
    }

    fn pause_mark_start(&self, stopped: &Stopped<'_, M>) -> Next {
        let is_even = self.marking.space.progress().begun.is_multiple_of(2);
        let color = if is_even { PointerColor::MarkedEven } else { PointerColor::MarkedOdd };
        self.marking.relocation.set_good_color(color);
        self.marking.start(stopped, self.healer())
    }

    /// The marking has left every reachable pointer good, so no barrier looks at either relocation set.
    fn select(&self) -> Next {
        self.forget_forwarding();
        self.marking.condemn(COSTS, usize::MAX);
        self.relocator.prepare(&self.marking.condemned());
        Next::On
    }

    fn forget_forwarding(&self) {
        for region in self.marking.take_condemned() {
            self.marking.relocation.set_condemned(region, false);
            self.forwarding.clear(self.marking.space.area(region));
        }
    }

    fn pause_relocate_start(&self, stopped: &Stopped<'_, M>) -> Next {
        self.marking.relocation.set_good_color(PointerColor::Remapped);
        self.marking.move_roots(stopped, |object, copies| {
            self.relocator.relocate(object, copies, CopiedBy::Collector)
        });
        Next::On
    }

    fn relocate(&self, shift: &Shift<'_, M>) -> Next {
        let empty =
            |region, copies: &mut _| _ = self.relocator.try_empty(region, copies, CopiedBy::Collector);
        let next = self.marking.empty_condemned(shift, empty);
        if next == Next::On {
            self.relocator.await_claimants();
        }
        next
    }
}
