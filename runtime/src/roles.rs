//! The collector's side of a barrier. A collector is written against these roles and never against
//! one barrier. The calls are dynamic and take batches, so it is compiled once for all barriers.

use crate::address::{Area, Object, Slot};
use crate::plugin::Role;

/// What a barrier, or a set of them, offers to a collector and needs from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Contract {
    /// Present if it fills the marking role.
    pub marking: Option<MarkingNeeds>,
    /// Present if it fills the remembering role.
    pub remembering: Option<Precision>,
    /// Present if it fills the load role.
    pub load: Option<Loading>,
}

impl Contract {
    /// Fills no role.
    pub const NONE: Self = Self { marking: None, remembering: None, load: None };

    /// Of a marking barrier.
    pub const fn marking(needs: MarkingNeeds) -> Self {
        Self { marking: Some(needs), ..Self::NONE }
    }

    /// Of a remembering barrier.
    pub const fn remembering(precision: Precision) -> Self {
        Self { remembering: Some(precision), ..Self::NONE }
    }

    /// Of a load barrier.
    pub const fn load(loading: Loading) -> Self {
        Self { load: Some(loading), ..Self::NONE }
    }

    /// Of a marking barrier and one of another role together, if any collector could run such a pair.
    /// Only cards stay valid while old objects are freed beside the mutators, and only a snapshot keeps
    /// the last pause of marking as short as those of concurrent relocation.
    pub const fn paired(marking: Self, other: Self) -> Option<Self> {
        let Self { marking: Some(needs), remembering: None, load: None } = marking else { return None };
        let is_pair = match (other.marking, other.remembering, other.load) {
            (None, Some(Precision::Card(_) | Precision::Regions), None) => true,
            (None, None, Some(Loading::Forwarded)) => !needs.rescan_roots && !needs.rescan_new_objects,
            _ => false,
        };
        if is_pair { Some(Self { marking: Some(needs), ..other }) } else { None }
    }

    /// Whether it fills `role`.
    pub const fn fills(self, role: Role) -> bool {
        match role {
            Role::Marking => self.marking.is_some(),
            Role::Remembering => self.remembering.is_some(),
            Role::Load => self.load.is_some(),
        }
    }
}

/// How a load barrier tells that a reference may lead to an old copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loading {
    /// By [its color](crate::colored). Such a barrier also marks what it loads, and gives [`Roles::marking`].
    Colored,
    /// By the phase and the object's region. Slots hold plain references.
    Forwarded,
}

/// What a marking barrier leaves to the collector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MarkingNeeds {
    /// Remark must scan the roots again, young objects among them. New objects may then be born
    /// white; without it they must be born black.
    pub rescan_roots: bool,
    /// Objects born black must be scanned once, since initializing stores have no barrier.
    pub rescan_new_objects: bool,
    /// The marker must put a StoreLoad fence between blackening an object and reading its slots.
    pub fence_before_scan: bool,
    /// All roots must be scanned in one pause, not thread by thread.
    pub roots_in_one_pause: bool,
}

impl MarkingNeeds {
    /// For a barrier that keeps all that was reachable when marking began.
    pub const SNAPSHOT: Self = Self {
        rescan_roots: false,
        rescan_new_objects: false,
        fence_before_scan: false,
        roots_in_one_pause: true,
    };

    /// For a barrier that reports each reference to a white object stored in a black one.
    pub const INCREMENTAL: Self = Self { rescan_roots: true, rescan_new_objects: true, ..Self::SNAPSHOT };
}

/// What a remembering barrier records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// The card that was written, in a table that a marking barrier may share.
    Card(CardMarking),
    /// A card, by a rule that no marking barrier can rely on.
    UnsharedCard,
    /// An object that was written.
    Object,
    /// A slot that was written.
    Slot,
    /// For each region, the cards that refer into it. Such a barrier implements [`RegionRemembering`].
    Regions,
}

/// How a barrier marks a card after a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CardMarking {
    /// With a bare store.
    Always,
    /// With a store only if a load finds the card clean.
    IfClean,
}

/// The collector's side of a barrier set.
#[derive(Default)]
pub struct Roles {
    /// The marking barrier.
    pub marking: Option<Box<dyn Marking>>,
    /// The remembering barrier.
    pub remembering: Option<Box<dyn Remembering>>,
    /// The remembering barrier, if it works by region.
    pub regions: Option<Box<dyn RegionRemembering>>,
}

impl Roles {
    /// Of a barrier that remembers by region.
    pub fn regions(barrier: impl RegionRemembering + 'static) -> Self {
        Self { regions: Some(Box::new(barrier)), ..Self::default() }
    }

    /// Of a marking barrier.
    pub fn marking(barrier: impl Marking + 'static) -> Self {
        Self { marking: Some(Box::new(barrier)), ..Self::default() }
    }

