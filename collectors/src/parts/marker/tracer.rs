//! One worker of the marker.

use gclab_runtime::address::{Area, Object, Slots};
use gclab_runtime::arena::Arena;
use gclab_runtime::memory::Ordering::SeqCst;
use gclab_runtime::memory::{Memory, Monitor};
use gclab_runtime::side::Marks;

use super::{Slice, SlotReader};
use crate::parts::crew::Worker;
use crate::parts::lookahead::Lookahead;
use crate::parts::pieces::PIECE_ENTRIES;
use crate::parts::starts::{AreaScanner, NewStarts};
use crate::parts::worklist::{DelayLine, Worklist};

/// An object to scan, or the rest of a long array.
#[derive(Clone, Copy)]
pub struct Task {
    object: Object,
    first_slot: usize,
}

impl Task {
    pub fn new(object: Object) -> Self {
        Self { object, first_slot: 0 }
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
    lookahead: Lookahead,
}

impl<M: Memory, R: SlotReader, const SHARED: bool> Tracer<M, R, SHARED> {
    /// A longer array is scanned in pieces, which spaces out the prefetches and lets others take the rest.
    const PIECE: usize = if M::IS_MODEL { 1 } else { 8 };

    pub fn new(reader: R, arena: Arena<M>, marks: Marks<M>, fence_before_scan: bool) -> Self {
        let (tasks, unchecked, blackening, lookahead) = Default::default();
        Self {
            reader,
            arena,
            marks,
            fence_before_scan,
            is_only_worker: false,
            tasks,
            unchecked,
            blackening,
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
        self.check_all();
        let tasks = self.tasks.split_off(self.tasks.len());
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
        loop {
            if self.tasks.is_empty() {
                has_jobs &= !is_over;
                match has_jobs.then(|| jobs.with(Vec::pop)).flatten() {
                    Some(job) => self.begin(job, &mut scanner),
                    None if worker.find_work(&mut self.tasks) => has_jobs = false,
                    None => return unfinished,
                }
            }
            self.do_a_quantum();
            slice.quanta = slice.quanta.saturating_sub(1);
            is_over = is_over || slice.quanta == 0 || (slice.is_interrupted)();
            if is_over {
                unfinished.extend(self.unfinished());
            }
            worker.offer(&mut self.tasks);
        }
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

    fn do_a_quantum(&mut self) {
        for _ in 0..Worker::<M, Task>::QUANTUM {
            let Some(task) = self.tasks.pop().or_else(|| {
                self.check_all();
                self.tasks.pop()
            }) else {
                break;
            };
            self.perform(task);
        }
        self.check_all();
        self.blacken();
    }

    #[inline(always)]
    fn perform(&mut self, Task { object, first_slot }: Task) {
        let header = self.arena.header(object);
        if first_slot == 0 {
            self.add_black(self.arena.extent(object, header));
        }
        if !header.has_references() {
            return;
        }
        self.fence();
        let (piece, rest) = self.arena.slots(object, header).split(first_slot).1.split(Self::PIECE);
        if !rest.is_empty() {
            self.tasks.push(Task { object, first_slot: first_slot + Self::PIECE });
        }
        self.scan(object, piece);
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
        for slot in slots.iter() {
            let Some(object) = self.reader.read(slot) else { continue };
            if !self.lookahead.is_near(holder, object) {
                self.follow_far(object);
            } else if self.make_grey(object) {
                self.tasks.push(Task::new(object));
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
    pub fn check(&mut self, object: Object) {
        if self.make_grey(object) {
            self.lookahead.fetch_far(&self.arena, object);
            self.tasks.push_delayed(Task::new(object));
        }
    }

    /// Returns whether this worker made it so.
    #[inline(always)]
    fn make_grey(&self, object: Object) -> bool {
        let reached = self.marks.reached();
        self.marks.is_white(object)
            && if SHARED && !self.is_only_worker {
                reached.set::<true>(object)
            } else {
                reached.set::<false>(object)
            }
    }
}
