//! Copying the reachable objects out of a condemned part of the heap, in a pause.
//!
//! A worker copies an object into a buffer of its own, and then claims it by turning the header that
//! it copied into a forwarding pointer. If another worker did so first it takes back its copy and uses
//! the winner's. An object that finds no room is claimed the same way, as `kept`, and stays in place.

use std::sync::{Mutex, PoisonError};

use gclab_runtime::address::{Address, Area, GRANULE, Object, Position, Slot, Slots};
use gclab_runtime::arena::Arena;
use gclab_runtime::collector::{Buffer, Need};
use gclab_runtime::context::Stopped;
use gclab_runtime::header::Header;
use gclab_runtime::memory::Memory;
use gclab_runtime::roles::Remembered;
use gclab_runtime::side::Bitmap;

use super::crew::{Claims, Crew, Worker};
use super::starts::{AreaScanner, NewStarts};
use super::worklist::Worklist;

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
    /// Whether the object is to be evacuated.
    fn is_condemned(&self, object: Object) -> bool;

    /// Whether a later collection must know of `slot`, now that it refers to `target`.
    fn must_remember(&self, slot: Slot, target: Object) -> bool;

    /// The age at which objects are promoted, at most [`Header::MAX_AGE`].
    fn tenuring_age(&self) -> usize;

    /// Adds buffers to copy into, of which the first meets the need, or returns false.
    fn take(&self, destination: Destination, need: Need, buffers: &mut Vec<Buffer>) -> bool;

    /// Takes buffers back.
    fn retire(&self, destination: Destination, buffers: &[Buffer]);
}

/// The slots outside the condemned memory that may refer into it, in pieces for workers to claim.
#[derive(Default)]
pub struct Incoming {
    areas: Vec<Area>,
    lists: Vec<Piece>,
}

enum Piece {
    Areas(Vec<Area>),
    Objects(Vec<Object>),
    Slots(Vec<Slot>),
}

/// The path, for [`Memory::cover`], by which a remembering barrier's slow path takes effect.
pub const REMEMBERED_WORK: &str = "the barrier reporting a slot to a young collection";

const PIECE_ENTRIES: usize = 1024;

impl Remembered for Incoming {
    fn area(&mut self, area: Area) {
        self.areas.push(area);
    }

    fn objects(&mut self, objects: &[Object]) {
        self.lists.extend(objects.chunks(PIECE_ENTRIES).map(|objects| Piece::Objects(objects.to_vec())));
    }

    fn slots(&mut self, slots: &[Slot]) {
        self.lists.extend(slots.chunks(PIECE_ENTRIES).map(|slots| Piece::Slots(slots.to_vec())));
    }
}

impl Incoming {
    /// Whether nothing has been reported.
    pub fn is_empty(&self) -> bool {
        self.areas.is_empty() && self.lists.is_empty()
    }

    /// Areas are sorted, freed of overlaps, and grouped or cut to about equal sizes.
    fn into_pieces(mut self, piece_granules: usize) -> Vec<Piece> {
        self.areas.sort_by_key(|area| area.start);
        let (mut group, mut room, mut covered) = (Vec::new(), piece_granules, Address(0));
        for area in self.areas {
            let mut rest = area.split(covered.0.saturating_sub(area.start.0)).1;
            covered = covered.max(area.end);
            while !rest.is_empty() {
                let part;
                (part, rest) = rest.split(room);
                group.push(part);
                room -= part.granules();
                if room == 0 {
                    self.lists.push(Piece::Areas(std::mem::take(&mut group)));
                    room = piece_granules;
                }
            }
        }
        self.lists.push(Piece::Areas(group));
        self.lists
    }
}

/// What an evacuation did.
#[derive(Default)]
pub struct Outcome {
    /// Granules copied to survivor space, by their new age.
    pub survived: [usize; Header::MAX_AGE + 1],
    /// Granules promoted.
    pub promoted: usize,
    /// The objects that found no room. Their headers are still marked as kept.
    pub kept: Vec<Object>,
    /// The slots that the plan wanted remembered, in batches.
    pub remembered: Vec<Vec<Slot>>,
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
    let pieces = Claims::new(incoming.into_pieces(if M::IS_MODEL { 2 } else { (32 << 10) / GRANULE }));
    let finished = if crew.size() == 1 {
        run(stopped, crew, &pieces, starts, || Copier::<M, _, false>::new(arena, plan))
    } else {
        run(stopped, crew, &pieces, starts, || Copier::<M, _, true>::new(arena, plan))
    };
    finished.into_iter().fold(Outcome::default(), |mut total, (outcome, mut new_starts)| {
        // Only now, so that no worker took another's half-made copy for an object on a dirty card.
        new_starts.write(Some(&starts));
        std::iter::zip(&mut total.survived, outcome.survived)
            .for_each(|(total, granules)| *total += granules);
        total.promoted += outcome.promoted;
        total.kept.extend(outcome.kept);
        total.remembered.extend(outcome.remembered);
        total
    })
}

