//! The full collection: mark, then slide every live object down, in order, in one pass.
//!
//! No forwarding pointer is stored. An object's new address is the number of live granules below it:
//! a table gives that for each word of the bitmap, and a population count gives the rest.

use gclab_runtime::address::{Address, Area, GRANULE, Object, Position};
use gclab_runtime::arena::Arena;
use gclab_runtime::context::Stopped;
use gclab_runtime::memory::Ordering::Relaxed;
use gclab_runtime::memory::{Memory, Monitor, Word};
use gclab_runtime::setup::Setup;
use gclab_runtime::side::{Bitmap, Marks, Table};

use super::crew::{Claims, Crew};
use super::marked::for_each_marked;
use super::marker::{Marker, SlotReader};
use super::starts::NewStarts;
use crate::counters::{FULL_COLLECTIONS, RELOCATED_BYTES};

const WORD_GRANULES: usize = u64::BITS as usize;

/// Collects the whole heap.
pub struct Compactor<M: Memory> {
    arena: Arena<M>,
    marks: Marks<M>,
    /// The size of the regions, if objects must keep within those.
    region_granules: Option<usize>,
    /// For each bitmap word, where its first live granule would go if it moved with the objects that start there.
    destinations: Table<M, M::Width>,
}

impl<M: Memory> Compactor<M> {
    /// Small enough to stay in the cache between having its slots updated and being moved.
    const CHUNK: usize = if M::IS_MODEL { WORD_GRANULES } else { (64 << 10) / GRANULE };

    /// `marks` must cover the whole heap, and be white whenever a collection begins.
    pub fn new(setup: &mut Setup<'_, M>, marks: Marks<M>) -> Self {
        Self {
            arena: setup.arena(),
            marks,
            region_granules: None,
            destinations: setup.table("destinations", WORD_GRANULES * GRANULE),
        }
    }

    /// A compactor that lets no object cross a boundary of regions, unless it is more than half a
    /// region. Such a one has regions to itself, and must not be in the first.
    #[must_use]
    pub fn within_regions(self, granules: usize) -> Self {
        Self { region_granules: Some(granules), ..self }
    }

    /// Collects, and returns the areas that the live objects then fill, in order, and the free memory
    /// above them. `starts` is left with a bit for each object that has references.
    pub fn collect(
        &self,
        stopped: &Stopped<'_, M>,
        crew: &Crew<M>,
        starts: Option<&Bitmap<M>>,
    ) -> (Vec<Area>, Area) {
        self.collect_reading(self.arena, stopped, crew, starts)
    }

    /// Like [`Compactor::collect`], for slots that need a `reader`. That must leave them plain.
    pub fn collect_reading(
        &self,
        reader: impl SlotReader,
        stopped: &Stopped<'_, M>,
        crew: &Crew<M>,
        starts: Option<&Bitmap<M>>,
    ) -> (Vec<Area>, Area) {
        let (events, whole) = (stopped.events(), self.arena.whole());
        events.phase("mark", || {
            Marker::reading(reader, self.arena, self.marks, false).mark_from_roots(stopped, crew)
        });
        let filled = events.phase("compact", || {
            let chunks = self.chunks();
            let filled = M::with_bit_instructions(
                #[inline(always)]
                || self.plan(&chunks),
            );
            stopped.update_roots(|object| self.new_place(object));
            starts.inspect(|starts| starts.clear_area(whole));
            events.count(RELOCATED_BYTES, (self.slide(crew, &chunks, starts) * GRANULE) as u64);
            self.marks.clear(whole);
            filled
        });
        let free = Area { start: filled.last().map_or(whole.start, |last| last.end), ..whole };
        self.arena.freed(free);
        events.count(FULL_COLLECTIONS, 1);
        (filled, free)
    }

    /// Fills the table, and returns where each chunk's objects go.
    #[inline(always)]
    fn plan(&self, chunks: &[Area]) -> Vec<Area> {
        let (live, mut top) = (self.marks.live(), self.arena.whole().start);
        let mut filled = Vec::with_capacity(chunks.len());
        for &chunk in chunks {
            let last = Object::at(self.marks.reached().find_last(chunk).unwrap_or(chunk.start));
            let last = self.arena.extent(last, self.arena.header(last));
            let granules = live.count(Area { end: last.start, ..chunk }) + last.granules();
            let place;
            (place, top) = self.place(top, granules, last.granules());
            filled.push(Area::new(place, granules));
            let words = self.destinations.indices(chunk);
            let mut next =
                place.0 - live.count(Area { end: chunk.start, ..self.destinations.area(words.clone()) });
            for word in words {
                self.destinations.entry(word).store(M::Width::from_u64(next as u64), Relaxed);
                next += live.word(word).count_ones() as usize;
            }
        }
        filled
    }

    /// Where a chunk's objects go, and where the next chunk's may.
    fn place(&self, top: Address, granules: usize, last_granules: usize) -> (Address, Address) {
        let Some(region) = self.region_granules else { return (top, top + granules) };
        let aligned = |address: Address| Address(address.0.next_multiple_of(region));
        if last_granules > region / 2 {
            return (aligned(top), aligned(aligned(top) + granules));
        }
        let start = if top.0 % region + granules > region { aligned(top) } else { top };
        (start, start + granules)
    }

