//! Concurrent marking with any marking barrier: its start, the rounds beside the mutators, and remark.

use gclab_runtime::address::{Area, GRANULE, Object};
use gclab_runtime::arena::Arena;
use gclab_runtime::collector::Buffer;
use gclab_runtime::context::Stopped;
use gclab_runtime::memory::{Memory, Monitor};
use gclab_runtime::options::{Kind, Options, Setting};
use gclab_runtime::plugin::Refusal;
use gclab_runtime::roles::{MarkWork, Marking, MarkingNeeds};
use gclab_runtime::setup::CollectorSetup;
use gclab_runtime::side::Marks;

use super::controller::{Abandoned, Cycle};
use super::crew::Crew;
use super::marker::{Marker, Slice, SlotReader};
use super::root_scan::RootScan;
use crate::counters::{FLOATING_GARBAGE_BYTES, MARKED_BYTES, REMARK_WORK};

/// The setting for the size of the concurrent crew.
pub const CONCURRENT_THREADS: Setting = Setting {
    name: "concurrent_threads",
    help: "threads that work beside the mutators; 0 is a quarter of gc_threads, rounded up",
    kind: Kind::Count { default: 0, min: 0, max: 1024 },
};

/// The setting that measures floating garbage.
pub const FLOATING_GARBAGE: Setting = Setting {
    name: "floating_garbage",
    help: "retrace the heap after each marking, to count what was kept in vain; not for timing",
    kind: Kind::Flag { default: false },
};

/// For a collector that does not mark concurrently: refuses settings that would have no effect.
pub fn refuse_if_set(options: &Options, settings: &[Setting]) -> Result<(), Refusal> {
    let is_set = |setting: &&Setting| options.value(setting) != setting.kind.default_value();
    settings
        .iter()
        .find(is_set)
        .map_or(Ok(()), |setting| Err(Refusal::new(setting.name, "it needs `concurrent: true`")))
}

/// Checks a finished marking against an exact retrace, and counts the garbage among the objects that it
/// `covers`, of which it keeps `kept` granules.
pub fn count_floating_garbage<M: Memory>(
    stopped: &Stopped<'_, M>,
    marks: Marks<M>,
    covers: impl Fn(Object) -> bool,
    kept: impl FnOnce() -> usize,
) {
    let events = stopped.events();
    events.phase(RETRACE, || {
        let reachable = stopped.retrace(covers, |object| !marks.is_white(object));
        let marked = kept() * GRANULE;
        events.count(MARKED_BYTES, marked as u64);
        events.count(FLOATING_GARBAGE_BYTES, (marked - reachable) as u64);
    });
}

/// The phase that [`count_floating_garbage`] adds to a pause.
pub const RETRACE: &str = "retrace";

/// Some milliseconds of marking, between which the barrier's logs are emptied.
pub(crate) const SLICE_QUANTA: usize = 1024;
/// A round that brings no more work than this leaves little for remark.
pub(crate) const LITTLE_WORK: usize = 8192;
pub(crate) const MAX_ROUNDS: usize = 8;

/// The path, for [`Memory::cover`], by which a marking barrier's slow path takes effect.
pub const BARRIER_WORK: &str = "the barrier giving the marker work";
const EARLY_WORK: &str = "the barrier giving the marker work before remark";

/// What mutators have made for the marker, other than through the barrier.
#[derive(Default)]
struct Pending {
    born_black: Vec<Area>,
    global_roots: Vec<Object>,
    /// While some threads are not scanned yet, their initializing stores can hide a white object.
    is_scanning_threads: bool,
}

/// The marking side of a concurrent collector.
pub struct ConcurrentMarking<M: Memory> {
    /// Of a collector that can scan conservatively, and so times its scans.
    pub root_scan: Option<RootScan<M>>,
    arena: Arena<M>,
    marks: Marks<M>,
    barrier: Box<dyn Marking>,
    needs: MarkingNeeds,
    measures_floating_garbage: bool,
    crew: Crew<M>,
    pending: M::Monitor<Pending>,
}

impl<M: Memory> ConcurrentMarking<M> {
    /// `barrier` was built with these `marks`.
    pub fn new(
        setup: &CollectorSetup<'_, '_, M>,
        marks: Marks<M>,
        barrier: Option<Box<dyn Marking>>,
    ) -> Self {
        let threads = setup.options().number(&CONCURRENT_THREADS) as usize;
        Self {
            root_scan: None,
            arena: setup.arena(),
            marks,
            barrier: barrier.expect("the barrier claims the marking role"),
            // A load barrier that marks leaves as little to the collector as a snapshot does.
            needs: setup.contract().marking.unwrap_or(MarkingNeeds::SNAPSHOT),
            measures_floating_garbage: setup.options().flag(&FLOATING_GARBAGE),
            crew: Crew::new(if threads == 0 { setup.gc_threads().div_ceil(4) } else { threads }),
            pending: Monitor::new(Pending::default()),
        }
    }

