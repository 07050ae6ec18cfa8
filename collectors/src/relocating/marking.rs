//! The steps that both collectors have: marking, the survey of what it found, and going through the chosen regions.

use gclab_runtime::address::{Area, GRANULE, Object};
use gclab_runtime::collector::Buffer;
use gclab_runtime::context::Stopped;
use gclab_runtime::memory::{Memory, Monitor};
use gclab_runtime::setup::{CollectorSetup, Geometry};
use gclab_runtime::side::{Bitmap, Marks, Relocation, Relocator, Shared};

use super::selection::{MAX_LIVE, Survey};
use super::{CopiedBy, Costs, Next, RegionSpace, Shift};
use crate::counters::MARK_END_RETRIES;
use crate::parts::compactor::Compactor;
use crate::parts::crew::Crew;
use crate::parts::marker::{Marker, Slice, SlotReader};
use crate::parts::marking::{ConcurrentMarking, LITTLE_WORK, MAX_ROUNDS, SLICE_QUANTA};
use crate::parts::space::is_worth_going_on;

/// The path, for [`Memory::cover`], by which a pause sends a marking back to the concurrent step.
pub const MARK_END_RETRIED: &str = "a marking going on after the pause that was to end it";

/// The name of the step that marks beside the mutators.
pub const CONCURRENT_MARK: &str = "concurrent mark";

/// A marking under way.
struct Underway<M: Memory, R> {
    marker: Marker<M, R>,
    /// How often the marker has run dry.
    rounds: usize,
    /// How much the next pause may mark. It doubles, so that no mutator can keep a marking from ending.
    pause_quanta: usize,
}

/// The regions, and what marks them.
pub struct RegionMarking<M: Memory, R: SlotReader> {
    pub space: Shared<RegionSpace<M>>,
    pub marks: Marks<M>,
    pub relocation: Relocation<M>,
    concurrent: ConcurrentMarking<M>,
    compactor: Compactor<M>,
    max_live: f64,
    underway: M::Monitor<Option<Underway<M, R>>>,
    survey: M::Monitor<Survey>,
    /// The regions to empty, from their selection until the next one's.
    condemned: M::Monitor<Vec<usize>>,
    /// The regions that have marks, and are not condemned.
    staying: M::Monitor<Vec<usize>>,
}

impl<M: Memory, R: SlotReader> RegionMarking<M, R> {
    /// Some tens of microseconds.
    const PAUSE_QUANTA: usize = if M::IS_MODEL { 1 } else { 16 };

    /// Builds the barriers too.
    pub fn new(
        setup: &mut CollectorSetup<'_, '_, M>,
        space: Shared<RegionSpace<M>>,
        all_marks: Marks<M>,
        relocator: impl Relocator + 'static,
    ) -> Self {
        let marks = all_marks.below_tops(space.tops);
        let relocation = Relocation::new(setup, space.granules() * GRANULE, relocator);
        let geometry = Geometry { marks: Some(marks), relocation: Some(relocation), ..Geometry::default() };
        let barrier = setup.barriers(geometry).marking;
        Self {
            space,
            marks,
            relocation,
            concurrent: ConcurrentMarking::new(setup, marks, barrier),
            compactor: Compactor::new(setup, all_marks).within_regions(space.granules()),
            max_live: setup.options().fraction(&MAX_LIVE),
            underway: Monitor::new(None),
            survey: Monitor::new(Survey::default()),
            condemned: Monitor::new(Vec::new()),
            staying: Monitor::new(Vec::new()),
        }
    }

    /// The threads that work beside the mutators.
    pub fn crew(&self) -> &Crew<M> {
        self.concurrent.crew()
    }

    pub fn start(&self, stopped: &Stopped<'_, M>, reader: R) -> Next {
        self.space.begin_cycle(stopped);
        let marker = self.concurrent.begin_reading(reader, stopped, &[]);
        self.underway
            .with(|slot| *slot = Some(Underway { marker, rounds: 0, pause_quanta: Self::PAUSE_QUANTA }));
        Next::On
    }

    /// Outside the lock, which a model would not let workers run under.
    fn resume<T>(&self, work: impl FnOnce(&mut Underway<M, R>) -> T) -> T {
        let mut underway = self.underway.with(Option::take).expect("a marking has begun");
        let result = work(&mut underway);
        self.underway.with(|slot| *slot = Some(underway));
        result
    }

    /// It goes on until the mutators bring little new work, or never will.
    pub fn advance(&self, shift: &Shift<'_, M>) -> Next {
        self.resume(|Underway { marker, rounds, pause_quanta }| {
            let received = self.concurrent.take_over(marker);
            let slice = Slice { quanta: SLICE_QUANTA, is_interrupted: shift.is_interrupted };
            marker.advance_as_only_writer(shift.crew, slice);
            if marker.is_flooded() {
                *pause_quanta = usize::MAX;
                return Next::On;
            }
            if marker.has_work() {
                return Next::Again;
            }
            *rounds += 1;
            if *rounds >= MAX_ROUNDS || *rounds > 1 && received <= LITTLE_WORK {
                Next::On
            } else {
                Next::Again
            }
        })
    }

