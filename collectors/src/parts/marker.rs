//! The tri-color marker, for pauses and for marking beside the mutators.
//!
//! Whoever sets an object's `reached` bit makes it grey and owns the task of scanning it. The scan
//! first makes it black, by setting its `live` bits, and then reads its slots. That order is what
//! lets a barrier conclude, from an object that is not black, that its store will still be seen.

use gclab_runtime::address::{Area, Object, Position, Slots};
use gclab_runtime::arena::Arena;
use gclab_runtime::memory::Memory;
use gclab_runtime::memory::Ordering::SeqCst;
use gclab_runtime::roles::MarkWork;
use gclab_runtime::side::Marks;

use super::crew::{Claims, Crew, Worker};
use super::evacuator::is_near;
use super::starts::AreaScanner;
use super::worklist::Worklist;

/// A grey object, or the rest of a long array.
#[derive(Clone, Copy)]
struct Task {
    object: Object,
    first_slot: usize,
}

/// One marking, with the grey objects that it has yet to scan.
pub struct Marker<M: Memory> {
    tracer: Tracer<M, true>,
    scanner: AreaScanner<M, 0, 2>,
}

impl<M: Memory> Marker<M> {
    /// A marker with nothing grey. See [`MarkingNeeds`](gclab_runtime::roles::MarkingNeeds) for the fence.
    pub fn new(arena: Arena<M>, marks: Marks<M>, fence_before_scan: bool) -> Self {
        let tracer = Tracer { arena, marks, fence_before_scan, tasks: Worklist::default() };
        Self { tracer, scanner: AreaScanner::new(arena, marks.reached()) }
    }

    /// Makes an object grey if it is white.
    pub fn shade_one(&mut self, object: Object) {
        self.tracer.shade(object, object);
    }

    /// Whether anything is grey.
    pub fn has_work(&self) -> bool {
        !self.tracer.tasks.is_empty()
    }

    /// Scans until nothing is grey, with the world stopped.
    pub fn finish(&mut self, crew: &Crew<M>) {
        if crew.size() == 1 {
            self.drain::<false>(crew, &|| false)
        } else {
            self.drain::<true>(crew, &|| false)
        }
    }

    /// Scans beside the mutators, until nothing is grey or it `should_yield`.
    pub fn advance(&mut self, crew: &Crew<M>, should_yield: &(dyn Fn() -> bool + Sync)) {
        self.drain::<true>(crew, should_yield);
    }

    fn drain<const SHARED: bool>(&mut self, crew: &Crew<M>, should_yield: &(dyn Fn() -> bool + Sync)) {
        let Tracer { arena, marks, fence_before_scan, ref mut tasks } = self.tracer;
        if tasks.is_empty() {
            return;
        }
        let grey = tasks.split_off(tasks.len());
        let shares = Claims::<M, _>::new(grey.chunks(grey.len().div_ceil(crew.size())).collect());
        let unfinished = crew.share(|worker| {
            let mut tracer =
                Tracer::<M, SHARED> { arena, marks, fence_before_scan, tasks: Worklist::default() };
            tracer.tasks.extend(shares.claim().map_or(Vec::new(), |share| share.to_vec()));
            tracer.work(&worker, should_yield)
        });
        unfinished.into_iter().for_each(|rest| tasks.extend(rest));
    }
}

impl<M: Memory> MarkWork for Marker<M> {
    fn shade(&mut self, objects: &[Object]) {
        objects.iter().for_each(|&object| self.shade_one(object));
    }

    fn rescan(&mut self, objects: &[Object]) {
        let arena = self.tracer.arena;
        objects
            .iter()
            .for_each(|&object| self.tracer.scan(object, arena.slots(object, arena.header(object))));
    }

    fn rescan_area(&mut self, area: Area) {
        // This takes in grey objects too, which is harmless: they are reachable by the same rule.
        let area = area.within(self.tracer.marks.covered());
        self.scanner.scan(area, |object, slots| self.tracer.scan(object, slots));
    }
}

/// One worker. Unless it is `SHARED`, no other thread is writing mark bits.
struct Tracer<M: Memory, const SHARED: bool> {
    arena: Arena<M>,
    marks: Marks<M>,
    fence_before_scan: bool,
    tasks: Worklist<Task>,
}

impl<M: Memory, const SHARED: bool> Tracer<M, SHARED> {
    /// A longer array is scanned in pieces, which bounds the stack and lets others take the rest.
    const PIECE: usize = if M::IS_MODEL { 1 } else { 256 };

    /// Returns the tasks that it left undone in order to yield.
    fn work(&mut self, worker: &Worker<'_, M, Task>, should_yield: &dyn Fn() -> bool) -> Vec<Task> {
        let mut unfinished = Vec::new();
        loop {
            for _ in 0..Worker::<M, Task>::QUANTUM {
                let Some(task) = self.tasks.pop() else { break };
                self.perform(task);
            }
            if !self.tasks.is_empty() && should_yield() {
                unfinished.extend(self.tasks.split_off(self.tasks.len()));
            }
            worker.offer(&mut self.tasks);
            if self.tasks.is_empty() && !worker.find_work(&mut self.tasks) {
                return unfinished;
            }
        }
    }

    #[inline(always)]
    fn perform(&mut self, Task { object, first_slot }: Task) {
        let header = self.arena.header(object);
        if first_slot == 0 {
            self.marks.live().set_area::<SHARED>(self.arena.extent(object, header));
        }
        if !header.has_references() {
            return;
        }
        if self.fence_before_scan {
            M::fence(SeqCst);
        }
        let (piece, rest) = self.arena.slots(object, header).split(first_slot).1.split(Self::PIECE);
        if !rest.is_empty() {
            self.tasks.push(Task { object, first_slot: first_slot + Self::PIECE });
        }
        self.scan(object, piece);
    }

    #[inline(always)]
    fn scan(&mut self, holder: Object, slots: Slots<M>) {
        for slot in slots.iter() {
            if let Some(target) = self.arena.load(slot) {
                self.shade(holder, target);
            }
        }
    }

    #[inline(always)]
    fn shade(&mut self, holder: Object, object: Object) {
        if self.marks.is_white(object) && self.marks.reached().set::<SHARED>(object) {
            let task = Task { object, first_slot: 0 };
            if object != holder && is_near(holder.address(), object) {
                self.tasks.push(task);
            } else {
                self.arena.prefetch(object);
                self.tasks.push_delayed(task);
            }
        }
    }
}
