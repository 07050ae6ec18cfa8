//! What the runtime asks of a collector.

use std::any::Any;

use crate::address::{Address, Area, Object};
use crate::context::Context;
use crate::heap::HeapConfig;
use crate::memory::{Memory, Word};
use crate::options::Options;
use crate::plugin::{About, Refusal, Role};
use crate::roles::Contract;
use crate::setup::CollectorSetup;

/// A kind of collector.
///
/// # Safety
/// Given barriers that [`Collector::check`] accepts, its instances must keep every reachable object
/// whole and every root and reachable slot pointing to it, and hand out only memory that nothing else
/// uses. They must use the arena and tables only with addresses of their own heap, use bulk
/// operations only on memory that no other thread is using, and keep no copy of them elsewhere.
pub unsafe trait Collector: 'static {
    /// Name, summary and settings.
    const ABOUT: About;
    /// Counters that a result shows even when they stay at zero.
    const COUNTERS: &[&str];
    /// Whether it takes bits of each reference for itself. A model's heap is small enough without.
    const NEEDS_WIDE_REFERENCES: bool = false;

    /// The roles that it needs filled under these options, each with the name of its default barrier.
    fn default_barriers(_options: &Options) -> Vec<(Role, &'static str)> {
        Vec::new()
    }

    /// Refuses what it cannot work with. The roles are already known to be the right ones.
    fn check(_config: &HeapConfig, _barriers: Contract) -> Result<(), Refusal> {
        Ok(())
    }

    /// Builds the collector of a new heap.
    fn build<M: Memory>(setup: &mut CollectorSetup<'_, '_, M>) -> Box<dyn Instance<M>>;
}

/// The paths, for [`Memory::cover`], by which a collector turns out to have no threads of its own.
pub const NO_THREADS: [&str; 2] = [
    "the default `Instance::run`; only a built-in collector's own thread is checked",
    "the default `Instance::run_second`; only a built-in collector's own thread is checked",
];

/// The collector of one heap.
pub trait Instance<M: Memory>: Any + Send + Sync {
    /// Adds to `buffers` memory for the calling mutator to allocate in, collecting or waiting if it
    /// must. The first meets the need. No safepoint may follow the taking of that memory.
    fn refill(
        &self,
        context: &Context<'_, M>,
        need: Need,
        buffers: &mut Vec<Buffer>,
    ) -> Result<(), OutOfMemory>;

    /// Takes buffers back, with their objects fully initialized. That happens before a thread refills
    /// or exits, and to all threads before a pause or handshake.
    fn retire(&self, buffers: &[Buffer]);

    /// Runs a collection that a workload asked for, and returns when it is complete.
    fn collect(&self, context: &Context<'_, M>, request: Request);

    /// The bytes that objects take, dead or alive, with the buffers that threads hold. Every pause asks
    /// twice, so it must be quick. It is also asked beside the mutators, and never under a model.
    fn used_bytes(&self) -> Option<u64> {
        None
    }

    /// A mutator has put `object` in a new global root.
    fn rooted_globally(&self, _object: Object) {}

    /// For the heap checker, in a pause: where the object lies now that a slot with these bits refers to.
    fn resolve(&self, bits: u64) -> Option<Object> {
        Object::decode(bits)
    }

    /// For the heap checker: whether a header may be [kept](crate::header::Header::is_kept) between pauses.
    fn is_evacuating(&self) -> bool {
        false
    }

    /// The body of the collector's own thread, which returns after [`Instance::shut_down`].
    fn run(&self, _context: &Context<'_, M>) {
        M::cover(NO_THREADS[0], true);
    }

    /// The body of a second thread of the collector's own, which also returns after [`Instance::shut_down`].
    fn run_second(&self, _context: &Context<'_, M>) {
        M::cover(NO_THREADS[1], true);
    }

    /// Ends [`Instance::run`] and releases the mutators that wait for it.
    fn shut_down(&self) {}
}

/// How much memory a thread asks for, in granules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Need {
    /// The size of the object that it is allocating.
    pub least: usize,
    /// How much it expects to use soon. It is never below `least`.
    pub wanted: usize,
}

