//! A heap that never collects, and shows its arena and bitmaps to a test.

use std::any::Any;

use gclab_barriers::remembered_sets::RememberedSets;
use gclab_collectors::parts::space::BumpSpace;
use gclab_runtime::arena::Arena;
use gclab_runtime::barrier::NoBarrier;
use gclab_runtime::collector::{AnyCollector, Buffer, Instance, Need, OutOfMemory, Request};
use gclab_runtime::context::Context;
use gclab_runtime::memory::Memory;
use gclab_runtime::options::Options;
use gclab_runtime::plugin::About;
use gclab_runtime::setup::{CollectorSetup, Geometry};
use gclab_runtime::side::{Bitmap, Marks};
use gclab_runtime::{Collector, Heap, HeapConfig};

pub const SET_REGIONS: usize = 70;
pub const SET_CARDS: usize = 128;

#[derive(Clone, Copy)]
pub struct Insides<M: Memory> {
    pub sets: RememberedSets<M>,
    pub arena: Arena<M>,
    pub bitmap: Bitmap<M>,
    pub marks: Marks<M>,
}

pub fn with_heap<M: Memory>(bytes: u64, test: impl FnOnce(&Heap<NoBarrier<M>>, Insides<M>)) {
    with_options(bytes, Options::default(), test);
}

pub fn with_options<M: Memory>(
    bytes: u64,
    options: Options,
    test: impl FnOnce(&Heap<NoBarrier<M>>, Insides<M>),
) {
    let heap =
        Heap::new(&AnyCollector::of::<Bare>(), &HeapConfig { options, ..HeapConfig::new(bytes) }).unwrap();
    // SAFETY: the tests stay within this heap, on one thread, and are done before it is dropped.
    let insides = unsafe {
        heap.as_collector(|instance, _| (instance as &dyn Any).downcast_ref::<Shown<M>>().unwrap().0)
    };
    test(&heap, insides);
}

struct Bare;

struct Shown<M: Memory>(Insides<M>, BumpSpace<M>);

// SAFETY: it is `none` with some unused tables.
unsafe impl Collector for Bare {
    const ABOUT: About = About { name: "bare", summary: "", settings: &[] };
    const COUNTERS: &[&str] = &[];

    fn build<M: Memory>(setup: &mut CollectorSetup<'_, '_, M>) -> Box<dyn Instance<M>> {
        setup.barriers(Geometry::default());
        let insides = Insides {
            sets: RememberedSets::new(setup, SET_REGIONS, SET_CARDS),
            arena: setup.arena(),
            bitmap: setup.bitmap("bits"),
            marks: setup.marks(),
        };
        Box::new(Shown(insides, BumpSpace::new(insides.arena.whole())))
    }
}

impl<M: Memory> Instance<M> for Shown<M> {
    fn refill(
        &self,
        context: &Context<'_, M>,
        need: Need,
        buffers: &mut Vec<Buffer>,
    ) -> Result<(), OutOfMemory> {
        self.1.refill(context, need, buffers)
    }

    fn retire(&self, buffers: &[Buffer]) {
        Instance::retire(&self.1, buffers);
    }

    fn collect(&self, _: &Context<'_, M>, _: Request) {}
}
