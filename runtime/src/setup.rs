//! What barriers and collectors are built from.

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::address::{Address, GRANULE};
use crate::arena::Arena;
use crate::events::Events;
use crate::heap::HeapConfig;
use crate::memory::{Atomic, Mapping, Memory, Monitor, Word};
use crate::options::Options;
use crate::roles::{Contract, Roles};
use crate::side::{Batches, Bitmap, Locks, Marks, Queue, Regions, Relocation, Shared, Table};

/// Keeps one side structure alive, and tells the most bytes that it has taken.
pub(crate) type Resource = Box<dyn Fn() -> usize + Send + Sync>;

/// Makes the side structures of a new heap, all of which the model checker can see.
pub struct Setup<'a, M: Memory> {
    pub(crate) arena: Arena<M>,
    pub(crate) config: &'a HeapConfig,
    pub(crate) resources: Vec<Resource>,
    events: Shared<Events>,
}

impl<'a, M: Memory> Setup<'a, M> {
    pub(crate) fn new(arena: Arena<M>, config: &'a HeapConfig) -> Self {
        let (events, resource) = own(Events::default(), |_| 0);
        Self { arena, config, resources: vec![resource], events }
    }

    /// The heap's event stream, for code that has no [`Context`](crate::context::Context).
    pub fn events(&self) -> Shared<Events> {
        self.events
    }

    /// Raw access to the heap.
    pub fn arena(&self) -> Arena<M> {
        self.arena
    }

    /// The settings of the collector and its barriers.
    pub fn options(&self) -> &Options {
        &self.config.options
    }

    /// A table with an entry for every `bytes_per_entry` bytes of the heap, a power of two.
    pub fn table<W: Word>(&mut self, name: &'static str, bytes_per_entry: usize) -> Table<M, W> {
        assert!(bytes_per_entry.is_power_of_two(), "`{name}` needs a power of two of bytes per entry");
        // Rounded up to a pair, for bitmaps of two lanes.
        let len =
            self.arena.whole().end.0.saturating_mul(GRANULE).div_ceil(bytes_per_entry).next_multiple_of(2);
        self.map(name, len, bytes_per_entry.ilog2())
    }

    /// A table of `len` entries that are reached by number alone.
    pub fn array<W: Word>(&mut self, name: &'static str, len: usize) -> Table<M, W> {
        self.map(name, len, usize::BITS - 1)
    }

    /// Locks, numbered from zero.
    pub fn locks(&mut self, count: usize) -> Locks<M> {
        Locks(
            self.keep((0..count).map(|_| Monitor::new(())).collect(), |locks: &Vec<_>| {
                size_of_val(&locks[..])
            }),
        )
    }

    fn map<W: Word>(&mut self, name: &'static str, len: usize, shift: u32) -> Table<M, W> {
        let bytes = len * W::BYTES;
        let mapping =
            M::Mapping::new(name, bytes).unwrap_or_else(|error| panic!("cannot map `{name}`: {error}"));
        // SAFETY: the mapping has `len` entries, and the heap keeps it.
        let table = unsafe { Table::new(mapping.base(), len, shift) };
        self.keep(mapping, move |_| bytes);
        table
    }

    /// A bit for every granule.
    pub fn bitmap(&mut self, name: &'static str) -> Bitmap<M> {
        Bitmap(self.table(name, Bitmap::<M>::WORD_GRANULES * GRANULE))
    }

    /// One shared word, zero at first.
    pub fn atomic<W: Word>(&mut self) -> Shared<Atomic<M, W>> {
        self.keep(Atomic::default(), |_| W::BYTES)
    }

    /// Gives the heap a value, for a handle that can be copied. What threads change in it must be
    /// behind [`Memory`], or the model checker cannot see it.
    pub fn share<T: Send + Sync + 'static>(&mut self, value: T) -> Shared<T> {
        self.keep(value, size_of_val)
    }

    /// An empty queue.
    pub fn queue<T: Copy + Send + 'static>(&mut self) -> Queue<M, T> {
        let batches = M::Monitor::new(Batches::default());
        Queue {
            batches: self.keep(batches, |batches| batches.with(|batches| batches.peak_bytes)),
            backlog: self.atomic(),
        }
    }

    fn keep<T: Send + Sync + 'static>(
        &mut self,
        value: T,
        bytes: impl Fn(&T) -> usize + Send + Sync + 'static,
    ) -> Shared<T> {
        let (handle, resource) = own(value, bytes);
        self.resources.push(resource);
        handle
    }
}

