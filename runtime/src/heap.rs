//! Making a heap, and attaching threads to it.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use crate::address::GRANULE;
use crate::arena::Arena;
use crate::barrier::Barrier;
use crate::collector::{AnyCollector, HeapFailed, Instance};
use crate::context::Context;
use crate::cpu::CpuAccount;
use crate::events::Events;
use crate::memory::{Mapping, Memory, Width};
use crate::mutator::Mutator;
use crate::options::Options;
use crate::pause::{self, POLL, SAFEPOINT_RATE, SAFEPOINT_TIMEOUT};
use crate::plugin::Refusal;
use crate::polling::{self, HAS_PAGE, PollingPage};
use crate::roles::{Contract, Roles};
use crate::roots::Globals;
use crate::safepoint::{Kind, Safepoints, Thread};
use crate::setup::{BarrierSetup, CollectorSetup, Setup};
use crate::timer::Timer;
use crate::world::World;

/// The settings of a heap.
#[derive(Clone, Debug)]
pub struct HeapConfig {
    /// All object memory, copy reserves included.
    pub bytes: u64,
    /// How many threads a parallel or concurrent collector may use.
    pub gc_threads: usize,
    /// Whether to retrace the heap around every pause, and poison freed memory.
    pub check_heap: bool,
    /// The settings of the collector, of its barriers and of [safepoints](pause::SETTINGS).
    pub options: Options,
}

impl HeapConfig {
    const MIN_BYTES: u64 = 64 << 10;

    /// A heap of that size with one collector thread, no checking and default options.
    pub fn new(bytes: u64) -> Self {
        Self { bytes, gc_threads: 1, check_heap: false, options: Options::default() }
    }

    pub(crate) fn check<M: Memory>(&self) -> Result<(), Refusal> {
        if self.bytes < Self::MIN_BYTES && !M::IS_MODEL {
            return Err(Refusal::new("heap", format!("the smallest heap is {} KiB", Self::MIN_BYTES >> 10)));
        }
        if self.bytes > M::Width::REACH {
            let reach = M::Width::REACH >> 30;
            return Err(Refusal::new("heap", format!("references of this width reach {reach} GiB")));
        }
        if self.gc_threads == 0 {
            return Err(Refusal::new("gc_threads", "a collector needs at least one thread"));
        }
        self.options.check(pause::SETTINGS)?;
        if self.polls_by_page() && (M::IS_MODEL || !HAS_PAGE) {
            return Err(Refusal::new(POLL.name, "polling by page needs an x86-64 processor"));
        }
        Ok(())
    }

    fn polls_by_page(&self) -> bool {
        self.options.word(&POLL) == "page"
    }
}

/// A heap with its collector and the barrier set `B`. Any number can live in one process.
pub struct Heap<B: Barrier> {
    running: Running<B::Memory>,
    barrier: B,
}

impl<B: Barrier> Heap<B> {
    /// Maps the heap and starts the collector, unless it cannot work with these settings and barriers.
    pub fn new(collector: &AnyCollector<B::Memory>, config: &HeapConfig) -> Result<Self, Refusal> {
        B::parts().iter().try_for_each(|(_, about)| config.options.check(about.settings))?;
        let mut barrier = None;
        let running = Running::new(collector, config, B::CONTRACT, &mut |setup| {
            assert!(barrier.is_none(), "the collector built its barriers twice");
            barrier.insert(B::new(setup)).roles()
        })?;
        Ok(Self { running, barrier: barrier.expect("the collector did not build its barriers") })
    }

