//! Who runs a cycle's steps, and what happens to a mutator that outruns them.

use gclab_runtime::address::Object;
use gclab_runtime::collector::{Buffer, Instance, Need, OutOfMemory, Request};
use gclab_runtime::context::{Context, Stopped};
use gclab_runtime::memory::Ordering::Relaxed;
use gclab_runtime::memory::{Atomic, Memory};
use gclab_runtime::setup::CollectorSetup;

use super::{Algorithm, Next, RegionSpace, Shift, Shortage, Step, Stepwise};
use crate::counters::{ALLOCATION_STALLS, CONCURRENT_CYCLES, DEGENERATED_COLLECTIONS};
use crate::parts::controller::{Abandoned, Controller, Cycle};
use crate::parts::crew::Crew;
use crate::parts::marking::CONCURRENT_THREADS;
use crate::parts::space::take_or_collect;

/// The path, for [`Memory::cover`], by which a cycle that has begun ends in a pause.
pub const FINISHED_IN_A_PAUSE: &str = "a cycle being finished in a pause";

/// An instance of `zgc` or `shenandoah`.
pub struct Driver<M: Memory, A> {
    algorithm: A,
    controller: Controller<M>,
    /// All collector threads: for pauses, and for while a mutator is waiting.
    crew: Crew<M>,
    /// Not if the experiment has said how many threads work beside the mutators.
    can_hurry: bool,
    /// The step that comes next. Safepoints order the threads that use it.
    position: Atomic<M, u8>,
    claimed: Atomic<M, u64>,
    waiting_mutators: Atomic<M, u32>,
}

impl<A, M: Memory> Step<A, M> {
    fn name(&self) -> &'static str {
        let (Self::Pause(name, _) | Self::Concurrent(name, _)) = self;
        name
    }
}

impl<M: Memory, A: Algorithm<M>> Driver<M, A> {
    pub fn boxed(setup: &CollectorSetup<'_, '_, M>, algorithm: A) -> Box<dyn Instance<M>> {
        let (controller, position, claimed, waiting_mutators) = Default::default();
        let crew = Crew::new(setup.gc_threads());
        let can_hurry = setup.options().number(&CONCURRENT_THREADS) == 0
            && crew.size() > algorithm.marking().crew().size();
        Box::new(Self { algorithm, controller, crew, can_hurry, position, claimed, waiting_mutators })
    }

    fn position(&self) -> usize {
        self.position.load(Relaxed).into()
    }

    /// Returns whether that ends the cycle.
    fn go(&self, next: Next) -> bool {
        let position = match next {
            Next::Again => return false,
            Next::On => (self.position() + 1) % A::STEPS.len(),
            Next::To(name) => A::STEPS.iter().position(|step| step.name() == name).expect("it names a step"),
        };
        self.position.store(position as u8, Relaxed);
        self.claimed.store(0, Relaxed);
        if position == 0 {
            self.space().end_cycle();
        }
        position == 0
    }

