//! The tri-color marker, for pauses and for marking beside the mutators.
//!
//! Whoever sets an object's `reached` bit makes it grey and owns the task of scanning it. The scan
//! first makes it black, by setting its `live` bits, and then reads its slots. That order is what
//! lets a barrier conclude, from an object that is not black, that its store will still be seen.

use gclab_runtime::address::{Area, Object, Slots};
use gclab_runtime::arena::Arena;
use gclab_runtime::context::Stopped;
use gclab_runtime::memory::Memory;
use gclab_runtime::memory::Ordering::SeqCst;
use gclab_runtime::roles::MarkWork;
use gclab_runtime::side::Marks;

use super::crew::{Claims, Crew, Worker};
use super::lookahead::Lookahead;
use super::starts::AreaScanner;
use super::worklist::{DelayLine, Worklist};

/// A grey object, or the rest of a long array.
#[derive(Clone, Copy)]
struct Task {
    object: Object,
    first_slot: usize,
}

/// How long concurrent marking goes on before it returns to its caller.
#[derive(Clone, Copy)]
pub struct Slice<'a> {
    /// Each worker does at most this many times [`Worker::QUANTUM`] tasks.
    pub quanta: usize,
    /// Ends the slice early.
    pub is_interrupted: &'a (dyn Fn() -> bool + Sync),
}

/// One marking, with the grey objects that it has yet to scan.
pub struct Marker<M: Memory> {
    tracer: Tracer<M, true>,
    scanner: AreaScanner<M, 0, 2>,
    received: usize,
}

impl<M: Memory> Marker<M> {
    /// A marker with nothing grey. See [`MarkingNeeds`](gclab_runtime::roles::MarkingNeeds) for the fence.
    pub fn new(arena: Arena<M>, marks: Marks<M>, fence_before_scan: bool) -> Self {
        let tracer = Tracer::new(arena, marks, fence_before_scan);
        Self { tracer, scanner: AreaScanner::new(arena, marks.reached()), received: 0 }
    }

    /// Marks all that is reachable, in one pause.
    pub fn mark_all(stopped: &Stopped<'_, M>, arena: Arena<M>, marks: Marks<M>, crew: &Crew<M>) {
        let mut marker = Self::new(arena, marks, false);
        stopped.visit_roots(|object| marker.shade_one(object));
        marker.finish(crew);
    }

    /// Makes an object grey if it is white.
    pub fn shade_one(&mut self, object: Object) {
        self.tracer.check(object);
        self.received += 1;
    }

    /// Whether anything is grey.
    pub fn has_work(&mut self) -> bool {
        self.tracer.check_all();
        !self.tracer.tasks.is_empty()
    }

    /// Has the objects that fill `area`, which were born black, scanned once.
    pub fn adopt(&mut self, area: Area) {
        for (object, _) in self.tracer.arena.objects(area).filter(|(_, header)| header.has_references()) {
            self.tracer.marks.reached().set::<true>(object);
            self.tracer.tasks.push(Task { object, first_slot: 0 });
            self.received += 1;
        }
    }

    /// Treats the objects that fill `area`, which marking does not cover, as roots.
    pub fn scan_as_roots(&mut self, area: Area) {
        let arena = self.tracer.arena;
        arena.objects(area).for_each(|(object, _)| self.rescan(&[object]));
    }

    /// How many objects and slots it has been asked to shade or rescan since the last call.
    pub fn take_received(&mut self) -> usize {
        std::mem::take(&mut self.received)
    }

    /// Scans until nothing is grey, with the world stopped.
    pub fn finish(&mut self, crew: &Crew<M>) {
        let unlimited = Slice { quanta: usize::MAX, is_interrupted: &|| false };
        if crew.size() == 1 {
            self.drain::<false>(crew, unlimited)
        } else {
            self.drain::<true>(crew, unlimited)
        }
    }

    /// Scans beside the mutators, until nothing is grey or the slice is over.
    pub fn advance(&mut self, crew: &Crew<M>, slice: Slice<'_>) {
        self.drain::<true>(crew, slice);
    }

