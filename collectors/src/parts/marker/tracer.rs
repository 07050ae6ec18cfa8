//! One worker of the marker.

use gclab_runtime::address::{Area, Object, Position, Slots};
use gclab_runtime::arena::Arena;
use gclab_runtime::memory::Ordering::SeqCst;
use gclab_runtime::memory::{Memory, Monitor};
use gclab_runtime::side::{Bitmap, Marks};

use super::{DEFERRED, HALVED, Slice, SlotReader};
use crate::parts::crew::Worker;
use crate::parts::lookahead::Lookahead;
use crate::parts::pieces::PIECE_ENTRIES;
use crate::parts::starts::{AreaScanner, NewStarts};
use crate::parts::worklist::{DelayLine, Worklist};

/// An object to scan, or part of a long array.
#[derive(Clone, Copy)]
pub struct Task {
    object: Object,
    first_slot: u32,
    /// It may lie beyond the last.
    end_slot: u32,
}

impl Task {
    pub fn new(object: Object) -> Self {
        Self { object, first_slot: 0, end_slot: u32::MAX }
    }
}

/// A piece of work that waits for any worker.
pub enum Job {
    Scan(Vec<Task>),
    Shade(Vec<Object>),
    /// The slots of reached objects in these areas.
    Rescan(Vec<Area>),
    /// The objects that fill this area, which were born black.
    Adopt(Area),
}

impl Job {
    pub fn is_log(&self) -> bool {
        matches!(self, Self::Shade(_))
    }
}

/// Unless it is `SHARED`, no other thread is writing mark bits.
pub struct Tracer<M: Memory, R, const SHARED: bool> {
    reader: R,
    arena: Arena<M>,
    marks: Marks<M>,
    fence_before_scan: bool,
    /// Mutators write only `live` bits, so the only worker can set `reached` ones with plain stores.
    is_only_worker: bool,
    tasks: Worklist<Task>,
    /// Far references whose mark bits are being fetched.
    unchecked: DelayLine<Object>,
    /// Neighbouring objects that have been scanned, and are yet to be made black together.
    blackening: Area,
    /// A word of the `reached` bitmap, and the bits that this worker is yet to set in it.
    greying: (usize, u64),
    lookahead: Lookahead,
}

impl<M: Memory, R: SlotReader, const SHARED: bool> Tracer<M, R, SHARED> {
    /// A longer array is scanned in pieces, which spaces out the prefetches and lets others take the rest.
    const PIECE: usize = if M::IS_MODEL { 1 } else { 8 };
    /// A longer part of an array is halved first, so that each worker can have one for a good while.
    const PART: usize = if M::IS_MODEL { 2 } else { 1024 };

    pub fn new(reader: R, arena: Arena<M>, marks: Marks<M>, fence_before_scan: bool) -> Self {
        let (tasks, unchecked, blackening, greying, lookahead) = Default::default();
        Self {
            reader,
            arena,
            marks,
            fence_before_scan,
            is_only_worker: false,
            tasks,
            unchecked,
            blackening,
            greying,
            lookahead,
        }
    }

    /// Another tracer of the same marking.
    pub fn sibling<const IS_SHARED: bool>(&self, is_only_worker: bool) -> Tracer<M, R, IS_SHARED> {
        Tracer { is_only_worker, ..Tracer::new(self.reader, self.arena, self.marks, self.fence_before_scan) }
    }

    pub fn granules(&self, object: Object) -> usize {
        self.arena.granules(object, self.arena.header(object))
    }

    /// Gives up its tasks.
    pub fn unfinished(&mut self) -> Vec<Job> {
        self.publish_grey();
        self.check_all();
        let tasks = self.tasks.take_all();
        tasks.chunks(PIECE_ENTRIES).map(|tasks| Job::Scan(tasks.to_vec())).collect()
    }

