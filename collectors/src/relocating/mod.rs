//! What `zgc` and `shenandoah` share: a heap of regions whose objects move while mutators run.
//!
//! A cycle of either is a table of steps. How far it has got is shared state and not the stack of the
//! collector's thread, which stops only between slices of work. So a mutator that has run out of memory
//! can finish the same steps in a pause.

mod driver;
mod marking;
mod schedule;
mod selection;
mod space;

use std::any::Any;

use gclab_runtime::address::Object;
use gclab_runtime::context::Stopped;
use gclab_runtime::events::Events;
use gclab_runtime::memory::Ordering::Relaxed;
use gclab_runtime::memory::{Atomic, Memory};
use gclab_runtime::options::{Kind, Setting};

pub(crate) use self::driver::Driver;
pub use self::driver::FINISHED_IN_A_PAUSE;
pub use self::marking::MARK_END_RETRIED;
pub(crate) use self::marking::{CONCURRENT_MARK, RegionMarking};
pub(crate) use self::selection::{Costs, MAX_LIVE};
pub use self::space::{CopiedBy, RegionSpace};
use crate::parts::controller::{Abandoned, Controller, Cycle};
use crate::parts::crew::Crew;
use crate::parts::marker::SlotReader;

/// The path, for [`Memory::cover`], by which a load barrier's slow path takes effect.
pub const FORWARDED: &str = "the barrier asking for an object's current copy";

/// The setting for the memory that only copies may use.
pub(crate) const fn reserve(default: f64) -> Setting {
    Setting {
        name: "reserve",
        help: "the share of the heap that mutators leave free for copies",
        kind: Kind::Fraction { default, min: 0.0, max: 0.5 },
    }
}

/// What tells the two collectors apart.
pub(crate) trait Algorithm<M: Memory>: Sized + Send + Sync + 'static {
    type Reader: SlotReader;

    /// A cycle, in order.
    const STEPS: &[Step<Self, M>];
    /// What a mutator does that finds no memory.
    const SHORTAGE: Shortage;

    fn marking(&self) -> &RegionMarking<M, Self::Reader>;

    /// Between cycles, in a pause: compacts the whole heap. Returns whether that freed enough to go on.
    fn compact(&self, stopped: &Stopped<'_, M>, crew: &Crew<M>) -> bool;

    /// See [`Instance::resolve`](gclab_runtime::collector::Instance::resolve).
    fn resolve(&self, bits: u64) -> Option<Object>;

    /// See [`Instance::is_evacuating`](gclab_runtime::collector::Instance::is_evacuating).
    fn is_evacuating(&self) -> bool {
        false
    }

    /// Ends any waits of its own.
    fn shut_down(&self) {}
}

pub(crate) enum Shortage {
    /// It waits for the cycle to free a region.
    Stall,
    /// It stops the world, and finishes the cycle itself.
    Degenerate,
}

pub(crate) enum Step<A, M: Memory> {
    Pause(&'static str, fn(&A, &Stopped<'_, M>, &Crew<M>) -> Next),
    Concurrent(&'static str, fn(&A, &Shift<'_, M>) -> Next),
}

/// Where a cycle goes after a step, or after a slice of one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Next {
    Again,
    On,
    To(&'static str),
}

/// The workers for one slice of a concurrent step.
pub(crate) struct Shift<'a, M: Memory> {
    pub crew: &'a Crew<M>,
    pub events: &'a Events,
    pub is_interrupted: &'a (dyn Fn() -> bool + Sync),
    /// How many items the slices of this step have claimed.
    claimed: &'a Atomic<M, u64>,
}

impl<M: Memory> Shift<'_, M> {
    /// Gives each worker the items that it claims, until the slice ends. Every slice of a step must be given
    /// the same `items`.
    pub fn share_out<T: Copy + Sync>(
        &self,
        items: &[T],
        work: impl Fn(&mut dyn Iterator<Item = T>) + Sync,
    ) -> Next {
        let (claimed, is_interrupted) = (self.claimed, self.is_interrupted);
        let claim =
            || if is_interrupted() { None } else { items.get(claimed.fetch_add(1, Relaxed) as usize) };
        self.crew.each(|_| work(&mut std::iter::from_fn(claim).copied()));
        if claimed.load(Relaxed) as usize >= items.len() { Next::On } else { Next::Again }
    }
}

/// A cycle, one step at a time. The model checker chooses which steps race with the mutators.
pub trait Stepwise<M: Memory> {
    /// The controller that makes this collector's cycles.
    fn controller(&self) -> &Controller<M>;

    /// Its regions.
    fn space(&self) -> &RegionSpace<M>;

    /// The name of the step that comes next.
    fn next_step(&self) -> &'static str;

    /// Runs that step, and returns whether it ended the cycle.
    fn step(&self, cycle: &Cycle<'_, M>) -> Result<bool, Abandoned>;
}

/// The steps of a collector, if it is `zgc` or `shenandoah`.
pub fn stepwise<M: Memory>(collector: &dyn Any) -> Option<&dyn Stepwise<M>> {
    let zgc =
        collector.downcast_ref::<Driver<M, crate::zgc::ZgcCycle<M>>>().map(|zgc| zgc as &dyn Stepwise<M>);
    zgc.or_else(|| Some(collector.downcast_ref::<Driver<M, crate::shenandoah::ShenandoahCycle<M>>>()?))
}