    fn drain<const SHARED: bool>(&mut self, crew: &Crew<M>, slice: Slice<'_>) {
        // What the scanner remembers does not hold once more objects are black.
        self.scanner = AreaScanner::new(self.tracer.arena, self.tracer.marks.reached());
        self.tracer.check_all();
        let Tracer { arena, marks, fence_before_scan, ref mut tasks, .. } = self.tracer;
        if tasks.is_empty() {
            return;
        }
        let grey = tasks.split_off(tasks.len());
        let shares = Claims::<M, _>::new(grey.chunks(grey.len().div_ceil(crew.size())).collect());
        let unfinished = crew.share(|worker| {
            let mut tracer = Tracer::<M, SHARED>::new(arena, marks, fence_before_scan);
            tracer.tasks.extend(shares.claim().map_or(Vec::new(), |share| share.to_vec()));
            tracer.work(&worker, slice)
        });
        unfinished.into_iter().for_each(|rest| tasks.extend(rest));
    }
}

impl<M: Memory> MarkWork for Marker<M> {
    fn shade(&mut self, objects: &[Object]) {
        objects.iter().for_each(|&object| self.tracer.follow_far(object));
        self.received += objects.len();
    }

    fn rescan(&mut self, objects: &[Object]) {
        for &object in objects {
            let slots = self.tracer.arena.slots(object, self.tracer.arena.header(object));
            self.tracer.scan(object, slots);
            self.received += slots.len();
        }
    }

    fn rescan_area(&mut self, area: Area) {
        // This takes in grey objects too, which only does early what their own scan would do.
        self.scanner.scan(area.within(self.tracer.marks.covered()), |object, slots| {
            self.tracer.scan(object, slots);
            self.received += slots.len();
        });
    }
}

/// One worker. Unless it is `SHARED`, no other thread is writing mark bits.
struct Tracer<M: Memory, const SHARED: bool> {
    arena: Arena<M>,
    marks: Marks<M>,
    fence_before_scan: bool,
    tasks: Worklist<Task>,
    /// Far references whose mark bits are being fetched.
    unchecked: DelayLine<Object>,
    lookahead: Lookahead,
}

impl<M: Memory, const SHARED: bool> Tracer<M, SHARED> {
    /// A longer array is scanned in pieces, which spaces out the prefetches and lets others take the rest.
    const PIECE: usize = if M::IS_MODEL { 1 } else { 8 };

    fn new(arena: Arena<M>, marks: Marks<M>, fence_before_scan: bool) -> Self {
        let (tasks, unchecked, lookahead) = Default::default();
        Self { arena, marks, fence_before_scan, tasks, unchecked, lookahead }
    }

    /// Returns the tasks that it left undone when the slice ended.
    fn work(&mut self, worker: &Worker<'_, M, Task>, mut slice: Slice<'_>) -> Vec<Task> {
        let mut unfinished = Vec::new();
        loop {
            for _ in 0..Worker::<M, Task>::QUANTUM {
                let Some(task) = self.next_task() else { break };
                self.perform(task);
            }
            self.check_all();
            slice.quanta = slice.quanta.saturating_sub(1);
            if !self.tasks.is_empty() && (slice.quanta == 0 || (slice.is_interrupted)()) {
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
    fn next_task(&mut self) -> Option<Task> {
        self.tasks.pop().or_else(|| {
            self.check_all();
            self.tasks.pop()
        })
    }

    #[inline(always)]
    fn scan(&mut self, holder: Object, slots: Slots<M>) {
        for slot in slots.iter() {
            let Some(object) = self.arena.load(slot) else { continue };
            if !self.lookahead.is_near(holder, object) {
                self.follow_far(object);
            } else if self.make_grey(object) {
                self.tasks.push(Task { object, first_slot: 0 });
            }
        }
    }

    /// A far object costs two misses, its mark and then itself, and each gets a delay of its own.
    #[inline(always)]
    fn follow_far(&mut self, object: Object) {
        self.marks.reached().prefetch(object);
        if let Some(ready) = self.unchecked.push(object) {
            self.check(ready);
        }
    }

    #[inline(always)]
    fn check_all(&mut self) {
        while let Some(object) = self.unchecked.pop() {
            self.check(object);
        }
    }

    #[inline(always)]
    fn check(&mut self, object: Object) {
        if self.make_grey(object) {
            self.lookahead.fetch_far(&self.arena, object);
            self.tasks.push_delayed(Task { object, first_slot: 0 });
        }
    }

    /// Returns whether this worker made it so.
    #[inline(always)]
    fn make_grey(&self, object: Object) -> bool {
        self.marks.is_white(object) && self.marks.reached().set::<SHARED>(object)
    }
}