    /// If too much was left, the marking goes on.
    pub fn try_end(&self, stopped: &Stopped<'_, M>, crew: &Crew<M>) -> Next {
        let has_ended = self.resume(|Underway { marker, rounds, pause_quanta }| {
            let slice = Slice { quanta: *pause_quanta, ..Slice::UNLIMITED };
            (*rounds, *pause_quanta) = (0, pause_quanta.saturating_mul(2));
            self.concurrent.try_remark(stopped, &[], marker, crew, slice)
        });
        if has_ended {
            let (covers, kept) =
                (|object| self.space.is_covered(object), || self.marks.live().count(self.marks.covered()));
            self.concurrent.compare_with_retrace(stopped, covers, kept);
            Next::On
        } else {
            M::cover(MARK_END_RETRIED, true);
            stopped.events().count(MARK_END_RETRIES, 1);
            Next::To(CONCURRENT_MARK)
        }
    }

    /// Counts what is live in each region, and frees those with nothing.
    pub fn survey(&self, shift: &Shift<'_, M>) -> Next {
        let space = &*self.space;
        shift.share_out(&Vec::from_iter(0..space.count()), |regions| {
            for region in regions.filter(|&region| space.is_covered(space.area(region).start)) {
                let (objects, live) = self.count(space.area(region));
                if live == 0 {
                    space.free(region);
                    self.survey.with(|survey| survey.freed += space.granules());
                    continue;
                }
                let is_humongous = space.is_humongous(region);
                if is_humongous {
                    self.staying.with(|staying| staying.push(region));
                }
                self.survey.with(|survey| {
                    survey.add_marked(objects, live);
                    survey.candidates.extend((!is_humongous).then_some((live, region)));
                });
            }
        })
    }

    /// The marked objects that start in a region, and its live granules.
    fn count(&self, region: Area) -> (usize, usize) {
        let (words, marks) = (Bitmap::<M>::WORD_GRANULES, &self.marks);
        M::with_bit_instructions(
            #[inline(always)]
            || {
                let (mut objects, mut live) = (0, 0);
                for word in region.start.0 / words..region.end.0 / words {
                    objects += marks.reached().word(word).count_ones() as usize;
                    live += marks.live().word(word).count_ones() as usize;
                }
                (objects, live)
            },
        )
    }

    /// After the survey: condemns the regions to empty, and returns the granules that are live there.
    pub fn condemn(&self, costs: Costs, room: usize) -> usize {
        let mut survey = self.survey.with(std::mem::take);
        let chosen = survey.choose(self.space.granules(), costs, self.max_live, room);
        self.staying.with(|staying| staying.extend(survey.candidates.iter().map(|&(_, region)| region)));
        chosen.iter().for_each(|&(_, region)| self.relocation.set_condemned(region, true));
        self.condemned.with(|condemned| *condemned = chosen.iter().map(|&(_, region)| region).collect());
        chosen.iter().map(|&(live, _)| live).sum()
    }

    pub fn condemned(&self) -> Vec<usize> {
        self.condemned.with(|regions| regions.clone())
    }

    pub fn take_condemned(&self) -> Vec<usize> {
        self.condemned.with(std::mem::take)
    }

    /// Points the roots that lead into condemned regions at a `copy`.
    pub fn move_roots(&self, stopped: &Stopped<'_, M>, copy: impl Fn(Object, &mut Buffer) -> Object) {
        let mut copies = Buffer::default();
        stopped.update_roots(|object| {
            if self.relocation.is_condemned(object) { copy(object, &mut copies) } else { object }
        });
        self.space.retire_copies(copies, CopiedBy::Collector);
    }

    /// Has the workers `empty` the condemned regions, each into a buffer of its own.
    pub fn empty_condemned(&self, shift: &Shift<'_, M>, empty: impl Fn(usize, &mut Buffer) + Sync) -> Next {
        shift.share_out(&self.condemned(), |regions| {
            let mut copies = Buffer::default();
            regions.for_each(|region| empty(region, &mut copies));
            self.space.retire_copies(copies, CopiedBy::Collector);
        })
    }

    pub fn staying(&self) -> Vec<usize> {
        self.staying.with(|staying| staying.clone())
    }

    /// Clears the marks of the regions that stay.
    pub fn reset(&self, shift: &Shift<'_, M>) -> Next {
        let next = shift.share_out(&self.staying(), |regions| {
            regions.for_each(|region| self.marks.clear(self.space.area(region)));
        });
        if next == Next::On {
            self.staying.with(Vec::clear);
        }
        next
    }

    /// Between cycles: slides the whole heap together. Returns whether that freed enough to go on.
    pub fn compact(&self, stopped: &Stopped<'_, M>, crew: &Crew<M>, reader: R) -> bool {
        let (filled, free) = self.compactor.collect_reading(reader, stopped, crew, None);
        self.space.rebuild(stopped, &filled);
        is_worth_going_on(free.granules(), self.marks.covered())
    }
}
