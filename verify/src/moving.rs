//! The collector's side of a scenario under `zgc` or `shenandoah`.

use gclab_collectors::parts::controller::Cycle;
use gclab_collectors::relocating::{CopiedBy, Stepwise, stepwise};
use gclab_runtime::collector::{Buffer, Instance};
use gclab_runtime::context::Context;
use gclab_runtime::memory::Memory;

use crate::engine::Engine;
use crate::explain::Note;
use crate::stage::Stretch;

pub struct Moving<'c, M: Memory> {
    steps: &'c dyn Stepwise<M>,
    context: &'c Context<'c, M>,
    /// The first step of a cycle.
    first: &'static str,
}

impl<'c, M: Memory> Moving<'c, M> {
    /// Between cycles.
    pub fn of(collector: &'c dyn Instance<M>, context: &'c Context<'c, M>) -> Option<Self> {
        stepwise(collector).map(|steps| Self { steps, context, first: steps.next_step() })
    }

    /// Makes the next object be born in another region.
    pub fn close_regions(&self) {
        self.context.pause("new region", |stopped| self.steps.space().close(stopped));
    }

    /// Wastes all free memory but so many buffers for copies.
    pub fn leave_room(&self, buffers: usize) {
        let take = || {
            let mut buffer = Buffer::default();
            self.steps
                .space()
                .place_copy(&mut buffer, 1, CopiedBy::Collector)
                .map(|_| Buffer::new(buffer.area))
        };
        let taken: Vec<_> = std::iter::from_fn(take).collect();
        taken
            .iter()
            .rev()
            .take(buffers)
            .for_each(|&buffer| self.steps.space().retire_copies(buffer, CopiedBy::Collector));
    }

    /// For steps that begin now. A mutator's collection abandons it.
    pub fn cycle(&self) -> Cycle<'c, M> {
        self.steps.controller().cycle(self.context)
    }

    /// Runs steps until the one of that name comes next, or the cycle is over.
    pub fn run_until<E: Engine>(&self, cycle: &Cycle<'_, M>, until: &str) {
        loop {
            let name = self.steps.next_step();
            E::note(|| Note::Phase(name.into()).into());
            if self.steps.step(cycle).unwrap_or(true) || self.steps.next_step() == until {
                return;
            }
        }
    }

    /// Runs all that comes before the stretch.
    pub fn approach<E: Engine>(&self, stretch: Stretch) {
        E::note(|| Note::Telling(false).into());
        (0..stretch.earlier_cycles).for_each(|_| self.run_until::<E>(&self.cycle(), self.first));
        if stretch.from != self.first {
            self.run_until::<E>(&self.cycle(), stretch.from);
        }
        assert_eq!(self.steps.next_step(), stretch.from, "the cycle never came to that step");
        E::note(|| Note::Telling(true).into());
    }

    /// Ends the cycle under way. A whole one follows, which meets the pointers that the other left.
    pub fn finish<E: Engine>(&self) {
        E::note(|| Note::Telling(false).into());
        let cycles = 1 + usize::from(self.steps.next_step() != self.first);
        (0..cycles).for_each(|_| self.run_until::<E>(&self.cycle(), self.first));
    }
}