    /// Returns what it left undone when the slice ended.
    pub fn work(
        &mut self,
        worker: &Worker<'_, M, Task>,
        jobs: &M::Monitor<Vec<Job>>,
        mut slice: Slice<'_>,
    ) -> Vec<Job> {
        // What the scanner remembers can miss an object reached since, but that gets a scan of its own.
        let mut scanner = AreaScanner::new(self.arena, self.marks.reached());
        let (mut unfinished, mut is_over, mut has_jobs) = (Vec::new(), false, true);
        // Given room, logs come first, or they would pile up behind a large graph that one entry leads to.
        let mut is_log_next = false;
        let take_job = |jobs: &mut Vec<Job>| (jobs.pop(), jobs.last().is_some_and(Job::is_log));
        loop {
            let is_dry = self.has_run_dry();
            if is_dry || is_log_next && self.has_room_for_a_log() {
                has_jobs &= !is_over;
                let job;
                (job, is_log_next) = if has_jobs { jobs.with(take_job) } else { (None, false) };
                match job {
                    Some(job) => self.begin(job, &mut scanner),
                    None if !is_dry => {}
                    None if worker.find_work(&mut self.tasks) => has_jobs = false,
                    None => return unfinished,
                }
            }
            if is_log_next && self.has_room_for_a_log() {
                self.publish_grey();
            } else {
                self.do_a_quantum();
            }
            slice.quanta = slice.quanta.saturating_sub(1);
            is_over = is_over || slice.quanta == 0 || (slice.is_interrupted)();
            if is_over {
                unfinished.extend(self.unfinished());
            }
            worker.offer(&mut self.tasks);
        }
    }

    /// Where most entries are white, shading them all first would only turn the logs into a larger stack.
    fn has_room_for_a_log(&self) -> bool {
        self.tasks.len() < PIECE_ENTRIES / 2
    }

    fn begin(&mut self, job: Job, scanner: &mut AreaScanner<M, 0, 2>) {
        match job {
            Job::Scan(tasks) => self.tasks.extend(tasks),
            Job::Shade(objects) => objects.into_iter().for_each(|object| self.follow_far(object)),
            // This takes in grey objects too, which only does early what their own scan would do.
            Job::Rescan(areas) => areas
                .into_iter()
                .for_each(|area| scanner.scan(area, |holder, slots| self.scan(holder, slots))),
            Job::Adopt(area) => {
                self.marks.live().set_area::<SHARED>(area);
                self.fence();
                let mut starts = NewStarts::default();
                self.scan_objects(area, |object| starts.add(object));
                starts.write(Some(&self.marks.reached()));
            }
        }
    }

    /// Scans the objects with references that lie in `area`, and shows each to `visit`.
    pub fn scan_objects(&mut self, area: Area, mut visit: impl FnMut(Object)) {
        let arena = self.arena;
        for (object, header) in arena.objects(area).filter(|(_, header)| header.has_references()) {
            visit(object);
            self.scan(object, arena.slots(object, header));
        }
    }

    #[inline(never)]
    fn do_a_quantum(&mut self) {
        // The task that would be pushed last and popped first stays in a register.
        let mut next = None;
        for _ in 0..Worker::<M, Task>::QUANTUM {
            let Some(task) = (if next.is_some() { next.map(Task::new) } else { self.pop() }) else { break };
            next = self.perform(task);
        }
        next.inspect(|&object| self.tasks.push(Task::new(object)));
        self.publish_grey();
        self.blacken();
    }