    /// The threads that work beside the mutators.
    pub fn crew(&self) -> &Crew<M> {
        &self.crew
    }

    /// Whether a marking has begun and not ended.
    pub fn in_progress(&self) -> bool {
        self.marks.in_progress()
    }

    /// Whether remark scans the roots, young objects among them.
    pub fn rescans_roots(&self) -> bool {
        self.needs.rescan_roots
    }

    /// Begins a marking in a pause. The objects in `young` are roots too.
    pub fn begin(&self, stopped: &Stopped<'_, M>, young: &[Area]) -> Marker<M> {
        self.begin_reading(self.arena, stopped, young)
    }

    /// Like [`ConcurrentMarking::begin`], for slots that need a `reader`.
    pub fn begin_reading<R: SlotReader>(
        &self,
        reader: R,
        stopped: &Stopped<'_, M>,
        young: &[Area],
    ) -> Marker<M, R> {
        let mut marker = self.turn_on(reader, false);
        self.scan_roots(stopped, young, &mut marker);
        marker
    }

    /// Begins a marking with no pause. The threads are left for [`ConcurrentMarking::scan_a_thread`].
    pub fn begin_by_handshakes(&self, cycle: &Cycle<'_, M>) -> Result<Marker<M>, Abandoned> {
        let mut marker = self.turn_on(self.arena, true);
        // Nothing may be scanned until every thread has its barrier on.
        cycle.context.handshake_all("barrier on");
        cycle.check()?;
        cycle.context.visit_globals(|object| marker.shade_root(object));
        marker.unscanned = cycle.context.other_threads().into();
        self.advance(cycle, &mut marker)?;
        Ok(marker)
    }

    /// Shades the roots of a thread that is not scanned yet, if there is one, and marks from them a while.
    pub fn scan_a_thread(&self, cycle: &Cycle<'_, M>, marker: &mut Marker<M>) -> Result<(), Abandoned> {
        let Some(thread) = marker.unscanned.pop_front() else { return Ok(()) };
        cycle.context.handshake("root scan", &thread, |thread| {
            if cycle.check().is_ok() {
                match &self.root_scan {
                    Some(scan) => scan.shade_thread(thread, cycle.context.events(), marker),
                    None => thread.visit_roots(|object| marker.shade_root(object)),
                }
            }
        });
        cycle.check()?;
        if marker.unscanned.is_empty() {
            self.pending.with(|pending| pending.is_scanning_threads = false);
        }
        self.advance(cycle, marker)
    }

    fn turn_on<R: SlotReader>(&self, reader: R, is_scanning_threads: bool) -> Marker<M, R> {
        self.barrier.reset();
        self.pending.with(|pending| *pending = Pending { is_scanning_threads, ..Pending::default() });
        self.marks.set_in_progress(true);
        Marker::reading(reader, self.arena, self.marks, self.needs.fence_before_scan)
    }

    fn scan_roots(&self, stopped: &Stopped<'_, M>, young: &[Area], marker: &mut Marker<M, impl SlotReader>) {
        match &self.root_scan {
            Some(scan) => scan.shade_all(stopped, marker),
            None => stopped.visit_roots(|object| marker.shade_root(object)),
        }
        young.iter().for_each(|&area| marker.scan_as_roots(area));
    }

    /// Marks beside the mutators, and then takes over the work that they have made meanwhile, for as
    /// long as that shrinks.
    pub(super) fn mark_and_preclean(
        &self,
        cycle: &Cycle<'_, M>,
        marker: &mut Marker<M>,
    ) -> Result<(), Abandoned> {
        cycle.phase("concurrent mark", || {
            while !marker.unscanned.is_empty() {
                self.scan_a_thread(cycle, marker)?;
            }
            self.exhaust(cycle, marker)
        })?;
        cycle.phase("preclean", || {
            let mut previous = usize::MAX;
            for _ in 0..MAX_ROUNDS {
                let received = self.take_over(marker);
                self.exhaust(cycle, marker)?;
                if received <= LITTLE_WORK || received > previous / 3 * 2 {
                    break;
                }
                previous = received;
            }
            Ok(())
        })
    }

    fn exhaust(&self, cycle: &Cycle<'_, M>, marker: &mut Marker<M>) -> Result<(), Abandoned> {
        // The logs come first: after the last slice, a busy mutator could keep this loop going.
        while marker.has_work() && !marker.is_flooded() {
            self.barrier.relieve(marker);
            self.advance(cycle, marker)?;
        }
        Ok(())
    }