    /// Of a remembering barrier.
    pub fn remembering(barrier: impl Remembering + 'static) -> Self {
        Self { remembering: Some(Box::new(barrier)), ..Self::default() }
    }
}

/// Keeps concurrent marking from missing an object.
pub trait Marking: Send + Sync {
    /// Gives the marker the work that mutators have made for it, and forgets that work.
    ///
    /// One collector thread calls this, now and then beside the mutators, and once more at remark,
    /// when every mutator has flushed.
    fn hand_over(&self, marker: &mut dyn MarkWork);

    /// Like [`Marking::hand_over`], but called often while the marker still has grey objects. It is
    /// for work that would otherwise pile up.
    fn relieve(&self, _marker: &mut dyn MarkWork) {}

    /// A young collection is about to take the remembering barrier's entries, in the middle of a
    /// marking. Young objects will move; a marker ignores their addresses.
    fn before_young_collection(&self) {}

    /// Forgets what mutators noted while no marking was in progress, or for one that was abandoned.
    /// It is called before a marking begins.
    fn reset(&self) {
        self.hand_over(&mut Discard);
    }
}

/// What a marking barrier can ask of the marker.
pub trait MarkWork {
    /// Makes these objects grey if they are white.
    fn shade(&mut self, objects: &[Object]);

    /// Like [`MarkWork::shade`], but it need not copy them.
    fn shade_batch(&mut self, objects: Vec<Object>) {
        self.shade(&objects);
    }

    /// Scans these black objects again.
    fn rescan(&mut self, objects: &[Object]);

    /// Scans again the slots of black objects that lie in `area`.
    fn rescan_area(&mut self, area: Area);
}

/// Knows every slot of an old object that refers to a young one. It is called only in pauses, when
/// every mutator has flushed.
pub trait Remembering: Send + Sync {
    /// Reports at least all such slots in `old`, and forgets them.
    fn take(&self, old: Area, into: &mut dyn Remembered);

    /// Remembers slots in which the collector itself left a reference to a young object.
    fn record(&self, slots: &[Slot]);

    /// Forgets everything in `old`, whose objects are about to move or die.
    fn forget(&self, old: Area) {
        self.take(old, &mut Discard);
    }
}

/// Knows every slot of an old region that refers into another region. Each lies on a *pending* card,
/// or on one in the remembered set of the region that it refers into.
pub trait RegionRemembering: Send + Sync {
    /// In a pause: shows `visit` the pending cards, which stay so, and the cards of old regions in the sets
    /// of the `condemned` ones, which it empties. Each area lies in one region.
    fn take(&self, condemned: &[usize], visit: &mut dyn FnMut(Area));

    /// Makes the cards of these areas pending. They were written without the barrier.
    fn record(&self, areas: &mut dyn Iterator<Item = Area>);

    /// The region has another kind now. It was empty, or no longer has what the barrier knew of it.
    fn changed(&self, region: usize);

    /// Beside the mutators: turns pending cards into entries of remembered sets. One thread calls it.
    fn refine(&self, refinery: &dyn Refinery);

    /// For the heap checker, in a pause: whether it knows that `slot` may refer into `region`.
    fn covers(&self, slot: Slot, region: usize) -> bool;

    /// In a pause: how many cards a region's set stands for.
    fn cards_into(&self, region: usize) -> usize;

    /// In a pause: gives `count` its counters.
    fn report(&self, count: &mut dyn FnMut(&'static str, u64));
}

/// What the collector does for [`RegionRemembering::refine`].
pub trait Refinery {
    /// Returns when every mutator has passed a safepoint.
    fn handshake(&self);

    /// Lets a pause happen. Returns false if refinement should end.
    fn poll(&self) -> bool;
}

/// Receives what a remembering barrier recorded, at its own precision.
pub trait Remembered {
    /// Any slot in `area`.
    fn area(&mut self, area: Area);

    /// Any slot in `area`, or of an object that starts there and ends within `old`.
    fn area_and_overhang(&mut self, area: Area, old: Area) {
        self.area(Area { end: old.end, ..area });
    }

    /// Any slot of these objects.
    fn objects(&mut self, objects: &[Object]);

    /// These slots.
    fn slots(&mut self, slots: &[Slot]);
}

struct Discard;

impl MarkWork for Discard {
    fn shade(&mut self, _: &[Object]) {}
    fn rescan(&mut self, _: &[Object]) {}
    fn rescan_area(&mut self, _: Area) {}
}

impl Remembered for Discard {
    fn area(&mut self, _: Area) {}
    fn objects(&mut self, _: &[Object]) {}
    fn slots(&mut self, _: &[Slot]) {}
}
