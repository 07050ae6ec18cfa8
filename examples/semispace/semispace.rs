//! A semispace collector: mutators fill one half of the heap, and a pause copies what is reachable to the other.

use std::collections::VecDeque;

use gclab::extend::collector::counters::{FULL_COLLECTIONS, RELOCATED_BYTES};
use gclab::extend::collector::*;

const ORDER: Setting = Setting {
    name: "order",
    help: "in which copies are scanned, which decides what lies side by side afterwards",
    kind: Kind::Choice(&["breadth-first", "depth-first"]),
};
const COPIED_OBJECTS: &str = "copied_objects";

pub struct Semispace;

// SAFETY: a collection copies all that the roots reach, and points every root and slot at the copies.
unsafe impl Collector for Semispace {
    const ABOUT: About = About {
        name: "semispace",
        summary: "copies all that is reachable to the other half of the heap",
        settings: &[ORDER],
    };
    const COUNTERS: &[&str] = &[FULL_COLLECTIONS, RELOCATED_BYTES, COPIED_OBJECTS];

    fn build<M: Memory>(setup: &mut CollectorSetup<'_, '_, M>) -> Box<dyn Instance<M>> {
        setup.barriers(Geometry::default());
        let (arena, whole) = (setup.arena(), setup.arena().whole());
        let (lower, rest) = whole.split(whole.granules() / 2);
        Box::new(Halves {
            arena,
            halves: [lower, rest.split(lower.granules()).0],
            space: BumpSpace::new(lower),
            is_depth_first: setup.options().word(&ORDER) == "depth-first",
        })
    }
}

struct Halves<M: Memory> {
    arena: Arena<M>,
    /// Of one size, so that the copies always fit.
    halves: [Area; 2],
    /// The half in use.
    space: BumpSpace<M>,
    is_depth_first: bool,
}

impl<M: Memory> Halves<M> {
    fn flip(&self, stopped: &Stopped<'_, M>) {
        let (from, events) = (self.space.used(), stopped.events());
        let to = self.halves[usize::from(from.start == self.halves[0].start)];
        let mut copier = Copier { arena: self.arena, top: to.start, grey: VecDeque::new(), objects: 0 };
        events.phase("roots", || stopped.update_roots(|object| copier.forward(object)));
        events.phase("copy", || copier.scan_all(self.is_depth_first));
        self.space.reset(to, copier.top);
        // With `check_heap`, a reference that still leads here is then caught.
        self.arena.freed(from);
        events.count(FULL_COLLECTIONS, 1);
        events.count(RELOCATED_BYTES, self.space.occupied_bytes());
        events.count(COPIED_OBJECTS, copier.objects);
    }
}

impl<M: Memory> Instance<M> for Halves<M> {
    fn refill(
        &self,
        context: &Context<'_, M>,
        need: Need,
        buffers: &mut Vec<Buffer>,
    ) -> Result<(), OutOfMemory> {
        let take = |buffers: &mut _| self.space.take(need, buffers);
        take_or_collect(context, buffers, take, |stopped, buffers| {
            self.flip(stopped);
            is_worth_going_on(self.space.free_granules(), self.halves[0]) && take(buffers)
        })
    }

    fn retire(&self, buffers: &[Buffer]) {
        self.space.give_back(buffers);
    }

    fn collect(&self, context: &Context<'_, M>, _: Request) {
        context.pause("full", |stopped| self.flip(stopped));
    }

    fn used_bytes(&self) -> Option<u64> {
        Some(self.space.occupied_bytes())
    }
}

/// One collection.
struct Copier<M> {
    arena: Arena<M>,
    top: Address,
    /// Copies whose slots still lead to the old half.
    grey: VecDeque<Object>,
    objects: u64,
}

impl<M: Memory> Copier<M> {
    /// The object's copy, which it makes if there is none.
    fn forward(&mut self, object: Object) -> Object {
        let header = self.arena.header(object);
        header.forwardee().unwrap_or_else(|| {
            let (extent, copy) = (self.arena.extent(object, header), Object::at(self.top));
            self.arena.copy(extent, self.top);
            self.arena.set_header(object, Header::forwarding_to(copy));
            self.top = self.top + extent.granules();
            self.objects += 1;
            if header.has_references() {
                self.grey.push_back(copy);
            }
            copy
        })
    }

    fn scan_all(&mut self, is_depth_first: bool) {
        let arena = self.arena;
        while let Some(copy) = if is_depth_first { self.grey.pop_back() } else { self.grey.pop_front() } {
            for slot in arena.slots(copy, arena.header(copy)).iter() {
                if let Some(target) = arena.load(slot) {
                    arena.store(slot, Some(self.forward(target)));
                }
            }
        }
    }
}
