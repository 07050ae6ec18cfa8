//! The cycle that `mark-sweep`, `cms` and `g1` share.

use gclab_runtime::memory::Memory;

use super::controller::{Abandoned, Controller, Cycle};
use super::marker::Marker;
use super::marking::ConcurrentMarking;

/// The steps of a cycle that marks concurrently. The model checker runs them apart.
pub trait Steps<M: Memory> {
    /// The controller that makes this collector's cycles.
    fn controller(&self) -> &Controller<M>;

    /// Its marking.
    fn marking(&self) -> &ConcurrentMarking<M>;

    /// Turns the barrier on and shades the roots.
    fn initial_mark(&self, cycle: &Cycle<'_, M>) -> Result<Marker<M>, Abandoned>;

    /// Marks beside the mutators.
    fn concurrent_mark(&self, cycle: &Cycle<'_, M>, marker: &mut Marker<M>) -> Result<(), Abandoned> {
        self.marking().mark_and_preclean(cycle, marker)
    }

    /// Finishes marking.
    fn pause_remark(&self, cycle: &Cycle<'_, M>, marker: &mut Marker<M>) -> Result<(), Abandoned>;

    /// Frees what is white, beside the mutators.
    fn reclaim(&self, cycle: &Cycle<'_, M>) -> Result<(), Abandoned>;

    /// A whole cycle.
    fn all_steps(&self, cycle: &Cycle<'_, M>) -> Result<(), Abandoned> {
        let mut marker = self.initial_mark(cycle)?;
        self.concurrent_mark(cycle, &mut marker)?;
        self.pause_remark(cycle, &mut marker)?;
        self.reclaim(cycle)
    }
}
