//! A space whose objects never move: free lists, rebuilt from the mark bits by sweeping.
//!
//! Sweeping reads only the bitmap. Each run of granules that are not live becomes one hole, which
//! coalesces dead objects with each other and with the holes between them. A run belongs to the block
//! in which it starts, so any threads can sweep any blocks, in any order.

use gclab_runtime::address::{Address, Area, GRANULE};
use gclab_runtime::arena::Arena;
use gclab_runtime::collector::{Buffer, Need};
use gclab_runtime::context::Stopped;
use gclab_runtime::events::Events;
use gclab_runtime::memory::{Memory, Monitor};
use gclab_runtime::setup::{CollectorSetup, Meter};
use gclab_runtime::side::{Bitmap, Marks};

use super::controller::{Abandoned, Cycle};
use super::crew::Crew;
use super::free_lists::FreeLists;
use super::space::{BUFFERS_PER_SPACE, Space, is_worth_going_on};
use crate::counters::{FRAGMENTED_BYTES, SWEPT_BYTES};

/// Paths, for [`Memory::cover`].
pub const LONG_HOLE: &str = "a hole reaching from one block of a sweep into the next";
/// See [`LONG_HOLE`].
pub const HALF_SWEPT: &str = "allocation or promotion in a half-swept space";

const FRAGMENT: usize = 1024 / GRANULE;

#[derive(Default)]
struct State {
    free: FreeLists,
    /// Granules handed out and not given back, ever.
    consumed: usize,
    unswept: Area,
    /// Granules that were free when the sweep began, less those that it has found.
    unlisted: usize,
    /// How many blocks are being swept.
    in_flight: usize,
    swept: usize,
    fragmented: usize,
    last_swept: usize,
}

/// The space.
pub struct SweptSpace<M: Memory> {
    arena: Arena<M>,
    marks: Marks<M>,
    /// If the collector keeps object starts, a sweep clears those of dead objects.
    starts: Option<Bitmap<M>>,
    meter: Meter,
    state: M::Monitor<State>,
}

impl<M: Memory> SweptSpace<M> {
    const BLOCK: usize = if M::IS_MODEL { 32 } else { (256 << 10) / GRANULE };

    /// An empty space, of all that `marks` covers.
    pub fn new(setup: &mut CollectorSetup<'_, '_, M>, marks: Marks<M>, starts: Option<Bitmap<M>>) -> Self {
        let state = Monitor::new(State::default());
        let space = Self { arena: setup.arena(), marks, starts, meter: setup.meter(), state };
        space.reset(marks.covered(), marks.covered().start);
        space
    }

    /// A count that grows by each granule allocated.
    pub fn consumed(&self) -> usize {
        self.state.with(|state| state.consumed)
    }

    /// Whether the last sweep that ended freed enough for the program to go on.
    pub fn last_sweep_was_worth_it(&self) -> bool {
        is_worth_going_on(self.state.with(|state| state.last_swept), self.marks.covered())
    }

    /// Begins a sweep, when marking has ended. Until its block is swept, no memory is free.
    pub fn begin_sweep(&self, _: &Stopped<'_, M>) {
        self.state.with(|state| {
            state.unlisted += state.free.granules();
            state.free.clear();
            (state.unswept, state.swept, state.fragmented) = (self.marks.covered(), 0, 0);
        });
    }

    /// Sweeps one block, or returns false if none is left.
    pub fn sweep_a_block(&self) -> bool {
        let block = self.state.with(|state| {
            let block;
            (block, state.unswept) = state.unswept.split(Self::BLOCK);
            state.in_flight += usize::from(!block.is_empty());
            block
        });
        if block.is_empty() {
            return false;
        }
        let holes = self.holes_starting_in(block);
        for &hole in &holes {
            self.starts.inspect(|starts| starts.clear_area(hole));
            self.arena.freed(hole);
        }
        self.state.signal(|state| {
            for &hole in &holes {
                state.free.add(hole);
                state.swept += hole.granules();
                state.unlisted = state.unlisted.saturating_sub(hole.granules());
                state.fragmented += if hole.granules() < FRAGMENT { hole.granules() } else { 0 };
            }
            state.in_flight -= 1;
        });
        true
    }

