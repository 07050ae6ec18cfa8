//! The regions: handing them out to mutators and to copies, and taking them back.
//!
//! A marking covers the regions that were in use when its cycle began, and all others count as live. The
//! table of tops that says so is kept up as regions come and go, so that no pause has to go through it.

use std::time::Duration;

use gclab_runtime::address::{Address, Area, GRANULE, Position};
use gclab_runtime::arena::Arena;
use gclab_runtime::collector::{Buffer, Need};
use gclab_runtime::context::Stopped;
use gclab_runtime::events::Events;
use gclab_runtime::memory::Ordering::Relaxed;
use gclab_runtime::memory::{Memory, Monitor};
use gclab_runtime::setup::Setup;
use gclab_runtime::side::{Shared, Table};

use super::schedule::Schedule;
use crate::counters::{MUTATOR_RELOCATED_BYTES, RELOCATED_BYTES};
use crate::parts::region_size::region_bytes;
use crate::parts::region_table::{RegionTable, Use};
use crate::parts::space::is_worth_going_on;

/// Who makes a copy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CopiedBy {
    /// In its load barrier.
    Mutator,
    /// Beside the mutators, or in a pause.
    Collector,
}

/// What a stalled mutator waits to see change.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Progress {
    pub begun: u64,
    pub ended: u64,
    /// Grows whenever a mutator may find memory that it did not find before.
    openings: u64,
    /// Granules that mutators have taken, and not given back.
    taken: usize,
    pub is_shut_down: bool,
}

struct State {
    table: RegionTable,
    schedule: Schedule,
    progress: Progress,
    is_requested: bool,
    /// In place of the reserve: how many more regions the evacuation under way may need.
    promised: Option<usize>,
    /// How many mutators are stalled. A region is kept for each, or those that run would take all.
    stalled: usize,
    /// The regions that were taken during this cycle.
    uncovered: Vec<usize>,
    /// The areas that filled with new objects during this cycle, and those that filled with copies.
    born: Vec<Area>,
    copies: Vec<Area>,
    /// Granules that are yet to be reported, and those of them that mutators copied.
    copied: [usize; 2],
}

impl State {
    fn is_collecting(&self) -> bool {
        self.progress.begun > self.progress.ended
    }
}

/// The regions of `zgc` or `shenandoah`.
pub struct RegionSpace<M: Memory> {
    arena: Arena<M>,
    /// The end of each region that the marking covers, and zero for the others.
    pub(crate) tops: Table<M, u64>,
    events: Shared<Events>,
    reserve: usize,
    paces: bool,
    state: M::Monitor<State>,
}

impl<M: Memory> RegionSpace<M> {
    /// Mutators leave the share `reserve` of it free.
    pub(crate) fn new(setup: &mut Setup<'_, M>, reserve: f64, paces: bool) -> Self {
        let (arena, whole) = (setup.arena(), setup.arena().whole());
        let bytes = region_bytes(whole.end.offset() as u64, setup.options()).expect("it was checked");
        let table = RegionTable::new(whole, bytes / GRANULE);
        let reserve = (table.free_count() as f64 * reserve).ceil() as usize;
        let schedule = Schedule::new(whole.granules(), setup.options());
        let (progress, is_requested, promised, stalled, uncovered, born, copies, copied) = Default::default();
        let state = Monitor::new(State {
            table,
            schedule,
            progress,
            is_requested,
            promised,
            stalled,
            uncovered,
            born,
            copies,
            copied,
        });
        Self {
            arena,
            events: setup.events(),
            tops: setup.table("tops at mark start", bytes),
            reserve,
            paces,
            state,
        }
    }

    /// The size of a region.
    pub(crate) fn granules(&self) -> usize {
        self.tops.area(0..1).granules()
    }

    pub(crate) fn count(&self) -> usize {
        self.tops.index_of(self.arena.whole().end)
    }

    pub(crate) fn area(&self, region: usize) -> Area {
        self.tops.area(region..region + 1).within(self.arena.whole())
    }

    /// In whole regions, since pauses ask and must not go through them.
    pub(crate) fn used_bytes(&self) -> u64 {
        let used = self.count() - self.state.with(|state| state.table.free_count());
        (used * self.granules() * GRANULE) as u64
    }

    /// How many more regions mutators may take.
    fn available(&self, state: &State) -> usize {
        state.table.free_count().saturating_sub(state.promised.unwrap_or(self.reserve))
    }

    pub(crate) fn has_room_to_go_on(&self) -> bool {
        is_worth_going_on(
            self.state.with(|state| self.available(state)) * self.granules(),
            self.arena.whole(),
        )
    }