fn run<M: Memory, P: Plan, const SHARED: bool>(
    stopped: &Stopped<'_, M>,
    crew: &Crew<M>,
    pieces: &Claims<M, Piece>,
    starts: Bitmap<M>,
    new_copier: impl Fn() -> Copier<M, P, SHARED> + Sync,
) -> Vec<(Outcome, NewStarts)> {
    let mut first = new_copier();
    stopped
        .update_roots(|object| if first.plan.is_condemned(object) { first.forward(object) } else { object });
    let first = Mutex::new(Some(first));
    crew.share(|worker| {
        let first = (worker.index == 0).then(|| first.lock().unwrap_or_else(PoisonError::into_inner).take());
        let mut copier = first.flatten().unwrap_or_else(&new_copier);
        copier.work(&worker, pieces, AreaScanner::new(copier.arena, starts));
        copier.finish()
    })
}

/// Whether `target` is probably in the cache, or on its way, given that `from` was just read.
#[inline(always)]
pub(super) fn is_near(from: Address, target: Object) -> bool {
    const NEAR: usize = 2048 / GRANULE;
    (target.address().0 + NEAR).wrapping_sub(from.0) < 2 * NEAR
}

/// One worker's buffers in one destination.
struct Filling {
    destination: Destination,
    /// The buffer in use. Those before it in `buffers` are finished, and those after it untouched.
    current: Buffer,
    index: usize,
    buffers: Vec<Buffer>,
    /// A size that the destination has refused, so that it is not asked again for each object.
    refused: usize,
}

impl Filling {
    const WANTED: usize = (64 << 10) / GRANULE;

    fn new(destination: Destination) -> Self {
        Self { destination, current: Buffer::default(), index: 0, buffers: Vec::new(), refused: usize::MAX }
    }

    #[inline(always)]
    fn reserve(&mut self, plan: &impl Plan, granules: usize) -> Option<Address> {
        if self.current.top + granules > self.current.area.end
            && (granules >= self.refused || !self.advance(plan, granules))
        {
            return None;
        }
        let start = self.current.top;
        self.current.top = start + granules;
        Some(start)
    }

    #[cold]
    fn advance(&mut self, plan: &impl Plan, granules: usize) -> bool {
        self.save();
        let next =
            self.buffers.iter().skip(self.index + 1).position(|buffer| buffer.area.granules() >= granules);
        if let Some(skipped) = next {
            self.index += 1 + skipped;
        } else {
            self.retire(plan);
            let need = Need { least: granules, wanted: Self::WANTED.max(granules) };
            if !plan.take(self.destination, need, &mut self.buffers) {
                self.refused = granules;
                return false;
            }
        }
        self.current = self.buffers[self.index];
        true
    }

    fn save(&mut self) {
        if let Some(buffer) = self.buffers.get_mut(self.index) {
            *buffer = self.current;
        }
    }

    fn retire(&mut self, plan: &impl Plan) {
        self.save();
        if !self.buffers.is_empty() {
            plan.retire(self.destination, &self.buffers);
        }
        self.buffers.clear();
        (self.current, self.index) = (Buffer::default(), 0);
    }
}

/// One worker. Unless it is `SHARED`, it is the only one.
struct Copier<M: Memory, P, const SHARED: bool> {
    arena: Arena<M>,
    plan: P,
    /// Slots that referred to a condemned object when they were read.
    tasks: Worklist<Slot>,
    survivor: Filling,
    old: Filling,
    remembered: Vec<Slot>,
    new_starts: NewStarts,
    outcome: Outcome,
}

impl<M: Memory, P: Plan, const SHARED: bool> Copier<M, P, SHARED> {
    fn new(arena: Arena<M>, plan: P) -> Self {
        Self {
            arena,
            plan,
            tasks: Worklist::default(),
            survivor: Filling::new(Destination::Survivor),
            old: Filling::new(Destination::Old),
            remembered: Vec::new(),
            new_starts: NewStarts::default(),
            outcome: Outcome::default(),
        }
    }