    fn holes_starting_in(&self, block: Area) -> Vec<Area> {
        let (live, space) = (self.marks.live(), self.marks.covered());
        let find = |start, end, is_live| live.find(Area { start, end }.within(space), is_live);
        let continues_a_run = block.start > space.start && !live.get(Address(block.start.0 - 1));
        if continues_a_run {
            M::cover(LONG_HOLE, true);
        }
        let mut next = if continues_a_run { find(block.start, block.end, true) } else { Some(block.start) };
        let mut holes = Vec::new();
        while let Some(start) = next.and_then(|from| find(from, block.end, false)) {
            next = find(start, space.end, true);
            holes.push(Area { start, end: next.unwrap_or(space.end) });
        }
        holes
    }

    /// Sweeps everything and whitens the marks, in a pause.
    pub fn sweep_now(&self, stopped: &Stopped<'_, M>, crew: &Crew<M>) {
        self.begin_sweep(stopped);
        crew.each(|_| while self.sweep_a_block() {});
        self.end_sweep(stopped.events());
        self.marks.clear(self.marks.covered());
    }

    /// Finishes the sweep and whitens the marks, beside the mutators.
    pub fn sweep_concurrently(&self, cycle: &Cycle<'_, M>, crew: &Crew<M>) -> Result<(), Abandoned> {
        cycle.phase("concurrent sweep", || {
            let is_awaited = cycle.context.is_awaited();
            let sweep_until_awaited =
                |_| std::iter::repeat_with(|| self.sweep_a_block()).find(|&swept| !swept || is_awaited());
            while crew.each(sweep_until_awaited).contains(&Some(true)) {
                cycle.poll()?;
            }
            self.end_sweep(cycle.context.events());
            Ok(())
        })?;
        cycle.whiten(self.marks)
    }

    /// Waits for the blocks that other threads are sweeping. They reach no safepoint meanwhile.
    pub fn await_blocks_in_flight(&self) {
        self.state.wait(|state| (state.in_flight == 0).then_some(()));
    }

    fn end_sweep(&self, events: &Events) {
        self.await_blocks_in_flight();
        let (swept, fragmented) = self.state.with(|state| {
            self.meter.note(state.free.metadata_bytes());
            state.last_swept = state.swept;
            (state.swept, state.fragmented)
        });
        events.count(SWEPT_BYTES, (swept * GRANULE) as u64);
        events.count(FRAGMENTED_BYTES, (fragmented * GRANULE) as u64);
    }
}

impl<M: Memory> Space for SweptSpace<M> {
    fn take(&self, need: Need, buffers: &mut Vec<Buffer>) -> bool {
        self.state.with(|state| {
            let taken =
                state.free.take(need.at_most(self.marks.covered().granules() / BUFFERS_PER_SPACE), buffers);
            if taken > 0 && !state.unswept.is_empty() {
                M::cover(HALF_SWEPT, true);
            }
            state.consumed += taken;
            taken > 0
        })
    }

    fn give_back(&self, buffers: &[Buffer]) {
        self.state.with(|state| {
            for unused in buffers.iter().map(|buffer| buffer.unused()) {
                state.free.add(unused);
                state.consumed -= unused.granules();
            }
        });
    }

    fn free_granules(&self) -> usize {
        self.state.with(|state| state.free.granules())
    }

    fn used(&self) -> Area {
        self.marks.covered()
    }

    /// An upper bound during a sweep.
    fn occupied_bytes(&self) -> u64 {
        let free = self.state.with(|state| state.free.granules() + state.unlisted);
        ((self.marks.covered().granules() - free) * GRANULE) as u64
    }

    fn reset(&self, area: Area, top: Address) {
        self.state.with(|state| {
            state.free.clear();
            state.free.add(Area { start: top, ..area });
            (state.unswept, state.unlisted) = (Area::default(), 0);
        });
    }
}
