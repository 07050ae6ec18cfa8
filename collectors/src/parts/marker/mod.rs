//! The tri-color marker, for pauses and for marking beside the mutators.
//!
//! Whoever sets an object's `reached` bit makes it grey and has the task of scanning it, which sets
//! its `live` bits and so makes it black. A second scan does no harm. What a barrier hands over is only queued, so that the work
//! can be shared among workers and interrupted for a pause.

mod tracer;

use std::collections::VecDeque;

use gclab_runtime::address::{Area, Object, Slot};
use gclab_runtime::arena::Arena;
use gclab_runtime::context::{OtherThread, Stopped};
use gclab_runtime::memory::{Memory, Monitor};
use gclab_runtime::roles::MarkWork;
use gclab_runtime::side::Marks;
use tracer::{Job, Task, Tracer};

use super::crew::Crew;
use super::pieces::{PIECE_ENTRIES, group_areas};

/// Paths, for [`Memory::cover`].
pub const HALVED: &str = "a worker halving a long array";
/// See [`HALVED`].
pub const DEFERRED: &str = "a worker setting a mark bit some time after testing it";

/// How long concurrent marking goes on before it returns to its caller.
#[derive(Clone, Copy)]
pub struct Slice<'a> {
    /// Each worker does at most this many jobs, or quanta of tasks.
    pub quanta: usize,
    /// Ends the slice early.
    pub is_interrupted: &'a (dyn Fn() -> bool + Sync),
}

impl Slice<'_> {
    /// Goes on until nothing is grey.
    pub const UNLIMITED: Self = Self { quanta: usize::MAX, is_interrupted: &|| false };
}

/// How the marker finds out what a slot refers to.
pub trait SlotReader: Copy + Send + Sync + 'static {
    /// The current copy of what `slot` refers to.
    fn read(&self, slot: Slot) -> Option<Object>;
}

impl<M: Memory> SlotReader for Arena<M> {
    #[inline(always)]
    #[track_caller]
    fn read(&self, slot: Slot) -> Option<Object> {
        self.load(slot)
    }
}

/// One marking, with the work that it has yet to do.
pub struct Marker<M: Memory, R = Arena<M>> {
    /// The threads whose roots are yet to be scanned, in a marking that began without a pause.
    pub unscanned: VecDeque<OtherThread<M>>,
    /// Shades roots.
    tracer: Tracer<M, R, true>,
    jobs: Vec<Job>,
    areas: Vec<Area>,
    received: usize,
}

impl<M: Memory> Marker<M> {
    /// A marker with nothing grey. See [`MarkingNeeds`](gclab_runtime::roles::MarkingNeeds) for the fence.
    pub fn new(arena: Arena<M>, marks: Marks<M>, fence_before_scan: bool) -> Self {
        Self::reading(arena, arena, marks, fence_before_scan)
    }
}

impl<M: Memory, R: SlotReader> Marker<M, R> {
    /// Like [`Marker::new`], for slots that need a `reader`.
    pub fn reading(reader: R, arena: Arena<M>, marks: Marks<M>, fence_before_scan: bool) -> Self {
        Self {
            unscanned: VecDeque::new(),
            tracer: Tracer::new(reader, arena, marks, fence_before_scan),
            jobs: Vec::new(),
            areas: Vec::new(),
            received: 0,
        }
    }

    /// Marks all that is reachable, in one pause.
    pub fn mark_from_roots(mut self, stopped: &Stopped<'_, M>, crew: &Crew<M>) {
        stopped.visit_roots(|object| self.shade_root(object));
        self.finish(crew);
    }

    /// Makes an object grey if it is white.
    pub fn shade_root(&mut self, object: Object) {
        self.tracer.shade(object);
        self.received += 1;
    }

    /// Treats the objects that fill `area`, which marking does not cover, as roots. They are read at once.
    pub fn scan_as_roots(&mut self, area: Area) {
        self.tracer.scan_objects(area, |_| ());
        self.received += area.granules();
    }

    /// Has the objects that fill `area`, which were born black, scanned once.
    pub fn adopt(&mut self, area: Area) {
        self.jobs.push(Job::Adopt(area));
        self.received += area.granules();
    }

    /// How much it has been given since the last call: objects to shade, and granules to scan again.
    pub fn take_received(&mut self) -> usize {
        std::mem::take(&mut self.received)
    }

    /// Whether anything is grey, or queued.
    pub fn has_work(&mut self) -> bool {
        self.jobs
            .extend(group_areas::<M>(std::mem::take(&mut self.areas), 16).into_iter().rev().map(Job::Rescan));
        self.jobs.extend(self.tracer.unfinished());
        !self.jobs.is_empty()
    }

    /// Whether mutators log faster than it shades. Only a pause can then end the marking.
    pub fn is_flooded(&self) -> bool {
        const BATCHES: usize = (16 << 20) / size_of::<[Object; PIECE_ENTRIES]>();
        self.jobs.iter().filter(|job| job.is_log()).nth(BATCHES).is_some()
    }

    /// Scans until nothing is grey, with the world stopped.
    pub fn finish(&mut self, crew: &Crew<M>) {
        self.advance_as_only_writer(crew, Slice::UNLIMITED);
    }

    /// Like [`Marker::advance`], where no thread but the crew's writes marks.
    pub fn advance_as_only_writer(&mut self, crew: &Crew<M>, slice: Slice<'_>) {
        if crew.size() == 1 { self.drain::<false>(crew, slice) } else { self.drain::<true>(crew, slice) }
    }

    /// Scans beside the mutators, until nothing is grey or the slice is over.
    pub fn advance(&mut self, crew: &Crew<M>, slice: Slice<'_>) {
        self.drain::<true>(crew, slice);
    }

    fn drain<const SHARED: bool>(&mut self, crew: &Crew<M>, slice: Slice<'_>) {
        if !self.has_work() {
            return;
        }
        self.jobs.sort_by_key(Job::is_log);
        let jobs = M::Monitor::new(std::mem::take(&mut self.jobs));
        let template = &self.tracer;
        let unfinished =
            crew.share(|worker| template.sibling::<SHARED>(crew.size() == 1).work(&worker, &jobs, slice));
        self.jobs = jobs.with(std::mem::take);
        self.jobs.extend(unfinished.into_iter().flatten());
    }
}

impl<M: Memory, R: SlotReader> MarkWork for Marker<M, R> {
    fn shade(&mut self, objects: &[Object]) {
        self.received += objects.len();
        // Small batches share a job, so that the number of jobs tells how much is waiting.
        match self.jobs.last_mut() {
            Some(Job::Shade(last)) if last.len() + objects.len() <= PIECE_ENTRIES => last.extend(objects),
            _ => self.jobs.extend(objects.chunks(PIECE_ENTRIES).map(|objects| Job::Shade(objects.to_vec()))),
        }
    }

    fn shade_batch(&mut self, objects: Vec<Object>) {
        if objects.len() == PIECE_ENTRIES {
            self.received += objects.len();
            self.jobs.push(Job::Shade(objects));
        } else {
            self.shade(&objects);
        }
    }

    fn rescan(&mut self, objects: &[Object]) {
        let tasks = |objects: &[Object]| Job::Scan(objects.iter().copied().map(Task::new).collect());
        self.jobs.extend(objects.chunks(PIECE_ENTRIES).map(tasks));
        self.received += objects.iter().map(|&object| self.tracer.granules(object)).sum::<usize>();
    }

    fn rescan_area(&mut self, area: Area) {
        self.areas.push(area);
        self.received += area.granules();
    }
}
