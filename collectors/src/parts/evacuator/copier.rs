//! One worker of an evacuation.

use gclab_runtime::address::{Object, Position, Slot};
use gclab_runtime::arena::Arena;
use gclab_runtime::header::Header;
use gclab_runtime::memory::Memory;
use gclab_runtime::side::Bitmap;

use super::claim::{self, settled_place};
use super::filling::Filling;
use super::incoming::Piece;
use super::{Destination, Outcome, Plan};
use crate::parts::crew::{Claims, Worker};
use crate::parts::lookahead::Lookahead;
use crate::parts::starts::{AreaScanner, NewStarts};
use crate::parts::worklist::Worklist;

/// A slot, and the condemned object that it referred to when it was read.
pub type Task = (Slot, Object);

/// One worker. Unless it is `SHARED`, it is the only one.
pub struct Copier<M: Memory, P, const SHARED: bool> {
    arena: Arena<M>,
    plan: P,
    tasks: Worklist<Task>,
    /// For each destination, one for objects without references and one for those with. Kept apart,
    /// the latter are dense, for mutators that follow pointers and for later collections.
    fillings: [[Filling; 2]; 2],
    lookahead: Lookahead,
    remembered: Vec<Slot>,
    new_starts: NewStarts,
    outcome: Outcome,
}

impl<M: Memory, P: Plan, const SHARED: bool> Copier<M, P, SHARED> {
    pub fn new(arena: Arena<M>, plan: P) -> Self {
        Self {
            arena,
            plan,
            tasks: Worklist::default(),
            fillings: [Destination::Survivor, Destination::Old]
                .map(|to| [Filling::new(to), Filling::new(to)]),
            lookahead: Lookahead::default(),
            remembered: Vec::new(),
            new_starts: NewStarts::default(),
            outcome: Outcome::default(),
        }
    }

    pub fn run(
        mut self,
        worker: &Worker<'_, M, Task>,
        pieces: &Claims<M, Piece>,
        starts: Bitmap<M>,
    ) -> (Outcome, NewStarts) {
        let arena = self.arena;
        let mut scanner = AreaScanner::new(arena, starts);
        while let Some(piece) = pieces.claim() {
            match piece {
                Piece::Roots(objects) => {
                    for &object in objects {
                        self.forward(object).1.inspect(|&task| self.tasks.push(task));
                    }
                    // So that what one thread reaches stays together, and apart from what another does.
                    self.drain::<true>(worker);
                }
                Piece::Areas(areas) => {
                    for &area in areas {
                        scanner.scan(area, |_, slots| self.visit_incoming(worker, slots.iter()));
                    }
                }
                Piece::Objects(objects) => {
                    for &object in objects {
                        self.visit_incoming(worker, arena.slots(object, arena.header(object)).iter());
                    }
                }
                Piece::Slots(slots) => self.visit_incoming(worker, slots.iter().copied()),
            }
        }
        self.drain::<true>(worker);
        while worker.find_work(&mut self.tasks) {
            self.drain::<true>(worker);
        }
        self.finish()
    }

    #[inline(always)]
    fn visit_incoming(&mut self, worker: &Worker<'_, M, Task>, slots: impl Iterator<Item = Slot>) {
        for slot in slots {
            if let Some(target) = self.condemned_in(slot) {
                self.lookahead.fetch_far(&self.arena, target);
                self.tasks.push_delayed((slot, target));
                self.drain::<false>(worker);
            }
        }
    }

    /// Does the tasks that are ready, or `ALL`.
    #[inline(never)]
    fn drain<const ALL: bool>(&mut self, worker: &Worker<'_, M, Task>) {
        loop {
            // The task that would be pushed last and popped first stays in registers.
            let mut next = None;
            for _ in 0..Worker::<M, Task>::QUANTUM {
                let Some(task) = next.or_else(|| if ALL { self.tasks.pop() } else { self.tasks.pop_ready() })
                else {
                    return;
                };
                next = self.update(task);
            }
            next.inspect(|&task| self.tasks.push(task));
            worker.offer(&mut self.tasks);
        }
    }

    #[inline(always)]
    fn condemned_in(&self, slot: Slot) -> Option<Object> {
        self.arena.load(slot).filter(|&target| self.plan.is_condemned(target))
    }