    /// The table, and what follows when it gives a region a use.
    fn table<'s>(&'s self, state: &'s mut State) -> (&'s mut RegionTable, impl FnMut(usize, Use) + 's) {
        let (is_collecting, uncovered) = (state.is_collecting(), &mut state.uncovered);
        (
            &mut state.table,
            move |region, _| if is_collecting { uncovered.push(region) } else { self.cover(region) },
        )
    }

    fn cover(&self, region: usize) {
        self.tops.entry(region).store(self.area(region).end.0 as u64, Relaxed);
    }

    pub(crate) fn is_covered(&self, position: impl Position) -> bool {
        self.tops.at(position).load(Relaxed) != 0
    }

    /// Gives a mutator memory, and tells whether a cycle should start.
    pub(crate) fn take(&self, need: Need, has_waited: bool) -> Option<(Buffer, bool)> {
        self.state.with(|state| {
            let regions = self.available(state).saturating_sub(if has_waited { 0 } else { state.stalled });
            let Some(buffer) = self.take_for_mutator(state, need, regions) else {
                state.schedule.note_late();
                return None;
            };
            state.schedule.allocated(buffer.area.granules());
            state.progress.taken += buffer.area.granules();
            let available = self.available(state) * self.granules();
            Some((buffer, !state.is_collecting() && state.schedule.is_due(available)))
        })
    }

    fn take_for_mutator(&self, state: &mut State, need: Need, regions: usize) -> Option<Buffer> {
        let (half, (table, assigned)) = (self.granules() / 2, self.table(state));
        if need.least > half {
            return table.take_humongous(need.least, regions, assigned);
        }
        // No larger than half a region, so that no object in it can be.
        table.take(Use::Eden, need.at_most(half), regions > 0, assigned)
    }

    /// Runs `wait` as a stalled mutator.
    pub(crate) fn stalled<R>(&self, wait: impl FnOnce() -> R) -> R {
        self.state.with(|state| state.stalled += 1);
        let result = wait();
        self.state.signal(|state| {
            state.stalled -= 1;
            state.progress.openings += 1;
        });
        result
    }

    /// The present progress, if a `need` has gone unmet `since` then only because other mutators were quicker.
    pub(crate) fn outrun_since(&self, since: Progress, need: Need) -> Option<Progress> {
        // They would never leave a humongous object its row of free regions.
        let is_small = need.least <= self.granules() / 2;
        Some(self.progress()).filter(|now| {
            is_small && is_worth_going_on(now.taken.saturating_sub(since.taken), self.arena.whole())
        })
    }

    /// How long a mutator should wait before it takes more.
    pub(crate) fn pacing_delay(&self) -> Option<Duration> {
        self.paces.then(|| self.state.with(|state| state.schedule.delay()))?
    }

    pub(crate) fn take_back(&self, buffers: &[Buffer]) {
        self.state.with(|state| {
            for &buffer in buffers {
                state.schedule.gave_back(buffer.unused().granules());
                state.progress.taken -= buffer.unused().granules();
                state.table.give_back(buffer);
                if state.is_collecting() {
                    state.born.push(buffer.used());
                }
            }
        });
    }

    /// Room for a copy, from a thread's own buffer. To give it back, lower the buffer's top.
    #[inline(always)]
    pub fn place_copy(&self, copies: &mut Buffer, granules: usize, copier: CopiedBy) -> Option<Address> {
        if copies.unused().granules() < granules {
            *copies = self.take_for_copies(std::mem::take(copies), granules, copier)?;
        }
        let place = copies.top;
        copies.top = place + granules;
        Some(place)
    }

    #[cold]
    fn take_for_copies(&self, full: Buffer, least: usize, copier: CopiedBy) -> Option<Buffer> {
        // A mutator gives up its buffer at every safepoint.
        let wanted = if copier == CopiedBy::Mutator { 8 << 10 } else { 64 << 10 } / GRANULE;
        let need = Need { least, wanted }.at_most(self.granules() / 4);
        self.retire_copies(full, copier);
        self.state.with(|state| {
            let free = state.table.free_count();
            let buffer = {
                let (table, assigned) = self.table(state);
                table.take(Use::Old, need, true, assigned)
            };
            state.promised =
                state.promised.map(|regions| regions.saturating_sub(free - state.table.free_count()));
            buffer
        })
    }

    /// Takes back a buffer of copies.
    pub fn retire_copies(&self, copies: Buffer, copier: CopiedBy) {
        if !copies.area.is_empty() {
            self.state.with(|state| {
                self.count_copied(state, copies.used().granules(), copier);
                state.table.give_back(copies);
                if state.is_collecting() {
                    state.copies.push(copies.used());
                }
            });
        }
    }

    /// They are reported a megabyte at a time, which keeps the events few.
    fn count_copied(&self, state: &mut State, granules: usize, copier: CopiedBy) {
        state.copied[0] += granules;
        state.copied[1] += if copier == CopiedBy::Mutator { granules } else { 0 };
        if state.copied[0] >= (1 << 20) / GRANULE {
            self.report_copied(state);
        }
    }

    fn report_copied(&self, state: &mut State) {
        let counts =
            std::iter::zip([RELOCATED_BYTES, MUTATOR_RELOCATED_BYTES], std::mem::take(&mut state.copied));
        counts.for_each(|(counter, granules)| self.events.count(counter, (granules * GRANULE) as u64));
    }

    /// Keeps that many regions from mutators, in place of the reserve, until copies have used them.
    pub(crate) fn promise(&self, regions: usize) {
        self.state.with(|state| state.promised = Some(regions));
    }

    /// How many regions an evacuation may ask for, which leaves mutators some to go on with.
    pub(crate) fn room_to_promise(&self) -> usize {
        let free = self.state.with(|state| state.table.free_count());
        (free / 2).max(self.reserve).min(free)
    }

    /// The areas that have filled with new objects since the cycle began.
    pub(crate) fn take_born(&self) -> Vec<Area> {
        self.state.with(|state| std::mem::take(&mut state.born))
    }

    /// The areas that have filled with copies during this cycle.
    pub(crate) fn copies(&self) -> Vec<Area> {
        self.state.with(|state| state.copies.clone())
    }

    pub(crate) fn is_humongous(&self, region: usize) -> bool {
        self.state.with(|state| matches!(state.table.usage(region), Use::Humongous { .. }))
    }

    /// Frees a covered region that no thread will read again.
    pub(crate) fn free(&self, region: usize) {
        self.arena.freed(self.state.with(|state| state.table.used(region)));
        self.state.signal(|state| {
            self.tops.entry(region).store(0, Relaxed);
            state.table.assign(region, Use::Free);
            state.progress.openings += 1;
            state.schedule.freed(self.granules());
        });
    }

    /// A region's objects now fill only `compacted`, and so many granules have `moved` for that. Copies go above.
    pub(crate) fn reopen(&self, region: usize, compacted: Area, moved: usize, copier: CopiedBy) {
        let used = self.state.with(|state| state.table.used(region));
        self.arena.freed(Area { start: compacted.end, ..used });
        self.state.with(|state| {
            state.table.assign(region, Use::Old);
            state.table.fill(compacted);
            self.count_copied(state, moved, copier);
        });
    }

    /// Stops filling the regions that are partly full.
    pub fn close(&self, _: &Stopped<'_, M>) {
        self.state.with(|state| {
            state.table.close_young();
            state.table.close_old();
        });
    }

    /// Returns true once between two cycles.
    pub(crate) fn is_first_request(&self) -> bool {
        self.state.with(|state| !state.is_collecting() && !std::mem::replace(&mut state.is_requested, true))
    }

    pub(crate) fn begin_cycle(&self, stopped: &Stopped<'_, M>) {
        self.close(stopped);
        self.state.with(|state| {
            state.progress.begun += 1;
            state.is_requested = false;
            let available = self.available(state) * self.granules();
            state.schedule.begin(available);
        });
    }

    pub(crate) fn end_cycle(&self) {
        self.state.signal(|state| {
            state.uncovered.drain(..).for_each(|region| self.cover(region));
            state.born.clear();
            state.copies.clear();
            state.promised = None;
            state.progress.ended += 1;
            let available = self.available(state) * self.granules();
            state.schedule.end(available);
            self.report_copied(state);
        });
    }

    /// Lays the regions over the areas that a compaction of the whole heap has `filled`.
    pub(crate) fn rebuild(&self, _: &Stopped<'_, M>, filled: &[Area]) {
        self.tops.clear(0..self.count());
        self.state.signal(|state| {
            state.table = RegionTable::new(self.arena.whole(), self.granules());
            {
                let (table, assigned) = self.table(state);
                table.lay_over(&self.arena, filled, assigned);
            }
            state.progress.openings += state.table.free_count() as u64;
        });
    }

    pub(crate) fn progress(&self) -> Progress {
        self.state.with(|state| state.progress)
    }

    /// Returns when, since `seen`, a cycle has ended or a region has been freed for mutators.
    pub(crate) fn await_news(&self, seen: Progress) {
        self.state.wait(|state| {
            let now = state.progress;
            let has_room = now.openings > seen.openings && self.available(state) > 0;
            (has_room || now.ended > seen.ended || now.is_shut_down).then_some(())
        });
    }

    pub(crate) fn shut_down(&self) {
        self.state.signal(|state| state.progress.is_shut_down = true);
    }
}