    /// One slice, by all collector threads if a mutator has left its core to wait for them.
    fn slice(&self, context: &Context<'_, M>, work: fn(&A, &Shift<'_, M>) -> Next) -> Next {
        let (usual, is_awaited) = (self.algorithm.marking().crew(), context.is_awaited());
        let (can_hurry, waiting) = (self.can_hurry, &self.waiting_mutators);
        let should_hurry = || can_hurry && waiting.load(Relaxed) > 0;
        let hurries = should_hurry();
        let shift = Shift {
            crew: if hurries { &self.crew } else { usual },
            events: context.events(),
            is_interrupted: &|| is_awaited() || should_hurry() != hurries,
            claimed: &self.claimed,
        };
        work(&self.algorithm, &shift)
    }

    /// Runs the rest of the cycle under way, or else a whole one.
    fn run_in_a_pause(&self, stopped: &Stopped<'_, M>) {
        M::cover(FINISHED_IN_A_PAUSE, self.position() != 0);
        self.controller.abandon(stopped);
        let events = stopped.events();
        let shift = Shift { crew: &self.crew, events, is_interrupted: &|| false, claimed: &self.claimed };
        let run = |step: &Step<A, M>| match step {
            Step::Pause(_, work) => work(&self.algorithm, stopped, &self.crew),
            Step::Concurrent(_, work) => work(&self.algorithm, &shift),
        };
        events.phase("cycle in a pause", || while !self.go(run(&A::STEPS[self.position()])) {});
    }

    /// Returns whether it freed enough to go on.
    fn collect_full(&self, stopped: &Stopped<'_, M>) -> bool {
        stopped.rename("full");
        if self.position() != 0 {
            self.run_in_a_pause(stopped);
        }
        self.algorithm.compact(stopped, &self.crew)
    }

    fn take(&self, need: Need, buffers: &mut Vec<Buffer>, has_waited: bool) -> bool {
        let Some((buffer, is_cycle_due)) = self.space().take(need, has_waited) else { return false };
        if is_cycle_due {
            self.request_cycle();
        }
        buffers.push(buffer);
        true
    }

    /// The controller may still be busy with the end of the last one.
    fn request_cycle(&self) {
        if self.space().is_first_request() {
            self.controller.request_another();
        }
    }

    /// Runs `wait` as a mutator that has left its core to the collector.
    fn waiting<R>(&self, wait: impl FnOnce() -> R) -> R {
        self.waiting_mutators.fetch_add(1, Relaxed);
        let result = wait();
        self.waiting_mutators.fetch_add(u32::MAX, Relaxed);
        result
    }

    /// Waits for memory until a whole cycle has brought none, to it or to others. Returns whether it got some.
    fn stall(&self, context: &Context<'_, M>, need: Need, buffers: &mut Vec<Buffer>) -> bool {
        // Always read before an attempt, or a region that is freed just after that would wake no one.
        let mut seen = self.space().progress();
        if self.take(need, buffers, false) {
            return true;
        }
        let mut since = seen;
        let wait = || {
            while seen.ended <= since.begun && !seen.is_shut_down {
                self.request_cycle();
                context.blocking(|| self.space().await_news(seen));
                seen = self.space().progress();
                if self.take(need, buffers, true) {
                    return true;
                }
                since = self.space().outrun_since(since, need).unwrap_or(since);
            }
            false
        };
        context.events().count(ALLOCATION_STALLS, 1);
        context.events().stall("allocation", || self.waiting(|| self.space().stalled(wait)))
    }

    /// The cycle under way frees only what was dead when it began, so a second may be needed.
    fn degenerate(&self, stopped: &Stopped<'_, M>, mut take: impl FnMut() -> bool) -> bool {
        stopped.rename("degenerated");
        (0..1 + usize::from(self.position() != 0)).any(|_| {
            stopped.events().count(DEGENERATED_COLLECTIONS, 1);
            self.run_in_a_pause(stopped);
            self.space().has_room_to_go_on() && take()
        })
    }
}

impl<M: Memory, A: Algorithm<M>> Stepwise<M> for Driver<M, A> {
    fn controller(&self) -> &Controller<M> {
        &self.controller
    }

    fn space(&self) -> &RegionSpace<M> {
        &self.algorithm.marking().space
    }

    fn next_step(&self) -> &'static str {
        A::STEPS[self.position()].name()
    }

    fn step(&self, cycle: &Cycle<'_, M>) -> Result<bool, Abandoned> {
        cycle.check()?;
        let crew = self.algorithm.marking().crew();
        match A::STEPS[self.position()] {
            Step::Pause(name, work) => {
                cycle.pause(name, |stopped| Ok(self.go(work(&self.algorithm, stopped, crew))))
            }
            Step::Concurrent(name, work) => cycle.phase(name, || {
                loop {
                    match self.slice(cycle.context, work) {
                        Next::Again => cycle.poll()?,
                        next => return Ok(self.go(next)),
                    }
                }
            }),
        }
    }
}

impl<M: Memory, A: Algorithm<M>> Instance<M> for Driver<M, A> {
    fn refill(
        &self,
        context: &Context<'_, M>,
        need: Need,
        buffers: &mut Vec<Buffer>,
    ) -> Result<(), OutOfMemory> {
        if let Some(delay) = self.space().pacing_delay() {
            context.stall("pacing", || self.waiting(|| std::thread::sleep(delay)));
        }
        if self.take(need, buffers, false)
            || matches!(A::SHORTAGE, Shortage::Stall) && self.stall(context, need, buffers)
        {
            return Ok(());
        }
        let take = |buffers: &mut _| self.take(need, buffers, true);
        take_or_collect(context, buffers, take, |stopped, buffers| {
            matches!(A::SHORTAGE, Shortage::Degenerate) && self.degenerate(stopped, || take(buffers))
                || self.collect_full(stopped) && take(buffers)
        })
    }

    fn retire(&self, buffers: &[Buffer]) {
        self.space().take_back(buffers);
    }

    fn collect(&self, context: &Context<'_, M>, request: Request) {
        match request {
            Request::Young | Request::Full => context.pause("full", |stopped| _ = self.collect_full(stopped)),
            Request::Concurrent => self.controller.run_and_wait(context),
        }
    }

    fn used_bytes(&self) -> Option<u64> {
        Some(self.space().used_bytes())
    }

    fn resolve(&self, bits: u64) -> Option<Object> {
        self.algorithm.resolve(bits)
    }

    fn is_evacuating(&self) -> bool {
        self.algorithm.is_evacuating()
    }

    fn run(&self, context: &Context<'_, M>) {
        self.controller.serve(context, CONCURRENT_CYCLES, |cycle| {
            while !self.step(cycle)? {}
            Ok(())
        });
    }

    fn shut_down(&self) {
        self.controller.shut_down();
        self.space().shut_down();
        self.algorithm.shut_down();
    }
}