    fn work(&mut self, worker: &Worker<'_, M, Slot>, pieces: &Claims<M, Piece>, mut scanner: AreaScanner<M>) {
        let arena = self.arena;
        while let Some(piece) = pieces.claim() {
            match piece {
                Piece::Areas(areas) => {
                    areas
                        .iter()
                        .for_each(|&area| scanner.scan(area, |_, slots| self.visit_incoming(slots.iter())));
                }
                Piece::Objects(objects) => {
                    for &object in objects {
                        self.visit_incoming(arena.slots(object, arena.header(object)).iter());
                    }
                }
                Piece::Slots(slots) => self.visit_incoming(slots.iter().copied()),
            }
        }
        loop {
            for _ in 0..Worker::<M, Slot>::QUANTUM {
                let Some(slot) = self.tasks.pop() else { break };
                self.update(slot);
            }
            worker.offer(&mut self.tasks);
            if self.tasks.is_empty() && !worker.find_work(&mut self.tasks) {
                return;
            }
        }
    }

    #[inline(always)]
    fn visit_incoming(&mut self, slots: impl Iterator<Item = Slot>) {
        for slot in slots {
            if let Some(target) = self.condemned_in(slot) {
                self.arena.prefetch(target);
                self.tasks.push_delayed(slot);
                self.update_ready();
            }
        }
    }

    #[inline(never)]
    fn update_ready(&mut self) {
        while let Some(slot) = self.tasks.pop_ready() {
            self.update(slot);
        }
    }

    #[inline(always)]
    fn condemned_in(&self, slot: Slot) -> Option<Object> {
        self.arena.load(slot).filter(|&target| self.plan.is_condemned(target))
    }

    /// A slot can be reported twice; the second visit finds it already updated.
    #[inline(always)]
    fn update(&mut self, slot: Slot) {
        let Some(target) = self.condemned_in(slot) else { return };
        let copy = self.forward(target);
        self.arena.store(slot, Some(copy));
        if self.plan.must_remember(slot, copy) {
            self.remembered.push(slot);
        }
    }

    /// Where a condemned object lives from now on.
    #[inline(always)]
    fn forward(&mut self, object: Object) -> Object {
        let arena = self.arena;
        let header = arena.header(object);
        if let Some(settled) = settled_place(object, header) {
            return settled;
        }
        let extent = arena.extent(object, header);
        let granules = extent.granules();
        let is_young = header.age() < self.plan.tenuring_age();
        let survivor = if is_young { self.survivor.reserve(&self.plan, granules) } else { None };
        let Some(place) = survivor.or_else(|| self.old.reserve(&self.plan, granules)) else {
            return self.keep(object, header);
        };
        let copy = Object::at(place);
        arena.copy(extent, place);
        arena.set_header(copy, if survivor.is_some() { header.older() } else { header });
        if let Err(winner) = self.claim(object, header, Header::forwarding_to(copy)) {
            if survivor.is_some() { &mut self.survivor } else { &mut self.old }.current.top = place;
            return winner;
        }
        if survivor.is_some() {
            self.outcome.survived[header.older().age()] += granules;
        } else {
            self.outcome.promoted += granules;
        }
        if header.has_references() {
            if survivor.is_none() {
                self.new_starts.add(copy);
            }
            self.scan(object, arena.slots(copy, header));
        }
        copy
    }

    /// Replaces the header that the copy was made under, or returns where another worker put the object.
    #[inline(always)]
    fn claim(&self, object: Object, seen: Header, claimed: Header) -> Result<(), Object> {
        if SHARED {
            self.arena
                .replace_header(object, seen, claimed)
                .map_err(|winner| winner.forwardee().unwrap_or(object))
        } else {
            self.arena.set_header(object, claimed);
            Ok(())
        }
    }

    #[cold]
    fn keep(&mut self, object: Object, header: Header) -> Object {
        if let Err(winner) = self.claim(object, header, header.with_kept(true)) {
            return winner;
        }
        self.outcome.kept.push(object);
        self.scan(object, self.arena.slots(object, header));
        object
    }

    /// Queues the slots of an object that came from `origin`. The first slot ends up on top.
    #[inline(always)]
    fn scan(&mut self, origin: Object, slots: Slots<M>) {
        for slot in slots.iter() {
            let Some(target) = self.condemned_in(slot) else { continue };
            if is_near(origin.address(), target) {
                self.tasks.push(slot);
            } else {
                self.arena.prefetch(target);
                self.tasks.push_delayed(slot);
            }
        }
    }

    fn finish(mut self) -> (Outcome, NewStarts) {
        self.survivor.retire(&self.plan);
        self.old.retire(&self.plan);
        self.outcome.remembered.push(self.remembered);
        (self.outcome, self.new_starts)
    }
}

/// Where the object lives, if some worker has already decided.
#[inline(always)]
fn settled_place(object: Object, header: Header) -> Option<Object> {
    header.forwardee().or(header.is_kept().then_some(object))
}
