//! Eden and two survivor spaces over an old generation, with their young and full collections.
//!
//! A full collection slides everything to the bottom. If it does not all fit the old
//! generation the heap is *overflowing*: all the free memory serves as eden, and the next collection
//! is a full one too.

use gclab_runtime::address::{Address, Area, GRANULE, Object, Position, Slot};
use gclab_runtime::arena::Arena;
use gclab_runtime::collector::{Buffer, Need};
use gclab_runtime::context::Stopped;
use gclab_runtime::memory::{Memory, Monitor};
use gclab_runtime::plugin::Refusal;
use gclab_runtime::roles::{Contract, Precision, Remembered, Remembering};
use gclab_runtime::setup::Setup;
use gclab_runtime::side::{Bitmap, Marks};

use super::layout::Layout;
use crate::counters::{PROMOTION_FAILURES, YOUNG_COLLECTIONS};
use crate::parts::compactor::Compactor;
use crate::parts::crew::Crew;
use crate::parts::evacuator::{Destination, Incoming, Outcome, Plan, REMEMBERED_WORK, evacuate};
use crate::parts::space::{BumpSpace, Space, is_worth_going_on};
use crate::parts::tenuring::Tenuring;

pub fn refuse_regions(barriers: Contract) -> Result<(), Refusal> {
    if barriers.remembering == Some(Precision::Regions) {
        return Err(Refusal::new(
            "remembering",
            "this barrier remembers by region, and the collector has no regions",
        ));
    }
    Ok(())
}

/// What one collection passes on to the next.
struct History {
    /// Which survivor space is empty.
    empty_survivor: usize,
    tenuring: Tenuring,
    /// A decaying average of the granules that young collections promote.
    usual_promotion: usize,
    is_overflowing: bool,
    /// Objects born old since the last collection. No barrier saw their initializing stores.
    born_old: Vec<Area>,
    /// The filled parts of the survivor space.
    survivors: Vec<Area>,
}

pub struct Generations<M: Memory, Old> {
    arena: Arena<M>,
    layout: Layout,
    eden: BumpSpace<M>,
    survivor: BumpSpace<M>,
    pub old: Old,
    /// A bit for each old object that has references.
    starts: Bitmap<M>,
    remembering: Box<dyn Remembering>,
    compactor: Compactor<M>,
    crew: Crew<M>,
    history: M::Monitor<History>,
}

impl<M: Memory, Old: Space> Generations<M, Old> {
    pub fn new(
        setup: &mut Setup<'_, M>,
        layout: Layout,
        old: Old,
        marks: Marks<M>,
        starts: Bitmap<M>,
        remembering: Option<Box<dyn Remembering>>,
        workers: usize,
    ) -> Self {
        Self {
            arena: setup.arena(),
            layout,
            eden: BumpSpace::new(layout.eden),
            survivor: BumpSpace::new(layout.survivors[0]),
            old,
            starts,
            remembering: remembering.expect("the barrier claims the remembering role"),
            compactor: Compactor::new(setup, marks),
            crew: Crew::new(workers),
            history: Monitor::new(History {
                empty_survivor: 1,
                tenuring: Tenuring::new(layout.max_age),
                usual_promotion: 0,
                is_overflowing: false,
                born_old: Vec::new(),
                survivors: Vec::new(),
            }),
        }
    }

    pub fn crew(&self) -> &Crew<M> {
        &self.crew
    }

    pub fn is_large(&self, need: Need) -> bool {
        need.least >= self.layout.large_granules
    }

    pub fn is_overflowing(&self) -> bool {
        self.history.with(|history| history.is_overflowing)
    }

    pub fn usual_promotion(&self) -> usize {
        self.history.with(|history| history.usual_promotion)
    }

    /// The areas that the last young collection's survivors fill.
    pub fn survivors(&self) -> Vec<Area> {
        self.history.with(|history| history.survivors.clone())
    }

    /// The most that a young collection could promote.
    pub fn young_granules(&self) -> usize {
        self.eden.used().granules() + self.survivor.used().granules()
    }

    pub fn occupied_bytes(&self) -> u64 {
        if self.is_overflowing() {
            return (self.arena.whole().bytes() - self.eden.free_granules() * GRANULE) as u64;
        }
        let survivors: usize =
            self.history.with(|history| history.survivors.iter().map(|area| area.bytes()).sum());
        self.old.occupied_bytes() + self.eden.occupied_bytes() + survivors as u64
    }

    /// Gives a mutator memory, without collecting.
    pub fn take(&self, need: Need, buffers: &mut Vec<Buffer>) -> bool {
        self.is_large(need) && self.old.take(Need::exactly(need.least), buffers)
            || self.eden.take(need, buffers)
    }

    pub fn retire(&self, buffers: &[Buffer]) {
        if buffers[0].area.start >= self.layout.young_start() || self.is_overflowing() {
            return self.eden.give_back(buffers);
        }
        for used in buffers.iter().map(|buffer| buffer.used()) {
            for (object, _) in self.arena.objects(used).filter(|(_, header)| header.has_references()) {
                self.starts.set::<true>(object);
                self.history.with(|history| history.born_old.push(used));
            }
        }
        self.old.give_back(buffers);
    }

    /// Whether the old generation probably has room for what a young collection would promote.
    pub fn can_collect_young(&self) -> bool {
        let free = self.old.free_granules();
        self.history.with(|history| !history.is_overflowing && free >= history.usual_promotion)
    }

