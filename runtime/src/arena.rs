//! Raw access to a heap's object memory.

use std::marker::PhantomData;
use std::ptr::NonNull;

use crate::address::{Address, Area, GRANULE, Object, Position, Slot, Slots};
use crate::header::Header;
use crate::memory::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::memory::{Memory, Update, Word};

/// The permission to read and write a heap by address.
///
/// Only barriers and collectors get one, and their `unsafe` contract covers its use: with addresses
/// of this heap only, while the heap lives, and in bulk only on memory that no other thread is using.
#[derive(Clone, Copy)]
pub struct Arena<M> {
    base: NonNull<u8>,
    bytes: usize,
    poisons: bool,
    memory: PhantomData<M>,
}

// SAFETY: it points to a mapping that any thread may access, and only atomically when shared.
unsafe impl<M: Memory> Send for Arena<M> {}
// SAFETY: as above.
unsafe impl<M: Memory> Sync for Arena<M> {}

type SlotCell<M> = <<M as Memory>::Width as Word>::Cell;

impl<M: Memory> Arena<M> {
    const WORD: usize = M::Width::BYTES;

    /// # Safety
    /// `base` must be valid for `bytes` bytes for as long as the arena is used.
    pub(crate) unsafe fn new(base: NonNull<u8>, bytes: usize, poisons: bool) -> Self {
        Self { base, bytes, poisons, memory: PhantomData }
    }

    /// All of the heap that can hold objects.
    #[inline(always)]
    pub fn whole(&self) -> Area {
        Area { start: Address(1), end: Address(self.bytes / GRANULE) }
    }

    #[inline(always)]
    pub(crate) fn cells<W: Word>(&self, offset: usize, count: usize) -> &[W::Cell] {
        if M::IS_MODEL || cfg!(debug_assertions) {
            assert!(offset + count * W::BYTES <= self.bytes, "an access at {offset:#x}, outside the heap");
        }
        // SAFETY: the holder's contract keeps the range in the mapping, offsets are aligned to their
        // words, and atomics allow shared mutation.
        unsafe { std::slice::from_raw_parts(self.base.add(offset).cast().as_ptr(), count) }
    }

    #[inline(always)]
    pub(crate) fn cell<W: Word>(&self, offset: usize) -> &W::Cell {
        &self.cells::<W>(offset, 1)[0]
    }

    #[inline(always)]
    pub(crate) fn word(&self, position: impl Position) -> &SlotCell<M> {
        self.cell::<M::Width>(position.offset())
    }

    #[inline(always)]
    pub(crate) fn words(&self, area: Area) -> &[SlotCell<M>] {
        self.cells::<M::Width>(area.start.offset(), area.granules() * (GRANULE / Self::WORD))
    }

    /// Reads a header. It acquires the contents of a copy that [`Arena::replace_header`] published.
    #[inline(always)]
    #[track_caller]
    pub fn header(&self, object: Object) -> Header {
        Header::from_bits(M::load::<M::Width>(self.word(object), Acquire))
    }

    /// Writes a header that no other thread is deciding on.
    #[inline(always)]
    #[track_caller]
    pub fn set_header(&self, object: Object, header: Header) {
        M::store::<M::Width>(self.word(object), header.bits(), Relaxed);
    }

    /// Writes `header` if the object's is still `expected`, and otherwise returns the one that won.
    #[inline(always)]
    #[track_caller]
    pub fn replace_header(&self, object: Object, expected: Header, header: Header) -> Result<(), Header> {
        M::compare_exchange::<M::Width>(self.word(object), expected.bits(), header.bits(), AcqRel, Acquire)
            .map(drop)
            .map_err(Header::from_bits)
    }

    /// An array's length.
    #[inline(always)]
    #[track_caller]
    pub fn length(&self, array: Object) -> usize {
        M::load::<M::Width>(self.cell::<M::Width>(array.offset() + Self::WORD), Relaxed).to_u64() as usize
    }

    /// The size of an object that has this header.
    #[inline(always)]
    pub fn granules(&self, object: Object, header: Header) -> usize {
        header.granules::<M::Width>(|| self.length(object))
    }

    /// The memory of an object that has this header.
    #[inline(always)]
    pub fn extent(&self, object: Object, header: Header) -> Area {
        Area::new(object.address(), self.granules(object, header))
    }

    /// The reference slots of an object that has this header.
    #[inline(always)]
    pub fn slots(&self, object: Object, header: Header) -> Slots<M> {
        let first = object.offset() + (1 + usize::from(header.is_array())) * Self::WORD;
        Slots::new(Slot(first), header.references(|| self.length(object)))
    }

