//! One atomic word for each equal piece of the heap.

use std::ops::Range;
use std::ptr::NonNull;

use super::Shared;
use crate::address::{Address, Area, GRANULE, Position};
use crate::memory::{Atomic, Memory, Word};

/// A side table, such as the card table. Entries start as zero.
#[derive(Clone, Copy)]
pub struct Table<M, W: Word> {
    first: Shared<Atomic<M, W>>,
    len: usize,
    shift: u32,
}

impl<M: Memory, W: Word> Table<M, W> {
    /// # Safety
    /// `base` must be valid for `len` entries for as long as the table is used.
    pub(crate) unsafe fn new(base: NonNull<u8>, len: usize, shift: u32) -> Self {
        Self { first: Shared(base.cast()), len, shift }
    }

    /// The entry that covers a place in the heap.
    #[inline(always)]
    pub fn at(&self, position: impl Position) -> &Atomic<M, W> {
        self.entry(self.index_of(position))
    }

    /// The entry of that number, which must cover part of the heap.
    #[inline(always)]
    pub fn entry(&self, index: usize) -> &Atomic<M, W> {
        if M::IS_MODEL || cfg!(debug_assertions) {
            assert!(index < self.len, "entry {index} is outside a side table");
        }
        // SAFETY: the table covers the heap, and the holder's contract keeps positions inside that.
        unsafe { self.first.0.add(index).as_ref() }
    }

    /// The number of the entry that covers a place.
    #[inline(always)]
    pub fn index_of(&self, position: impl Position) -> usize {
        position.offset() >> self.shift
    }

    /// The entries that cover some of `area`.
    #[inline(always)]
    pub fn indices(&self, area: Area) -> Range<usize> {
        let first = self.index_of(area.start);
        first..if area.is_empty() { first } else { ((area.end.offset() - 1) >> self.shift) + 1 }
    }

    /// The part of the heap that these entries cover.
    #[inline(always)]
    pub fn area(&self, indices: Range<usize>) -> Area {
        let address = |index: usize| Address((index << self.shift) / GRANULE);
        Area { start: address(indices.start), end: address(indices.end) }
    }

    /// The first of these entries that is not zero.
    #[inline]
    #[track_caller]
    pub fn find_nonzero(&self, indices: Range<usize>) -> Option<usize> {
        Some(indices.start + M::find_nonzero::<W>(&self.cells()[indices])?)
    }

    /// Zeroes entries that no other thread is using.
    #[inline]
    #[track_caller]
    pub fn clear(&self, indices: Range<usize>) {
        // SAFETY: the holder's contract keeps other threads away from bulk operations.
        unsafe { M::zero::<W>(&self.cells()[indices]) }
    }

    #[inline(always)]
    fn cells(&self) -> &[W::Cell] {
        // SAFETY: there are `len` entries, and `Atomic` is transparent.
        unsafe { std::slice::from_raw_parts(self.first.0.cast().as_ptr(), self.len) }
    }
}
