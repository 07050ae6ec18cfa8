//! When a concurrent collector's own thread runs a cycle, and who waits for one.

use gclab_runtime::context::{Context, Stopped};
use gclab_runtime::memory::Ordering::Relaxed;
use gclab_runtime::memory::{Atomic, Memory, Monitor};
use gclab_runtime::side::Marks;

use crate::counters::{ALLOCATION_STALLS, CONCURRENT_CYCLES};

#[derive(Default)]
struct State {
    is_requested: bool,
    is_shut_down: bool,
    begun: u64,
    ended: u64,
}

impl State {
    fn is_busy(&self) -> bool {
        self.is_requested || self.begun > self.ended
    }
}

/// Requests for cycles, and their ends.
pub struct Controller<M: Memory> {
    state: M::Monitor<State>,
    /// Grows to abandon the cycle in progress. That happens in pauses, and at shut-down.
    abandonments: Atomic<M, u32>,
}

impl<M: Memory> Default for Controller<M> {
    fn default() -> Self {
        Self { state: Monitor::new(State::default()), abandonments: Atomic::default() }
    }
}

impl<M: Memory> Controller<M> {
    /// The collector's thread: runs `cycle` on each request, until it is shut down. Those that end
    /// add to `counter`, and if that counts concurrent cycles, record how much of the heap is in use.
    pub fn serve(
        &self,
        context: &Context<'_, M>,
        counter: &'static str,
        mut cycle: impl FnMut(&Cycle<'_, M>) -> Result<(), Abandoned>,
    ) {
        let next_request = |state: &mut State| {
            state.begun += u64::from(state.is_requested);
            (std::mem::take(&mut state.is_requested) || state.is_shut_down).then_some(!state.is_shut_down)
        };
        while context.blocking(|| self.state.wait(next_request)) {
            if cycle(&self.cycle(context)).is_ok() {
                context.events().count(counter, 1);
                if counter == CONCURRENT_CYCLES {
                    context.note_heap_used();
                }
            }
            self.state.signal(|state| state.ended = state.begun);
        }
    }

    /// A cycle that begins now.
    pub fn cycle<'a>(&'a self, context: &'a Context<'a, M>) -> Cycle<'a, M> {
        Cycle { context, abandonments: &self.abandonments, seen: self.abandonments.load(Relaxed) }
    }

    /// Starts a cycle, unless one is under way.
    pub fn request(&self) {
        if !self.is_busy() {
            self.state.signal(|state| state.is_requested |= !state.is_busy());
        }
    }

    /// Starts a cycle, after any that is under way.
    pub fn request_another(&self) {
        self.state.signal(|state| state.is_requested = true);
    }

    /// Whether a cycle is under way, or about to be.
    fn is_busy(&self) -> bool {
        self.state.with(|state| state.is_busy())
    }

    /// Has a whole new cycle run, and waits for it.
    pub fn run_and_wait(&self, context: &Context<'_, M>) {
        let cycle = self.state.signal(|state| {
            state.is_requested = true;
            state.begun + 1
        });
        context.blocking(|| self.await_end(cycle));
    }

    /// For a mutator that has no memory: waits for the cycle under way, or for a new one.
    pub fn stall(&self, context: &Context<'_, M>) {
        let cycle = self.state.signal(|state| {
            state.is_requested |= !state.is_busy();
            state.ended + 1
        });
        context.events().count(ALLOCATION_STALLS, 1);
        context.stall("allocation", || self.await_end(cycle));
    }

    fn await_end(&self, cycle: u64) {
        self.state.wait(|state| (state.ended >= cycle || state.is_shut_down).then_some(()));
    }

    /// Makes the cycle in progress give up as soon as this pause ends.
    pub fn abandon(&self, _: &Stopped<'_, M>) {
        self.abandonments.fetch_add(1, Relaxed);
    }

    /// Ends [`Controller::serve`], and every wait.
    pub fn shut_down(&self) {
        self.abandonments.fetch_add(1, Relaxed);
        self.state.signal(|state| state.is_shut_down = true);
    }
}

/// A full collection has overtaken the cycle, whose state is now void.
#[derive(Debug)]
pub struct Abandoned;

/// The safepoints of one cycle. After any of them it may find itself [`Abandoned`].
pub struct Cycle<'a, M: Memory> {
    /// Of the collector's thread.
    pub context: &'a Context<'a, M>,
    abandonments: &'a Atomic<M, u32>,
    seen: u32,
}

impl<M: Memory> Cycle<'_, M> {
    /// Whether the cycle may go on.
    pub fn check(&self) -> Result<(), Abandoned> {
        if self.abandonments.load(Relaxed) == self.seen { Ok(()) } else { Err(Abandoned) }
    }

    /// Lets a waiting pause happen.
    pub fn poll(&self) -> Result<(), Abandoned> {
        self.context.poll();
        self.check()
    }

    /// A pause of this cycle.
    pub fn pause<R>(
        &self,
        name: &'static str,
        mut work: impl FnMut(&Stopped<'_, M>) -> Result<R, Abandoned>,
    ) -> Result<R, Abandoned> {
        loop {
            self.check()?;
            if let Some(result) = self.context.try_pause(name, &mut work) {
                return result;
            }
        }
    }

    /// The last phase of a cycle: clears the marks.
    pub fn whiten(&self, marks: Marks<M>) -> Result<(), Abandoned> {
        const PART: usize = 1 << 21;
        self.phase("reset", || {
            let mut rest = marks.covered();
            while !rest.is_empty() {
                let part;
                (part, rest) = rest.split(PART);
                marks.clear(part);
                self.poll()?;
            }
            Ok(())
        })
    }

    /// A phase beside the mutators.
    pub fn phase<R>(&self, name: &'static str, work: impl FnOnce() -> R) -> R {
        self.context.events().phase(name, work)
    }
}