    /// The objects that fill `area` without gaps, each with its header.
    #[inline]
    pub fn objects(self, area: Area) -> impl Iterator<Item = (Object, Header)> {
        let mut next = area.start;
        std::iter::from_fn(move || {
            (next < area.end).then(|| {
                let object = Object::at(next);
                let header = self.header(object);
                next = self.extent(object, header).end;
                (object, header)
            })
        })
    }

    /// Reads a slot, acquiring the contents of the object that it refers to.
    #[inline(always)]
    #[track_caller]
    pub fn load(&self, slot: Slot) -> Option<Object> {
        Object::decode(self.load_bits(slot))
    }

    /// Writes a slot, publishing the contents of `value`.
    #[inline(always)]
    #[track_caller]
    pub fn store(&self, slot: Slot, value: Option<Object>) {
        self.store_bits(slot, Object::encode(value));
    }

    /// A store and a load in one step.
    #[inline(always)]
    #[track_caller]
    pub fn swap(&self, slot: Slot, value: Option<Object>) -> Option<Object> {
        Object::decode(self.swap_bits(slot, Object::encode(value)))
    }

    /// Writes a slot if it holds `expected`, and returns whether it did.
    #[inline(always)]
    #[track_caller]
    pub fn compare_and_swap(&self, slot: Slot, expected: Option<Object>, value: Option<Object>) -> bool {
        self.replace_bits(slot, Object::encode(expected), Object::encode(value)).is_ok()
    }

    /// Like [`Arena::load`], for a slot whose encoding is a load barrier's.
    #[inline(always)]
    #[track_caller]
    pub fn load_bits(&self, slot: Slot) -> u64 {
        M::load::<M::Width>(self.word(slot), Acquire).to_u64()
    }

    /// Like [`Arena::store`], for such a slot.
    #[inline(always)]
    #[track_caller]
    pub fn store_bits(&self, slot: Slot, bits: u64) {
        M::store::<M::Width>(self.word(slot), Word::from_u64(bits), Release);
    }

    /// Like [`Arena::swap`], for such a slot.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn swap_bits(&self, slot: Slot, bits: u64) -> u64 {
        M::update::<M::Width>(self.word(slot), Update::Swap, Word::from_u64(bits), AcqRel).to_u64()
    }

    /// Writes such a slot if it holds `expected`, and otherwise returns what it holds.
    #[inline(always)]
    #[track_caller]
    pub fn replace_bits(&self, slot: Slot, expected: u64, bits: u64) -> Result<(), u64> {
        let [expected, bits] = [expected, bits].map(Word::from_u64);
        M::compare_exchange::<M::Width>(self.word(slot), expected, bits, AcqRel, Acquire)
            .map(drop)
            .map_err(Word::to_u64)
    }

    /// Copies `from` to `to`, which may overlap it from below.
    #[inline(always)]
    #[track_caller]
    pub fn copy(&self, from: Area, to: Address) {
        // SAFETY: the holder's contract keeps other threads away from bulk operations.
        unsafe { M::copy::<M::Width>(self.words(from), self.words(Area::new(to, from.granules()))) }
    }

    #[inline(always)]
    pub(crate) fn zero(&self, area: Area) {
        // SAFETY: only an allocation buffer is zeroed, by the thread that it was given to.
        unsafe { M::zero::<M::Width>(self.words(area)) }
    }

    /// Declares that `area` holds no live object. With `check_heap` it is poisoned.
    pub fn freed(&self, area: Area) {
        if self.poisons {
            crate::check::poison(self, area);
        }
    }

    /// Starts to fetch those of the 64 granules from `first` whose bit is set.
    #[inline(always)]
    pub fn prefetch_granules(&self, first: Address, bits: u64) {
        const LINE: usize = 64 / GRANULE;
        if bits != 0 {
            for line in 0..u64::BITS as usize / LINE {
                // Null in place of a branch, which could not be predicted.
                let is_wanted = (bits >> (line * LINE)) as u8 != 0;
                self.prefetch(Address(usize::from(is_wanted) * (first.0 + line * LINE)));
            }
        }
    }

    /// Starts to fetch a place that will be read soon. It may lie outside the heap.
    #[inline(always)]
    pub fn prefetch(&self, position: impl Position) {
        M::prefetch(self.base.as_ptr().wrapping_add(position.offset()));
    }
}