    fn advance(&self, cycle: &Cycle<'_, M>, marker: &mut Marker<M>) -> Result<(), Abandoned> {
        marker
            .advance(&self.crew, Slice { quanta: SLICE_QUANTA, is_interrupted: &cycle.context.is_awaited() });
        cycle.poll()
    }

    /// Beside the mutators: gives the marker the work that they have made, and returns how much that is.
    pub fn take_over(&self, marker: &mut Marker<M, impl SlotReader>) -> usize {
        self.gather(marker, EARLY_WORK)
    }

    fn gather(&self, marker: &mut Marker<M, impl SlotReader>, path: &'static str) -> usize {
        marker.take_received();
        let (born_black, global_roots) = self.pending.with(|pending| {
            (std::mem::take(&mut pending.born_black), std::mem::take(&mut pending.global_roots))
        });
        born_black.into_iter().for_each(|area| marker.adopt(area));
        marker.shade(&global_roots);
        let made_by_allocation = marker.take_received();
        self.barrier.hand_over(marker);
        let made_by_barrier = marker.take_received();
        [path, BARRIER_WORK].into_iter().for_each(|path| M::cover(path, made_by_barrier > 0));
        made_by_allocation + made_by_barrier
    }

    /// Ends the marking in a pause. Afterwards no reachable object is white.
    pub fn remark(&self, stopped: &Stopped<'_, M>, young: &[Area], marker: &mut Marker<M>, crew: &Crew<M>) {
        self.try_remark(stopped, young, marker, crew, Slice::UNLIMITED);
    }

    /// Like [`ConcurrentMarking::remark`], if `slice` is enough. If not, it returns false and marking goes on.
    pub fn try_remark(
        &self,
        stopped: &Stopped<'_, M>,
        young: &[Area],
        marker: &mut Marker<M, impl SlotReader>,
        crew: &Crew<M>,
        slice: Slice<'_>,
    ) -> bool {
        marker.take_received();
        if self.needs.rescan_roots {
            self.scan_roots(stopped, young, marker);
        }
        let work = marker.take_received() + self.gather(marker, BARRIER_WORK);
        stopped.events().count(REMARK_WORK, work as u64);
        marker.advance_as_only_writer(crew, slice);
        let has_ended = !marker.has_work();
        self.marks.set_in_progress(!has_ended);
        has_ended
    }

    /// After remark, if the experiment asks: checks the marking against an exact retrace, and counts the
    /// garbage among the objects that it `covers`, of which it keeps `kept` granules.
    pub fn compare_with_retrace(
        &self,
        stopped: &Stopped<'_, M>,
        covers: impl Fn(Object) -> bool,
        kept: impl FnOnce() -> usize,
    ) {
        if self.measures_floating_garbage || stopped.checks_heap() {
            count_floating_garbage(stopped, self.marks, covers, kept);
        }
    }

    /// Turns the barrier off for a full collection.
    pub fn abandon(&self, _: &Stopped<'_, M>) {
        self.marks.set_in_progress(false);
    }

    /// To be called first in every young collection.
    pub fn before_young_collection(&self, _: &Stopped<'_, M>) {
        if self.in_progress() {
            self.barrier.before_young_collection();
        }
    }

    /// Makes all that will be allocated in these buffers black, if a marking is in progress.
    pub fn blacken(&self, buffers: &[Buffer]) {
        if self.in_progress() {
            buffers.iter().for_each(|buffer| self.marks.live().set_area::<true>(buffer.area));
        }
    }

    /// Takes note of retired buffers that [`ConcurrentMarking::blacken`] may have seen.
    pub fn retire(&self, buffers: &[Buffer]) {
        // A buffer taken just before a marking without a pause is white, and nothing is scanned until it retires.
        let is_black = |buffer: &Buffer| self.marks.live().get(buffer.area.start);
        if !self.in_progress() || !buffers.iter().any(is_black) {
            return;
        }
        buffers.iter().for_each(|buffer| self.marks.live().clear_area(buffer.unused()));
        self.born_live(buffers.iter().map(|buffer| buffer.used()));
    }

    /// Takes note of areas that filled with objects during the marking, which it keeps without reaching them.
    pub fn born_live(&self, areas: impl Iterator<Item = Area>) {
        self.pending.with(|pending| {
            if self.needs.rescan_new_objects || pending.is_scanning_threads {
                pending.born_black.extend(areas);
            }
        });
    }

    /// Keeps an object that a thread not yet scanned could otherwise pass to a scanned one unseen.
    pub fn rooted_globally(&self, object: Object) {
        if self.in_progress() {
            self.pending.with(|pending| {
                if pending.is_scanning_threads {
                    pending.global_roots.push(object);
                }
            });
        }
    }
}
