//! A barrier that rides on `mark-compact`, which does not need it, to have its cost measured.
//!
//! An idle rider is shown a heap in which it has nothing to do: all is young, and no marking is in
//! progress. An active one is shown an old part, which is black, below a young part, which is white, in a
//! marking that never ends. What it produces is taken as often as a collector would, and dropped. A load
//! barrier is shown such a marking, or an evacuation that condemns nothing.

use std::time::{Duration, Instant};

use gclab_runtime::address::{Area, Object, Position, Slot};
use gclab_runtime::collector::Buffer;
use gclab_runtime::colored::{Pointer, PointerColor};
use gclab_runtime::context::{Context, Stopped};
use gclab_runtime::events::Events;
use gclab_runtime::memory::{Memory, Monitor};
use gclab_runtime::options::{Kind, Options, Setting};
use gclab_runtime::plugin::Role;
use gclab_runtime::roles::{MarkWork, Precision, Refinery, Remembered, Roles};
use gclab_runtime::setup::{CollectorSetup, Geometry};
use gclab_runtime::side::{RegionKind, Regions, Relocation, Relocator};

use crate::counters::{REFINEMENT_ROUNDS, RIDER_CARD_BYTES, RIDER_ENTRIES};
use crate::parts::region_size::default_region_bytes;
use crate::zgc::forwarding::{Forwarding, Healer};

/// The size of the old part.
pub(crate) const OLD_SHARE: Setting = Setting {
    name: "old_share",
    help: "the bottom share of the heap that an active rider takes to be old and black",
    kind: Kind::Fraction { default: 0.25, min: 0.0, max: 1.0 },
};

const ACTIVE: Setting = Setting { name: "rider_is_active", help: "", kind: Kind::Flag { default: false } };
const ROLE: &str = "rider_role";

/// How often a marker empties the logs, and how often it precleans or refinement runs.
const RELIEF: Duration = Duration::from_millis(1);
const ROUND: Duration = Duration::from_millis(20);

/// The options of a collector that is to carry a barrier of this role.
pub fn carrying(options: Options, role: Role, is_active: bool) -> Options {
    options.with(ROLE, role.key()).with(ACTIVE.name, is_active)
}

/// The role that [`carrying`] was given.
pub fn role(options: &Options) -> Option<Role> {
    Role::ALL.into_iter().find(|role| options.0.get(ROLE) == Some(&role.key().into()))
}

pub(crate) struct Rider<M: Memory> {
    /// Empty if it is idle.
    roles: Roles,
    old: Area,
    region_count: usize,
    /// For an active load barrier.
    relocation: Option<(Relocation<M>, Forwarding<M>)>,
    /// The heap, less any remainder that is no whole region.
    pub usable: Area,
    is_shut_down: M::Monitor<bool>,
}

impl<M: Memory> Rider<M> {
    /// Builds the barriers, which may be none.
    pub fn new(setup: &mut CollectorSetup<'_, '_, M>) -> Self {
        let (whole, contract, is_active) =
            (setup.arena().whole(), setup.contract(), setup.options().flag(&ACTIVE));
        let share = if is_active { setup.options().fraction(&OLD_SHARE) } else { 0.0 };
        let old = whole.split((whole.granules() as f64 * share) as usize).0;
        // Not the compactor's marks, which must stay white.
        let marks = contract.marking.map(|_| setup.marks()).inspect(|marks| {
            marks.live().set_area::<false>(old);
            marks.set_in_progress(is_active);
        });
        let region_bytes = default_region_bytes(whole.end.offset() as u64) as usize;
        let regions =
            (contract.remembering == Some(Precision::Regions)).then(|| Regions::new(setup, region_bytes));
        let relocation = contract.load.map(|_| Relocation::new(setup, region_bytes, NothingMoves));
        let roles = setup.barriers(Geometry { young_start: Some(old.end), marks, regions, relocation });
        let relocation = relocation.filter(|_| is_active).map(|relocation| {
            relocation.set_has_old_copies(true);
            relocation.set_good_color(PointerColor::MarkedEven);
            (relocation, Forwarding::new(setup))
        });
        let (mut region_count, mut usable) = (0, whole);
        if let Some((regions, barrier)) = regions.zip(roles.regions.as_ref()) {
            region_count = regions.count();
            usable.end = regions.area(region_count - 1).end;
            for region in 0..region_count {
                let is_old = regions.area(region).start < old.end;
                regions.set_kind(region, if is_old { RegionKind::Old } else { RegionKind::Young }, 0);
                barrier.changed(region);
            }
        }
        let roles = if is_active { roles } else { Roles::default() };
        Self { roles, old, region_count, relocation, usable, is_shut_down: Monitor::new(false) }
    }