    #[inline(always)]
    fn new_place(&self, object: Object) -> Object {
        let (word, bit) = (object.address().0 / WORD_GRANULES, object.address().0 % WORD_GRANULES);
        let below = (self.marks.live().word(word) & !(u64::MAX << bit)).count_ones() as usize;
        Object::at(Address(self.destinations.entry(word).load(Relaxed).to_u64() as usize) + below)
    }

    /// Workers take chunks in address order. Each object belongs to the chunk in which it starts.
    /// Returns how many granules moved.
    fn slide(&self, crew: &Crew<M>, chunks: &[Area], starts: Option<&Bitmap<M>>) -> usize {
        let whole = self.arena.whole();
        let unmoved = self.marks.live().find(whole, false).unwrap_or(whole.end);
        let progress = Progress::<M>::new(chunks);
        let claims = Claims::<M, _>::new(chunks.iter().enumerate().collect());
        let moved = crew.each(|_| {
            let (mut new_starts, mut moved) = (NewStarts::default(), 0);
            while let Some(&(index, &chunk)) = claims.claim() {
                let (sources, destination) = M::with_bit_instructions(
                    #[inline(always)]
                    || self.update_slots(chunk, unmoved, &mut new_starts),
                );
                progress.await_room(index, destination.end);
                moved += self.move_runs(sources, destination.start);
                progress.finish(index);
                new_starts.write(starts);
            }
            moved
        });
        moved.into_iter().sum()
    }

    /// Areas that each begin with a live object, and together hold the starts of all.
    fn chunks(&self) -> Vec<Area> {
        let whole = self.arena.whole();
        let from = |start| self.marks.reached().find(Area { start, ..whole }, true);
        // What does not fit the rest of a region is wasted, so a chunk is a small part of one.
        let size = self
            .region_granules
            .map_or(Self::CHUNK, |region| (region / 16).clamp(WORD_GRANULES, Self::CHUNK));
        let chunk =
            |start: Address| Area { start, end: Address((start.0 + 1).next_multiple_of(size)) }.within(whole);
        std::iter::successors(from(whole.start).map(chunk), |last| from(last.end).map(chunk)).collect()
    }

    /// Points the slots of a chunk's objects at the new places. Returns the area that those objects
    /// span, and the one that they will fill.
    #[inline(always)]
    fn update_slots(&self, chunk: Area, unmoved: Address, new_starts: &mut NewStarts) -> (Area, Area) {
        let arena = self.arena;
        let first = self.new_place(Object::at(chunk.start)).address();
        let (mut top, mut end) = (first, chunk.start);
        for_each_marked(
            &arena,
            &self.marks,
            chunk,
            #[inline(always)]
            |object| {
                let header = arena.header(object);
                if header.is_kept() {
                    arena.set_header(object, header.with_kept(false));
                }
                if header.has_references() {
                    new_starts.add(Object::at(top));
                    for slot in arena.slots(object, header).iter() {
                        if let Some(target) = arena.load(slot).filter(|target| target.address() >= unmoved) {
                            arena.store(slot, Some(self.new_place(target)));
                        }
                    }
                }
                let granules = arena.granules(object, header);
                (top, end) = (top + granules, object.address() + granules);
            },
        );
        (Area { end, ..chunk }, Area { start: first, end: top })
    }

    fn move_runs(&self, mut sources: Area, mut to: Address) -> usize {
        let (live, mut moved) = (self.marks.live(), 0);
        while let Some(start) = live.find(sources, true) {
            let end = live.find(Area { start, ..sources }, false).unwrap_or(sources.end);
            if start != to {
                self.arena.copy(Area { start, end }, to);
                moved += end - start;
            }
            (sources.start, to) = (end, to + (end - start));
        }
        moved
    }
}

/// Which chunks have moved. A chunk may be written only over memory that lower chunks have left.
struct Progress<'a, M: Memory> {
    chunks: &'a [Area],
    /// A flag per chunk, and the lowest chunk that has not moved.
    moved: M::Monitor<(Vec<bool>, usize)>,
}

impl<'a, M: Memory> Progress<'a, M> {
    fn new(chunks: &'a [Area]) -> Self {
        Self { chunks, moved: Monitor::new((vec![false; chunks.len()], 0)) }
    }

    fn await_room(&self, chunk: usize, end: Address) {
        let has_room =
            |&mut (_, lowest): &mut (_, usize)| lowest == chunk || self.chunks[lowest].start >= end;
        if !M::spin_until(|| self.moved.with(has_room)) {
            self.moved.wait(|moved| has_room(moved).then_some(()));
        }
    }

    fn finish(&self, chunk: usize) {
        self.moved.signal(|(moved, lowest)| {
            moved[chunk] = true;
            *lowest += moved[*lowest..].iter().take_while(|&&has_moved| has_moved).count();
        });
    }
}