    #[inline(always)]
    fn has_run_dry(&mut self) -> bool {
        if self.tasks.is_empty() {
            self.check_all();
        }
        self.tasks.is_empty()
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<Task> {
        match self.tasks.pop_ready() {
            None if !self.has_run_dry() => self.tasks.pop(),
            ready => ready,
        }
    }

    /// Returns a grey object that it has not queued.
    #[inline(always)]
    fn perform(&mut self, task: Task) -> Option<Object> {
        let object = task.object;
        let header = self.arena.header(object);
        let mut slots = self.arena.slots(object, header);
        if task.first_slot == 0 {
            self.add_black(self.arena.extent(object, header));
        }
        if !header.has_references() {
            return None;
        }
        self.fence();
        if slots.len() > Self::PIECE {
            slots = self.first_piece(task, slots);
        }
        self.scan_and_keep_one(object, slots)
    }

    /// Queues the rest of the task, whose array has these `slots`.
    #[inline(always)]
    fn first_piece(&mut self, task: Task, slots: Slots<M>) -> Slots<M> {
        let (first, mut end) = (task.first_slot as usize, slots.len().min(task.end_slot as usize));
        while end - first > Self::PIECE {
            let split = if end - first > Self::PART {
                M::cover(HALVED, true);
                first.midpoint(end)
            } else {
                first + Self::PIECE
            };
            self.tasks.push(Task { first_slot: split as u32, end_slot: end as u32, ..task });
            end = split;
        }
        slots.split(end).0.split(first).1
    }

    /// Lets a barrier conclude, from an object that is not black, that its store will still be seen.
    #[inline(always)]
    fn fence(&mut self) {
        if self.fence_before_scan {
            self.blacken();
            M::fence(SeqCst);
        }
    }

    /// One atomic operation serves a run of neighbours.
    #[inline(always)]
    fn add_black(&mut self, extent: Area) {
        if !SHARED {
            self.marks.live().set_area::<false>(extent);
        } else if extent.start == self.blackening.end {
            self.blackening.end = extent.end;
        } else if extent.end == self.blackening.start {
            self.blackening.start = extent.start;
        } else {
            self.blacken();
            self.blackening = extent;
        }
    }

    #[inline(always)]
    fn blacken(&mut self) {
        self.marks.live().set_area::<SHARED>(std::mem::take(&mut self.blackening));
    }

    #[inline(always)]
    fn scan(&mut self, holder: Object, slots: Slots<M>) {
        self.scan_and_keep_one(holder, slots).inspect(|&object| self.tasks.push(Task::new(object)));
    }

    #[inline(always)]
    fn scan_and_keep_one(&mut self, holder: Object, slots: Slots<M>) -> Option<Object> {
        let mut kept = None;
        for slot in slots.iter() {
            let Some(object) = self.reader.read(slot) else { continue };
            if !self.lookahead.is_near(holder, object) {
                self.follow_far(object);
            } else if self.make_neighbour_grey(object) {
                kept.replace(object).inspect(|&earlier| self.tasks.push(Task::new(earlier)));
            }
        }
        kept
    }

    /// A far object costs two misses, its mark and then itself, and each gets a delay of its own.
    #[inline(always)]
    fn follow_far(&mut self, object: Object) {
        self.marks.reached().prefetch(object);
        if let Some(ready) = self.unchecked.push(object) {
            self.shade(ready);
        }
    }

    #[inline(always)]
    fn check_all(&mut self) {
        while let Some(object) = self.unchecked.pop() {
            self.shade(object);
        }
    }

    #[inline(always)]
    pub fn shade(&mut self, object: Object) {
        if self.make_grey(object) {
            self.lookahead.fetch_far(&self.arena, object);
            self.tasks.push_delayed(Task::new(object));
        }
    }

    /// Returns whether this worker made it so.
    #[inline(always)]
    fn make_grey(&self, object: Object) -> bool {
        self.marks.make_grey(object, self.has_rivals())
    }

    #[inline(always)]
    fn has_rivals(&self) -> bool {
        SHARED && !self.is_only_worker
    }

    /// One atomic operation serves a word of bits. Until then a rival may take the object too, and both scan it.
    #[inline(always)]
    fn make_neighbour_grey(&mut self, object: Object) -> bool {
        if !self.has_rivals() {
            return self.make_grey(object);
        }
        let words = Bitmap::<M>::WORD_GRANULES;
        let (word, bit) = (object.address().0 / words, 1 << (object.address().0 % words));
        if !self.marks.is_white(object) {
            return false;
        }
        if word != self.greying.0 {
            self.publish_grey();
            self.greying.0 = word;
        }
        let is_new = self.greying.1 & bit == 0;
        self.greying.1 |= bit;
        is_new
    }

    #[inline(always)]
    fn publish_grey(&mut self) {
        if self.has_rivals() && self.greying.1 != 0 {
            M::cover(DEFERRED, true);
            self.marks.reached().set_in_word(self.greying.0, std::mem::take(&mut self.greying.1));
        }
    }
}
