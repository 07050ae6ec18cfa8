//! A swept space that is marked and swept beside the mutators, with what decides when.

use gclab_runtime::address::{Address, Area};
use gclab_runtime::collector::{Buffer, Need};
use gclab_runtime::context::{Context, Stopped};
use gclab_runtime::memory::Memory;
use gclab_runtime::roles::Marking;
use gclab_runtime::setup::CollectorSetup;
use gclab_runtime::side::{Bitmap, Marks};

use super::controller::Controller;
use super::crew::Crew;
use super::marker::Marker;
use super::marking::ConcurrentMarking;
use super::space::Space;
use super::steps::Steps;
use super::swept::SweptSpace;
use super::trigger::Trigger;
use crate::counters::CONCURRENT_CYCLES;

/// All of concurrent `mark-sweep`'s heap, and the old generation of `cms`.
pub struct ConcurrentSpace<M: Memory> {
    /// The memory.
    pub swept: SweptSpace<M>,
    /// Its marking.
    pub marking: ConcurrentMarking<M>,
    /// Its cycles.
    pub controller: Controller<M>,
    /// When they start.
    pub trigger: Trigger,
    marks: Marks<M>,
    is_born_black: bool,
}

impl<M: Memory> ConcurrentSpace<M> {
    /// An empty space of all that `marks` covers.
    pub fn new(
        setup: &mut CollectorSetup<'_, '_, M>,
        marks: Marks<M>,
        starts: Option<Bitmap<M>>,
        barrier: Option<Box<dyn Marking>>,
        is_born_black: bool,
    ) -> Self {
        Self {
            swept: SweptSpace::new(setup, marks, starts),
            marking: ConcurrentMarking::new(setup, marks, barrier),
            controller: Controller::default(),
            trigger: Trigger::new(marks.covered().granules(), setup.options()),
            marks,
            is_born_black,
        }
    }

    /// The collector's thread.
    pub fn serve(&self, context: &Context<'_, M>, steps: &impl Steps<M>) {
        self.controller.serve(context, CONCURRENT_CYCLES, |cycle| {
            self.trigger.arm();
            let consumed = self.swept.consumed();
            steps.all_steps(cycle)?;
            self.trigger.learn(self.swept.consumed().saturating_sub(consumed));
            Ok(())
        });
    }

    /// For a mutator: takes memory, sweeping until there is some.
    pub fn take_or_sweep(&self, need: Need, buffers: &mut Vec<Buffer>) -> bool {
        while !self.take(need, buffers) {
            if !self.swept.sweep_a_block() {
                self.swept.await_blocks_in_flight();
                return self.take(need, buffers);
            }
        }
        true
    }

    /// Starts a cycle if it is time, counting `reserve` granules as already needed.
    pub fn start_cycle_if_due(&self, reserve: usize) {
        if self.trigger.is_due(self.free_granules(), reserve) {
            self.controller.request();
        }
    }

    /// Ends the marking and begins the sweep.
    pub fn remark(&self, stopped: &Stopped<'_, M>, young: &[Area], marker: &mut Marker<M>, crew: &Crew<M>) {
        self.marking.remark(stopped, young, marker, crew);
        let covered = self.marks.covered();
        self.marking.compare_with_retrace(
            stopped,
            |object| covered.contains(object),
            || self.marks.live().count(covered),
        );
        self.swept.begin_sweep(stopped);
    }

    /// Gives up the cycle in progress, for a full collection.
    pub fn abandon(&self, stopped: &Stopped<'_, M>) {
        self.controller.abandon(stopped);
        self.marking.abandon(stopped);
        self.marks.clear(self.marks.covered());
    }
}

impl<M: Memory> Space for ConcurrentSpace<M> {
    fn take(&self, need: Need, buffers: &mut Vec<Buffer>) -> bool {
        let has_taken = self.swept.take(need, buffers);
        if has_taken && self.is_born_black {
            self.marking.blacken(buffers);
        }
        has_taken
    }

    fn give_back(&self, buffers: &[Buffer]) {
        if self.is_born_black {
            self.marking.retire(buffers);
        }
        self.swept.give_back(buffers);
    }

    fn free_granules(&self) -> usize {
        self.swept.free_granules()
    }

    fn used(&self) -> Area {
        self.swept.used()
    }

    fn occupied_bytes(&self) -> u64 {
        self.swept.occupied_bytes()
    }

    fn reset(&self, area: Area, top: Address) {
        self.swept.reset(area, top);
    }
}
