//! Finding the roots of a marking that moves nothing: by the frames' maps, or conservatively.
//!
//! A conservative scan takes every word of a stack that points into an object for a reference to it. That
//! can revive a dead object, which is safe only while all that it refers to is still there. So the bitmap
//! of starts names just the objects that no sweep has freed, and no marking may begin in a half-swept space.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use gclab_runtime::address::{Address, Area, Object};
use gclab_runtime::arena::Arena;
use gclab_runtime::collector::Buffer;
use gclab_runtime::context::{Held, Stopped};
use gclab_runtime::events::Events;
use gclab_runtime::memory::Memory;
use gclab_runtime::memory::Ordering::{Acquire, Relaxed, Release};
use gclab_runtime::setup::Setup;
use gclab_runtime::side::Bitmap;
use gclab_runtime::stack::is_conservative;

use super::marker::{Marker, SlotReader};
use super::starts::NewStarts;
use crate::counters::ROOTS_FOUND;

/// One of the two ways, as the setting `roots` chooses.
#[derive(Clone)]
pub struct RootScan<M>(Option<ObjectFinder<M>>);

impl<M: Memory> RootScan<M> {
    /// For a heap that is empty.
    pub fn new(setup: &mut Setup<'_, M>) -> Self {
        Self(is_conservative(setup.options()).then(|| ObjectFinder {
            arena: setup.arena(),
            starts: setup.bitmap("object starts"),
            largest: Arc::default(),
        }))
    }

    /// If it is conservative, the bitmap from which sweeps must clear what they free.
    pub fn starts(&self) -> Option<Bitmap<M>> {
        self.0.as_ref().map(|finder| finder.starts)
    }

    /// To be shown every buffer that retires.
    pub fn note_objects(&self, buffers: &[Buffer]) {
        self.0.as_ref().inspect(|finder| finder.note(buffers));
    }

    /// Shades all roots.
    pub fn shade_all(&self, stopped: &Stopped<'_, M>, marker: &mut Marker<M, impl SlotReader>) {
        stopped.events().phase("root scan", || {
            shade(stopped.events(), marker, |visit| match &self.0 {
                None => stopped.visit_roots(visit),
                Some(finder) => {
                    stopped.visit_roots_conservatively(
                        finder.arena.whole(),
                        &|word| finder.find(word),
                        visit,
                    );
                }
            });
        });
    }

    /// Shades the roots of one thread. It misses objects in buffers that other threads still hold, but
    /// those are black.
    pub fn shade_thread(
        &self,
        thread: &Held<'_, M>,
        events: &Events,
        marker: &mut Marker<M, impl SlotReader>,
    ) {
        shade(events, marker, |visit| match &self.0 {
            None => thread.visit_roots(visit),
            Some(finder) => {
                thread.visit_roots_conservatively(finder.arena.whole(), &|word| finder.find(word), visit);
            }
        });
    }
}

fn shade<M: Memory>(
    events: &Events,
    marker: &mut Marker<M, impl SlotReader>,
    scan: impl FnOnce(&mut dyn FnMut(Object)),
) {
    let mut found = 0;
    scan(&mut |object| {
        found += 1;
        marker.shade_root(object);
    });
    events.count(ROOTS_FOUND, found);
}

/// Maps an address to the object that covers it.
#[derive(Clone)]
struct ObjectFinder<M> {
    arena: Arena<M>,
    starts: Bitmap<M>,
    /// The granules of the largest object so far, which bound the search for a start.
    largest: Arc<AtomicUsize>,
}

impl<M: Memory> ObjectFinder<M> {
    fn note(&self, buffers: &[Buffer]) {
        let (mut starts, mut largest) = (NewStarts::default(), 0);
        for (object, header) in buffers.iter().flat_map(|buffer| self.arena.objects(buffer.used())) {
            starts.add(object);
            largest = largest.max(self.arena.granules(object, header));
        }
        self.largest.fetch_max(largest, Relaxed);
        // Publishes the headers to a handshake with another thread.
        M::fence(Release);
        starts.write(Some(&self.starts));
    }

    fn find(&self, address: Address) -> Option<Object> {
        let within_reach =
            Area { start: Address(address.0.saturating_sub(self.largest.load(Relaxed))), end: address + 1 };
        let object = Object::at(self.starts.find_last(within_reach)?);
        M::fence(Acquire);
        self.arena.extent(object, self.arena.header(object)).contains(address).then_some(object)
    }
}
