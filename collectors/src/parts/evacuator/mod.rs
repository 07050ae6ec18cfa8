//! Copying the reachable objects out of a condemned part of the heap, in a pause.
//!
//! A worker copies an object into a buffer of its own, and then claims it by turning the header that
//! it copied into a forwarding pointer. If another worker did so first it takes back its copy and uses
//! the winner's. An object that finds no room is claimed the same way, as `kept`, and stays in place.

pub(crate) mod claim;
mod copier;
mod filling;
mod incoming;

use claim::settled_place;
use copier::Copier;
use gclab_runtime::address::{GRANULE, Object, Slot};
use gclab_runtime::arena::Arena;
use gclab_runtime::collector::{Buffer, Need};
use gclab_runtime::context::Stopped;
use gclab_runtime::events::Events;
use gclab_runtime::header::Header;
use gclab_runtime::memory::Memory;
use gclab_runtime::side::Bitmap;
pub use incoming::{Incoming, REMEMBERED_WORK};

use super::crew::{Claims, Crew};
use crate::counters::{PROMOTED_BYTES, RELOCATED_BYTES};

/// Paths, for [`Memory::cover`].
pub const LOST_COPY: &str = "a worker losing the race to copy an object";
/// See [`LOST_COPY`].
pub const LOST_KEEP: &str = "a worker losing the race to keep an object in place";

/// Where a copy goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// It stays young.
    Survivor,
    /// It is promoted.
    Old,
}

/// A collector's side of one evacuation.
pub trait Plan: Copy + Send + Sync {
    /// Whether a copy's slot may need remembering although its target stays where it is.
    const REMEMBERS_UNMOVED_TARGETS: bool;
    /// A remembered slot stands for all in its aligned block of this many bytes.
    const REMEMBERED_BYTES: usize = 1;

    /// Whether the object is to be evacuated.
    fn is_condemned(&self, object: Object) -> bool;

    /// Whether a later collection must know of `slot`, now that it refers to `target`.
    fn must_remember(&self, slot: Slot, target: Object) -> bool;

    /// The age from which this object is promoted, at most [`Header::MAX_AGE`].
    fn tenuring_age(&self, object: Object) -> usize;

    /// Adds buffers to copy into, of which the first meets the need, or returns false.
    fn take(&self, destination: Destination, need: Need, buffers: &mut Vec<Buffer>) -> bool;

    /// Takes buffers back.
    fn retire(&self, destination: Destination, buffers: &[Buffer]);
}

/// What an evacuation did.
#[derive(Default)]
pub struct Outcome {
    /// Granules copied to survivor space, by their new age.
    pub survived: [usize; Header::MAX_AGE + 1],
    /// Granules copied out of survivor space.
    pub survived_again: usize,
    /// Granules promoted.
    pub promoted: usize,
    /// The objects that found no room. Their headers are still marked as kept.
    pub kept: Vec<Object>,
    /// The slots that the plan wanted remembered, in batches.
    pub remembered: Vec<Vec<Slot>>,
}

impl Outcome {
    /// Granules copied.
    pub fn copied(&self) -> usize {
        self.promoted + self.survived.iter().sum::<usize>()
    }

    /// Adds it to the counters.
    pub fn count(&self, events: &Events) {
        events.count(PROMOTED_BYTES, (self.promoted * GRANULE) as u64);
        events.count(RELOCATED_BYTES, (self.copied() * GRANULE) as u64);
    }
}

/// Evacuates all that the roots and `incoming` reach. `starts` has a bit for each old object with
/// references, and gains one for each that is promoted.
pub fn evacuate<M: Memory>(
    stopped: &Stopped<'_, M>,
    crew: &Crew<M>,
    arena: Arena<M>,
    starts: Bitmap<M>,
    plan: impl Plan,
    incoming: Incoming,
) -> Outcome {
    let mut roots = Vec::new();
    stopped.visit_roots(|object| roots.extend(plan.is_condemned(object).then_some(object)));
    let pieces = Claims::new(incoming.into_pieces(&roots, arena, starts));
    let finished = if crew.size() == 1 {
        crew.share(|worker| Copier::<M, _, false>::new(arena, plan).run(&worker, &pieces, starts))
    } else {
        crew.share(|worker| Copier::<M, _, true>::new(arena, plan).run(&worker, &pieces, starts))
    };
    stopped.update_roots(|object| {
        if plan.is_condemned(object) {
            settled_place(object, arena.header(object)).unwrap_or(object)
        } else {
            object
        }
    });
    finished.into_iter().fold(Outcome::default(), |mut total, (outcome, mut new_starts)| {
        // Only now, so that no worker took another's half-made copy for an object on a dirty card.
        new_starts.write(Some(&starts));
        std::iter::zip(&mut total.survived, outcome.survived)
            .for_each(|(total, granules)| *total += granules);
        total.survived_again += outcome.survived_again;
        total.promoted += outcome.promoted;
        total.kept.extend(outcome.kept);
        total.remembered.extend(outcome.remembered);
        total
    })
}