    /// Returns false if promotion failed. Then a full collection must follow in the same pause.
    pub fn collect_young(&self, stopped: &Stopped<'_, M>) -> bool {
        let (layout, events, young) = (self.layout, stopped.events(), self.young_granules());
        let mut incoming = Incoming::default();
        events.phase("remembered set", || self.remembering.take(self.old.used(), &mut incoming));
        M::cover(REMEMBERED_WORK, !incoming.is_empty());
        let (size, old_room) = (layout.survivors[0].granules(), self.old.free_granules());
        let (empty_survivor, tenuring_age, room) = self.history.with(|history| {
            history.born_old.drain(..).for_each(|area| incoming.area(area));
            history.survivors.clear();
            let is_old_short = old_room < history.usual_promotion + 2 * size;
            let room = if is_old_short { size } else { history.tenuring.room(size) };
            (history.empty_survivor, history.tenuring.age(room), room)
        });
        let (from, to) = (layout.survivors[1 - empty_survivor], layout.survivors[empty_survivor]);
        let condemned = Area { start: from.start.min(layout.eden.start), end: from.end.max(layout.eden.end) };
        self.survivor.reset(to.split(room).0, to.start);

        let plan =
            YoungPlan { condemned, young_start: layout.young_start(), tenuring_age, generations: self };
        let outcome =
            events.phase("copy", || evacuate(stopped, &self.crew, self.arena, self.starts, plan, incoming));
        self.learn(stopped, &outcome, young);
        if !outcome.kept.is_empty() {
            events.count(PROMOTION_FAILURES, 1);
            return false;
        }
        outcome.remembered.iter().for_each(|slots| self.remembering.record(slots));
        self.eden.reset(layout.eden, layout.eden.start);
        self.arena.freed(condemned);
        events.count(YOUNG_COLLECTIONS, 1);
        true
    }

    fn learn(&self, stopped: &Stopped<'_, M>, outcome: &Outcome, young: usize) {
        outcome.count(stopped.events());
        self.history.with(|history| {
            history.empty_survivor = 1 - history.empty_survivor;
            history.tenuring.learn(outcome, young);
            history.usual_promotion = outcome.promoted.max((history.usual_promotion + outcome.promoted) / 2);
        });
    }

    /// Returns the free memory.
    pub fn collect_full(&self, stopped: &Stopped<'_, M>) -> Area {
        stopped.check_references();
        self.remembering.forget(self.layout.old);
        let (_, free) = self.compactor.collect(stopped, &self.crew, Some(&self.starts));
        self.history.with(|history| {
            history.born_old.clear();
            history.survivors.clear();
            // Or one large promotion would rule out young collections for good.
            history.usual_promotion -= history.usual_promotion / 8;
        });
        self.lay_out(free, free.start > self.layout.young_start());
        free
    }

    /// Runs a full collection and gives a mutator memory, unless the heap is out of it.
    pub fn collect_full_and_take(
        &self,
        stopped: &Stopped<'_, M>,
        need: Need,
        buffers: &mut Vec<Buffer>,
    ) -> bool {
        let free = self.collect_full(stopped);
        is_worth_going_on(free.granules(), self.arena.whole())
            && (self.take(need, buffers) || {
                // An object too large for either generation may still fit the two together.
                self.lay_out(free, true);
                self.take(need, buffers)
            })
    }

    fn lay_out(&self, free: Area, is_overflowing: bool) {
        let Layout { old, eden, .. } = self.layout;
        let (old_top, eden) = if is_overflowing { (old.end, free) } else { (free.start, eden) };
        self.old.reset(old, old_top);
        self.eden.reset(eden, eden.start);
        self.history.with(|history| history.is_overflowing = is_overflowing);
    }
}

struct YoungPlan<'a, M: Memory, Old> {
    condemned: Area,
    young_start: Address,
    tenuring_age: usize,
    generations: &'a Generations<M, Old>,
}

impl<M: Memory, Old> Clone for YoungPlan<'_, M, Old> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M: Memory, Old> Copy for YoungPlan<'_, M, Old> {}

impl<M: Memory, Old: Space> YoungPlan<'_, M, Old> {
    fn space(&self, destination: Destination) -> &dyn Space {
        match destination {
            Destination::Survivor => &self.generations.survivor,
            Destination::Old => &self.generations.old,
        }
    }
}

impl<M: Memory, Old: Space> Plan for YoungPlan<'_, M, Old> {
    const REMEMBERS_UNMOVED_TARGETS: bool = false;

    #[inline(always)]
    fn is_condemned(&self, object: Object) -> bool {
        self.condemned.contains(object)
    }

    #[inline(always)]
    fn must_remember(&self, slot: Slot, target: Object) -> bool {
        slot.address() < self.young_start && target.address() >= self.young_start
    }

    #[inline(always)]
    fn tenuring_age(&self, _: Object) -> usize {
        self.tenuring_age
    }

    fn take(&self, destination: Destination, need: Need, buffers: &mut Vec<Buffer>) -> bool {
        self.space(destination).take(need, buffers)
    }

    fn retire(&self, destination: Destination, buffers: &[Buffer]) {
        if destination == Destination::Survivor {
            self.generations
                .history
                .with(|history| history.survivors.extend(buffers.iter().map(|buffer| buffer.used())));
        }
        self.space(destination).give_back(buffers);
    }
}