/// The handle is valid while the resource is kept.
fn own<T: Send + Sync + 'static>(
    value: T,
    bytes: impl Fn(&T) -> usize + Send + Sync + 'static,
) -> (Shared<T>, Resource) {
    let value = Arc::new(value);
    (Shared(NonNull::from(&*value)), Box::new(move || bytes(&value)))
}

/// What a collector tells its barriers about the heap.
#[derive(Clone, Copy)]
pub struct Geometry<M> {
    /// Where the young generation starts. It runs to the end of the heap.
    pub young_start: Option<Address>,
    /// The mark bits of a concurrent marking.
    pub marks: Option<Marks<M>>,
    /// The regions, if the heap is made of them.
    pub regions: Option<Regions<M>>,
    /// The state of relocation, if objects move while mutators run.
    pub relocation: Option<Relocation<M>>,
}

impl<M> Default for Geometry<M> {
    fn default() -> Self {
        Self { young_start: None, marks: None, regions: None, relocation: None }
    }
}

/// A [`Setup`] for a barrier.
pub struct BarrierSetup<'s, 'a, M: Memory> {
    setup: &'s mut Setup<'a, M>,
    geometry: Geometry<M>,
    /// The remembering barrier's card table, which it may leave here for the marking barrier.
    pub shared_cards: Option<Table<M, u8>>,
}

impl<M: Memory> BarrierSetup<'_, '_, M> {
    /// For a remembering barrier: objects from this address up are young.
    pub fn young_start(&self) -> Address {
        self.geometry.young_start.expect("the collector has no young generation")
    }

    /// For a barrier that remembers by region.
    pub fn regions(&self) -> Regions<M> {
        self.geometry.regions.expect("the collector has no regions")
    }

    /// For a load barrier.
    pub fn relocation(&self) -> Relocation<M> {
        self.geometry.relocation.expect("the collector does not move objects concurrently")
    }

    /// For a marking barrier: the colors.
    pub fn marks(&self) -> Marks<M> {
        self.geometry.marks.expect("the collector does not mark concurrently")
    }
}

/// A [`Setup`] for a collector.
pub struct CollectorSetup<'s, 'a, M: Memory> {
    pub(crate) setup: &'s mut Setup<'a, M>,
    pub(crate) contract: Contract,
    pub(crate) build_barriers: &'s mut dyn FnMut(&mut BarrierSetup<'_, '_, M>) -> Roles,
}

impl<M: Memory> CollectorSetup<'_, '_, M> {
    /// How many threads the collector may use.
    pub fn gc_threads(&self) -> usize {
        self.config.gc_threads
    }

    /// What the barriers offer and need.
    pub fn contract(&self) -> Contract {
        self.contract
    }

    /// Mark bits for the whole heap.
    pub fn marks(&mut self) -> Marks<M> {
        let table = self.table("marks", Bitmap::<M>::WORD_GRANULES * GRANULE / 2);
        Marks::new(table, self.atomic(), self.arena.whole().end)
    }

    /// For memory that the collector allocates by itself, so that it is counted as metadata.
    pub fn meter(&mut self) -> Meter {
        Meter(self.keep(AtomicUsize::new(0), |peak| peak.load(Relaxed)))
    }

    /// Builds the barriers and returns the collector's side of them. Every collector calls this once.
    pub fn barriers(&mut self, geometry: Geometry<M>) -> Roles {
        (self.build_barriers)(&mut BarrierSetup { setup: self.setup, geometry, shared_cards: None })
    }
}

/// Keeps the greatest size that a structure has had.
#[derive(Clone, Copy)]
pub struct Meter(Shared<AtomicUsize>);

impl Meter {
    /// Notes the structure's present size.
    pub fn note(&self, bytes: usize) {
        self.0.fetch_max(bytes, Relaxed);
    }
}

macro_rules! extends_setup {
    ($($name:ident),*) => {$(
        impl<'a, M: Memory> Deref for $name<'_, 'a, M> {
            type Target = Setup<'a, M>;

            fn deref(&self) -> &Self::Target {
                self.setup
            }
        }

        impl<M: Memory> DerefMut for $name<'_, '_, M> {
            fn deref_mut(&mut self) -> &mut Self::Target {
                self.setup
            }
        }
    )*};
}

extends_setup!(BarrierSetup, CollectorSetup);