    /// Makes the calling thread a mutator for the duration of `work`.
    ///
    /// # Panics
    /// If the thread already has a mutator, of any heap: a reference could outlive the other's
    /// safepoint, or enter the wrong heap.
    pub fn attach<R>(&self, work: impl for<'h> FnOnce(&mut Mutator<'h, B>) -> R) -> R {
        let (mut work, mut result) = (Some(work), None);
        self.attach_erased(&mut |m| result = work.take().map(|work| work(m)));
        result.expect("the work ran")
    }

    /// Compiled once for each barrier set, and not again for each workload.
    #[inline(never)]
    fn attach_erased(&self, work: &mut dyn FnMut(&mut Mutator<'_, B>)) {
        let thread = self.running.attach();
        let mut mutator = Mutator::new(&self.running.world, &thread, self.barrier);
        let result = catch_unwind(AssertUnwindSafe(|| work(&mut mutator)));
        self.running.detach(&thread, &|| mutator.exit());
        result.unwrap_or_else(|payload| resume_unwind(payload))
    }

    /// What the collector has done.
    pub fn events(&self) -> &Events {
        &self.running.world.events
    }

    /// The processor time so far of the collector's own threads, and of mutators while they run a pause.
    pub fn collector_cpu(&self) -> Duration {
        self.running.world.cpu.total()
    }

    /// The most memory that the side structures have taken.
    pub fn metadata_bytes(&self) -> u64 {
        self.running.world.resources.iter().map(|bytes| bytes() as u64).sum()
    }

    /// Stops the collector and unmaps the heap, like dropping it, and tells if it ever broke down.
    pub fn shut_down(mut self) -> Result<(), HeapFailed> {
        self.running.stop();
        self.running.world.safepoints.failure().map_or(Ok(()), Err)
    }

    /// Plays the collector's own thread, which is not started under a model.
    ///
    /// # Safety
    /// The caller takes on the contract of [`Collector`](crate::Collector).
    pub unsafe fn as_collector<R>(
        &self,
        work: impl FnOnce(&dyn Instance<B::Memory>, &Context<'_, B::Memory>) -> R,
    ) -> R {
        let world = &*self.running.world;
        world.as_collector(|context| work(&*world.collector, context))
    }
}

/// A world and its collector's threads.
struct Running<M: Memory> {
    world: Arc<World<M>>,
    collector_threads: Vec<JoinHandle<()>>,
    timer: Option<Timer>,
}

impl<M: Memory> Running<M> {
    fn new(
        collector: &AnyCollector<M>,
        config: &HeapConfig,
        contract: Contract,
        build_barriers: &mut dyn FnMut(&mut BarrierSetup<'_, '_, M>) -> Roles,
    ) -> Result<Self, Refusal> {
        collector.check(config, contract)?;
        let bytes = config.bytes as usize / GRANULE * GRANULE;
        let objects = M::Mapping::new("heap", bytes)
            .map_err(|error| Refusal::new("heap", format!("cannot map {bytes} bytes: {error}")))?;
        // SAFETY: the world keeps the mapping.
        let arena = unsafe { Arena::new(objects.base(), bytes, config.check_heap) };
        let page = config.polls_by_page().then(PollingPage::new).transpose();
        let page = page.map_err(|error| Refusal::new(POLL.name, format!("cannot map the page: {error}")))?;
        let timeout = Duration::from_nanos(config.options.number(&SAFEPOINT_TIMEOUT));
        let mut setup = Setup::new(arena, config);
        let (collector, cpu) = CpuAccount::open(|| {
            (collector.build)(&mut CollectorSetup { setup: &mut setup, contract, build_barriers })
        });
        let world = Arc::new(World {
            collector,
            arena,
            safepoints: Safepoints::new(page, timeout),
            globals: Globals::new(),
            events: setup.events(),
            cpu,
            check_heap: config.check_heap,
            checker: Default::default(),
            resources: setup.resources,
            _objects: objects,
        });
        let start = |name: &str, body: fn(&dyn Instance<M>, &Context<'_, M>)| {
            let world = world.clone();
            let run = move || {
                let _charge = world.cpu.charge();
                world.as_collector(|context| body(&*world.collector, context));
            };
            std::thread::Builder::new().name(name.into()).spawn(run).expect("cannot start a gc thread")
        };
        let collector_threads = if M::IS_MODEL {
            Vec::new()
        } else {
            vec![
                start("gc", |collector, context| collector.run(context)),
                start("gc-second", |collector, context| collector.run_second(context)),
            ]
        };
        let rate = config.options.number(&SAFEPOINT_RATE);
        let timer = (rate > 0 && !M::IS_MODEL).then(|| Timer::start(world.clone(), rate));
        Ok(Self { world, collector_threads, timer })
    }

    fn attach(&self) -> Arc<Thread<M>> {
        // Before attaching, which could wait for a pause that waits for the first mutator.
        // SAFETY: claiming is always sound.
        assert!(!unsafe { M::claim_thread(true) }, "this thread already has a mutator");
        catch_unwind(AssertUnwindSafe(|| self.world.safepoints.attach(Kind::Mutator))).unwrap_or_else(
            |payload| {
                // SAFETY: the thread had no mutator, and did not get one.
                unsafe { M::claim_thread(false) };
                resume_unwind(payload)
            },
        )
    }

    fn detach(&self, thread: &Arc<Thread<M>>, exit_barrier: &dyn Fn()) {
        // After a failure the thread may not be running, so its buffers are not its own to touch.
        if self.world.safepoints.failure().is_none() {
            exit_barrier();
            self.world.retire_buffers(thread);
        }
        self.world.safepoints.detach(thread);
        polling::end();
        // SAFETY: the workload's borrow of the mutator has ended.
        unsafe { M::claim_thread(false) };
    }

    fn stop(&mut self) {
        self.timer.take().into_iter().for_each(Timer::stop);
        for thread in self.collector_threads.drain(..) {
            self.world.collector.shut_down();
            // Its panic has already failed the heap.
            let _ = thread.join();
        }
    }
}

impl<M: Memory> Drop for Running<M> {
    fn drop(&mut self) {
        self.stop();
    }
}