    /// Empties the barrier, before the objects that it may have noted move.
    pub fn unload(&self, stopped: &Stopped<'_, M>) {
        let (roles, mut dropped) = (&self.roles, Dropped::default());
        roles.marking.iter().for_each(|barrier| barrier.hand_over(&mut dropped));
        roles.remembering.iter().for_each(|barrier| barrier.take(self.old, &mut dropped));
        roles
            .regions
            .iter()
            .for_each(|barrier| (0..self.region_count).for_each(|region| barrier.changed(region)));
        dropped.count(stopped.events());
    }

    /// Runs `compact`, with a reader if slots may have colors. It leaves them all bad, as a new marking does.
    pub fn without_colors<R>(&self, compact: impl FnOnce(Option<Healer<M>>) -> R) -> R {
        let Some((relocation, forwarding)) = self.relocation else { return compact(None) };
        relocation.set_good_color(PointerColor::Remapped);
        let result = compact(Some(Healer::new(forwarding, relocation)));
        relocation.set_good_color(PointerColor::MarkedEven);
        result
    }

    /// What a slot with these bits refers to.
    pub fn resolve(&self, bits: u64) -> Option<Object> {
        match self.relocation.map(|(relocation, _)| relocation.good_color().decode(bits)) {
            Some(Pointer::Good(object)) => object,
            Some(Pointer::Unmarked(object) | Pointer::Stale(object)) => Some(object),
            None => Object::decode(bits),
        }
    }

    /// The collector's thread, which does for the barrier what a marker or refiner would.
    pub fn run(&self, context: &Context<'_, M>) {
        let Roles { marking, regions, .. } = &self.roles;
        let nap = match (marking, regions) {
            (Some(_), _) => RELIEF,
            (_, Some(_)) => ROUND,
            _ => return,
        };
        let (mut dropped, mut last_round) = (Dropped::default(), Instant::now());
        while context.blocking(|| self.is_shut_down.wait_for(nap, |&mut is| is.then_some(()))).is_none() {
            marking.iter().for_each(|barrier| barrier.relieve(&mut dropped));
            if last_round.elapsed() >= ROUND {
                marking.iter().for_each(|barrier| barrier.hand_over(&mut dropped));
                if let Some(barrier) = regions {
                    barrier.refine(&Beside(context));
                    context.events().count(REFINEMENT_ROUNDS, 1);
                }
                std::mem::take(&mut dropped).count(context.events());
                last_round = Instant::now();
            }
        }
    }

    pub fn shut_down(&self) {
        self.is_shut_down.signal(|is| *is = true);
    }
}

struct NothingMoves;

impl Relocator for NothingMoves {
    fn current(&self, object: Object, _: &mut Buffer) -> Object {
        object
    }

    fn retire(&self, _: Buffer) {}
}

/// No object's start is noted, so refinement cleans the cards and reads no slot.
struct Beside<'a, M: Memory>(&'a Context<'a, M>);

impl<M: Memory> Refinery for Beside<'_, M> {
    fn handshake(&self) {
        self.0.handshake_all("card tables");
    }

    fn poll(&self) -> bool {
        self.0.poll();
        true
    }
}

/// Counts what a barrier hands over.
#[derive(Default)]
struct Dropped {
    entries: usize,
    card_bytes: usize,
}

impl Dropped {
    fn count(self, events: &Events) {
        let counts = [(RIDER_ENTRIES, self.entries), (RIDER_CARD_BYTES, self.card_bytes)];
        counts
            .into_iter()
            .filter(|&(_, amount)| amount > 0)
            .for_each(|(name, amount)| events.count(name, amount as u64));
    }
}

impl MarkWork for Dropped {
    fn shade(&mut self, objects: &[Object]) {
        self.objects(objects);
    }

    fn rescan(&mut self, objects: &[Object]) {
        self.objects(objects);
    }

    fn rescan_area(&mut self, area: Area) {
        self.area(area);
    }
}

impl Remembered for Dropped {
    fn area(&mut self, area: Area) {
        self.card_bytes += area.bytes();
    }

    fn area_and_overhang(&mut self, area: Area, _: Area) {
        self.area(area);
    }

    fn objects(&mut self, objects: &[Object]) {
        self.entries += objects.len();
    }

    fn slots(&mut self, slots: &[Slot]) {
        self.entries += slots.len();
    }
}