impl Need {
    /// Of one object alone.
    pub fn exactly(granules: usize) -> Self {
        Self { least: granules, wanted: granules }
    }

    /// This need, wanting no more than `granules` beyond necessity.
    #[must_use]
    pub fn at_most(self, granules: usize) -> Self {
        Self { wanted: self.wanted.min(granules).max(self.least), ..self }
    }
}

/// Memory that one thread fills from the bottom.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Buffer {
    /// All of it.
    pub area: Area,
    /// Objects lie below this address, without gaps.
    pub top: Address,
}

impl Buffer {
    /// An empty buffer.
    pub fn new(area: Area) -> Self {
        Self { area, top: area.start }
    }

    /// The part that holds objects.
    pub fn used(self) -> Area {
        Area { end: self.top, ..self.area }
    }

    /// The rest.
    pub fn unused(self) -> Area {
        Area { start: self.top, ..self.area }
    }
}

/// The kinds of collection that a workload can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// Of the young generation; a full collection where there is none.
    Young,
    /// Of the whole heap, in a pause.
    Full,
    /// A concurrent cycle; a full collection where there is none.
    Concurrent,
}

/// The live data does not fit. Allocation unwinds with this as the payload, and the heap stays whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfMemory;

/// A collector panicked or the heap checker found a fault. Every other thread unwinds with this as
/// the payload at its next safepoint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeapFailed(pub String);

/// The text of a panic.
pub fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let failure = payload.downcast_ref::<HeapFailed>().map(|failure| &failure.0);
    let text = failure.or(payload.downcast_ref::<String>()).map(String::as_str);
    text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic without a message")
}

/// A [`Collector`] on one machine, with its type erased.
#[derive(Clone, Copy)]
pub struct AnyCollector<M: Memory> {
    about: About,
    counters: &'static [&'static str],
    needs_wide_references: bool,
    default_barriers: fn(&Options) -> Vec<(Role, &'static str)>,
    check: fn(&HeapConfig, Contract) -> Result<(), Refusal>,
    pub(crate) build: fn(&mut CollectorSetup<'_, '_, M>) -> Box<dyn Instance<M>>,
}

impl<M: Memory> AnyCollector<M> {
    /// Erases `C`.
    pub fn of<C: Collector>() -> Self {
        Self {
            about: C::ABOUT,
            counters: C::COUNTERS,
            needs_wide_references: C::NEEDS_WIDE_REFERENCES,
            default_barriers: C::default_barriers,
            check: C::check,
            build: C::build::<M>,
        }
    }

    /// See [`Collector::ABOUT`].
    pub fn about(&self) -> About {
        self.about
    }

    /// See [`Collector::COUNTERS`].
    pub fn counters(&self) -> &'static [&'static str] {
        self.counters
    }

    /// See [`Collector::default_barriers`].
    pub fn default_barriers(&self, options: &Options) -> Vec<(Role, &'static str)> {
        (self.default_barriers)(options)
    }

    /// Whether the collector can manage such a heap with such barriers.
    pub fn check(&self, config: &HeapConfig, barriers: Contract) -> Result<(), Refusal> {
        config.check::<M>()?;
        config.options.check(self.about.settings)?;
        crate::stack::check_roots(&self.about, &config.options)?;
        let needed = self.default_barriers(&config.options);
        for role in Role::ALL {
            let is_needed = needed.iter().any(|&(needed, _)| needed == role);
            if is_needed != barriers.fills(role) {
                let verb = if is_needed { "needs a" } else { "has no use for a" };
                return Err(Refusal::new(
                    role.key(),
                    format!("{} {verb} {} barrier", self.about.name, role.key()),
                ));
            }
        }
        (self.check)(config, barriers)?;
        // Last, since an experiment gets wide references unasked, and this would hide its real fault.
        if self.needs_wide_references && M::Width::BYTES < 8 && !M::IS_MODEL {
            return Err(Refusal::new("references", format!("{} needs `wide` references", self.about.name)));
        }
        Ok(())
    }
}