    /// A slot can be reported twice, and then gets the same value twice. Returns a task that it has not queued.
    #[inline(always)]
    fn update(&mut self, (slot, target): Task) -> Option<Task> {
        let (copy, next) = self.forward(target);
        self.arena.store(slot, Some(copy));
        if self.plan.must_remember(slot, copy) {
            self.remember(slot);
        }
        next
    }

    /// Copies lie side by side, so most slots share a card with the one before.
    #[inline(always)]
    fn remember(&mut self, slot: Slot) {
        let block = |slot: &Slot| slot.offset() / P::REMEMBERED_BYTES;
        if self.remembered.last().map(block) != Some(block(&slot)) {
            self.remembered.push(slot);
        }
    }

    /// Where a condemned object lives from now on, and a task that it has not queued.
    #[inline(always)]
    fn forward(&mut self, object: Object) -> (Object, Option<Task>) {
        let header = self.arena.header(object);
        // A branch, where an index would make the copy's address wait for the header.
        match settled_place(object, header) {
            Some(settled) => (settled, None),
            None if header.has_references() => self.copy::<true>(object, header),
            None => self.copy::<false>(object, header),
        }
    }

    #[inline(always)]
    fn copy<const HAS_REFERENCES: bool>(&mut self, object: Object, header: Header) -> (Object, Option<Task>) {
        let (arena, kind) = (self.arena, usize::from(HAS_REFERENCES));
        let extent = arena.extent(object, header);
        let granules = extent.granules();
        let tenuring_age = self.plan.tenuring_age(object);
        let is_young = header.age() < tenuring_age;
        let [survivors, old] = &mut self.fillings;
        let survivor = if is_young { survivors[kind].reserve(&self.plan, granules) } else { None };
        let Some(place) = survivor.or_else(|| old[kind].reserve(&self.plan, granules)) else {
            return (self.keep(object, header), None);
        };
        let new = if survivor.is_some() { header.older() } else { header };
        let copy = match claim::copy::<M, SHARED>(&arena, extent, place, [header, new]) {
            Ok(copy) => copy,
            Err(winner) => {
                self.fillings[usize::from(survivor.is_none())][kind].undo(place);
                return (winner, None);
            }
        };
        if header.age() > 0 && tenuring_age > 0 {
            self.outcome.survived_again += granules;
        }
        if survivor.is_some() {
            self.outcome.survived[header.older().age()] += granules;
        } else {
            self.outcome.promoted += granules;
            if HAS_REFERENCES {
                self.new_starts.add(copy);
            }
        }
        (copy, if HAS_REFERENCES { self.scan(object, copy, header) } else { None })
    }

    #[cold]
    fn keep(&mut self, object: Object, header: Header) -> Object {
        if let Err(winner) = claim::keep::<M, SHARED>(&self.arena, object, header) {
            return winner;
        }
        self.outcome.kept.push(object);
        self.scan(object, object, header).inspect(|&task| self.tasks.push(task));
        object
    }

    /// Queues the slots of `copy`, but for one that it returns. It reads them in `origin`, which need not wait
    /// for the copying.
    #[inline(always)]
    fn scan(&mut self, origin: Object, copy: Object, header: Header) -> Option<Task> {
        let (arena, mut kept) = (self.arena, None);
        for original in arena.slots(origin, header).iter() {
            let Some(target) = arena.load(original) else { continue };
            let slot = original.moved(origin, copy);
            if !self.plan.is_condemned(target) {
                if P::REMEMBERS_UNMOVED_TARGETS && self.plan.must_remember(slot, target) {
                    self.remember(slot);
                }
                continue;
            }
            if self.lookahead.is_near(origin, target) {
                kept.replace((slot, target)).inspect(|&earlier| self.tasks.push(earlier));
            } else {
                self.lookahead.fetch_far(&arena, target);
                self.tasks.push_delayed((slot, target));
            }
        }
        kept
    }

    fn finish(mut self) -> (Outcome, NewStarts) {
        self.fillings.iter_mut().flatten().for_each(|filling| filling.retire(&self.plan));
        self.outcome.remembered.push(self.remembered);
        (self.outcome, self.new_starts)
    }
}
