//! Two implementations of [`Memory`] that run the same code under every schedule: [`Tso`] and [`Loom`].
//!
//! ```
//! use gclab_runtime::memory::{Atomic, Ordering::Relaxed};
//! use gclab_verify::engine::{Engine, Limits, Outcome, Tso};
//!
//! let exploration = Tso::explore(&Limits::default(), || {
//!     let count = Atomic::<Tso, u32>::new(0);
//!     let increment = || count.store(count.load(Relaxed) + 1, Relaxed);
//!     Tso::concurrently(&mut [&mut || increment(), &mut || increment()]);
//!     if count.load(Relaxed) == 2 { Ok(()) } else { Err("an increment was lost".into()) }
//! });
//! std::assert_matches!(exploration.outcome, Outcome::Failed { .. });
//! ```
//!
//! Every model thread is a coroutine (`fiber`). Its `Memory` calls (`model`, `monitor`, `deque`) become
//! requests (`request`), and it is suspended until an engine answers. An engine (`tso`, `loom`) only
//! decides who goes next and what a load sees: who is blocked (`threads`), whether a replay is faithful
//! (`history`) and what is reported (`world`) are the same for both.

mod deque;
mod fiber;
mod history;
mod loom;
mod model;
mod monitor;
mod request;
mod step;
mod threads;
mod tso;
mod world;

use std::collections::{BTreeMap, BTreeSet};

use gclab_runtime::memory::{Memory, Narrow};

pub use self::loom::Loom;
pub use model::Model;
pub use step::{Kind, Place, Site, Step};
pub use tso::Tso;

/// A [`Memory`] that can run a program under all of its schedules.
pub trait Engine: Memory<Width = Narrow> {
    /// What reports call the engine.
    const NAME: &'static str;

    /// Runs `execution` once per schedule until one fails, all are done, or the budget is spent.
    /// Several OS threads may explore at once. The same schedule may run more than once.
    ///
    /// Each run must build its state afresh and behave the same under the same schedule.
    fn explore(limits: &Limits, execution: impl FnMut() -> Result<(), String>) -> Exploration;

    /// Runs the closures as model threads, the first on the caller's, and returns when all have ended.
    ///
    /// They must communicate through `Memory` alone: an engine does not try both orders of two
    /// accesses to a `RefCell` or a standard atomic.
    ///
    /// # Panics
    /// Outside [`Engine::explore`].
    #[track_caller]
    fn concurrently(threads: &mut [&mut dyn FnMut()]) {
        model::concurrently(threads);
    }

    /// Whether the paths named to [`Memory::cover`] count from here on. It carries over to the next execution.
    fn count_paths(counts: bool) {
        world::with(|world| world.is_past_coverage = !counts);
    }

    /// Adds a line to the steps of a failing execution. `text` may never run, and must not use `Memory`.
    #[track_caller]
    fn note(text: impl FnOnce() -> String) {
        if world::with(|world| world.is_logging()) {
            let step = Step { note: Some(text()), ..Step::new(Kind::Note, std::panic::Location::caller()) };
            world::with(|world| world.log(|| step));
        }
    }
}

/// The bounds of one exploration.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// How often [`Loom`] may switch away from a thread that could go on. With three or more threads
    /// it searches one further. [`Tso`] is never bounded.
    pub preemptions: Option<u8>,
    /// The most executions to run.
    pub max_executions: u64,
    /// The most `Memory` operations in one execution, single-threaded ones included.
    pub max_steps: u64,
    /// A fence to drop, or an access to make `Relaxed`.
    pub weaken: Option<Site>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { preemptions: Some(2), max_executions: 1_000_000, max_steps: 100_000, weaken: None }
    }
}

/// What [`Engine::explore`] did and found.
#[derive(Clone, Debug)]
pub struct Exploration {
    /// How many executions were begun.
    pub executions: u64,
    /// The verdict.
    pub outcome: Outcome,
    /// The fences and ordered accesses that ran while several threads existed.
    pub sites: BTreeSet<Site>,
    /// Each path named to [`Memory::cover`], and whether any execution ran it.
    pub coverage: BTreeMap<&'static str, bool>,
}

/// How an exploration ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Every schedule that the engine distinguishes ran, and none failed.
    Complete,
    /// An execution returned an error, panicked or deadlocked.
    Failed {
        /// The error, the panic's message, or who waits for what.
        message: String,
        /// The execution up to its failure.
        steps: Vec<Step>,
    },
    /// The exploration stopped early, and establishes nothing.
    Incomplete {
        /// Why.
        reason: String,
    },
}
